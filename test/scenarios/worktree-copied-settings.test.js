import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { captureLaunch, installFakeClient } from '../support/fake-client.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const WORKTREE_PATH = '.claude/worktrees/task';
const SETTINGS_PATH = '.claude/settings.local.json';
const INSTRUCTIONS_PATH = 'CLAUDE.local.md';
const SOURCE = `[work]
Work.
[writing]
Writing.
[settings:work]
{"env": {"MODE": "work"}, "permissions": {"deny": ["WebFetch"]}}
[settings:writing]
{"permissions": {"deny": ["WebSearch"]}}
`;

/** Deploys `work` next to unmanaged content, and copies both local files into a worktree, as the client would. */
function createCopies(worktreeInclude = `${SETTINGS_PATH}\n${INSTRUCTIONS_PATH}\n`, personalFiles = {}) {
  const sandbox = installFakeClient(createSandbox({ [SOURCE_PATH]: SOURCE, '.worktreeinclude': worktreeInclude }));
  sandbox.write({ [SETTINGS_PATH]: '{"permissions": {"deny": ["NotebookEdit"]}}\n', [INSTRUCTIONS_PATH]: 'Mine.\n' });
  sandbox.write(personalFiles);
  sandbox.runCliChecked('deploy', 'work');
  sandbox.runGit('worktree', 'add', '-q', WORKTREE_PATH);
  const worktree = sandbox.inDirectory(WORKTREE_PATH);
  for (const path of [SETTINGS_PATH, INSTRUCTIONS_PATH]) worktree.write({ [path]: sandbox.read(path) });
  return { sandbox, worktree };
}

describe("local files that the user's .worktreeinclude copies into a worktree", () => {
  test('make the worktree stale only after a switch', () => {
    const { sandbox, worktree } = createCopies();
    sandbox.write({ [SETTINGS_PATH]: JSON.stringify({ ...sandbox.readJson(SETTINGS_PATH), model: 'opus' }) });
    expect(worktree.runCliChecked('launch').stdout).not.toContain('--settings');
    worktree.remove(INSTRUCTIONS_PATH);
    sandbox.runCliChecked('deploy', 'writing');
    expect(worktree.runCliChecked('status').output).toContain('is stale');
    expect(worktree.runCliChecked('launch').stdout).toContain('--settings');
  });

  test("do not block a switch that loosens the previous profile's restriction", () => {
    const buildSection = (profile, enabled) => `[settings:${profile}]\n{"sandbox": {"enabled": ${enabled}}}\n`;
    const { sandbox } = createCopies(undefined, {
      '.context.local.aictx': buildSection('work', true) + buildSection('writing', false),
    });
    sandbox.runCliChecked('deploy', 'writing');
    expect(sandbox.readJson(SETTINGS_PATH).sandbox).toEqual({ enabled: false });
  });

  test('give run only their unmanaged settings', () => {
    const { sandbox, worktree } = createCopies();
    sandbox.runCliChecked('deploy', 'writing');
    const { settings, sources } = captureLaunch(worktree, 'writing');
    expect(sources).toBe('user,project');
    expect(settings.permissions.deny.toSorted()).toEqual(['NotebookEdit', 'WebSearch']);
    expect(settings.env).not.toHaveProperty('MODE');
  });

  test('lose only their managed entries in a deploy', () => {
    const { sandbox, worktree } = createCopies();
    sandbox.runCliChecked('deploy', 'writing');
    expect(worktree.runCliChecked('deploy', 'writing').output).not.toMatch(/misses[^.]*WebFetch/);
    expect(worktree.readJson(SETTINGS_PATH).permissions.deny).toEqual(['NotebookEdit', 'WebSearch']);
    expect(worktree.readJson(SETTINGS_PATH)).not.toHaveProperty('env.MODE');
    expect(worktree.read(INSTRUCTIONS_PATH)).toBe(sandbox.read(INSTRUCTIONS_PATH));
  });
});

describe('local settings of a worktree that are not a copy', () => {
  test("keep a rule that equals the main checkout's", () => {
    const { worktree } = createCopies('.env\n');
    worktree.runCliChecked('deploy', 'writing');
    expect(worktree.readJson(SETTINGS_PATH).permissions.deny).toContain('WebFetch');
  });

  test('keep a rule that the user added to the copy, and that a later profile has too', () => {
    const { sandbox, worktree } = createCopies();
    const settings = worktree.readJson(SETTINGS_PATH);
    settings.permissions.deny.push('WebSearch');
    worktree.write({ [SETTINGS_PATH]: JSON.stringify(settings) });
    sandbox.runCliChecked('deploy', 'writing');
    sandbox.runCliChecked('deploy', 'work');
    expect(captureLaunch(worktree, 'base').settings.permissions.deny).toContain('WebSearch');
    worktree.runCliChecked('clean');
    expect(worktree.readJson(SETTINGS_PATH).permissions.deny).toEqual(['NotebookEdit', 'WebSearch']);
  });

  test('keep a rule of a profile that was replaced before the worktree existed', () => {
    const { sandbox } = createCopies();
    sandbox.runCliChecked('deploy', 'writing');
    sandbox.runGit('worktree', 'add', '-q', `${WORKTREE_PATH}-2`);
    const worktree = sandbox.inDirectory(`${WORKTREE_PATH}-2`);
    worktree.write({ [SETTINGS_PATH]: '{"permissions": {"deny": ["WebSearch", "WebFetch"]}}\n' });
    worktree.runCliChecked('deploy', 'writing');
    expect(worktree.readJson(SETTINGS_PATH).permissions.deny).toContain('WebFetch');
  });

  test("keep a value that equals only a part of the profile's settings", () => {
    const { worktree } = createCopies(undefined, { '.context.local.aictx': '[settings:work]\n{"model": "opus"}\n' });
    worktree.write({ [SETTINGS_PATH]: '{"model": "opus"}\n' });
    worktree.runCliChecked('deploy', 'writing');
    expect(worktree.readJson(SETTINGS_PATH).model).toBe('opus');
  });

  test("keep the main checkout's entries if they are a symlink to its file", () => {
    const { sandbox, worktree } = createCopies();
    worktree.remove(SETTINGS_PATH);
    symlinkSync(join(sandbox.root, SETTINGS_PATH), join(sandbox.root, WORKTREE_PATH, SETTINGS_PATH));
    worktree.runCli('clean');
    expect(sandbox.readJson(SETTINGS_PATH).permissions.deny).toContain('WebFetch');
  });
});

describe('local settings that a tool copies from another linked worktree', () => {
  function createSiblingCopy() {
    const sandbox = installFakeClient(createSandbox({ [SOURCE_PATH]: SOURCE, '.worktreeinclude': SETTINGS_PATH }));
    sandbox.runCliChecked('deploy', 'writing');
    sandbox.runGit('worktree', 'add', '-q', '.claude/worktrees/original');
    const original = sandbox.inDirectory('.claude/worktrees/original');
    original.runCliChecked('deploy', 'work');
    sandbox.runGit('worktree', 'add', '-q', WORKTREE_PATH);
    const worktree = sandbox.inDirectory(WORKTREE_PATH);
    worktree.write({ [SETTINGS_PATH]: original.read(SETTINGS_PATH) });
    return { sandbox, worktree };
  }

  test("lose that worktree's memory directory and settings in a deploy", () => {
    const { worktree } = createSiblingCopy();
    worktree.runCliChecked('deploy', 'writing');
    const settings = worktree.readJson(SETTINGS_PATH);
    expect(settings.autoMemoryDirectory).toMatch(/memory$/);
    expect(settings.permissions.deny).toEqual(['WebSearch']);
  });

  test('lose the memory directory of a worktree that was removed', () => {
    const { sandbox, worktree } = createSiblingCopy();
    sandbox.runGit('worktree', 'remove', '--force', '.claude/worktrees/original');
    worktree.runCliChecked('deploy', 'writing');
    expect(worktree.readJson(SETTINGS_PATH).autoMemoryDirectory).toMatch(/memory$/);
  });

  test("give run neither that worktree's memory directory nor its settings", () => {
    const { settings } = captureLaunch(createSiblingCopy().worktree, 'writing');
    expect(settings.autoMemoryDirectory).toMatch(/memory$/);
    expect(settings.permissions.deny).toEqual(['WebSearch']);
  });
});
