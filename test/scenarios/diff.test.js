import { describe, expect, test } from 'vitest';
import { STAMPS_DIRECTORY } from '../support/locks.js';
import { createSandbox, readExampleFiles, SOURCE_PATH } from '../support/sandbox.js';

/** Asserts that `diff` writes nothing, and that `git apply` of its output equals a deploy of `profile`. */
function expectDiffMatchesDeploy(sandbox, profile) {
  const before = sandbox.readAllFiles();
  const files = sandbox.readTree();
  const { stdout } = sandbox.runCliChecked('diff', profile);
  expect(sandbox.readAllFiles()).toEqual(before);
  const copy = createSandbox(
    Object.fromEntries(Object.entries(files).map(([path, text]) => [path, Buffer.from(text, 'latin1')])),
  );
  expect(copy.exec('git', ['apply', '--whitespace=nowarn'], { input: stdout })).toMatchObject({ code: 0, stderr: '' });
  sandbox.runCliChecked('deploy', profile);
  const readOutputs = (target) =>
    Object.entries(target.readTree()).filter(([path]) => !path.startsWith(STAMPS_DIRECTORY));
  expect(readOutputs(copy)).toEqual(readOutputs(sandbox));
}

describe('diff', () => {
  test('matches a first deploy and a switch', () => {
    const sandbox = createSandbox(readExampleFiles());
    expectDiffMatchesDeploy(sandbox, 'debug');
    expectDiffMatchesDeploy(sandbox, 'docs');
    expect(sandbox.runCliChecked('diff').stdout).toBe('');
  });

  test('matches a deploy with non-ASCII names, emptied files, CRLF and a missing final newline', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[base]\nOurs.\n[command:a:my café]\n-- a\n++ b\n',
      'CLAUDE.md': 'By hand.\r\nNo end',
      '.hatrack/a/skills/s/SKILL.md': 'One\r\nTwo',
      '.hatrack/a/skills/s/notes.txt': 'Kept\n',
      '.hatrack/b/skills/s/SKILL.md': 'One\r\nThree\n',
      '.hatrack/b/skills/s/notes.txt': '',
    });
    for (const profile of ['a', 'b']) expectDiffMatchesDeploy(sandbox, profile);
  });

  test('reports a binary or empty file without printing its content', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '',
      '.hatrack/base/skills/s/a.png': Buffer.from([0x89, 0, 1]),
      '.hatrack/base/skills/s/b.py': '',
    });
    expect(sandbox.runCliChecked('diff').stdout).toContain(
      'Binary files /dev/null and b/.claude/skills/s/a.png differ\nEmpty file .claude/skills/s/b.py is created\n',
    );
  });

  test("shows only the changed servers of the client's state file", () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[mcp:debug:logs]\ncommand: tail\n',
      '.mcp.json': { mcpServers: {} },
    });
    sandbox.write({ [`${sandbox.home}/.claude.json`]: { apiKey: 'PRIVATE' } });
    const { stdout } = sandbox.runCliChecked('diff', 'debug');
    expect(stdout).toMatch(/^\+ +"command": "tail"/m);
    expect(stdout).not.toContain('PRIVATE');
  });

  test('reports a conflict on stderr, and includes the manual edit only with --force', () => {
    const sandbox = createSandbox(readExampleFiles());
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.append('.claude/commands/trace.md', 'By hand.\n');
    const { stdout, stderr } = sandbox.runCli('diff', 'docs');
    expect(stderr).toContain('trace.md');
    expect(stdout).not.toContain('By hand.');
    expect(sandbox.runCliChecked('diff', 'docs', '--force').stdout).toContain('\n-By hand.\n');
  });
});
