// Checks that stop a command before it changes anything.
import { describe, expect, test } from 'vitest';
import { installFakeClient } from '../support/fake-client.js';
import { CLI_PATH, createSandbox, SOURCE_PATH } from '../support/sandbox.js';

describe('the Node.js version', () => {
  test('an older version exits with a one-line error that names Node.js 26', () => {
    const sandbox = createSandbox({
      '../old-node.cjs': `Object.defineProperty(process, 'versions', { value: { ...process.versions, node: '22.1.0' } });
        Object.defineProperty(process, 'version', { value: 'v22.1.0' });`,
    });
    expect(
      sandbox.exec(process.execPath, ['--require', sandbox.path('../old-node.cjs'), CLI_PATH, 'status']),
    ).toMatchObject({
      code: 1,
      stdout: '',
      stderr: 'error: hatrack requires Node.js 26 or later, but found v22.1.0.\n',
    });
  });
});

describe('a manifest that lists an unmanaged path', () => {
  test('is refused, and the file is not deleted', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[command:a:go]\nGo.\n' });
    sandbox.runCliChecked('deploy', 'a');
    sandbox.write({ 'src/go.md': sandbox.read('.claude/commands/go.md') });
    const manifestPath = '.git/hatrack/state/manifest.json';
    sandbox.write({ [manifestPath]: sandbox.read(manifestPath).replaceAll('.claude/commands/go.md', 'src/go.md') });

    const { code, stderr } = sandbox.runCli('deploy', 'base');

    expect(stderr.replace(/\s+/g, ' ')).toContain('lists src/go.md, which is not a file that hatrack manages');
    expect(code).toBe(1);
    expect(sandbox.has('src/go.md')).toBe(true);
  });
});

describe('run, when the git directory is outside the worktree', () => {
  function createProject(frontmatter) {
    const agent = `---\nname: checker\ndescription: Checks.\n${frontmatter}---\nCheck.\n`;
    const sandbox = installFakeClient(
      createSandbox({ [SOURCE_PATH]: '[a]\nA.\n', '.hatrack/a/agents/checker.md': agent }),
    );
    sandbox.runGit('init', '-q', '--separate-git-dir', sandbox.path('../git-directory'));
    return sandbox;
  }

  test('refuses an agent whose guard would not run', () => {
    const hooks = { PreToolUse: [{ matcher: 'Bash', hooks: [{ type: 'command', command: 'exit 2' }] }] };
    const { code, stdout, stderr } = createProject(`hooks: ${JSON.stringify(hooks)}\n`).runCli('run', 'a');
    expect(stderr.replace(/\s+/g, ' ')).toContain('The hooks of .claude/agents/checker.md would not run');
    expect(code).toBe(1);
    expect(stdout).toBe('');
  });

  test('starts the client for an agent without a guard', () => {
    expect(createProject('').runCliChecked('run', 'a').stdout).toContain('--add-dir');
  });
});
