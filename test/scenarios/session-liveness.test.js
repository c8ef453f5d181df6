// A session directory that is in use survives commands that run with another configuration directory.
import { utimesSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { isProcessRunning } from '../../src/system/processes.ts';
import { captureLaunch, installFakeClient } from '../support/fake-client.js';
import { buildHookSection } from '../support/fixtures.js';
import { unwrapOutput } from '../support/instrumentation.js';
import { CLI_PATH, createSandbox, SOURCE_PATH } from '../support/sandbox.js';
import { writeOnboardedClientState } from '../support/terminal.js';

const SCRIPT = '.claude/hooks/guard.sh';
const STORED_SCRIPT = '.hatrack/docs/hooks/guard.sh';
const CLIENT_SCRIPT = 'printf "%s\\n" "$@"; [ -z "$STAY" ] || { echo "pid $$"; exec sleep 600 >/dev/null 2>&1; }';
const AGENT_HOOKS = `hooks:\n  PreToolUse: [{hooks: [{type: command, command: sh ${SCRIPT}}]}]\n`;
const buildAgent = (fields) => `---\nname: aide\ndescription: Helps.\n${fields}---\nHelp.\n`;

function createProject() {
  const files = {
    [SOURCE_PATH]: `[docs]\nDocs.\n${buildHookSection('docs', `sh ${SCRIPT}`)}`,
    [STORED_SCRIPT]: 'exit 2\n',
  };
  return installFakeClient(createSandbox(files), CLIENT_SCRIPT);
}

async function startSession(sandbox) {
  const running = sandbox.start(process.execPath, [CLI_PATH, 'run', 'docs'], { env: { STAY: '1' } });
  const hasStarted = () => /pid \d+\n/.test(running.seen.stdout) && !sandbox.has('.git/hatrack.lock');
  await vi.waitUntil(hasStarted, { timeout: 60_000 });
  const clientPid = Number(/pid (\d+)\n/.exec(running.seen.stdout)[1]);
  const killClient = () => void (isProcessRunning(clientPid) && process.kill(clientPid, 'SIGKILL'));
  onTestFinished(killClient);
  const directory = /--add-dir\n(.*)/.exec(running.seen.stdout)[1];
  const killHatrack = async () => {
    running.child.kill('SIGKILL');
    await running;
  };
  const killAll = async () => {
    await killHatrack();
    killClient();
    await vi.waitUntil(() => !isProcessRunning(clientPid), { timeout: 60_000 });
  };
  return { directory, script: `${directory}/${SCRIPT}`, killHatrack, killAll };
}

function runWithOtherConfig(sandbox, args, variable = 'CLAUDE_CONFIG_DIR') {
  sandbox.write({ '../other/.keep': '' });
  const result = sandbox.exec(process.execPath, [CLI_PATH, ...args], { env: { [variable]: sandbox.path('../other') } });
  expect(result).toMatchObject({ code: 0 });
  return result;
}

function editRecord(sandbox, directory, changes) {
  const [name] = sandbox.list(`${directory}/.hatrack-live`);
  const path = `${directory}/.hatrack-live/${name}`;
  sandbox.write({ [path]: { ...sandbox.readJson(path), ...changes } });
  return path;
}

describe('a live session', () => {
  test.each(['CLAUDE_CONFIG_DIR', 'HOME'])('keeps its script through clean with another %s', async (variable) => {
    const sandbox = createProject();
    const { script } = await startSession(sandbox);
    runWithOtherConfig(sandbox, ['clean'], variable);
    expect(sandbox.has(script)).toBe(true);
  });

  test('keeps its script through recover --forget, which says so', async () => {
    const sandbox = createProject();
    const { script } = await startSession(sandbox);
    expect(runWithOtherConfig(sandbox, ['recover', '--forget', SOURCE_PATH]).output).toContain('were not deleted');
    expect(sandbox.has(script)).toBe(true);
  });

  test('keeps a script that the profile of a later run no longer has', async () => {
    const sandbox = createProject();
    const { script } = await startSession(sandbox);
    sandbox.write({ [SOURCE_PATH]: '[docs]\nDocs.\n' });
    sandbox.remove(STORED_SCRIPT);
    runWithOtherConfig(sandbox, ['run', 'docs']);
    expect(sandbox.has(script)).toBe(true);
  });

  test("keeps a script and an agent's frontmatter guard that a later run weakens", async () => {
    const sandbox = createProject();
    const agent = '---\nname: reader\ndescription: Reads.\ntools: Read\n---\nRead.\n';
    sandbox.write({ '.hatrack/docs/agents/reader.md': agent });
    const { directory, script } = await startSession(sandbox);
    expect(captureLaunch(sandbox, 'docs').directory).toBe(directory);

    sandbox.write({
      [STORED_SCRIPT]: 'exit 0\n',
      '.hatrack/docs/agents/reader.md': agent.replace('tools: Read\n', ''),
    });
    const { directory: laterDirectory } = captureLaunch(sandbox, 'docs');

    expect(sandbox.read(script)).toBe('exit 2\n');
    expect(sandbox.read(`${directory}/.claude/agents/reader.md`)).toContain('tools: Read');
    expect(sandbox.read(`${laterDirectory}/${SCRIPT}`)).toBe('exit 0\n');
  });

  test.each([
    ['the "hooks" field', { '.hatrack/lax/agents/aide.md': buildAgent('') }],
    [
      `the hook script ${SCRIPT}`,
      { '.hatrack/lax/agents/aide.md': buildAgent(AGENT_HOOKS), '.hatrack/lax/hooks/guard.sh': 'exit 0\n' },
    ],
  ])('blocks a deploy that would change %s of its agent, until it ends', async (change, files) => {
    const sandbox = createProject();
    writeOnboardedClientState(sandbox);
    sandbox.write({ '.hatrack/docs/agents/aide.md': buildAgent(AGENT_HOOKS), ...files });
    const { killAll } = await startSession(sandbox);

    const refusal = sandbox.runCli('deploy', 'lax');
    expect(refusal.code).toBe(1);
    expect(unwrapOutput(refusal)).toContain(change);
    sandbox.runCliChecked('deploy', 'docs', '--keep-memory');

    await killAll();
    expect(sandbox.runCli('deploy', 'lax').code).toBe(0);
  });

  test('keeps its script when only hatrack is killed', async () => {
    const sandbox = createProject();
    const { script, killHatrack } = await startSession(sandbox);
    await killHatrack();
    runWithOtherConfig(sandbox, ['clean']);
    expect(sandbox.has(script)).toBe(true);
  });

  test('in the background keeps its directory until its job is removed', () => {
    const sandbox = createProject();
    const job = `${sandbox.config}/jobs/one/state.json`;
    const writeJob = `while [ "$1" != --settings ]; do shift; done; mkdir -p "$(dirname '${job}')"
      printf '{"respawnFlags": ["--settings", "%s"]}' "$2" > '${job}'`;
    const { directory } = captureLaunch(
      installFakeClient(sandbox, `${CLIENT_SCRIPT}\n${writeJob}`),
      'docs',
      '--',
      '--bg',
    );

    runWithOtherConfig(sandbox, ['clean']);
    expect(sandbox.has(`${directory}/${SCRIPT}`)).toBe(true);

    sandbox.remove(job);
    runWithOtherConfig(sandbox, ['clean']);
    expect(sandbox.has(directory)).toBe(false);
  });
});

describe('the record of a killed session', () => {
  test('does not keep its directory, and is not reported as a hand edit', async () => {
    const sandbox = createProject();
    const { directory, killAll } = await startSession(sandbox);
    await killAll();
    expect(runWithOtherConfig(sandbox, ['clean']).output).not.toContain('by hand');
    expect(sandbox.has(directory)).toBe(false);
  });

  test.runIf(process.platform === 'linux')('does not keep its directory when its pid is reused', async () => {
    const sandbox = createProject();
    const { directory, killAll } = await startSession(sandbox);
    await killAll();
    editRecord(sandbox, directory, { processes: [{ pid: process.pid, start: '1' }] });
    runWithOtherConfig(sandbox, ['clean']);
    expect(sandbox.has(directory)).toBe(false);
  });

  test('from another host keeps its directory until its heartbeat expires', async () => {
    const sandbox = createProject();
    const { directory, script, killAll } = await startSession(sandbox);
    await killAll();
    const record = editRecord(sandbox, directory, { host: 'another-host' });

    runWithOtherConfig(sandbox, ['clean']);
    expect(sandbox.has(script)).toBe(true);

    utimesSync(record, 0, 0);
    runWithOtherConfig(sandbox, ['clean']);
    expect(sandbox.has(directory)).toBe(false);
  });
});
