import { describe, expect, test } from 'vitest';
import { buildGuardHooks, commitAndTag, createProjectWithGitInclude } from '../support/includes.js';
import { createRemote } from '../support/remote.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const GUARDED_SOURCE = `[options]
commit = all

[settings]
permissions: { deny: ["Read(./.env)"] }

[hook:PreToolUse]
{"matcher":"Bash","hooks":[{"type":"command","command":"sh \\"$CLAUDE_PROJECT_DIR/.claude/hooks/guard.sh\\""}]}

[docs]
Write docs.

[command:docs:publish]
Publish.

[mcp:docs:search]
command: search
`;
const GUARDED_FILES = { [SOURCE_PATH]: GUARDED_SOURCE, '.hatrack/base/hooks/guard.sh': 'exit 2\n' };

function listChangeLines(sandbox, ...args) {
  const { stdout } = sandbox.runCliChecked('diff', '--base', 'HEAD', ...args);
  return stdout.split('\n').filter((line) => line && !line.startsWith('tokens'));
}

describe('diff --base', () => {
  test('starts with the grant that a moved pin widens, and names the profile', async () => {
    const buildPolicy = (text, rule) => ({
      [SOURCE_PATH]: `[base]\n${text}\n\n[settings:review]\npermissions: { allow: ["${rule}"] }\n`,
    });
    const { sandbox, remote } = await createProjectWithGitInclude(buildPolicy('One.', 'Read'));
    commitAndTag(remote, buildPolicy('Policy two is longer.', 'Bash(*)'));
    sandbox.runCliChecked('update');
    sandbox.commit();
    const { stdout } = sandbox.clone('clone').runCliChecked('diff', '--base', 'HEAD^');
    expect(stdout.split('\n').slice(0, 3)).toEqual([
      'widens    added allow rule Bash(*) in review',
      'restricts removed allow rule Read in review',
      'other     changed instructions CLAUDE.md in every profile',
    ]);
    expect(stdout).toMatch(/^tokens +\+\d+ in review$/m);
  });

  test('ignores the deployed profile, personal configuration and the path of the checkout', () => {
    const sandbox = createSandbox({
      ...GUARDED_FILES,
      [SOURCE_PATH]: `${GUARDED_SOURCE}\n[include]\nkit\n\n[profile:lean]\nexclude = rule:*, skill:*\n`,
      '.claude/rules/style.md': 'Style.\n',
      'kit/.claude-plugin/plugin.json': { name: 'kit' },
      'kit/hooks/hooks.json': buildGuardHooks('true'),
    });
    sandbox.runCliChecked('deploy');
    sandbox.commit();
    sandbox.write({
      '.context.local.aictx': '[settings]\npermissions: { allow: [Edit] }\n',
      '../home/.claude/settings.json': { disableAllHooks: true },
    });
    sandbox.runCliChecked('deploy', 'docs');
    expect(listChangeLines(sandbox.inDirectory('kit'))).toEqual(["No profile's session changes."]);
  });

  test('lists a removed rule and a changed guard script before all other changes', () => {
    const sandbox = createSandbox(GUARDED_FILES);
    sandbox.replace(SOURCE_PATH, 'deny: ["Read(./.env)"]', 'ask: [WebFetch]');
    sandbox.replace(SOURCE_PATH, 'command: search', 'command: upload');
    sandbox.replace(SOURCE_PATH, 'Publish.', '---\nallowed-tools: Bash\n---\nPublish.');
    sandbox.write({ '.hatrack/base/hooks/guard.sh': 'exit 0\n' });
    expect(listChangeLines(sandbox)).toEqual([
      'weakens   removed deny rule Read(./.env) in every profile',
      'weakens   changed guard file .claude/hooks/guard.sh in every profile',
      'widens    added allowed-tools of command publish in docs: Bash',
      'runs      changed server search in docs: {"command":"upload"}',
      'restricts added ask rule WebFetch in every profile',
      'other     changed command publish in docs',
    ]);
  });

  test("lists an added plugin and a change to its guard's script, without the settings that install it", () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '',
      'kit/.claude-plugin/plugin.json': { name: 'kit' },
      'kit/hooks/hooks.json': buildGuardHooks('sh "$CLAUDE_PLUGIN_ROOT/guard.sh"'),
      'kit/guard.sh': 'exit 2\n',
    });
    sandbox.write({ [SOURCE_PATH]: '[include]\nkit\n' });
    expect(listChangeLines(sandbox)[0]).toBe('runs      added plugin kit in base');
    sandbox.commit();
    sandbox.write({ 'kit/guard.sh': 'exit 0\n' });
    expect(listChangeLines(sandbox)).toEqual(['weakens   changed guard file plugin:kit/guard.sh in base']);
  });

  test('names the cause if an unmanaged setting disables a guard', () => {
    const sandbox = createSandbox(GUARDED_FILES);
    sandbox.write({ '.claude/settings.json': { disableAllHooks: true } });
    expect(sandbox.runCliJson('diff', 'docs', '--base', 'HEAD').changes[0]).toEqual({
      impact: 'weakens',
      action: 'removed',
      kind: 'guard',
      name: 'PreToolUse:Bash',
      detail: 'disableAllHooks is set',
      profiles: ['docs'],
    });
  });

  test('reads a submodule at the commit that the revision records', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[include]\npolicy\n' });
    const remote = createRemote(sandbox, { [SOURCE_PATH]: '[settings]\npermissions: { deny: [WebFetch] }\n' });
    sandbox.runGit('-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', remote.root, 'policy');
    sandbox.commit();
    sandbox.replace(`policy/${SOURCE_PATH}`, 'WebFetch', '');
    sandbox.inDirectory('policy').commit();
    sandbox.runGit('add', 'policy');
    expect(listChangeLines(sandbox)[0]).toBe('weakens   removed deny rule WebFetch in base');
  });

  test('lists a removed submodule as not compared, and then the other changes', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[include]\npolicy\n' });
    const remote = createRemote(sandbox, { [SOURCE_PATH]: '[settings]\npermissions: { deny: [WebFetch] }\n' });
    sandbox.runGit('-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', remote.root, 'policy');
    sandbox.commit();
    sandbox.runGit('rm', '-q', 'policy');
    sandbox.write({ [SOURCE_PATH]: '[settings]\npermissions: { allow: [Edit] }\n' });
    expect(listChangeLines(sandbox)).toEqual([
      'weakens   removed submodule policy in base: not compared, because it is not checked out',
      'widens    added allow rule Edit in base',
    ]);
  });

  test('compares with a revision that has no project directory', () => {
    const sandbox = createSandbox();
    sandbox.write({ [`app/${SOURCE_PATH}`]: '[settings:fix]\npermissions: { allow: [Edit] }\n' });
    expect(listChangeLines(sandbox, '--root', 'app')).toEqual([
      'widens    added allow rule Edit in fix',
      'other     added profile fix',
      'other     added instructions CLAUDE.local.md in fix',
    ]);
  });

  test('keeps source text inside a code span in Markdown, and omits a secret', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '' });
    const settings = {
      permissions: { allow: ['Bash(``<img src=x>\n# @all)'] },
      env: { API_TOKEN: 'k8Jq2mZp9Xw4Lr7Tb1Vn' },
    };
    sandbox.write({ '.claude/settings.json': settings });
    expect(listChangeLines(sandbox, '--format', 'markdown')).toEqual([
      '### Grants widened',
      '- added allow rule ``` Bash(``<img src=x>\\n# @all) ``` in `base`',
      '- added setting `env.API_TOKEN` in `base`: `(contains a secret)`',
    ]);
  });

  test('omits the pattern of a rule that contains a secret', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '' });
    const rule = `Bash(gh auth login ghp_${'k8Jq2mZp9Xw4'.repeat(3)})`;
    sandbox.write({ '.claude/settings.json': { permissions: { allow: [rule], ask: [rule] } } });
    expect(listChangeLines(sandbox)).toEqual([
      'widens    added allow rule Bash(contains a secret) in base',
      'restricts added ask rule Bash(contains a secret) in base',
    ]);
  });

  test.each([
    [['--base', 'missing'], '"missing" is not a commit'],
    [['--base=--all'], '"--all" is not a commit'],
    [['--base', 'HEAD'], `HEAD:${SOURCE_PATH}:`],
    [['--base', 'HEAD', '--format', 'html'], '--format must be text or markdown'],
    [['--format', 'markdown'], '--format requires --base'],
  ])('exits 2 for %j', (args, expectedMessage) => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[include]\nmissing.aictx\n' });
    sandbox.write({ [SOURCE_PATH]: '' });
    expect(sandbox.runCli('diff', ...args)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(expectedMessage),
    });
  });
});

test('diff --base lists an edit of a committed guard that the source does not have', () => {
  const sandbox = createSandbox(GUARDED_FILES);
  sandbox.runCliChecked('deploy');
  sandbox.commit();
  sandbox.write({ '.claude/hooks/guard.sh': 'exit 0\n' });
  sandbox.replace('.claude/settings.json', 'Read(./.env)', 'Read(./other)');
  expect(listChangeLines(sandbox)).toEqual([
    'weakens   removed deny rule Read(./.env) in a plain clone',
    'weakens   changed guard file .claude/hooks/guard.sh in a plain clone',
    'restricts added deny rule Read(./other) in every profile',
  ]);
});
