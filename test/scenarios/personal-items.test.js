import { cpSync, renameSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createProject, findVisibleTokens, IGNORE_FILE, ITEM, OUTPUT, TOKEN } from '../support/personal-items.js';
import { SOURCE_PATH } from '../support/sandbox.js';

function createProjectWithImportedToken(profile) {
  const sandbox = createProject();
  sandbox.runCliChecked('deploy', profile);
  sandbox.write({ [OUTPUT]: ITEM });
  sandbox.runCliChecked('import', OUTPUT, '--profile', profile);
  return sandbox;
}

describe('an imported item that contains a token', () => {
  test('is stored in the personal directory, which has no line in info/exclude', () => {
    const sandbox = createProjectWithImportedToken('base');
    expect(sandbox.readTree('.hatrack.local')).toEqual({ '.gitignore': '*\n', 'base/commands/publish.md': ITEM });
    expect(sandbox.read('.git/info/exclude')).not.toContain('.hatrack');
  });

  test('stays personal through clean and deploy', () => {
    const sandbox = createProjectWithImportedToken('base');
    sandbox.runCliChecked('clean');
    expect(findVisibleTokens(sandbox)).toEqual([]);
    sandbox.runCliChecked('deploy');
    expect(sandbox.read(OUTPUT)).toBe(ITEM);
    expect(findVisibleTokens(sandbox)).toEqual([]);
  });

  test.each(['base', 'debug'])('of %s stays ignored through clean --eject and a later clean', (profile) => {
    const sandbox = createProjectWithImportedToken(profile);
    sandbox.runCliChecked('clean', '--eject');
    expect(findVisibleTokens(sandbox)).toEqual([]);
    sandbox.runCliChecked('clean');
    expect(findVisibleTokens(sandbox)).toEqual([]);
  });

  test('stays personal when git mv renames the directory of its profile', () => {
    const sandbox = createProjectWithImportedToken('debug');
    sandbox.runGit('mv', '.hatrack/debug', '.hatrack/triage');
    expect(findVisibleTokens(sandbox)).toEqual([]);
    sandbox.runCliChecked('deploy');
    expect(findVisibleTokens(sandbox)).toEqual([]);
  });

  test('stays personal when its own directory is renamed', () => {
    const sandbox = createProjectWithImportedToken('debug');
    renameSync(sandbox.path('.hatrack.local/debug'), sandbox.path('.hatrack.local/base'));
    sandbox.runCliChecked('deploy', 'base');
    expect(sandbox.read(OUTPUT)).toBe(ITEM);
    expect(findVisibleTokens(sandbox)).toEqual([]);
  });

  test('stays ignored in a copy with a new .git', () => {
    const sandbox = createProjectWithImportedToken('debug');
    sandbox.runCliChecked('deploy', 'base');
    const copy = sandbox.inDirectory('../copy');
    cpSync(sandbox.root, copy.root, { recursive: true });
    copy.remove('.git');
    copy.runGit('init', '-q');
    expect(findVisibleTokens(copy)).toEqual([]);
  });

  test('is removed from the personal directory by undo, as is the directory', () => {
    const sandbox = createProjectWithImportedToken('base');
    sandbox.runCliChecked('undo');
    expect(sandbox.has('.hatrack.local')).toBe(false);
    expect(sandbox.read(OUTPUT)).toBe(ITEM);
  });

  test('stays ignored when a move to another profile is undone', () => {
    const sandbox = createProjectWithImportedToken('base');
    sandbox.runCliChecked('import', OUTPUT, '--profile', 'debug');
    sandbox.runCliChecked('undo');
    expect(sandbox.read('.hatrack.local/base/commands/publish.md')).toBe(ITEM);
    expect(findVisibleTokens(sandbox)).toEqual([]);
  });

  test('is recovered after git clean, and is ignored again', () => {
    const sandbox = createProjectWithImportedToken('base');
    sandbox.runGit('clean', '-fdxq');
    sandbox.runCliChecked('recover', '.hatrack.local');
    expect(sandbox.readTree('.hatrack.local')).toEqual({ '.gitignore': '*\n', 'base/commands/publish.md': ITEM });
  });

  test('is deployed in a worktree that uses the personal source of the main checkout', () => {
    const sandbox = createProjectWithImportedToken('base');
    sandbox.runGit('worktree', 'add', '-q', '../second');
    const worktree = sandbox.inDirectory('../second');
    worktree.runCliChecked('deploy');
    expect(worktree.read(OUTPUT)).toBe(ITEM);
    expect(findVisibleTokens(worktree)).toEqual([]);
  });
});

describe('the personal directory', () => {
  test.each(['status', 'deploy', 'clean'])('gets its missing .gitignore from %s', (command) => {
    const sandbox = createProject();
    sandbox.write({ '.hatrack.local/base/commands/publish.md': ITEM });
    sandbox.runCliChecked(command);
    expect(sandbox.read(IGNORE_FILE)).toBe('*\n');
    expect(findVisibleTokens(sandbox)).toEqual([]);
  });

  test('gets a final "*" in its .gitignore after a negated pattern', () => {
    const sandbox = createProjectWithImportedToken('base');
    sandbox.append(IGNORE_FILE, '!*');
    sandbox.runCliChecked('deploy');
    expect(sandbox.read(IGNORE_FILE)).toBe('*\n!*\n*\n');
  });

  test('is rejected, and not written to, if git tracks a file in it', () => {
    const sandbox = createProject();
    sandbox.write({ '.hatrack.local/base/commands/publish.md': 'Publish.\n' });
    sandbox.commit();
    expect(sandbox.runCli('deploy').stderr).toContain('Git tracks this personal directory.');
    sandbox.runCli('status');
    expect(sandbox.has(IGNORE_FILE)).toBe(false);
  });

  test('is skipped by check', () => {
    const sandbox = createProject();
    sandbox.write({ '.hatrack.local/base/unknown/publish.md': ITEM });
    expect(sandbox.runCliJson('check')).toMatchObject({ problems: [], skipped: ['personal'] });
  });

  test('contributes no text to team files through a symlink, even without its .gitignore', () => {
    const sandbox = createProject();
    sandbox.write({ '.hatrack.local/debug/commands/publish.md': ITEM });
    sandbox.link('.hatrack/base/commands/linked.md', '../../../.hatrack.local/debug/commands/publish.md');
    sandbox.runCliChecked('deploy');
    expect(sandbox.getGitStatus()).not.toContain('.claude/commands/linked.md');
  });
});

describe('clean', () => {
  function createProjectWithRecoveredServers(...flags) {
    const sandbox = createProject({ [SOURCE_PATH]: '[mcp:debug:logs]\n{"command": "logs"}\n' });
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.replace('.mcp.json', '"mcpServers": {', `"mcpServers": {"own": {"command": "own", "args": ["${TOKEN}"]},`);
    sandbox.runCliChecked('status');
    sandbox.remove('.mcp.json');
    sandbox.runCliChecked('recover', '.mcp.json', ...flags);
    return sandbox;
  }

  test.each(['old.json', '.claude/commands/old.md'])('leaves a copy that was recovered to %s ignored', (path) => {
    const sandbox = createProjectWithRecoveredServers('--to', path);
    sandbox.runCliChecked('clean');
    expect(sandbox.read(path)).toContain(TOKEN);
    expect(findVisibleTokens(sandbox)).toEqual([]);
  });

  test('leaves a file that was recovered to its original path ignored', () => {
    const sandbox = createProjectWithRecoveredServers();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.runCliChecked('clean');
    expect(sandbox.read('.mcp.json')).toContain(TOKEN);
    expect(findVisibleTokens(sandbox)).toEqual([]);
  });

  test('leaves a personal server ignored after an eject', () => {
    const sandbox = createProject();
    sandbox.write({ '.context.local.aictx': `[mcp:base:own]\n{"command": "own", "args": ["${TOKEN}"]}\n` });
    sandbox.runCliChecked('deploy');
    sandbox.runCliChecked('clean', '--eject');
    sandbox.runCliChecked('clean');
    expect(sandbox.read('.mcp.json')).toContain(TOKEN);
    expect(findVisibleTokens(sandbox)).toEqual([]);
  });
});

describe('the personal pins file', () => {
  test("is added to git's exclude list by status if the line is missing", () => {
    const sandbox = createProject();
    sandbox.write({ '.context.local.aictx': '', '.context.local.pins.json': { version: 1, git: {}, npm: {} } });
    sandbox.runCliChecked('status');
    expect(sandbox.getGitStatus()).toBe('');
  });
});
