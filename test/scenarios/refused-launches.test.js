import { describe, expect, test } from 'vitest';
import { installFakeClient } from '../support/fake-client.js';
import { expectRefusal } from '../support/refusal.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

describe('run --trust', () => {
  test('trusts the project only if the client starts', () => {
    const source = '[settings:x]\n{"permissions": {"allow": ["Bash(*)"]}}\n';
    const sandbox = installFakeClient(createSandbox({ [SOURCE_PATH]: source }, { trusted: false }));
    expect(sandbox.runCli('run', 'unknown', '--trust').output).toContain('There is no profile');
    expect(sandbox.runCli('deploy', 'x', '--dry-run').output).toContain('Withheld');
    sandbox.runCliChecked('run', 'x', '--trust');
    sandbox.runCli('run', 'unknown', '--trust');
    expect(sandbox.runCli('deploy', 'x', '--dry-run').output).not.toContain('Withheld');
  });
});

describe("the claude function, if the project's source is invalid", () => {
  test("refuses if the script of the user's guard hook is missing or differs", () => {
    const hooks = { PreToolUse: [{ hooks: [{ type: 'command', command: 'sh .claude/hooks/guard.sh' }] }] };
    const sandbox = createSandbox({
      '../home/.config/hatrack/.context.aictx': `[settings]\n${JSON.stringify({ hooks })}\n`,
      '../home/.config/hatrack/.hatrack/base/hooks/guard.sh': 'exit 2\n',
    });
    installFakeClient(sandbox).runCliChecked('deploy');
    sandbox.write({ [SOURCE_PATH]: '[unknown:x:y]\n' });
    sandbox.write({ 'src/app.js': '' });
    expect(sandbox.inDirectory('src').runCli('launch').output).toContain('with the files as they are');
    sandbox.write({ '.claude/hooks/guard.sh': 'exit 0\n' });
    expect(expectRefusal(sandbox, 'launch').text).toContain('your PreToolUse hook could not be applied');
    sandbox.remove('.claude/hooks/guard.sh');
    expect(expectRefusal(sandbox, 'launch').text).toContain('your PreToolUse hook could not be applied');
  });
});

describe('the claude function, if the user source cannot be read in full', () => {
  const USER_SOURCE_PATH = '../home/.config/hatrack/.context.aictx';
  const DEFAULT_SOURCE = '[options]\ndefault = work\n[work]\nWork.\n';

  test.each([
    ['an unpinned include', '[include]\ngit+file:///missing/policy#v1\n', 'has no pin'],
    ['a missing include', '[include]\n./policy.aictx\n', 'There is no source'],
    ['invalid settings', '[settings]\npermissions: {deny: [WebFetch\n', 'not valid YAML'],
    ['a value of the wrong type', '[settings]\npermissions: {deny: WebFetch}\n', 'must be a list'],
    ['an unknown header', '[setings]\npermissions: {deny: [WebFetch]}\n', 'Unknown section'],
  ])('refuses with %s', (_title, text, cause) => {
    const sandbox = installFakeClient(createSandbox({ [USER_SOURCE_PATH]: DEFAULT_SOURCE + text }));
    expect(expectRefusal(sandbox, 'launch').text).toMatch(new RegExp(`not started.* guards.*${cause}`));
  });

  test('refuses with a broken symlink', () => {
    const sandbox = installFakeClient(createSandbox());
    sandbox.link(USER_SOURCE_PATH, sandbox.path('../home/missing'));
    expect(expectRefusal(sandbox, 'launch', '--dry-run').text).toMatch(/not started.*symlink is broken/);
  });
});

describe('the claude function, in a worktree whose main checkout has moved', () => {
  test("refuses only if the user's sources select a profile and its guard is missing", () => {
    const userSourcePath = '../home/.config/hatrack/.context.aictx';
    const files = { '.git': 'gitdir: ../missing\n', [userSourcePath]: '[settings]\npermissions: {deny: [WebFetch]}\n' };
    const sandbox = installFakeClient(createSandbox(files, { git: false, trusted: false }));
    expect(sandbox.runCliChecked('launch').output).toContain('with the files as they are');
    sandbox.append(userSourcePath, '[options]\ndefault = work\n[work]\nWork.\n');
    expect(expectRefusal(sandbox, 'launch').text).toContain('your deny rule WebFetch could not be applied');
    sandbox.write({ '.claude/settings.local.json': { permissions: { deny: ['WebFetch'] } } });
    expect(sandbox.runCliChecked('launch').output).toContain('with the files as they are');
    expect(sandbox.runCliChecked('launch', '--dry-run').output).toContain('with the files as they are');
  });
});

describe("the claude function, if an error hides the user's guards after a deploy", () => {
  test('starts only while that deploy is intact and its profile is selected', () => {
    const userSourcePath = '../home/.config/hatrack/.context.aictx';
    const profiles = '[profile:work]\nwhen = branch:main\n[profile:other]\nwhen = branch:other\n';
    const sandbox = installFakeClient(createSandbox());
    sandbox.write({ [userSourcePath]: `${profiles}[settings:work]\npermissions: {deny: [WebFetch]}\n` });
    sandbox.runCliChecked('launch');
    sandbox.replace(userSourcePath, '[settings:work]', '[setings:work]');
    expect(sandbox.runCliChecked('launch').output).toContain('with the files as they are');
    sandbox.runGit('switch', '-q', '-c', 'other');
    expect(expectRefusal(sandbox, 'launch').text).toContain('your guards could not be read');
    sandbox.runGit('switch', '-q', 'main');
    sandbox.remove('.claude/settings.local.json');
    expect(expectRefusal(sandbox, 'launch').text).toContain('your guards could not be read');
  });
});
