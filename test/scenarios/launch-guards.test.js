import { describe, expect, test } from 'vitest';
import { installFakeClient } from '../support/fake-client.js';
import { USER_DIRECTORY } from '../support/includes.js';
import { expectRefusal } from '../support/refusal.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const USER_SOURCE_PATH = `${USER_DIRECTORY}/${SOURCE_PATH}`;
const PERSONAL_SOURCE_PATH = '.context.local.aictx';
const DEFAULT_SOURCE = '[options]\ndefault = work\n[work]\nWork.\n';
const DENY_SECTION = '[settings]\npermissions: {deny: [WebFetch]}\n';
const HOOK_SECTION = '[hook:work:PreToolUse]\nhooks: [{type: command, command: guard}]\n';

function createDeployedProject(files, ...deployArguments) {
  const sandbox = installFakeClient(createSandbox({ 'src/index.js': '' }));
  sandbox.write(files);
  sandbox.runCliChecked('deploy', ...deployArguments);
  return sandbox;
}

const launch = (sandbox, ...args) => sandbox.runCliChecked('launch', '--', ...args);
const previewAction = (sandbox, ...args) =>
  JSON.parse(sandbox.runCliChecked('launch', '--dry-run', '--json', '--', ...args).stdout).action;

describe('the claude function, if the personal source is missing', () => {
  const FILES = { [USER_SOURCE_PATH]: DEFAULT_SOURCE, [PERSONAL_SOURCE_PATH]: DENY_SECTION };

  test('refuses after git stash --all, until git stash pop', () => {
    const sandbox = createDeployedProject(FILES);
    launch(sandbox);
    sandbox.runGit('stash', '--all');
    expect(expectRefusal(sandbox, 'launch').text).toMatch(
      /deny rule WebFetch.*hatrack deploy.*git stash pop.*hatrack recover \.context\.local\.aictx.*command claude/,
    );
    expect(sandbox.runCli('launch', '--dry-run').code).toBe(1);
    sandbox.runGit('stash', 'pop');
    expect(launch(sandbox).stderr).toBe('');
  });

  test('refuses after git clean, until recover restores the source or deploy accepts its removal', () => {
    const sandbox = createDeployedProject(FILES);
    sandbox.runGit('clean', '-fdxq');
    expectRefusal(sandbox, 'launch');
    sandbox.runCliChecked('recover', PERSONAL_SOURCE_PATH);
    launch(sandbox);
    expect(sandbox.readJson('.claude/settings.local.json').permissions.deny).toEqual(['WebFetch']);
    sandbox.runGit('clean', '-fdxq');
    sandbox.runCliChecked('deploy');
    expect(launch(sandbox).stderr).toBe('');
  });

  test.each([
    ['it was the only source', {}, ['clean']],
    ['only it defined the deployed profile', { [USER_SOURCE_PATH]: '[other]\nOther.\n' }, ['deploy', '--auto']],
  ])('names a command that accepts the removal if %s', (_, files, command) => {
    const sandbox = createDeployedProject({ ...files, [PERSONAL_SOURCE_PATH]: HOOK_SECTION }, 'work');
    sandbox.runGit('clean', '-fdxq');
    expect(expectRefusal(sandbox, 'launch').text).toContain(`"hatrack ${command.join(' ')}"`);
    sandbox.runCliChecked(...command);
    expect(launch(sandbox).stderr).toBe('');
  });

  test("refuses in a linked worktree that has deployed the main checkout's personal source", () => {
    const sandbox = createDeployedProject(FILES);
    sandbox.runGit('worktree', 'add', '-q', '../linked');
    const worktree = sandbox.inDirectory('../linked');
    worktree.runCliChecked('deploy');
    sandbox.runGit('clean', '-fdxq');
    expect(launch(worktree).stderr).toContain('with the files as they are');
    worktree.runGit('clean', '-fdxq');
    expect(expectRefusal(worktree, 'launch').text).toContain(`hatrack deploy --root ${sandbox.root}`);
  });

  test('refuses if only the script of a guard was in it', () => {
    const sandbox = createDeployedProject({
      [USER_SOURCE_PATH]: DEFAULT_SOURCE + HOOK_SECTION.replace('guard', 'sh .claude/hooks/guard.sh'),
      '.hatrack.local/base/hooks/guard.sh': 'exit 2\n',
    });
    sandbox.runGit('clean', '-fdxq');
    expect(expectRefusal(sandbox, 'launch').text).toContain('hatrack recover .hatrack.local ');
  });

  test('starts with the deployed guards if only the source was deleted', () => {
    const sandbox = createDeployedProject(FILES);
    sandbox.remove(PERSONAL_SOURCE_PATH);
    expect(launch(sandbox).stderr).toMatch(/with the files as they are.*hatrack deploy/);
    expect(sandbox.readJson('.claude/settings.local.json').permissions.deny).toEqual(['WebFetch']);
  });

  test('deploys, with a warning, if the user had removed its guard', () => {
    const sandbox = createDeployedProject(FILES);
    sandbox.write({ [PERSONAL_SOURCE_PATH]: '[work]\nPersonal.\n' });
    expect(launch(sandbox).stderr).toContain('deployed work');
    sandbox.runGit('clean', '-xfdq');
    expect(launch(sandbox).stderr).toMatch(/\.context\.local\.aictx is missing.*deployed work/s);
  });
});

describe("the claude function, if the deploy's check does not cover the session", () => {
  test('refuses in a git-ignored directory only if its settings disable a guard', () => {
    const sandbox = installFakeClient(createSandbox({ '.gitignore': 'vendor\n' }));
    sandbox.write({
      [USER_SOURCE_PATH]: DEFAULT_SOURCE + HOOK_SECTION,
      'vendor/harmless/.claude/settings.json': { model: 'opus' },
      'vendor/disabling/.claude/settings.json': { disableAllHooks: true },
    });
    expect(previewAction(sandbox.inDirectory('vendor/harmless'))).toBe('deploy');
    expect(sandbox.inDirectory('vendor/disabling').runCli('launch').stderr).toContain('was not started');
  });

  test('uses run for --worktree in a nested root, whose local settings the worktree would not load', () => {
    const sandbox = createDeployedProject({ [USER_SOURCE_PATH]: DEFAULT_SOURCE, [`src/${SOURCE_PATH}`]: '[x]\nX.\n' });
    sandbox.write({ [`src/${PERSONAL_SOURCE_PATH}`]: DENY_SECTION });
    sandbox.runCliChecked('deploy', '--root', 'src');
    expect(previewAction(sandbox.inDirectory('src'))).toBe('start');
    expect(previewAction(sandbox.inDirectory('src'), '-w', 'new')).toBe('run');
  });

  test('applies the profile of the worktree that --worktree reopens, if it has its own deploy', () => {
    const source = `${DEFAULT_SOURCE}[profile:docs]\nargs = --model small\n`;
    const sandbox = createDeployedProject({ [USER_SOURCE_PATH]: source });
    sandbox.runGit('worktree', 'add', '-q', '.claude/worktrees/docs');
    sandbox.inDirectory('.claude/worktrees/docs').runCliChecked('deploy', 'docs');
    expect(launch(sandbox, '-w', 'docs').stdout).toBe('--model\nsmall\n-w\ndocs\n');
  });
});

describe('the claude function with --worktree', () => {
  test('leaves the worktree to the client if no commit can weaken a guard of the user', () => {
    const sandbox = installFakeClient(createSandbox({ [SOURCE_PATH]: HOOK_SECTION }));
    sandbox.write({ [USER_SOURCE_PATH]: DEFAULT_SOURCE + DENY_SECTION });
    expect(previewAction(sandbox, '-w', 'new')).toBe('deploy');
    expect(launch(sandbox, '-w', 'new').stdout).toBe('-w\nnew\n');
  });

  test.each([
    ['a hook of the user source', { [USER_SOURCE_PATH]: DEFAULT_SOURCE + HOOK_SECTION }],
    ['a sandbox in ~/.claude', { '../home/.claude/settings.json': { sandbox: { enabled: true } } }],
    ['a restriction in ~/.claude', { '../home/.claude/settings.json': { disableSkillShellExecution: true } }],
  ])('uses run with %s, as the dry run says before the deploy', (_, files) => {
    const sandbox = installFakeClient(createSandbox({ 'README.md': '' }));
    sandbox.write({ [USER_SOURCE_PATH]: DEFAULT_SOURCE, ...files });
    expect(previewAction(sandbox, '-w', 'new')).toBe('run');
    expect(launch(sandbox, '-w', 'new').stdout).toContain('--project-config-root');
  });

  test("uses run after a cached launch, with combined flags, and for the flag in the profile's args", () => {
    const sandbox = createDeployedProject({ [USER_SOURCE_PATH]: DEFAULT_SOURCE + HOOK_SECTION });
    expect(launch(sandbox).stdout).toBe('\n');
    expect(launch(sandbox, '-pw', 'team/new').stdout).toMatch(/worktrees\/team\+new\n--worktree=team\/new\n.*-p\n$/s);
    sandbox.append(USER_SOURCE_PATH, '[profile:work]\nargs = --worktree\n');
    expect(launch(sandbox).stdout).toContain('--project-config-root');
  });

  test('refuses a pull request, which run cannot check out', () => {
    const sandbox = createDeployedProject({ [USER_SOURCE_PATH]: DEFAULT_SOURCE + HOOK_SECTION });
    expect(sandbox.runCli('launch', '--', '-w', '#12').stderr).toContain('was not started');
  });

  test("creates the worktree from origin's default branch, unless worktree.baseRef is head", () => {
    const sandbox = createDeployedProject({ [USER_SOURCE_PATH]: DEFAULT_SOURCE + HOOK_SECTION });
    sandbox.runGit('update-ref', 'refs/remotes/origin/main', 'HEAD');
    sandbox.runGit('commit', '-q', '--allow-empty', '-m', 'Add a local commit');
    launch(sandbox, '-w', 'fresh');
    launch(sandbox, '-w', 'head', '--settings', '{"worktree":{"baseRef":"head"}}');
    expect(sandbox.runGit('rev-parse', 'worktree-fresh')).toBe(sandbox.runGit('rev-parse', 'origin/main'));
    expect(sandbox.runGit('rev-parse', 'worktree-head')).toBe(sandbox.runGit('rev-parse', 'HEAD'));
  });
});
