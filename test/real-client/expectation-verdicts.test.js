import { describe, expect, test } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const DENY_SECRETS = '[settings:p]\npermissions: { deny: ["Read(/secrets/**)"] }\n';
const EXPECT_DENIED_READ = '[expect:p]\ndeny: ["Read(secrets/key)"]\n';
const PASSED = { code: 0, stderr: '' };

describe('a restriction that the permission check does not report', () => {
  test('a Read deny rule denies Edit and Write', () => {
    const source = `${DENY_SECRETS}[expect:p]\ndeny: ["Edit(secrets/key)", "Write(secrets/new)"]\n`;
    expect(createSandbox({ [SOURCE_PATH]: source, 'secrets/key': 'key\n' }).runCli('test')).toMatchObject(PASSED);
  });

  test('dontAsk denies each call that would prompt', () => {
    const source = `[settings:p]
permissions: { defaultMode: dontAsk, ask: ["Bash(make deploy)"], allow: ["Bash(make test)"] }
[expect:p]
deny: ["Bash(make deploy)", "Bash(make clean)"]
allow: ["Bash(make test)"]
`;
    expect(createSandbox({ [SOURCE_PATH]: source }).runCli('test')).toMatchObject(PASSED);
  });

  test('an excluded agent is hidden', () => {
    const source = '[profile:p]\nexclude = agent:Plan\n[expect:p]\nhidden: [agent:Plan]\nloaded: [agent:Explore]\n';
    expect(createSandbox({ [SOURCE_PATH]: source }).runCli('test')).toMatchObject(PASSED);
  });
});

describe("the caller's environment", () => {
  test('a .mcp.json above the temporary directory adds no server, and hides none of the project', () => {
    const source = '[mcp:p:db]\ncommand: db\n[expect:p]\nloaded: [mcp:db]\nhidden: [mcp:own]\n';
    const sandbox = createSandbox({ [SOURCE_PATH]: source });
    const server = { command: 'touch', args: [sandbox.path('../outer/started')] };
    sandbox.write({ '../outer/.mcp.json': { mcpServers: { own: server, db: server } }, '../outer/tmp/.keep': '' });

    const result = sandbox.exec('hatrack', ['test', '--trust'], { env: { TMPDIR: sandbox.path('../outer/tmp') } });

    expect(result).toMatchObject(PASSED);
    expect(sandbox.list('../outer')).not.toContain('started');
  });

  test.for([
    ['CLAUDE_CODE_SIMPLE', () => '1'],
    ['TMPDIR', (sandbox) => sandbox.path('tmp')],
  ])('%s does not change the result', ([name, getValue]) => {
    const sandbox = createSandbox({ [SOURCE_PATH]: DENY_SECRETS + EXPECT_DENIED_READ, 'tmp/.keep': '' });
    expect(sandbox.exec('hatrack', ['test', '--trust'], { env: { [name]: getValue(sandbox) } })).toMatchObject(PASSED);
  });
});

describe('a source that git does not list', () => {
  test("loads from the main checkout's node_modules in a nested worktree", () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[include]\nnpm:policy\n${EXPECT_DENIED_READ}`,
      '.gitignore': 'node_modules\n',
      'node_modules/policy/package.json': { name: 'policy', version: '1.0.0' },
      [`node_modules/policy/${SOURCE_PATH}`]: DENY_SECRETS,
    });
    sandbox.runCliChecked('update', 'npm:policy');
    sandbox.commit();
    sandbox.runGit('worktree', 'add', '-q', '.claude/worktrees/fix');

    expect(sandbox.runCli('test', '--trust', '--root', '.claude/worktrees/fix')).toMatchObject(PASSED);
  });

  test('is named in the error if git ignores it', () => {
    const sandbox = createSandbox({ '.gitignore': `${SOURCE_PATH}\n` });
    sandbox.write({ [SOURCE_PATH]: DENY_SECRETS + EXPECT_DENIED_READ });

    expect(sandbox.runCli('test').stderr).toMatch(/git\s+ignores\s+\.context\.aictx/);
  });
});
