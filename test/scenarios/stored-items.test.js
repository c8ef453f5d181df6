import { chmodSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const PNG = Buffer.from([0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a, 0, 0xff]);
const SKILL_DIRECTORY = '.hatrack/debug/skills/flame';
const isExecutable = (sandbox, path) => (statSync(sandbox.path(path)).mode & 0o100) !== 0;

describe('stored files', () => {
  test('are deployed with their bytes and executable bit, and their directory defines a profile', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '',
      [`${SKILL_DIRECTORY}/SKILL.md`]: '\n[debug]\r\nNo frontmatter, no final newline',
      [`${SKILL_DIRECTORY}/scripts/run.sh`]: '#!/bin/sh\n',
      [`${SKILL_DIRECTORY}/data.csv`]: '\uFEFFa,b\r\n',
      [`${SKILL_DIRECTORY}/a.png`]: PNG,
      '.hatrack/debug/commands/git/push.md': 'Push.\n',
      '.hatrack/debug/agents/a.md': 'Act.\n',
      '.hatrack/debug/rules/r.md': 'Rule.\n',
    });
    chmodSync(sandbox.path(`${SKILL_DIRECTORY}/scripts/run.sh`), 0o755);
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.readTree('.claude')).toEqual(sandbox.readTree('.hatrack/debug'));
    expect(isExecutable(sandbox, '.claude/skills/flame/scripts/run.sh')).toBe(true);
    expect(isExecutable(sandbox, '.claude/skills/flame/a.png')).toBe(false);
    sandbox.runCliChecked('deploy', 'base');
    expect(sandbox.has('.claude')).toBe(false);
  });

  test('are deployed without a Markdown byte order mark, and .DS_Store is skipped', () => {
    const text = '---\r\ndescription: Mine\r\n---\r\nGo.\r\n';
    const sandbox = createSandbox({
      [SOURCE_PATH]: '',
      '.hatrack/base/commands/a.md': `\uFEFF${text}`,
      '.hatrack/base/commands/.DS_Store': 'x',
    });
    sandbox.runCliChecked('deploy');
    expect(sandbox.readTree('.claude')).toEqual({ 'commands/a.md': text });
  });

  test('are personal if git ignores them', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[options]\ncommit = true\n',
      '.gitignore': '/.hatrack/base/commands/personal.md\n',
    });
    sandbox.write({ '.hatrack/base/commands/personal.md': 'Mine.\n' });
    sandbox.runCliChecked('deploy');
    expect(sandbox.list('.claude/commands')).toEqual(['personal.md']);
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('may be symlinks within the repository, but not symlinks that escape it or loop', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '', 'docs/a.md': 'Ours.\n', '../secret.md': 'SECRET' });
    sandbox.link('.hatrack/base/commands/a.md', '../../../docs/a.md');
    sandbox.runCliChecked('deploy');
    sandbox.link('.hatrack/base/commands/out.md', '../../../../secret.md');
    sandbox.link('.hatrack/base/commands/up', '..');
    sandbox.link('.hatrack/base/commands/self.md', 'self.md');
    const { problems } = sandbox.runCliJson('deploy').error;
    expect(problems.map(({ file }) => file.split('/').at(-1))).toEqual(['out.md', 'self.md', 'up']);
    expect(sandbox.readTree('.claude')).toEqual({ 'commands/a.md': 'Ours.\n' });
  });
});

describe('stored skills', () => {
  test('lose only the deployed files that were removed from the source', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '',
      [`${SKILL_DIRECTORY}/SKILL.md`]: 'Do.\n',
      [`${SKILL_DIRECTORY}/old/a.txt`]: 'a',
      [`${SKILL_DIRECTORY}/b.txt`]: 'b',
    });
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.remove(`${SKILL_DIRECTORY}/old`);
    sandbox.runCliChecked('deploy');
    expect(sandbox.list('.claude/skills/flame')).toEqual(['SKILL.md', 'b.txt']);
  });

  test('may contain only the scripts of an inline skill, which are excluded with it', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[skill:debug:flame]\nDo.\n[profile:lean]\nextends = debug\nexclude = skill:flame\n',
      [`${SKILL_DIRECTORY}/run.sh`]: 'true\n',
    });
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.list('.claude/skills/flame')).toEqual(['SKILL.md', 'run.sh']);
    sandbox.runCliChecked('deploy', 'lean');
    expect(sandbox.has('.claude')).toBe(false);
  });

  test('in a profile replace the entire skill of base', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '',
      '.hatrack/base/skills/flame/SKILL.md': 'Base.\n',
      '.hatrack/base/skills/flame/notes.txt': 'Of base.\n',
      [`${SKILL_DIRECTORY}/SKILL.md`]: 'Debug.\n',
    });
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.readTree('.claude')).toEqual({ 'skills/flame/SKILL.md': 'Debug.\n' });
  });
});

describe('validation of stored items', () => {
  test.each([
    ['a misspelt kind directory', { '.hatrack/base/comands/a.md': 'x' }, /Did you mean "commands"/],
    ['a missing profile directory', { '.hatrack/skills/pdf/SKILL.md': 'x' }, /\.hatrack\/base\/skills/],
    ['an item that is also defined inline', { '.hatrack/base/commands/inline.md': 'x' }, /twice.*\.context\.aictx:1/],
    ['an unsafe name', { '.hatrack/base/commands/aux.md': 'x' }, /reserved on Windows/],
    ['a script directory in different letter case', { '.hatrack/base/skills/Flame/run.sh': 'x' }, /letter case/],
  ])('%s is an error', (_, files, error) => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[command:inline]\nGo.\n[skill:flame]\nDo.\n', ...files });
    const { code, stderr } = sandbox.runCli('deploy');
    expect(code).toBe(2);
    expect(stderr).toMatch(/^\.hatrack\/.*1 error/s);
    expect(stderr).toMatch(error);
  });
});
