import { startStub } from '../../src/claude/probe/stub-api.ts';
import { CLIENT_PATH, createSandbox } from './sandbox.js';

/**
 * Starts the pinned client once in a sandbox, against the stub, and returns what it loaded.
 * `turns` scripts the model's replies. `through` starts it another way, such as `['hatrack', 'run', 'docs', '--']`.
 */
export async function runClient(sandbox, { prompt = 'hello', turns, args = [], env, through = [CLIENT_PATH] } = {}) {
  const stub = await startStub(turns);
  try {
    const [program, ...first] = through;
    const flags = ['-p', prompt, '--output-format', 'stream-json', '--verbose', ...args];
    const result = await sandbox.start(program, [...first, ...flags], { env: { ...stub.env, ...env } });
    const lines = result.stdout.split('\n').filter((line) => line.startsWith('{'));
    const events = lines.map((line) => JSON.parse(line));
    const init = events.find((event) => event.subtype === 'init');
    if (!init) throw new Error(`The client did not start:\n${result.output}`);
    return {
      ...result,
      init,
      events,
      requests: stub.requests,
      /** All text that was sent to the model. */
      text: JSON.stringify(stub.requests.map(({ system, messages }) => ({ system, messages }))),
      commands: init.slash_commands,
      servers: init.mcp_servers.map((server) => server.name).sort(),
    };
  } finally {
    stub.close();
  }
}

/** A scripted turn in which the model reads a file. */
export const buildReadTurn = (file_path) => [{ tool: 'Read', input: { file_path } }];

/** Extracts the settings schema from the prompt of the client's `update-config` skill. */
export async function readClientSchema() {
  const { requests } = await runClient(createSandbox(), { prompt: '/update-config nothing' });
  const blocks = requests.flatMap(({ messages }) => messages).flatMap(({ content }) => content);
  const text = blocks.map((block) => block.text ?? block).join('\n');
  return JSON.parse(/Settings JSON Schema.*?```json\n(.*?\n\})\n```/s.exec(text)[1]);
}

/** Returns the client's effective settings, and the errors for which it rejected a file. `through` is as in `runClient`. */
export function queryClientSettings(sandbox, [program, ...first] = [CLIENT_PATH]) {
  const input = `${JSON.stringify({ type: 'control_request', request_id: '1', request: { subtype: 'get_settings' } })}\n`;
  const flags = ['-p', '--input-format', 'stream-json', '--output-format', 'stream-json', '--verbose'];
  const { stdout, output } = sandbox.exec(program, [...first, ...flags], { input, timeout: 60_000 });
  const response = stdout.split('\n').find((line) => line.includes('"control_response"'));
  if (!response) throw new Error(`The client did not answer:\n${output}`);
  return JSON.parse(response).response.response;
}
