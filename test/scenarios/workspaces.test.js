import { describe, expect, test } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const WEB_SETTINGS = 'apps/web/.claude/settings.json';
const API_SETTINGS = 'apps/api/.claude/settings.json';
const SOURCE = `[options]
commit = all
workspaces = apps/*
[settings]
model: opus
permissions: { deny: ["Read(/secrets/**)", "Read(.env)"], ask: ["Bash(git push *)"], allow: ["Bash(npm test)"] }
[settings:review]
permissions: { deny: [Edit] }
`;
const GUARDS = { permissions: { deny: ['Read(//**/secrets/**)', 'Read(//**/.env)'], ask: ['Bash(git push *)'] } };

function createMonorepo(files = {}) {
  const sandbox = createSandbox({
    [SOURCE_PATH]: SOURCE,
    '.gitignore': 'apps/build\n',
    'apps/README.md': '',
    'apps/api/src/main.ts': '',
    'apps/build/main.js': '',
    'apps/web/main.ts': '',
    ...files,
  });
  sandbox.runCliChecked('deploy');
  sandbox.commit();
  return sandbox;
}

describe('workspaces', () => {
  test("commits only base's guards, in each matching directory that git lists", () => {
    const sandbox = createMonorepo();

    sandbox.runCliChecked('deploy', 'review');

    expect(sandbox.runGit('ls-files', 'apps/*/.claude/*')).toBe(`${API_SETTINGS}\n${WEB_SETTINGS}\n`);
    expect(sandbox.has('apps/build/.claude')).toBe(false);
    expect(sandbox.readJson(WEB_SETTINGS)).toEqual(GUARDS);
    expect(sandbox.getGitStatus()).toBe('');
    sandbox.runCliChecked('check', '--staged');
  });

  test("a clone removes the guards with the option, and keeps the directory's own settings", () => {
    const ownSettings = { model: 'haiku', permissions: { ask: ['Bash(git push *)'] } };
    const clone = createMonorepo({ [WEB_SETTINGS]: ownSettings }).clone('clone');
    clone.replace(SOURCE_PATH, 'workspaces = apps/*\n', '');

    clone.runCliChecked('deploy');

    expect(clone.readJson(WEB_SETTINGS)).toEqual(ownSettings);
    expect(clone.has('apps/api/.claude')).toBe(false);
  });

  test('a deploy removes the settings of a directory that has no other file', () => {
    const sandbox = createMonorepo();
    sandbox.runGit('rm', '-q', 'apps/web/main.ts');

    sandbox.runCliChecked('deploy');

    expect(sandbox.has(WEB_SETTINGS)).toBe(false);
  });

  test('check fails for a new directory and for a removed guard', () => {
    const sandbox = createMonorepo();
    sandbox.write({ 'apps/admin/main.ts': '', [WEB_SETTINGS]: { permissions: { deny: GUARDS.permissions.deny } } });

    const files = sandbox.runCliJson('check').problems.map(({ file }) => file);

    expect(files).toEqual(expect.arrayContaining(['apps/admin/.claude/settings.json', WEB_SETTINGS]));
  });

  test('clean --eject leaves the guards without a lock', () => {
    const sandbox = createMonorepo();

    sandbox.runCliChecked('clean', '--eject');

    expect(sandbox.readJson(WEB_SETTINGS)).toEqual(GUARDS);
    expect(sandbox.has('.hatrack/lock.json')).toBe(false);
  });

  test('a switch in a sparse checkout writes nothing into a directory that is not checked out', () => {
    const sandbox = createMonorepo();
    sandbox.runGit('sparse-checkout', 'set', '--cone', '.claude', '.hatrack', 'apps/web');

    sandbox.runCliChecked('deploy', 'review');

    expect(sandbox.has('apps/api')).toBe(false);
    expect(sandbox.getGitStatus()).toBe('');
  });

  test.for([
    ['workspaces = apps/*', 'workspaces needs commit = all.'],
    ['commit = all\nworkspaces = ../apps/*', '"../apps/*" is not a directory below the project root.'],
  ])('rejects %j', ([options, message]) => {
    const sandbox = createSandbox({ [SOURCE_PATH]: `[options]\n${options}\n` });

    expect(sandbox.runCli('deploy').stderr).toContain(message);
  });
});

describe('a rule that cannot be limited to the repository', () => {
  test.for(['Read(/src/**)', 'Edit(/**)', 'Edit(tmp/)', 'Read(**/Projects/**)', 'Edit(/*)'])('rejects %s', (rule) => {
    const sandbox = createSandbox({ [SOURCE_PATH]: SOURCE.replace('Read(.env)', rule), 'apps/web/main.ts': '' });

    const { stderr } = sandbox.runCli('deploy');

    expect(stderr).toContain(`${SOURCE_PATH}:6:44: error: With workspaces, ${rule} would match every file of a clone`);
    expect(sandbox.has(WEB_SETTINGS)).toBe(false);
  });

  test("rejects a guard hook's condition", () => {
    const hook = '[hook:PreToolUse]\n- hooks: [{ type: command, command: exit 2, if: "Edit(/src/**)" }]\n';

    expect(createSandbox({ [SOURCE_PATH]: SOURCE + hook }).runCli('deploy').stderr).toContain('Edit(/src/**) would');
  });

  test("accepts a longer path, an absolute rule and a profile's rule", () => {
    const source = SOURCE.replace('"Read(.env)"', '"Edit(/src/generated/**)", "Read(//**/src/**)"');

    const sandbox = createMonorepo({ [SOURCE_PATH]: source.replace('[Edit]', '["Edit(/**)"]') });

    expect(sandbox.readJson(WEB_SETTINGS).permissions.deny).toContain('Edit(//**/src/generated/**)');
  });
});

describe('check with workspaces', () => {
  test.for([WEB_SETTINGS, '.claude/settings.json'])('fails if an invalid value voids %s', (path) => {
    const sandbox = createMonorepo();
    sandbox.write({ [path]: { ...sandbox.readJson(path), cleanupPeriodDays: 'never' } });

    const errors = sandbox.runCliJson('check').problems.filter(({ severity }) => severity === 'error');
    expect(errors).toMatchObject([{ file: path }]);
  });

  test('--require reads the settings of a workspace in a linked worktree', () => {
    const sandbox = createMonorepo({
      [SOURCE_PATH]: `${SOURCE}[include]\npolicy.aictx\n`,
      'policy.aictx': '[hook:PreToolUse]\n- hooks: [{ type: command, command: exit 0 }]\n',
      [WEB_SETTINGS]: { disableAllHooks: true },
    });
    sandbox.runGit('worktree', 'add', '-q', '../linked');

    const { problems } = sandbox.inDirectory('../linked').runCliJson('check', '--require', 'policy.aictx');

    expect(problems.map(({ message }) => message).join()).toContain(`disableAllHooks is set in ${WEB_SETTINGS}`);
  });
});

describe('diff --base for a plain clone', () => {
  const diffWithHead = (sandbox) => sandbox.runCliChecked('diff', '--base', 'HEAD').stdout;

  test('lists the guards that are lost with commit = all', () => {
    const sandbox = createMonorepo();
    sandbox.replace(SOURCE_PATH, 'commit = all\nworkspaces = apps/*\n', '');

    expect(diffWithHead(sandbox)).toContain('weakens   removed deny rule Read(/secrets/**) in a plain clone\n');
  });

  test('lists the guards that a workspace loses', () => {
    const sandbox = createMonorepo();
    sandbox.replace(SOURCE_PATH, 'apps/*', 'apps/api');

    expect(diffWithHead(sandbox)).toContain('removed deny rule Read(//**/.env) in a plain clone (apps/web)\n');
  });

  test("lists a grant in a workspace's own settings", () => {
    const sandbox = createMonorepo();
    sandbox.write({ [WEB_SETTINGS]: { permissions: { ...GUARDS.permissions, allow: ['Bash(*)'] } } });

    expect(diffWithHead(sandbox)).toBe('widens    added allow rule Bash(*) in a plain clone (apps/web)\n');
  });

  test("lists nothing for a new package that gets base's settings", () => {
    const sandbox = createMonorepo({
      [SOURCE_PATH]: SOURCE.replace('model: opus', 'sandbox: { excludedCommands: [docker] }'),
    });
    sandbox.write({ 'apps/admin/main.ts': '' });

    expect(diffWithHead(sandbox)).toBe("No profile's session changes.\n");
  });

  test('lists nothing for a removed package', () => {
    const sandbox = createMonorepo();
    sandbox.runGit('rm', '-qr', 'apps/web');

    expect(diffWithHead(sandbox)).toBe("No profile's session changes.\n");
  });
});
