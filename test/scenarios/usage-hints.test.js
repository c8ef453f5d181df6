// Common usage mistakes, and the hints that they produce.
import { describe, expect, test } from 'vitest';
import { expectRefusal } from '../support/refusal.js';
import { createSandbox, readExampleFiles, SOURCE_PATH } from '../support/sandbox.js';
import { openTerminal, terminalTest } from '../support/terminal.js';

const collapseWhitespace = ({ output }) => output.replace(/\s+/g, ' ');

describe('misspelled profile names', () => {
  test.each([
    ['[bsae]\nB\n', 'base'],
    ['[debug]\nD\n[command:debug:a]\nA\n[command:debgu:b]\nB\n', 'debug'],
    ['[eng]\nE\n[command:eng:a]\nA\n[command:egn:b]\nB\n', 'eng'],
  ])('a probable typo produces a warning: %j', (source, expectedName) => {
    const { problems } = createSandbox({ [SOURCE_PATH]: source }).runCliJson('deploy');
    expect(problems).toMatchObject([{ severity: 'warning', hint: expect.stringContaining(`"${expectedName}"`) }]);
  });

  test('intentionally similar names produce no warning', () => {
    const formatTwoSections = (name) => `[${name}]\nx\n[command:${name}:a]\nx\n`;
    const source = `${formatTwoSections('ui')}[ux]\nx\n${formatTwoSections('node18')}[node19]\nx\n[case]\nx\n[profile:case]\ndescription = Law\n`;
    expect(createSandbox({ [SOURCE_PATH]: source }).runCliJson('deploy').problems).toEqual([]);
  });
});

describe('hints', () => {
  test("the hints for an edit to a built-in's text or command preserve the edit", () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[include]\nbuiltin:debug\nbuiltin:docs\n' });
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.replace('CLAUDE.local.md', '\n- ', '\n- Mine.\n- ');
    expect(expectRefusal(sandbox, 'absorb').text).toContain(`Put your own lines under [debug] in ${SOURCE_PATH}`);
    sandbox.append(SOURCE_PATH, '[debug]\n- Mine.\n');
    expectRefusal(sandbox, 'absorb').follow('--force');

    sandbox.append('.claude/commands/repro.md', 'Mine.\n');
    sandbox.runCliChecked('absorb');
    for (const profile of ['debug', 'docs', 'debug']) sandbox.runCliChecked('deploy', profile);
    for (const path of ['CLAUDE.local.md', '.claude/commands/repro.md'])
      expect(sandbox.read(path).match(/Mine/g)).toHaveLength(1);
  });

  test.each([
    [['deploy', 'review'], 'add builtin:review under [include]'],
    [['run', 'docs', '-p', 'hello'], "Claude Code's own options go after --"],
    [['docs'], 'hatrack deploy docs'],
    [['sessions', '1bc'], 'Example: hatrack sessions show'],
    [['memory', 'copy'], 'Usage: hatrack memory copy <note> --to <profile>'],
  ])('%j prints the hint: %s', (args, expectedHint) => {
    const result = createSandbox(readExampleFiles()).runCli(...args);
    expect(result.code).toBe(2);
    expect(collapseWhitespace(result)).toContain(expectedHint);
  });

  test('memory show defaults to the active memory, and memory copy reports an existing note', () => {
    const sandbox = createSandbox(readExampleFiles());
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.write({ [sandbox.getClientProjectPath('memory/flaky.md')]: 'FLAKY' });
    expect(sandbox.runCliChecked('memory', 'show').stdout).toContain('FLAKY');
    expect(sandbox.runCliChecked('memory', 'copy', 'flaky.md', '--to', 'debug').stdout).toBe(
      'debug has that note already\n',
    );
  });

  test.each(['disable', 'clean'])(
    '%s reports that the session check in the user settings remains enabled',
    (command) => {
      const sandbox = createSandbox(readExampleFiles());
      expect(sandbox.runCliChecked(command).stdout).not.toContain('--user');
      sandbox.runCliChecked('enable', '--user');
      expect(collapseWhitespace(sandbox.runCliChecked(command))).toContain('hatrack disable --user');
    },
  );

  terminalTest('a long error wraps at 80 columns on a terminal', async () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[settings]\npermissions: {deny: Bash}\n' });
    const screen = openTerminal(sandbox);
    await screen.enter('hatrack deploy');
    await screen.shows('Nothing was changed');
    expect(
      screen
        .screen('-J')
        .split('\n')
        .filter((line) => line.trimEnd().length > 80),
    ).toEqual([]);
  });
});
