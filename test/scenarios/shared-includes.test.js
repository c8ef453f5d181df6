// A directory that both the team's source and the user source include.
import { describe, expect, test } from 'vitest';
import { captureLaunch, installFakeClient } from '../support/fake-client.js';
import { buildSkill, TEAM_SOURCE } from '../support/includes.js';
import { unwrapOutput } from '../support/instrumentation.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const USER_SOURCE_PATH = '../home/.config/hatrack/.context.aictx';
const SHARED_SOURCE = '[base]\nShared text.\n\n[settings:base]\n{ "permissions": { "deny": ["Read(.env)"] } }\n';

function createSharingProject() {
  const sandbox = createSandbox({
    [SOURCE_PATH]: `${TEAM_SOURCE}\n[include]\nshared\n`,
    [`shared/${SOURCE_PATH}`]: SHARED_SOURCE,
    'shared/.hatrack/base/skills/ui/SKILL.md': buildSkill('ui'),
  });
  sandbox.write({ [USER_SOURCE_PATH]: `[include]\n${sandbox.path('shared')}\n` });
  sandbox.runCliChecked('deploy');
  sandbox.commit();
  return installFakeClient(sandbox);
}

function createWorktree(sandbox) {
  sandbox.runGit('worktree', 'add', '../feature');
  return sandbox.inDirectory('../feature');
}

function readSessionFiles(sandbox, settingSources) {
  const { directory } = captureLaunch(sandbox, 'base', '--setting-sources', settingSources);
  return JSON.stringify(sandbox.readTree(directory));
}

describe('run with --setting-sources', () => {
  test("passes the committed content of the user's include only if the project's files do not load", () => {
    const sandbox = createSharingProject();
    const sessionFiles = readSessionFiles(sandbox, 'user');
    expect(sessionFiles).toContain('Shared text.');
    expect(sessionFiles).toContain('skills/ui/SKILL.md');
    expect(sessionFiles).not.toContain('Ours.');
    expect(readSessionFiles(sandbox, 'user,project')).not.toContain('Shared text.');
  });

  test("passes the content of the user's include in a worktree, but not the branch's version of it", () => {
    const worktree = createWorktree(createSharingProject());
    const sessionFiles = readSessionFiles(worktree, 'user');
    expect(sessionFiles.match(/Shared text\./g)).toHaveLength(1);
    expect(sessionFiles).toContain('skills/ui/SKILL.md');
    worktree.append('shared/.hatrack/base/skills/ui/SKILL.md', 'Branch text.\n');
    expect(readSessionFiles(worktree, 'user')).not.toContain('Branch text.');
  });
});

describe("a worktree whose user source includes the main checkout's directory", () => {
  test('loads equal text once, and both texts if the branch changes it', () => {
    const worktree = createWorktree(createSharingProject());
    expect(unwrapOutput(worktree.runCliChecked('deploy'))).not.toContain('Two includes provide');
    expect(worktree.read('CLAUDE.md')).toContain('Shared text.');
    expect(worktree.has('CLAUDE.local.md')).toBe(false);
    worktree.replace(`shared/${SOURCE_PATH}`, 'Shared text.', 'Branch text.');
    worktree.runCliChecked('deploy');
    expect(worktree.read('CLAUDE.md')).toContain('Branch text.');
    expect(worktree.read('CLAUDE.local.md')).toContain('Shared text.');
  });
});

describe("a directory that becomes a scope when the team's line is removed", () => {
  test('has a dormant guard only in the profiles to which no include supplies it', () => {
    const sandbox = createSharingProject();
    sandbox.runCliChecked('remove', 'shared', '--team');
    expect(unwrapOutput(sandbox.runCliChecked('deploy'))).not.toContain('is not deployed');
    expect(sandbox.readJson('.claude/settings.local.json').permissions.deny).toContain('Read(.env)');
    expect(unwrapOutput(sandbox.runCli('check'))).toContain('is not deployed');
    sandbox.commit();
    expect(unwrapOutput(createWorktree(sandbox).runCliChecked('deploy'))).not.toContain('is not deployed');
    sandbox.replace(USER_SOURCE_PATH, '[include]', '[include:docs]');
    expect(unwrapOutput(sandbox.runCliChecked('deploy'))).toContain('is not deployed');
  });
});
