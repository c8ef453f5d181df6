import { describe, expect, test } from 'vitest';
import { createSandbox } from '../support/sandbox.js';

/** Deploys `docs` in a repository, and `debug` in a worktree of it. */
function createCheckouts() {
  const sandbox = createSandbox();
  sandbox.write({ '../home/.config/hatrack/.context.aictx': '[docs]\nDocs.\n[command:debug:trace]\nTrace.\n' });
  sandbox.runGit('worktree', 'add', '-q', '../second');
  const second = sandbox.inDirectory('../second');
  sandbox.runCliChecked('deploy', 'docs');
  second.runCliChecked('deploy', 'debug');
  return { sandbox, second, home: sandbox.inDirectory('../home') };
}

const listProfiles = (sandbox) => sandbox.runCliJson('status', '--all').checkouts.map(({ profile }) => profile);

describe('status --all', () => {
  test('lists each deployed checkout that still exists, from any directory', () => {
    const { sandbox, home } = createCheckouts();
    expect(home.runCliChecked('status', '--all').stdout).toMatch(/^docs +\S+repo\ndebug +\S+second\n$/);
    sandbox.remove('../second');
    expect(listProfiles(home)).toEqual(['docs']);
  });

  test('finds checkouts that have no record, as after an earlier release', () => {
    const { sandbox, home } = createCheckouts();
    sandbox.remove(`${sandbox.env.XDG_STATE_HOME}/hatrack/checkouts`);
    expect(listProfiles(home)).toEqual(['docs', 'debug']);
  });
});

describe('clean --all', () => {
  test('cleans each checkout, and undo reverts one', () => {
    const { sandbox, second, home } = createCheckouts();
    home.runCliChecked('clean', '--all', '--dry-run');
    expect(listProfiles(home)).toEqual(['docs', 'debug']);
    home.runCliChecked('clean', '--all');
    expect({ ...sandbox.readTree(), ...second.readTree() }).toEqual({});
    sandbox.runCliChecked('undo');
    expect(listProfiles(home)).toEqual(['docs']);
  });

  test('cleans a checkout whose .git was deleted', () => {
    const { sandbox, home } = createCheckouts();
    sandbox.remove('.git', '../second');
    home.runCliChecked('clean', '--all');
    expect(sandbox.has('CLAUDE.local.md')).toBe(false);
  });

  test('cleans a moved worktree', () => {
    const { sandbox, home } = createCheckouts();
    sandbox.runGit('worktree', 'move', '../second', '../moved');
    home.runCliChecked('clean', '--all');
    expect(sandbox.readTree('../moved')).toEqual({});
  });

  test('reports a moved repository, and cleans it once the client has its new path', () => {
    const { sandbox, home } = createCheckouts();
    sandbox.remove('../second');
    sandbox.exec('mv', [sandbox.root, sandbox.path('../moved')]);
    expect(home.runCliJson('clean', '--all')).toMatchObject({ checkouts: [], missing: [sandbox.root] });
    home.write({ '.claude.json': { projects: { [sandbox.path('../moved')]: {} } } });
    expect(home.runCliJson('clean', '--all').missing).toEqual([]);
    expect(sandbox.readTree('../moved')).toEqual({});
  });

  test('continues after a conflict, and keeps the manual edit', () => {
    const { second, home } = createCheckouts();
    second.append('.claude/commands/trace.md', 'Edited.\n');
    expect(home.runCli('clean', '--all')).toMatchObject({ code: 1, stderr: expect.stringContaining('trace.md') });
    expect(listProfiles(home)).toEqual(['debug']);
    expect(second.read('.claude/commands/trace.md')).toContain('Edited.');
  });
});
