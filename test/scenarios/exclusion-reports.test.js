import { describe, expect, test } from 'vitest';
import { LOCAL_SETTINGS_PATH } from '../support/fixtures.js';
import { unwrapOutput } from '../support/instrumentation.js';
import { createRemote } from '../support/remote.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

describe("a user's item with the name of a profile's item", () => {
  test('deploy, status and explain name the skill that loads', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[skill:x:pdf]\nRead a PDF.\n',
      '../home/.claude/skills/pdf/SKILL.md': 'Mine.\n',
    });
    for (const args of [['deploy', 'x'], ['status'], ['explain', 'pdf']])
      expect(unwrapOutput(sandbox.runCliChecked(...args)), args[0]).toContain(
        'Your own ~/.claude/skills/pdf/SKILL.md loads instead',
      );
  });

  test("a user's command does not shadow the profile's skill", () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[skill:x:pdf]\nRead a PDF.\n',
      '../home/.claude/commands/pdf.md': 'Mine.\n',
    });
    expect(sandbox.runCliJson('deploy', 'x').notices).toEqual([]);
  });
});

describe('names that match no item', () => {
  test('one warning lists them all', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[profile:x]\nonly = skill:alpha, skill:beta\nexclude = agent:gamma\n',
    });
    expect(sandbox.runCliJson('deploy', 'x').problems).toMatchObject([
      { message: 'No item is named skill:alpha, skill:beta, agent:gamma.' },
    ]);
  });

  test("a server's tool is denied without a warning", () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[profile:x]\nexclude = tool:mcp__github__merge\n' });
    expect(sandbox.runCliJson('deploy', 'x').problems).toEqual([]);
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).permissions.deny).toEqual(['mcp__github__merge']);
  });
});

describe('budget', () => {
  test("counts an included plugin's skills, unless they are excluded", () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[profile:x]\nbudget = 100\n' });
    const { address } = createRemote(sandbox, {
      '.claude-plugin/plugin.json': { name: 'pg' },
      'skills/long/SKILL.md': `---\nname: long\ndescription: ${'x'.repeat(1000)}\n---\nBody.\n`,
    });
    sandbox.runGit('config', '--global', 'protocol.file.allow', 'always');
    sandbox.runCliChecked('add', address, '-p', 'x');
    expect(sandbox.runCli('check')).toMatchObject({
      code: 1,
      output: expect.stringContaining('over its budget of 100'),
    });
    sandbox.replace(SOURCE_PATH, 'budget = 100', 'budget = 100\nexclude = skill:pg:long');
    expect(sandbox.runCli('check').output).not.toContain('over its budget');
  });
});
