import { chmodSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

/** Options that git gained after 2.30, for the subcommands that hatrack runs. */
const NEWER_OPTIONS = `--ignore-skip-worktree-bits --path-format=* --deduplicate --sparse --format=* --batch-command -Z
  --orphan --relative-paths --ref-format=* --config-env=* --attr-source=* --no-lazy-fetch --no-advice --refetch`;

function createProjectWithOldGit() {
  const sandbox = createSandbox({ [SOURCE_PATH]: '[base]\nText.\n' });
  const gitPath = sandbox.exec('sh', ['-c', 'command -v git']).stdout.trim();
  sandbox.write({
    '../bin/git': `#!/bin/sh
for argument; do
  case $argument in ${NEWER_OPTIONS.split(/\s+/).join('|')}) echo "error: unknown option $argument" >&2; exit 129;; esac
done
exec '${gitPath}' "$@"
`,
  });
  chmodSync(sandbox.path('../bin/git'), 0o755);
  sandbox.runCliChecked('deploy');
  sandbox.commit();
  return sandbox;
}

describe('check --staged with the options of git 2.30', () => {
  test('passes for a clean commit', () => {
    expect(createProjectWithOldGit().runCli('check', '--staged').output).toContain('Check passed');
  });

  test('reads a file with the skip-worktree bit', () => {
    const sandbox = createProjectWithOldGit();
    sandbox.runGit('update-index', '--skip-worktree', 'CLAUDE.md');
    sandbox.remove('CLAUDE.md');
    expect(sandbox.runCli('check', '--staged').output).toContain('Check passed');
  });
});
