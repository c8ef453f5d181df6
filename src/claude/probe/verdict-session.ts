import type { ChildProcess } from 'node:child_process';
import { Refusal } from '../../util/errors.ts';
import { asArray, asObject, asString, type JsonObject } from '../../util/json.ts';
import { connectToClient, PROBE_TIMEOUT_MS, type ProbeResponses, waitForExit } from './control-protocol.ts';
import { HANDSHAKE_COMMAND, readVerdictRecord } from './verdict-plugin.ts';

const CALL_TIMEOUT_MS = 5000;
const BARRIER_REASON = 'The hatrack test plugin did not intercept this call.';

/** What the client reported about one call. */
export interface CallTrace {
  id: string;
  /** The text of the tool result. */
  result?: string;
  /** A description of each `PreToolUse` hook that gave no verdict because it failed. */
  hookFailures: string[];
}

export interface VerdictSession {
  responses: ProbeResponses;
  /** If false, no call was sent. */
  hasHandshake: boolean;
  traces: CallTrace[];
}

/**
 * Prompts `client` until it has requested `callCount` calls. Two independent checks keep a call from executing. No
 * prompt is sent unless the plugin has registered its command. And a `PreToolUse` callback of this process, which needs
 * no plugin, denies each call for which the plugin has written no record.
 */
export async function runVerdictSession(
  client: ChildProcess,
  callCount: number,
  recordDirectory: string,
  canPrompt: (responses: ProbeResponses) => boolean,
): Promise<VerdictSession> {
  const session: VerdictSession = { responses: {}, hasHandshake: false, traces: [] };
  const { responses, traces } = session;
  let promptedCallCount = -1;
  let isFinished = false;
  const finishSession = (): void => {
    isFinished = true;
    client.stdin?.end();
  };
  // A hook can end a turn early, so the prompt is repeated as long as each turn makes progress.
  const promptOrFinish = (): void => {
    if (traces.length === promptedCallCount || (responses.init && traces.length >= callCount)) finishSession();
    else connection.sendPrompt();
    promptedCallCount = traces.length;
  };
  const handleResponse = ({ request_id, response }: JsonObject): void => {
    responses[request_id as keyof ProbeResponses] = asObject(response);
    if (!responses.initialize || !responses.get_settings) return;
    session.hasHandshake = asArray(responses.initialize.commands).some(
      (command) => asObject(command).name === HANDSHAKE_COMMAND,
    );
    if (session.hasHandshake && canPrompt(responses)) promptOrFinish();
    else finishSession();
  };

  const exit = waitForExit(client, PROBE_TIMEOUT_MS + callCount * CALL_TIMEOUT_MS);
  const connection = connectToClient(client, (event) => {
    if (event.type === 'control_response') handleResponse(asObject(event.response));
    else if (event.type === 'control_request')
      connection.sendResponse(event.request_id, answerRequest(asObject(event.request), recordDirectory));
    else if (event.type === 'result') promptOrFinish();
    else if (event.subtype === 'init') responses.init = event;
    else recordEvent(traces, event);
  });
  connection.sendRequest('initialize', { hooks: { PreToolUse: [{ hookCallbackIds: ['barrier'] }] } });
  connection.sendRequest('get_settings');
  const { reason, wasAborted } = await exit;
  if (wasAborted || !isFinished) throw new Refusal(`Claude Code stopped before the test was complete: ${reason}`);
  return session;
}

function answerRequest(request: JsonObject, recordDirectory: string): object {
  if (request.subtype !== 'hook_callback') return { behavior: 'deny', message: BARRIER_REASON };
  if (readVerdictRecord(recordDirectory, asString(request.tool_use_id), 'rules')) return {};
  const output = { hookEventName: 'PreToolUse', permissionDecision: 'deny', permissionDecisionReason: BARRIER_REASON };
  return { hookSpecificOutput: output };
}

/** A hook event has no call id, but calls are sent one at a time, so it belongs to the last trace. */
function recordEvent(traces: CallTrace[], event: JsonObject): void {
  for (const block of asArray(asObject(event.message).content).map(asObject)) {
    if (block.type === 'tool_use') traces.push({ id: asString(block.id), hookFailures: [] });
    const trace = block.type === 'tool_result' && traces.findLast(({ id }) => id === block.tool_use_id);
    if (trace) trace.result = asString(block.content).replace(/<\/?tool_use_error>/g, '');
  }
  const isGuardResponse = event.subtype === 'hook_response' && event.hook_event === 'PreToolUse';
  // Exit code 2 is the verdict deny.
  if (!isGuardResponse || event.outcome === 'success' || event.exit_code === 2) return;
  const cause = event.outcome === 'cancelled' ? 'timed out' : `failed with exit code ${event.exit_code}`;
  const [message] = asString(event.stderr || event.output)
    .trim()
    .split('\n');
  traces.at(-1)?.hookFailures.push(`${asString(event.hook_name)} ${cause}${message ? `: ${message}` : ''}`);
}
