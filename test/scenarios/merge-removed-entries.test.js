import { describe, expect, test } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const SETTINGS_PATH = '.claude/settings.json';
const buildSource = (allow) => `[options]\ncommit = all\n\n[settings]\n${JSON.stringify({ permissions: { allow } })}\n`;

/** Runs `gitCommand` on two branches, of which one removes `Bash(old)` and the other adds `Bash(new)`. */
function createConflict(gitCommand, removingBranch, editSettings = () => {}) {
  const sandbox = createSandbox();
  const commitRules = (rules, edit = () => {}) => {
    sandbox.write({ [SOURCE_PATH]: buildSource(rules) });
    sandbox.runCliChecked('deploy');
    edit(sandbox);
    sandbox.commit();
  };
  commitRules(['Bash(ls)', 'Bash(old)']);
  sandbox.runGit('branch', 'topic');
  for (const branch of ['topic', 'main']) {
    sandbox.runGit('checkout', '-q', branch);
    if (branch === removingBranch) commitRules(['Bash(ls)']);
    else commitRules(['Bash(ls)', 'Bash(old)', 'Bash(new)'], editSettings);
  }
  sandbox.exec('git', [
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@example.invalid',
    ...gitCommand.split(' '),
    'topic',
  ]);
  sandbox.write({ [SOURCE_PATH]: buildSource(['Bash(ls)', 'Bash(new)']) });
  return sandbox;
}

describe('a merge conflict around a rule that one branch removed', () => {
  test.each([
    ['merge', 'main'],
    ['merge', 'topic'],
    ['rebase', 'topic'],
    ['cherry-pick', 'main'],
    ['merge --squash', 'main'],
  ])('is regenerated without the rule during git %s, if %s removed it', (gitCommand, removingBranch) => {
    const sandbox = createConflict(gitCommand, removingBranch);
    expect(sandbox.runCli('deploy').output).toContain('--force');
    sandbox.runCliChecked('deploy', '--force');
    expect(sandbox.readJson(SETTINGS_PATH).permissions.allow).toEqual(['Bash(ls)', 'Bash(new)']);
    sandbox.runCliChecked('check', '--strict');
  });

  test('is regenerated in the copy of hatrack test, even if it is staged', () => {
    const sandbox = createConflict('merge', 'main');
    sandbox.append(SOURCE_PATH, '[x]\nText.\n[expect:x]\nallow: ["Bash(new)"]\n');
    sandbox.runGit('add', '-A');
    expect(sandbox.runCli('test', 'x').output).toContain('Test passed');
  });

  test('is refused if one side also has a manual rule', () => {
    const sandbox = createConflict('merge', 'main', (checkout) =>
      checkout.write({ [SETTINGS_PATH]: checkout.read(SETTINGS_PATH).replace('"Bash(new)"', '$&, "Bash(manual)"') }),
    );
    expect(sandbox.runCli('deploy', '--force').code).toBe(1);
    expect(sandbox.read(SETTINGS_PATH)).toContain('Bash(manual)');
  });
});
