import { statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import {
  createCaseInsensitiveSandbox,
  mountCaseInsensitive,
  requireCaseSensitive,
} from '../support/case-insensitive.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const TRACKED_COMMAND = {
  [SOURCE_PATH]: '[command:debug:trace]\nProfile.\n',
  '.claude/commands/Trace.md': 'Tracked.\n',
};

describe('on a case-insensitive file system', () => {
  test('a command that is renamed in case only is deployed under its new name', () => {
    const sandbox = createCaseInsensitiveSandbox({ [SOURCE_PATH]: '[command:Ship]\nShip it.\n' });
    sandbox.runCliChecked('deploy');
    sandbox.replace(SOURCE_PATH, 'Ship]', 'ship]');
    sandbox.runCliChecked('deploy');
    expect(sandbox.readTree('.claude/commands')).toEqual({ 'ship.md': 'Ship it.\n' });
  });

  test('a skill that is renamed in case only is deployed under its new name', () => {
    const sandbox = createCaseInsensitiveSandbox({ [SOURCE_PATH]: '[skill:Pdf]\nRead it.\n' });
    sandbox.runCliChecked('deploy');
    sandbox.replace(SOURCE_PATH, 'Pdf]', 'pdf]');
    sandbox.runCliChecked('deploy');
    expect(sandbox.readTree('.claude/skills')).toEqual({ 'pdf/SKILL.md': expect.stringContaining('Read it.') });
  });

  test('a committed command that is renamed in case only is deployed after a check', () => {
    const sandbox = createCaseInsensitiveSandbox({
      [SOURCE_PATH]: '[options]\ncommit = true\n\n[command:Ship]\nShip it.\n',
    });
    sandbox.runCliChecked('deploy');
    sandbox.commit();
    sandbox.replace(SOURCE_PATH, 'Ship]', 'ship]');
    expect(sandbox.runCli('check').code).toBe(1);
    sandbox.runCliChecked('deploy');
    expect(sandbox.readTree('.claude/commands')).toEqual({ 'ship.md': expect.stringMatching(/\nShip it\.\n$/) });
  });

  test('a manually edited command that is renamed in case only causes one conflict, which --force resolves', () => {
    const sandbox = createCaseInsensitiveSandbox({ [SOURCE_PATH]: '[command:Ship]\nShip it.\n' });
    sandbox.runCliChecked('deploy');
    sandbox.write({ '.claude/commands/Ship.md': 'Edited.\n' });
    sandbox.replace(SOURCE_PATH, 'Ship]', 'ship]');
    expect(sandbox.runCliJson('deploy').error.conflicts).toMatchObject([{ path: '.claude/commands/Ship.md' }]);
    sandbox.runCliChecked('deploy', '--force');
    expect(sandbox.readTree('.claude/commands')).toEqual({ 'ship.md': 'Ship it.\n' });
  });

  test('--force does not overwrite a tracked file whose name differs only in case', () => {
    const sandbox = createCaseInsensitiveSandbox(TRACKED_COMMAND);
    expect(sandbox.runCliJson('deploy', 'debug', '--force').error?.conflicts).toMatchObject([
      { path: '.claude/commands/trace.md', cause: 'teams-file' },
    ]);
    expect(sandbox.readTree('.claude/commands')).toEqual({ 'Trace.md': 'Tracked.\n' });
  });

  test('profile text is not written to a tracked claude.local.md', () => {
    const sandbox = createCaseInsensitiveSandbox({
      [SOURCE_PATH]: '[debug]\nProfile.\n',
      'claude.local.md': 'Tracked.\n',
    });
    sandbox.runCli('deploy', 'debug', '--force');
    // FUSE caches each case variant separately, so read the variant that hatrack would write.
    expect(sandbox.read('CLAUDE.local.md')).toBe('Tracked.\n');
  });

  test('the probe of --dry-run creates no file', () => {
    const sandbox = createCaseInsensitiveSandbox({ [SOURCE_PATH]: '[command:Ship]\nShip it.\n' });
    sandbox.runCliChecked('deploy');
    sandbox.replace(SOURCE_PATH, 'Ship]', 'ship]');
    const filesBefore = sandbox.readAllFiles();
    expect(sandbox.runCliJson('deploy', '--dry-run')).toMatchObject({
      created: [{ path: '.claude/commands/ship.md' }],
      removed: [{ path: '.claude/commands/Ship.md' }],
    });
    expect(sandbox.readAllFiles()).toEqual(filesBefore);
  });

  test('case sensitivity is probed at the output, not at the worktree root', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[command:Ship]\nShip it.\n' });
    mountCaseInsensitive(sandbox, '.claude');
    sandbox.runCliChecked('deploy');
    sandbox.replace(SOURCE_PATH, 'Ship]', 'ship]');
    sandbox.runCliChecked('deploy');
    expect(sandbox.readTree('.claude/commands')).toEqual({ 'ship.md': 'Ship it.\n' });
  });
});

describe('on a case-sensitive file system', () => {
  test('a command is deployed beside a tracked file whose name differs only in case', () => {
    const sandbox = createSandbox(TRACKED_COMMAND);
    requireCaseSensitive(sandbox);
    const modifiedAt = statSync(sandbox.path('.claude/commands')).mtimeMs;
    sandbox.runCliChecked('deploy', 'debug', '--dry-run');
    expect(statSync(sandbox.path('.claude/commands')).mtimeMs).toBe(modifiedAt);
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.readTree('.claude/commands')).toEqual({ 'Trace.md': 'Tracked.\n', 'trace.md': 'Profile.\n' });
  });
});
