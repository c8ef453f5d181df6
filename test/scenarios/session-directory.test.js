import { statSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { acquireMutex } from '../../src/system/mutex.ts';
import { INTERRUPTIBLE } from '../crash/stage.js';
import { captureLaunch, installFakeClient } from '../support/fake-client.js';
import { buildHookSection } from '../support/fixtures.js';
import { readBackups } from '../support/instrumentation.js';
import { CLI_PATH, createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const TWO_PROFILES = '[a]\nA.\n[command:a:go]\nGo.\n[b]\nB.\n';
const createProject = (source = TWO_PROFILES, options) =>
  installFakeClient(createSandbox({ [SOURCE_PATH]: source }, options));

describe('the session directory', () => {
  test('clean counts the session directories when there is nothing else to clean', () => {
    const sandbox = createProject();
    captureLaunch(sandbox, 'a');
    expect(sandbox.runCliChecked('clean', '--dry-run').stdout).toContain('Would clean 1 directory of hatrack run');
  });

  test('a session directory from before git init is never visible to git, and clean backs up its edit', () => {
    const sandbox = createProject(TWO_PROFILES, { git: false });
    const path = `${captureLaunch(sandbox, 'a').directory}/.claude/commands/go.md`;
    sandbox.write({ [path]: 'Mine.\n' });
    sandbox.runGit('init', '-q');
    expect(sandbox.getGitStatus()).toBe(`?? ${SOURCE_PATH}\n`);
    sandbox.runCliChecked('deploy', 'b');
    expect(sandbox.getGitStatus()).toBe(`?? ${SOURCE_PATH}\n`);

    sandbox.runCliChecked('clean');

    expect(sandbox.has('.hatrack/.state/sessions')).toBe(false);
    expect(readBackups(sandbox, path.slice(sandbox.root.length + 1))).toEqual(['Mine.\n']);
  });

  test("run's backup from before git init is never visible to git, and remains recoverable", () => {
    const sandbox = createProject(TWO_PROFILES, { git: false });
    const path = `${captureLaunch(sandbox, 'a').directory}/.claude/commands/go.md`;
    sandbox.write({ [path]: 'Mine.\n' });
    captureLaunch(sandbox, 'a');
    sandbox.runGit('init', '-q');
    expect(sandbox.getGitStatus()).toBe(`?? ${SOURCE_PATH}\n`);
    expect(sandbox.runCliChecked('recover').stdout).toContain('go.md');
    sandbox.runCliChecked('deploy', 'b');
    expect(sandbox.getGitStatus()).toBe(`?? ${SOURCE_PATH}\n`);
    expect(readBackups(sandbox, path.slice(sandbox.root.length + 1))).toEqual(['Mine.\n']);
  });

  test('clean writes no state in a directory outside git that has none', () => {
    const sandbox = createProject(TWO_PROFILES, { git: false });
    captureLaunch(sandbox, 'a');
    sandbox.runCliChecked('clean');
    expect(sandbox.list('.')).toEqual([SOURCE_PATH]);
  });

  test("an item that was added in the directory is removed, and a skill's own output stays", () => {
    const sandbox = createProject(`${TWO_PROFILES}[skill:a:s]\nS.\n`);
    const { directory } = captureLaunch(sandbox, 'a');
    const added = ['.claude/agents/new.md', '.claude/skills/new/SKILL.md', 'CLAUDE.md'].map(
      (path) => `${directory}/${path}`,
    );
    for (const path of [...added, `${directory}/.claude/skills/s/out.md`]) sandbox.write({ [path]: 'Mine.\n' });

    expect(captureLaunch(sandbox, 'a').said).toContain('hatrack recover');

    expect(added.filter((path) => sandbox.has(path))).toEqual([]);
    expect(added.flatMap((path) => readBackups(sandbox, path.slice(sandbox.root.length + 1)))).toHaveLength(3);
    expect(sandbox.has(`${directory}/.claude/skills/s/out.md`)).toBe(true);
  });

  test('a run killed at any write is repaired by the next, and an edit is not lost', () => {
    const sandbox = createProject();
    const { directory } = captureLaunch(sandbox, 'a');
    const path = `${directory}/.claude/commands/go.md`;
    let step = 1;
    for (let code; code !== 0;) {
      step += process.env.HATRACK_TEST_THOROUGH ? 1 : 4;
      sandbox.write({ [path]: `Edit ${step}.\n`, [SOURCE_PATH]: `${TWO_PROFILES}[skill:a:s${step}]\nS.\n` });
      const env = { INTERRUPT_AT: String(step), INTERRUPT_WITH: 'SIGKILL' };
      ({ code } = sandbox.exec(process.execPath, [...INTERRUPTIBLE, 'run', 'a'], { env }));
      sandbox.write({ [SOURCE_PATH]: `${TWO_PROFILES}[skill:a:t${step}]\nT.\n` });

      expect(captureLaunch(sandbox, 'a').said, `step ${step}`).not.toContain('SKILL.md');

      const items = ['commands/go.md', 'rules/hatrack.local.md', `skills/t${step}/SKILL.md`];
      expect(Object.keys(sandbox.readTree(`${directory}/.claude`)), `step ${step}`).toEqual(items);
      expect(Object.values(sandbox.readTree(sandbox.path('.git/hatrack/store'))), `step ${step}`).toContain(
        `Edit ${step}.\n`,
      );
    }
    expect(step).toBeGreaterThan(10);
  }, 240_000);
});

describe('run beside a deployed profile', () => {
  test('a run that waits for a deploy omits the settings of that deploy', async () => {
    const sandbox = createProject(TWO_PROFILES + buildHookSection('b', 'true'));
    sandbox.runCliChecked('deploy', 'b');
    const deployed = ['.git/hatrack/state/manifest.json', '.claude/settings.local.json'].map((path) => [
      path,
      sandbox.read(path),
    ]);
    sandbox.runCliChecked('deploy', 'base');
    const release = acquireMutex(sandbox.path('.git/hatrack.lock'));
    const before = statSync(sandbox.path('.git/hatrack.lock')).mtimeMs;
    const running = sandbox.start(process.execPath, [CLI_PATH, 'run', 'a']);
    await vi.waitUntil(() => statSync(sandbox.path('.git/hatrack.lock')).mtimeMs > before, { timeout: 30_000 });
    sandbox.write(Object.fromEntries(deployed));
    release();

    expect((await running).stdout).toContain('--setting-sources\nuser,project\n');
  });

  test("a background session in a worktree ignores the main checkout's next switch", () => {
    const sandbox = createProject(TWO_PROFILES + buildHookSection('b', 'true'));
    const { settings } = captureLaunch(sandbox, 'a', '--', '--worktree', 'x', '--bg');
    const getExitCodes = () =>
      settings.hooks.ConfigChange.flatMap(({ hooks }) => hooks).map(
        ({ command }) => sandbox.exec('sh', ['-c', command]).code,
      );
    expect(getExitCodes()).not.toContain(2);
    sandbox.runCliChecked('deploy', 'b');
    expect(getExitCodes()).toContain(2);
  });

  test("a worktree's copies of a profile that is no longer deployed are hidden", () => {
    const sandbox = createProject(`${TWO_PROFILES}[rule:a:r]\nR.\n[c]\nC.\n`);
    sandbox.runCliChecked('deploy', 'a');
    sandbox.runGit('worktree', 'add', '-q', '.claude/worktrees/x');
    const worktree = sandbox.inDirectory('.claude/worktrees/x');
    for (const path of ['.claude/commands/go.md', '.claude/rules/r.md']) worktree.write({ [path]: sandbox.read(path) });
    sandbox.runCliChecked('deploy', 'b');

    const { directory, settings } = captureLaunch(worktree, 'c');

    expect(settings.skillOverrides).toEqual({ go: 'off' });
    expect(settings.claudeMdExcludes).toContain(worktree.path('.claude/rules/r.md'));
    expect(sandbox.read(`${directory}/.claude/rules/hatrack.local.md`)).not.toContain('R.');
  });

  test('the deployed profile is hidden when its manifest is missing', () => {
    const sandbox = createProject(TWO_PROFILES + buildHookSection('a', 'true'));
    sandbox.runCliChecked('deploy', 'a');
    sandbox.remove('.git/hatrack');
    const { sources, settings } = captureLaunch(sandbox, 'b');
    expect(sources).toBe('user,project');
    expect(settings.skillOverrides).toEqual({ go: 'off' });
    expect(settings.hooks).toBeUndefined();
  });

  test('no worktree is offered for a collision with a committed item', () => {
    const sandbox = installFakeClient(
      createSandbox({ [SOURCE_PATH]: TWO_PROFILES, '.claude/commands/go.md': 'Ours.\n' }),
    );
    const { said } = captureLaunch(sandbox, 'a');
    expect(said).toContain('loads /go');
    expect(said).not.toContain('worktree');
  });
});

describe('plugin build', () => {
  test('a plugin is not built into the source', () => {
    const sandbox = createProject();
    expect(sandbox.runCli('plugin', 'build', 'a', '--out', '.hatrack/a').code).toBe(1);
    expect(sandbox.has('.hatrack/a')).toBe(false);
  });
});
