// Sessions of several profiles at once, while the deployed one changes.
import { basename, join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { startStub } from '../../src/claude/probe/stub-api.ts';
import { runClient } from '../support/client.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';
import { openTerminal, terminalTest, writeOnboardedClientState } from '../support/terminal.js';

const NAMES = ['debug', 'docs', 'review', 'ops', 'plan', 'tidy'];
const buildProfileSections = (name) => `[${name}]
TEXT-${name}
[command:${name}:${name}-command]
COMMAND-${name}
[hook:${name}:UserPromptSubmit]
{"hooks": [{"type": "command", "command": "echo HOOK-${name}"}]}
`;
const WAIT_OPTIONS = { timeout: 30_000, interval: 100 };

function createProject() {
  const sandbox = createSandbox({ [SOURCE_PATH]: NAMES.map(buildProfileSections).join('') });
  writeOnboardedClientState(sandbox);
  return sandbox;
}

async function startTestStub(turns) {
  const stub = await startStub(turns);
  onTestFinished(stub.close);
  return stub;
}

const findMarkers = (request) => [...new Set(JSON.stringify(request).match(/(TEXT|COMMAND|HOOK)-[a-z]+/g))].sort();
const getExpectedMarkers = (name) => [`COMMAND-${name}`, `HOOK-${name}`, `TEXT-${name}`];
const findMemoryDirectory = (request) => /[^\s`"]+\/memory(--\w+)?(?=\/)/.exec(JSON.stringify(request.system))[0];

/** Starts a client in a terminal of its own. Its model writes a note in reply to the second prompt. */
async function openSession(sandbox, name, command) {
  const note = { tool: 'Write', input: { content: `of ${name}` } };
  const stub = await startTestStub([[{ text: 'ok' }], [note], [{ text: 'noted' }]]);
  const screen = openTerminal(sandbox, stub.env, name);
  await screen.enter(`${command}; echo "ended with $?"`);
  await screen.shows(/for shortcuts|shift\+tab/);
  const ask = async (word) => {
    await screen.enter(word);
    return vi.waitUntil(
      () => stub.requests.find((request) => request.tools?.length && JSON.stringify(request).includes(word)),
      WAIT_OPTIONS,
    );
  };
  note.input.file_path = join(findMemoryDirectory(await ask('first-question')), `${name}.md`);
  const quit = () => {
    screen.press('C-c');
    expect(screen.screen()).toContain('ended with 0');
  };
  return { name, screen, ask, quit: () => vi.waitFor(quit, { ...WAIT_OPTIONS, interval: 300 }) };
}

describe('parallel sessions', () => {
  terminalTest(
    'four profiles run concurrently, two in worktrees, while the main checkout switches',
    async () => {
      const sandbox = createProject();
      sandbox.runGit('worktree', 'add', '-q', '../second');
      sandbox.runGit('worktree', 'add', '-q', '../third');
      const [second, third] = [sandbox.inDirectory('../second'), sandbox.inDirectory('../third')];
      // The first starts with nothing deployed, and so reads the local settings.
      const docs = await openSession(sandbox, 'docs', 'hatrack run docs');
      sandbox.runCliChecked('deploy', 'ops');
      expect(third.runCliChecked('deploy', 'tidy').output).toMatch(
        /inherits from the main checkout:\s+UserPromptSubmit/,
      );
      const others = await Promise.all([
        openSession(sandbox, 'debug', 'hatrack run debug'),
        openSession(second, 'review', 'hatrack run review'),
        openSession(third, 'tidy', 'claude'),
      ]);
      const sessions = [docs, ...others];

      sandbox.runCliChecked('deploy', 'plan');
      for (const name of ['review', 'tidy'])
        expect(sandbox.runCliJson('deploy', name).error.conflicts, name).toMatchObject([{ cause: 'live-session' }]);
      // The client gives no signal when it has reloaded changed files.
      await new Promise((done) => setTimeout(done, 2500));

      for (const { name, ask, screen } of sessions) {
        // Plain claude in a worktree inherits the main checkout's hooks, as its deploy said.
        const isInherited = (marker) => name === 'tidy' && /HOOK-(ops|plan)/.test(marker);
        const markers = findMarkers(await ask('second-question')).filter((marker) => !isInherited(marker));
        expect(markers, name).toEqual(getExpectedMarkers(name));
        await screen.shows('noted');
      }
      await Promise.all(sessions.map(({ quit }) => quit()));
      expect(docs.screen.screen()).toMatch(/hatrack run -- --resume [\w-]{36}/);

      sandbox.runCliChecked('deploy', 'review');
      expect(sandbox.read(sandbox.getClientProjectPath('memory/review.md'))).toBe('of review');
      const getTidyMemory = () => third.readJson('.claude/settings.local.json').autoMemoryDirectory;
      sandbox.runCliChecked('deploy', 'tidy');
      expect(sandbox.read(join(getTidyMemory(), 'tidy.md'))).toBe('of tidy');
      sandbox.runCliChecked('deploy', 'ops');
      expect(sandbox.read(join(getTidyMemory(), 'tidy.md'))).toBe('of tidy');
      const notes = Object.keys(sandbox.readTree(sandbox.getClientProjectPath())).filter((path) =>
        /^memory.*\.md$/.test(path),
      );
      expect(notes).toEqual(['debug', 'docs', 'review', 'tidy'].map((name) => `memory--${name}/${name}.md`));
    },
    120_000,
  );

  test('the command that run prints resumes the session in its own profile and memory', async () => {
    const sandbox = createProject();
    const { stderr } = await runClient(sandbox, { through: ['hatrack', 'run', 'review', '--'] });
    sandbox.runCliChecked('deploy', 'debug');

    const resumed = await runClient(sandbox, { through: /^hatrack run .*/m.exec(stderr)[0].split(' ') });

    expect(findMarkers(resumed.requests)).toEqual(getExpectedMarkers('review'));
    expect(resumed.init.memory_paths.auto).toBe(sandbox.getClientProjectPath('memory--review/'));
  });

  test('a background session has its profile, blocks a move of its memory, and is repointed after it stops', async () => {
    const sandbox = createProject();
    const stub = await startTestStub();
    const startProgram = (program, ...args) => sandbox.start(program, args, { env: stub.env });
    onTestFinished(() => sandbox.exec('claude', ['daemon', 'stop', '--any']));
    sandbox.runCliChecked('deploy', 'debug');

    expect(await startProgram('hatrack', 'run', 'docs', '--', '--bg', 'hello')).toMatchObject({ code: 0 });

    expect(sandbox.runCliJson('deploy', 'docs').error.conflicts).toMatchObject([{ cause: 'live-session' }]);
    const request = await vi.waitUntil(() => stub.requests.find(({ tools }) => tools?.length), WAIT_OPTIONS);
    expect(findMarkers(request)).toEqual(getExpectedMarkers('docs'));
    expect(basename(findMemoryDirectory(request))).toBe('memory--docs');
    sandbox.runCliChecked('deploy', 'ops');

    const job = sandbox.list(join(sandbox.config, 'jobs')).find((name) => !name.includes('.'));
    await startProgram('claude', 'stop', job);
    await vi.waitFor(() => sandbox.runCliChecked('deploy', 'docs'), WAIT_OPTIONS);
    const flags = sandbox.readJson(join(sandbox.config, 'jobs', job, 'state.json')).respawnFlags;
    expect(sandbox.readJson(flags[flags.indexOf('--settings') + 1]).autoMemoryDirectory).toBe(
      sandbox.getClientProjectPath('memory'),
    );
  }, 90_000);

  test('the session check warns when plain claude resumes a session of run, and the status line names the profile', async () => {
    const sandbox = createProject();
    sandbox.append(
      SOURCE_PATH,
      '[hook:review:SessionStart]\n{"hooks": [{"type": "command", "command": "echo IN-$(hatrack status --short)"}]}\n',
    );
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.runCliChecked('enable');
    const first = await runClient(sandbox, { through: ['hatrack', 'run', 'review', '--'] });
    expect(first.text).toContain('IN-review');

    const { stdout } = await runClient(sandbox, { args: ['--resume', first.init.session_id] });

    expect(stdout).toContain('This session started in review');
  });
});
