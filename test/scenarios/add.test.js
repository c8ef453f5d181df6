import { describe, expect, test } from 'vitest';
import { buildSkill, PINS_PATH, POLICY_FILES, USER_DIRECTORY } from '../support/includes.js';
import { unwrapOutput } from '../support/instrumentation.js';
import { createRemote } from '../support/remote.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

describe('add', () => {
  test.each([
    ['--local', '.context.local.pins.json'],
    ['--user', `${USER_DIRECTORY}/${PINS_PATH}`],
  ])('%s needs no team source, leaves git status clean, and can be undone', (flag, pinsPath) => {
    const sandbox = createSandbox({ 'a.txt': 'a' });
    const { address } = createRemote(sandbox, {
      'skills/pdf/SKILL.md': buildSkill('pdf'),
      'template/SKILL.md': buildSkill('no'),
    });
    expect(sandbox.runCli('add', address).stderr).toContain('--local');
    expect(sandbox.runCliChecked('add', address, '-p', 'docs', flag).stdout).toContain(': hatrack deploy docs');
    expect(sandbox.has(pinsPath)).toBe(true);
    expect(sandbox.getGitStatus()).toBe('');
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.list('.claude/skills')).toEqual(['pdf']);
    expect(sandbox.getGitStatus()).toBe('');
    sandbox.runCliChecked('deploy', 'base');
    expect(sandbox.list('.claude/skills')).toEqual([]);
    for (let undoCount = 0; undoCount < 3; undoCount++) sandbox.runCliChecked('undo');
    expect(sandbox.has(pinsPath)).toBe(false);
    expect(Object.keys(sandbox.readTree())).toEqual(['a.txt']);
  });

  test('--user works in the home directory, where update then finds the pins up to date', () => {
    const sandbox = createSandbox();
    const home = sandbox.inDirectory(sandbox.home);
    home.runCliChecked('add', createRemote(sandbox, POLICY_FILES).address, '--user');
    const pinsPath = `.config/hatrack/${PINS_PATH}`;
    home.write({ [pinsPath]: home.read(pinsPath).replaceAll('\n', '\r\n') });
    expect(home.runCliChecked('update').stdout).toBe('The pins are up to date\n');
    sandbox.runCliChecked('deploy');
    expect(sandbox.read('CLAUDE.local.md')).toContain('Policy one.');
  });

  test('resolves a path against the working directory, and preserves the line endings of the source', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '\uFEFF[include]\r\nbuiltin:debug\r\n\r\n[base]\r\nOurs.',
      'tools/pdf/SKILL.md': buildSkill('pdf'),
    });
    sandbox.inDirectory('tools').runCliChecked('add', 'pdf');
    expect(sandbox.read(SOURCE_PATH)).toBe('\uFEFF[include]\r\nbuiltin:debug\r\n./tools/pdf\r\n\r\n[base]\r\nOurs.');
    expect(unwrapOutput(sandbox.inDirectory('tools').runCli('add', 'pdf'))).toContain('already');
    sandbox.runCliChecked('deploy');
    expect(sandbox.read('.claude/skills/pdf/SKILL.md')).toBe(buildSkill('pdf'));
  });
});
