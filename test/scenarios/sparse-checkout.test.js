import { describe, expect, test } from 'vitest';
import { expectRefusal } from '../support/refusal.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

/** Returns a clone with only `web/` checked out, of a repository whose base is committed. */
function createSparseClone(extraFiles, ...flags) {
  const sandbox = createSandbox({
    [SOURCE_PATH]: '[options]\ncommit = true\n[base]\nROOT\n[debug]\nD\n',
    [`web/${SOURCE_PATH}`]: '[base]\nWEB\n',
    [`api/${SOURCE_PATH}`]: '[base]\nAPI é, and @Makefile\n[tracing]\nAPI-TRACING\n',
    [`jobs/${SOURCE_PATH}`]: '[base]\nJOBS\n',
    'api/Makefile': '',
    ...extraFiles,
  });
  sandbox.runCliChecked('deploy');
  sandbox.commit();
  const clone = sandbox.clone('clone');
  clone.runGit('sparse-checkout', 'set', '--cone', ...flags, 'web');
  return clone;
}

describe('in a sparse checkout', () => {
  test.each(['--sparse-index', '--no-sparse-index'])(
    'deploy compiles the scopes that are not checked out, with %s',
    (flag) => {
      const clone = createSparseClone({ '.hatrack/base/commands/ship.md': 'Ship.' }, flag);
      expectRefusal(clone, 'deploy').follow('sparse-checkout add');
      expect(clone.has('api')).toBe(false);

      clone.runCliChecked('deploy', 'tracing');

      expect(clone.getGitStatus()).toBe('');
      expect(clone.list('.claude/rules')).toEqual(['api.md', 'jobs.md', 'web.md']);
      expect(clone.read('.claude/rules/api.md')).toContain('API-TRACING');
      clone.runCliChecked('check');
    },
  );

  test('an AGENTS.md that is not checked out still determines the destination of root text', () => {
    const clone = createSparseClone({ 'api/AGENTS.md': 'A' });
    clone.runGit('sparse-checkout', 'add', '.hatrack', '.claude');
    clone.runCliChecked('deploy', 'debug');
    expect(clone.getGitStatus()).toBe('');
    expect(clone.has('CLAUDE.md')).toBe(false);
  });

  test('absorb names the source that is not checked out', () => {
    const clone = createSparseClone();
    clone.runGit('sparse-checkout', 'add', '.hatrack', '.claude');
    clone.replace('.claude/rules/jobs.md', 'JOBS', 'CRON');
    expect(expectRefusal(clone, 'absorb').text).toContain(`jobs/${SOURCE_PATH} is not checked out`);
  });

  test('check reports outputs as not checked out rather than missing', () => {
    const clone = createSparseClone();
    clone.runGit('sparse-checkout', 'add', '.hatrack');
    const { text } = expectRefusal(clone, 'check');
    expect(text).toContain('git sparse-checkout add .claude');
    expect(text).not.toContain('missing');
  });
});
