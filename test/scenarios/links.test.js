import { lstatSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createProfilesSandbox, createTeamSandbox } from '../support/fixtures.js';
import { expectRefusal } from '../support/refusal.js';

describe('a symlink inside the worktree', () => {
  test('from CLAUDE.md to AGENTS.md is written through and preserved', () => {
    const sandbox = createProfilesSandbox('', { 'AGENTS.md': 'For every agent.\n' });
    sandbox.link('CLAUDE.md', 'AGENTS.md');
    sandbox.commit();
    sandbox.runCliChecked('deploy', 'debug');
    expect(lstatSync(sandbox.path('CLAUDE.md')).isSymbolicLink()).toBe(true);
    expect(sandbox.read('AGENTS.md')).toMatch(/^For every agent\.\n.*Build with make/s);
    expect(sandbox.read('AGENTS.md')).not.toContain('Reproduce');
  });

  test('to a directory is written through, excluded by its real path and preserved', () => {
    const sandbox = createTeamSandbox('', { '.agents/skills/theirs/SKILL.md': 'Theirs.\n' });
    sandbox.link('.claude/skills', '../.agents/skills');
    sandbox.commit();
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.list('.agents/skills')).toEqual(['flame', 'theirs']);
    expect(sandbox.getGitStatus()).toBe('');
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.list('.claude/skills')).toEqual(['theirs']);
  });

  test('from CLAUDE.md does not block a switch if git checked it out as plain text', () => {
    const sandbox = createProfilesSandbox('', { 'AGENTS.md': 'For every agent.\n' });
    sandbox.link('CLAUDE.md', 'AGENTS.md');
    sandbox.runCliChecked('deploy');
    sandbox.commit();
    const teammate = sandbox.clone('teammate', '-c', 'core.symlinks=false');
    expect(teammate.runCliJson('deploy', 'debug')).toMatchObject({
      ok: true,
      notices: expect.arrayContaining([expect.stringContaining('core.symlinks')]),
    });
    expect(teammate.getGitStatus()).toBe('');
  });

  test('from a directory of outputs is refused if git checked it out as plain text', () => {
    const sandbox = createProfilesSandbox('', { 'config/README.md': 'Ours.\n' });
    sandbox.link('.claude', 'config');
    sandbox.commit();
    const { text } = expectRefusal(sandbox.clone('teammate', '-c', 'core.symlinks=false'), 'deploy', 'debug');
    expect(text).toContain('core.symlinks');
    expect(text).not.toMatch(/\b(rm|mv) /);
  });

  test('from a personal file to a tracked file receives no profile text', () => {
    const sandbox = createProfilesSandbox('', { 'README.md': 'Hello.\n' });
    sandbox.link('CLAUDE.local.md', 'README.md');
    expect(expectRefusal(sandbox, 'deploy', 'debug', '--force').text).toContain('CLAUDE.local.md is a team file');
  });
});

describe('a symlink that leaves the worktree', () => {
  test.each([
    ['CLAUDE.md', '../outside/CLAUDE.md'],
    ['CLAUDE.local.md', '../outside/new.md'],
    ['.claude', '../outside'],
    ['.claude/commands', '../.git/hooks'],
    ['.hatrack', '../outside'],
  ])('from %s to %s is refused', (path, target) => {
    const sandbox = createProfilesSandbox('', { '../outside/CLAUDE.md': 'Elsewhere.\n' });
    sandbox.link(path, target);
    const initialFiles = sandbox.readAllFiles();
    const { code, stderr } = sandbox.runCli('deploy', 'debug', '--force');
    expect(code).toBeGreaterThan(0);
    expect(stderr).toContain(path);
    expect(sandbox.readAllFiles()).toEqual(initialFiles);
  });

  test('to a directory causes one conflict, which names the symlink and not the files behind it', () => {
    const sandbox = createProfilesSandbox('', { '../outside/commands/trace.md': 'Elsewhere.\n' });
    sandbox.link('.claude', '../outside');
    const { text, follow } = expectRefusal(sandbox, 'deploy', 'debug');
    expect(text.match(/conflict: \.claude is a link/g)).toHaveLength(1);
    expect(text).not.toContain('trace.md');
    follow('mv');
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.readTree('../outside')).toEqual({ 'commands/trace.md': 'Elsewhere.\n' });
  });
});

describe('a project with AGENTS.md', () => {
  test('gets its root instructions as rules', () => {
    const sandbox = createTeamSandbox('', { 'AGENTS.md': 'For every agent.\n' });
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.list('.claude/rules')).toEqual(['hatrack.local.md', 'hatrack.md']);
    expect(sandbox.list('.').filter((name) => name.startsWith('CLAUDE'))).toEqual([]);
    expect(sandbox.getGitStatus()).toBe('');
  });
});
