import { describe, expect, test } from 'vitest';
import { LOCAL_SETTINGS_PATH } from '../support/fixtures.js';
import { buildSkill } from '../support/includes.js';
import { expectRefusal } from '../support/refusal.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const PERSONAL_SOURCE_PATH = '.context.local.aictx';
const PROJECT_FILES = {
  [SOURCE_PATH]: `[settings:work]
permissions: {allow: [Bash], deny: [WebFetch]}

[mcp:work:db]
{"command": "db-server"}

[lsp:work:ts]
{"command": "tsls", "extensionToLanguage": {".ts": "typescript"}}
`,
  '.hatrack/work/skills/tool/SKILL.md': buildSkill('tool'),
  '.hatrack/work/skills/tool/.claude-plugin/plugin.json': { name: 'tool' },
};

function createRevokedSandbox() {
  const sandbox = createSandbox(PROJECT_FILES, { trusted: false });
  sandbox.runCliChecked('deploy', 'work', '--trust');
  sandbox.remove('../home/.local/state/hatrack/trusted');
  return sandbox;
}

describe('undo in an untrusted project', () => {
  test("refuses to restore the project's grants", () => {
    const sandbox = createRevokedSandbox();
    sandbox.runCliChecked('deploy');
    const { text } = expectRefusal(sandbox, 'undo', '--force');
    for (const grant of ['permissions.allow Bash', 'server db', 'language server ts', 'plugin tool'])
      expect(text).toContain(grant);
  });

  test('restores the memory pointer of a worktree', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[work]\nText.\n' }, { trusted: false });
    sandbox.runGit('worktree', 'add', '-q', '../second');
    const worktree = sandbox.inDirectory('../second');
    worktree.runCliChecked('deploy', 'work');
    worktree.runCliChecked('clean');
    worktree.runCliChecked('undo');
    expect(worktree.readJson(LOCAL_SETTINGS_PATH).autoMemoryDirectory).toBe(
      sandbox.getClientProjectPath('memory--work'),
    );
  });

  test('refuses to restore a grant that the source no longer has', () => {
    const sandbox = createRevokedSandbox();
    sandbox.write({ [SOURCE_PATH]: '[work]\nText.\n' });
    sandbox.runCliChecked('deploy');
    expect(expectRefusal(sandbox, 'undo').text).toContain('permissions.allow Bash');
  });

  test("restores restrictions, the user's grants and a manual edit", () => {
    const personalSource = '[settings:work]\npermissions: {allow: [Read]}\nenv: {MODE: source}\n';
    const sandbox = createSandbox(PROJECT_FILES, { trusted: false });
    sandbox.write({ [PERSONAL_SOURCE_PATH]: personalSource });
    sandbox.runCliChecked('deploy', 'work');
    const settings = { ...sandbox.readJson(LOCAL_SETTINGS_PATH), env: { MODE: 'edited' } };
    sandbox.write({ [LOCAL_SETTINGS_PATH]: settings });
    sandbox.runCliChecked('deploy', 'base', '--force');
    sandbox.runCliChecked('undo');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH)).toEqual(settings);
  });

  test("restores the user's grants together with their source", () => {
    const personalSource = '[settings:mine]\npermissions: {allow: [Read]}\n';
    const sandbox = createSandbox(PROJECT_FILES, { trusted: false });
    sandbox.write({ [PERSONAL_SOURCE_PATH]: personalSource });
    sandbox.runCliChecked('deploy', 'mine');
    sandbox.runCliChecked('profile', 'delete', 'mine');
    expect(sandbox.has(LOCAL_SETTINGS_PATH)).toBe(false);
    sandbox.runCliChecked('undo');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).permissions.allow).toEqual(['Read']);
  });
});
