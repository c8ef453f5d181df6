import { describe, expect, test } from 'vitest';
import { removeStampLines } from '../support/locks.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const formatBlock = (name, text) => `<!-- hatrack:begin ${name} -->\n\n${text}\n\n<!-- hatrack:end ${name} -->\n`;
const listOutputPaths = (sandbox) =>
  Object.keys(sandbox.readTree()).filter((path) => !/\.aictx$|^\.hatrack|^\.worktreeinclude/.test(path));

describe('output paths', () => {
  test('each kind of section has its own output, and user and shared settings are not written', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[base]\nTeam.\n[debug]\nDig.\n[memory:debug]\nThe cache lies.
[command:debug:git/push]\nPush.\n[agent:debug:a]\nAct.\n[rule:debug:r]\nRule.\n[skill:debug:s]\nDo.
[mcp:debug:m]\ncommand: m\n[lsp:debug:go]\ncommand: gopls\nextensionToLanguage: {.go: go}
[hook:debug:Stop]\nhooks: [{type: command, command: x}]\n[settings:debug]\nmodel: opus\n`,
      'services/api/.context.aictx': '[debug]\nSecond.\n[base]\nFirst.\n',
    });
    sandbox.runCliChecked('deploy', 'debug');
    expect(listOutputPaths(sandbox)).toEqual([
      '.claude/agents/a.md',
      '.claude/commands/git/push.md',
      '.claude/hatrack-plugins/.claude-plugin/marketplace.json',
      '.claude/hatrack-plugins/hatrack-lsp/.claude-plugin/plugin.json',
      '.claude/hatrack-plugins/hatrack-lsp/.lsp.json',
      '.claude/rules/r.md',
      '.claude/rules/services-api.md',
      '.claude/settings.local.json',
      '.claude/skills/s/SKILL.md',
      '.mcp.json',
      'CLAUDE.local.md',
      'CLAUDE.md',
    ]);
    expect(sandbox.read('CLAUDE.md')).toBe(formatBlock('.context.aictx [base]', 'Team.'));
    expect(sandbox.read('CLAUDE.local.md').replace(/^<!-- hatrack:begin.*\n\n|\n<!-- hatrack:end.*\n/gm, '')).toBe(
      '# Active profile: debug\n\nDig.\n\nThe cache lies.\n',
    );
    expect(sandbox.read('.claude/rules/services-api.md')).toMatch(
      /^---\npaths:\n {2}- "\/services\/api\/\*\*"\n---\n.*First.*Second/s,
    );
    expect(sandbox.list(sandbox.config).filter((name) => name !== 'projects')).toEqual([]);

    sandbox.runCliChecked('deploy', 'base');
    expect(listOutputPaths(sandbox)).toEqual(['.claude/rules/services-api.md', 'CLAUDE.md']);
  });

  test('base text goes to .claude/CLAUDE.md if the repository has only that instruction file', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[base]\nTeam.\n', '.claude/CLAUDE.md': 'Unmanaged.\n' });
    sandbox.runCliChecked('deploy');
    expect(sandbox.read('.claude/CLAUDE.md')).toBe(`Unmanaged.\n\n${formatBlock('.context.aictx [base]', 'Team.')}`);
    expect(sandbox.has('CLAUDE.md')).toBe(false);
  });

  test('root text goes to rules if an AGENTS.md exists, until a CLAUDE.md is created', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[base]\nTeam.\n[debug]\nDig.\n', 'api/AGENTS.md': 'Theirs.\n' });
    sandbox.runCliChecked('deploy', 'debug');
    expect(listOutputPaths(sandbox)).toEqual([
      '.claude/rules/hatrack.local.md',
      '.claude/rules/hatrack.md',
      'api/AGENTS.md',
    ]);
    sandbox.write({ 'CLAUDE.md': 'Unmanaged.\n' });
    sandbox.runCliChecked('deploy');
    expect(listOutputPaths(sandbox)).toEqual(['CLAUDE.local.md', 'CLAUDE.md', 'api/AGENTS.md']);
  });
});

describe('scope rules', () => {
  test('have names that collide neither with each other nor with a rule', () => {
    const scopes = ['a/b', 'a-b', 'c/d', 'style', 'x.local'].map((scope) => [
      `${scope}/${SOURCE_PATH}`,
      '[base]\nHi.\n',
    ]);
    const sandbox = createSandbox({ [SOURCE_PATH]: '[rule:debug:style]\nTabs.\n', ...Object.fromEntries(scopes) });
    sandbox.runCliChecked('deploy');
    expect(Object.keys(sandbox.readTree('.claude/rules'))).toEqual([
      'a-b.md',
      'a/b.md',
      'c-d.md',
      'style-scope.md',
      'x-local.md',
    ]);
  });

  test('put profile text in a separate .local.md file if the base rule is a team file', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[options]\ncommit = true\n',
      'api/.context.aictx': '[base]\nTeam.\n[debug]\nDig.\n',
    });
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.read('.claude/rules/api.md')).not.toContain('Dig.');
    expect(sandbox.read('.claude/rules/api.local.md')).toMatch(/"\/api\/\*\*".*Dig\./s);
    expect(removeStampLines(sandbox.getGitStatus())).toBe('?? .claude/rules/api.md\n?? .hatrack/lock.json\n');
  });
});
