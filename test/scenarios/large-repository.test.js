import { chmodSync, statSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { CLI_PATH, createSandbox, SOURCE_PATH } from '../support/sandbox.js';

/** Creates a git index large enough for hatrack to plan while git scans for untracked files. Its files do not exist. */
function createLargeRepository(files) {
  const sandbox = createSandbox(files);
  const blob = sandbox.runGit('hash-object', '-w', '.gitignore').trim();
  const input = Array.from({ length: 16_000 }, (_, index) => `100644 ${blob}\tfiller/${index}\n`).join('');
  sandbox.exec('git', ['update-index', '--index-info'], { input });
  expect(statSync(sandbox.path('.git/index')).size).toBeGreaterThan(1024 * 1024);
  return sandbox;
}

describe('a large repository', () => {
  test.each(['.', 'apps/[web]'])('discovers the scopes that git lists, under the root %s', (root) => {
    const repository = createLargeRepository({
      '.gitignore': 'ignored\n',
      [`${root}/${SOURCE_PATH}`]: '[base]\nB\n',
      [`${root}/tracked/${SOURCE_PATH}`]: '[base]\nT\n',
    });
    const sandbox = repository.inDirectory(root);
    sandbox.runCliChecked('deploy');
    expect(sandbox.list('.claude/rules')).toEqual(['tracked.md']);

    for (const directory of ['new', 'Core', '.github', 'ignored'])
      sandbox.write({ [`${directory}/${SOURCE_PATH}`]: '[fresh]\nN\n' });
    sandbox.runCliChecked('deploy', 'fresh');

    expect(sandbox.list('.claude/rules')).toEqual(['.github.md', 'Core.md', 'new.md', 'tracked.md']);
  });

  test('uses a profile of an untracked scope, and an untracked AGENTS.md', () => {
    const sandbox = createLargeRepository({ '.gitignore': '', [SOURCE_PATH]: '[base]\nB\n' });
    sandbox.write({ [`api/${SOURCE_PATH}`]: '[fresh]\nN\n', 'web/AGENTS.md': 'A' });
    expect(sandbox.runCli('deploy', 'fersh')).toMatchObject({ code: 2, stderr: expect.stringContaining('"fresh"') });
    sandbox.runCliChecked('deploy', 'fresh');
    expect(sandbox.list('.claude/rules')).toEqual(['api.md', 'hatrack.local.md', 'hatrack.md']);
  });

  test('deploy --watch deploys a change that is made while it waits for git', async () => {
    const sandbox = createLargeRepository({ '.gitignore': '', [SOURCE_PATH]: '[command:a]\nOld.\n' });
    const git = sandbox.exec('sh', ['-c', 'command -v git']).stdout.trim();
    // Only the background scan lacks --cached. On its first call, the wrapper edits the source and then sleeps.
    const editScript = `[ -e ../saved ] || { touch ../saved; printf '[command:a]\\nNew.\\n' > ${SOURCE_PATH}; sleep 1; }`;
    sandbox.write({
      '../bin/git': `#!/bin/sh\ncase "$*" in *--cached*|*--ignored*) ;; *) cd "$2"; ${editScript} ;; esac\nexec ${git} "$@"\n`,
    });
    chmodSync(sandbox.path('../bin/git'), 0o755);

    const { seen } = sandbox.start(process.execPath, [CLI_PATH, 'deploy', '--watch']);

    await vi.waitFor(() => expect(sandbox.read('.claude/commands/a.md')).toBe('New.\n'), { timeout: 20_000 });
    expect(seen.stderr).not.toContain('error');
  });
});
