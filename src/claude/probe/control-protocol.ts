import type { ChildProcess } from 'node:child_process';
import { createInterface } from 'node:readline';
import { Refusal } from '../../util/errors.ts';
import { asObject, asString, type JsonObject } from '../../util/json.ts';
import { parseRecord } from '../transcripts/records.ts';

export const STREAM_FLAGS = ['-p', '--input-format', 'stream-json', '--output-format', 'stream-json', '--verbose'];
const INITIAL_REQUESTS = ['initialize', 'get_settings'] as const;
const FOLLOW_UP_REQUESTS = ['mcp_status', 'get_context_usage'] as const;
export const PROBE_TIMEOUT_MS = 60_000;
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** The client's response to each control request, and its `init` event. */
export type ProbeResponses = Partial<
  Record<(typeof INITIAL_REQUESTS | typeof FOLLOW_UP_REQUESTS)[number] | 'init', JsonObject>
>;

interface ClientConnection {
  /** The request's id is its `subtype`. */
  sendRequest: (subtype: string, fields?: object) => void;
  sendResponse: (requestId: unknown, response: object) => void;
  sendPrompt: () => void;
}

/** Calls `handleEvent` for each event that `client` prints. */
export function connectToClient(client: ChildProcess, handleEvent: (event: JsonObject) => void): ClientConnection {
  const sendMessage = (message: object): void => void client.stdin?.write(`${JSON.stringify(message)}\n`);
  client.stdin?.on('error', () => {});
  if (client.stdout)
    createInterface(client.stdout).on('line', (line) => handleEvent(parseRecord(Buffer.from(line)) ?? {}));
  return {
    sendRequest: (subtype, fields) =>
      sendMessage({ type: 'control_request', request_id: subtype, request: { subtype, ...fields } }),
    sendResponse: (request_id, response) =>
      sendMessage({ type: 'control_response', response: { subtype: 'success', request_id, response } }),
    sendPrompt: () => sendMessage({ type: 'user', message: { role: 'user', content: 'hello' } }),
  };
}

/**
 * Sends control requests to `client` and collects the responses until it exits. Sends a prompt only if `canPrompt`
 * accepts the responses to `INITIAL_REQUESTS`.
 */
export async function queryClient(
  client: ChildProcess,
  canPrompt: (responses: ProbeResponses) => boolean,
): Promise<ProbeResponses> {
  const responses: Record<string, JsonObject> = {};
  const handleEvent = (event: JsonObject): void => {
    if (event.subtype === 'init') responses.init = event;
    if (event.type !== 'control_response') return;
    const envelope = asObject(event.response);
    responses[asString(envelope.request_id)] = asObject(envelope.response);
    if (client.stdin?.writableEnded || !INITIAL_REQUESTS.every((subtype) => responses[subtype])) return;
    for (const subtype of FOLLOW_UP_REQUESTS) connection.sendRequest(subtype);
    if (canPrompt(responses)) connection.sendPrompt();
    client.stdin?.end();
  };

  const exit = waitForExit(client, PROBE_TIMEOUT_MS);
  const connection = connectToClient(client, handleEvent);
  for (const subtype of INITIAL_REQUESTS) connection.sendRequest(subtype);
  const { reason, wasAborted } = await exit;
  if (wasAborted || Object.keys(responses).length === 0)
    throw new Refusal(`Claude Code did not report what it loads: ${reason}`, [
      'Check that claude starts in this directory.',
    ]);
  return responses;
}

/** Waits until `client` exits. Kills it after `timeoutMs`, or when this process receives one of `SIGNALS`. */
export async function waitForExit(
  client: ChildProcess,
  timeoutMs: number,
): Promise<{ reason: string; wasAborted: boolean }> {
  let stderr = '';
  let abortReason: string | undefined;
  const abortClient = (reason: string): void => {
    abortReason = reason;
    client.kill('SIGKILL');
    // If `client` is a wrapper script, its child process may still have the pipes open.
    for (const stream of client.stdio) stream?.destroy();
  };
  const handleSignal = (): void => abortClient('it was interrupted');
  const timer = setTimeout(abortClient, timeoutMs, `it did not finish in ${timeoutMs / 1000} seconds`);
  for (const signal of SIGNALS) process.on(signal, handleSignal);
  client.stderr?.on('data', (text) => {
    stderr += text;
  });
  const exitReason = await new Promise<string>((resolve) => {
    client.on('error', ({ message }) => resolve(message));
    client.on('close', (code, signal) => resolve(stderr.trim().split('\n')[0] || `it exited with ${code ?? signal}`));
  });
  clearTimeout(timer);
  for (const signal of SIGNALS) process.off(signal, handleSignal);
  return { reason: abortReason ?? exitReason, wasAborted: abortReason !== undefined };
}
