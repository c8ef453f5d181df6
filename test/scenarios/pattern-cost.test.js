import { describe, expect, test } from 'vitest';
import { matchesReadRule } from '../../src/claude/read-rules.ts';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

// A backtracking matcher does not finish any of these.
const PATTERN = `${'*a'.repeat(14)}*b`;
const MATCHING_NAME = `${'a'.repeat(60)}b`;
const OTHER_NAME = `${'a'.repeat(60)}c`;
const runWithTimeout = (sandbox, ...args) => sandbox.exec('hatrack', args, { timeout: 20_000, killSignal: 'SIGKILL' });

describe('an include glob', () => {
  test('with many stars includes only the matching file', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[include]\n./shared/${PATTERN}.aictx\n`,
      [`shared/${MATCHING_NAME}.aictx`]: '[base]\nMatching.\n',
      [`shared/${OTHER_NAME}.aictx`]: '[base]\nOther.\n',
    });
    runWithTimeout(sandbox, 'deploy');
    expect(sandbox.read('CLAUDE.md')).toContain('Matching.');
    expect(sandbox.read('CLAUDE.md')).not.toContain('Other.');
  });

  test('with many globstars includes the matching file', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[include]\n${'**/a/'.repeat(14)}{b,d}.aictx\n`,
      [`${'a/'.repeat(60)}b.aictx`]: '[base]\nMatching.\n',
      [`${'a/'.repeat(60)}c.aictx`]: '[base]\nOther.\n',
    });
    runWithTimeout(sandbox, 'deploy');
    expect(sandbox.read('CLAUDE.md')).toContain('Matching.');
  });

  test('with an extglob is refused', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[include]\n*(a|aa)b.aictx\n', [`${OTHER_NAME}.aictx`]: '' });
    expect(runWithTimeout(sandbox, 'deploy').stderr).toContain('extglob');
  });
});

describe('a pattern with many stars', () => {
  test('in claudeMdExcludes does not block list', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[base]\nText.\n',
      [`.claude/rules/${OTHER_NAME}.md`]: 'Rule.\n',
      '.claude/settings.json': { claudeMdExcludes: [`**/${PATTERN}.md`] },
    });
    expect(runWithTimeout(sandbox, 'list').code).toBe(0);
  });

  test('in .worktreeinclude copies only the matching file', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[base]\nText.\n\n[debug]\nDebug.\n',
      '.gitignore': 'aaa*\n',
      '.worktreeinclude': `${'*a'.repeat(16)}\n`,
      ['a'.repeat(60)]: '',
      [OTHER_NAME]: '',
    });
    runWithTimeout(sandbox, 'run', 'debug', '--', '--worktree', 'w', '--version');
    expect(sandbox.list('.claude/worktrees/w').filter((name) => name.startsWith('aaa'))).toEqual(['a'.repeat(60)]);
  });

  test('in a Read rule covers only the matching file', () => {
    expect(matchesReadRule(`Read(${PATTERN})`, `/project/${MATCHING_NAME}`, '/project')).toBe(true);
    expect(matchesReadRule(`Read(${PATTERN})`, `/project/${OTHER_NAME}`, '/project')).toBe(false);
  });
});
