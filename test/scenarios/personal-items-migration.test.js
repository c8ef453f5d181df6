import { describe, expect, test } from 'vitest';
import { findVisibleTokens, ITEM, OUTPUT, restoreLegacyProject } from '../support/personal-items.js';

const MIGRATED_PATHS = ['.gitignore', 'base/skills/release/SKILL.md', 'debug/commands/publish.md'];
const listPersonalFiles = (sandbox) => Object.keys(sandbox.readTree('.hatrack.local'));

describe('the personal items that 0.2.0 stored in .hatrack/', () => {
  test.each(['deploy', 'status', 'clean', 'clean --eject'])('move to the personal directory with %s', (command) => {
    const sandbox = restoreLegacyProject();
    sandbox.runCliChecked(...command.split(' '));
    expect(listPersonalFiles(sandbox)).toEqual(MIGRATED_PATHS);
    expect(sandbox.has('.hatrack/base')).toBe(false);
    expect(sandbox.read('.git/info/exclude')).not.toContain('.hatrack');
    expect(findVisibleTokens(sandbox)).toEqual([]);
  });

  test('deploy as before, and are not reported as missing', () => {
    const sandbox = restoreLegacyProject();
    const outputsBefore = sandbox.readTree('.claude');
    sandbox.runCliChecked('deploy');
    expect(sandbox.readTree('.claude')).toEqual(outputsBefore);
    expect(sandbox.runCliChecked('status').stderr).toBe('');
  });

  test('are not moved, and stay personal, under --dry-run', () => {
    const sandbox = restoreLegacyProject();
    const filesBefore = sandbox.readAllFiles();
    expect(sandbox.runCliJson('deploy', '--dry-run')).toMatchObject({ created: [], updated: [], removed: [] });
    expect(sandbox.readAllFiles()).toEqual(filesBefore);
  });

  test.each(['deploy', 'clean'])('are found by %s after git mv renamed their profile', (command) => {
    const sandbox = restoreLegacyProject();
    sandbox.runGit('mv', '.hatrack/debug', '.hatrack/triage');
    sandbox.runCliChecked(...(command === 'deploy' ? ['deploy', 'triage'] : [command]));
    expect(sandbox.read('.hatrack.local/triage/commands/publish.md')).toBe(ITEM);
    expect(findVisibleTokens(sandbox)).toEqual([]);
  });

  test('move without the team items, whether those are tracked or new', () => {
    const sandbox = restoreLegacyProject();
    sandbox.runGit('add', '--force', '.hatrack/debug/commands/publish.md');
    sandbox.write({ '.hatrack/debug/commands/new.md': 'New.\n' });
    sandbox.runCliChecked('deploy');
    expect(sandbox.list('.hatrack/debug/commands')).toEqual(['new.md', 'publish.md', 'trace.md']);
    expect(listPersonalFiles(sandbox)).toEqual(['.gitignore', 'base/skills/release/SKILL.md']);
  });

  test('overwrite nothing in the personal directory, and then stay excluded through clean', () => {
    const sandbox = restoreLegacyProject();
    sandbox.write({ '.hatrack.local/debug/commands/publish.md': 'Newer.\n' });
    sandbox.runCliChecked('clean');
    expect(sandbox.read('.hatrack.local/debug/commands/publish.md')).toBe('Newer.\n');
    expect(sandbox.read('.hatrack/debug/commands/publish.md')).toBe(ITEM);
    expect(findVisibleTokens(sandbox)).toEqual([]);
  });

  test('move within the main checkout when a linked worktree uses them', () => {
    const sandbox = restoreLegacyProject();
    sandbox.runGit('worktree', 'add', '-q', '../second');
    const worktree = sandbox.inDirectory('../second');
    worktree.runCliChecked('deploy', 'debug');
    expect(worktree.read(OUTPUT)).toBe(ITEM);
    expect(listPersonalFiles(sandbox)).toEqual(MIGRATED_PATHS);
  });

  test('are restored by undo to the personal directory', () => {
    const sandbox = restoreLegacyProject();
    sandbox.runCliChecked('undo');
    expect(sandbox.read('.hatrack.local/base/commands/publish.md')).toBe(ITEM);
    expect(findVisibleTokens(sandbox)).toEqual([]);
    sandbox.runCliChecked('undo');
    expect(listPersonalFiles(sandbox)).toEqual(['.gitignore', 'base/skills/release/SKILL.md']);
  });
});
