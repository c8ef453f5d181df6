// Managed entries are still recognized after the manifest in the git directory is lost.
import { cpSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import {
  createProfilesSandbox,
  createTeamSandbox,
  LOCAL_SETTINGS_PATH,
  listLocalServers,
  MANIFEST_PATH,
} from '../support/fixtures.js';
import { runInstrumented } from '../support/instrumentation.js';
import { removeStampLines } from '../support/locks.js';

const PERMISSIONS_SECTION = '[settings:debug]\npermissions: {allow: ["Bash(gdb:*)"]}\n';

function expectOnlyDocsDeployed(sandbox) {
  expect(sandbox.list('.claude/commands')).toEqual(['diagram.md', 'health.md']);
  const outputs = [
    sandbox.readTree('.claude'),
    sandbox.read('CLAUDE.local.md'),
    sandbox.read('.mcp.json'),
    listLocalServers(sandbox),
  ];
  expect(JSON.stringify(outputs)).not.toMatch(/gdb|flame|Reproduce|monitor/);
  expect(sandbox.read('CLAUDE.local.md')).toContain('newcomer');
}

function reinitializeGit(sandbox) {
  sandbox.remove('.git');
  sandbox.runGit('init', '-q');
}

describe('after .git is recreated', () => {
  test.each([[['debug', 'docs']], [['docs']]])('deploying %j leaves only the entries of docs', (profiles) => {
    const sandbox = createProfilesSandbox(PERMISSIONS_SECTION);
    sandbox.runCliChecked('deploy', 'debug');
    reinitializeGit(sandbox);
    for (const profile of profiles) sandbox.runCliChecked('deploy', profile);
    expectOnlyDocsDeployed(sandbox);
    expect(removeStampLines(sandbox.getGitStatus())).toBe('?? .context.aictx\n?? .hatrack/lock.json\n?? CLAUDE.md\n');
  });

  test('an unmanaged permission rule that a profile also has stays unmanaged', () => {
    const sandbox = createProfilesSandbox(PERMISSIONS_SECTION);
    sandbox.write({ [LOCAL_SETTINGS_PATH]: { permissions: { allow: ['Bash(gdb:*)'] } } });
    sandbox.runCliChecked('deploy', 'debug');
    reinitializeGit(sandbox);
    for (const profile of ['debug', 'docs']) sandbox.runCliChecked('deploy', profile);
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH)).toEqual({ permissions: { allow: ['Bash(gdb:*)'] } });
  });

  test("a new clone at the same path manages the previous clone's local-scope server", () => {
    const sandbox = createTeamSandbox(PERMISSIONS_SECTION);
    sandbox.runGit('clone', '-q', '--bare', '.', '../origin.git');
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.remove('.');
    sandbox.inDirectory('..').runGit('clone', '-q', 'origin.git', sandbox.root);
    for (const profile of ['debug', 'docs']) sandbox.runCliChecked('deploy', profile);
    expectOnlyDocsDeployed(sandbox);
    expect(sandbox.getGitStatus()).toBe('');
  });
});

describe('in a copy without .git, after git init', () => {
  const PERSONAL_SOURCE = `[command:base:mine]
PRIVATE command
[command:debug:probe]
PRIVATE command
[settings:base]
env: {KEY: PRIVATE}
`;

  function copyWithoutGit(profile) {
    const sandbox = createProfilesSandbox();
    sandbox.write({ '.context.local.aictx': PERSONAL_SOURCE });
    sandbox.runCliChecked('deploy', profile);
    cpSync(sandbox.root, sandbox.path('../copy'), { recursive: true });
    const copy = sandbox.inDirectory('../copy');
    reinitializeGit(copy);
    return copy;
  }

  const listExposedPaths = (sandbox) => sandbox.exec('git', ['grep', '-l', '--untracked', 'PRIVATE']).stdout;

  test.each([
    ['debug', 'debug'],
    ['debug', 'docs'],
    ['base', 'base'],
    ['base', 'docs'],
  ])('the personal outputs of %s are hidden by deploy %s', (previousProfile, profile) => {
    const copy = copyWithoutGit(previousProfile);
    copy.runCliChecked('deploy', profile);
    expect(listExposedPaths(copy)).toBe('');
  });

  test('the personal outputs stay hidden after undo', () => {
    const copy = copyWithoutGit('debug');
    copy.runCliChecked('deploy', 'docs');
    copy.runCliChecked('undo');
    expect(listExposedPaths(copy)).toBe('');
  });

  test('a switch removes the outputs of the previous profile, and no unmanaged file', () => {
    const copy = copyWithoutGit('debug');
    copy.write({ '.claude/commands/unmanaged.md': 'Unmanaged.\n' });
    copy.runCliChecked('deploy', 'docs');
    expect(copy.list('.claude/commands')).toEqual(['diagram.md', 'health.md', 'mine.md', 'unmanaged.md']);
    expect(copy.getGitStatus()).toContain('unmanaged.md');
  });
});

describe('after git stash pop', () => {
  test('the next switch removes the restored files of a profile', () => {
    const sandbox = createTeamSandbox(PERMISSIONS_SECTION);
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.runGit('stash', '-aq');
    sandbox.runCliChecked('deploy', 'base');
    sandbox.runGit('stash', 'pop', '-q');
    sandbox.runCliChecked('deploy', 'docs');
    expectOnlyDocsDeployed(sandbox);
    expect(sandbox.getGitStatus()).toBe('');
  });
});

describe('the manifest', () => {
  test.each([MANIFEST_PATH, '.git/info/exclude'])('%s is flushed to disk', (path) => {
    expect(runInstrumented(createTeamSandbox(), 'deploy', 'debug').isFlushed(path)).toBe(true);
  });

  test.each(['check', 'sessions', 'disable'])('%s works with an empty manifest', (command) => {
    const sandbox = createTeamSandbox();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.runCliChecked('enable');
    sandbox.write({ [MANIFEST_PATH]: '' });
    sandbox.runCliChecked(command);
    expect(JSON.stringify(sandbox.readTree('.claude')).includes('SessionStart')).toBe(command !== 'disable');
    expect(sandbox.getGitStatus()).toBe('');
  });
});
