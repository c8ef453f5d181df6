import { chmodSync, lstatSync, statSync, truncateSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { stripSourceComment } from '../../src/documents/source-comment.ts';
import { runClient } from '../support/client.js';
import { expectRefusal } from '../support/refusal.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const ITEM_DIRECTORIES = ['commands', 'skills', 'agents', 'rules'].map((directory) => `.claude/${directory}`);

function createUnmanagedSandbox(extraFiles = {}) {
  const sandbox = createSandbox({
    'CLAUDE.md': '# Mine\n\n[debug]\n\\[base]\n\n```ini\n[database]\n```\nSee @docs/style.md\n',
    'docs/style.md': 'STYLE',
    'docs/CLAUDE.md': 'Nested.\n',
    '.mcp.json': '{\n\t"mcpServers": {"db": {"command": "db", "env": {"TOKEN": "${TOKEN}"}}}\n}',
    '.claude/settings.json': { model: 'haiku' },
    '.claude/commands/git/ship.md': '---\r\nargument-hint: [env] | --fast\r\n---\r\nShip it',
    '.claude/skills/pdf/SKILL.md': '\n\nNo frontmatter.\n\n\n',
    '.claude/skills/pdf/run.sh': '#!/bin/sh\n',
    '.claude/skills/pdf/logo.png': Buffer.from([0x89, 0, 13, 10, 0xff]),
    '.claude/skills/README.md': 'Loose.\n',
    '.claude/agents/team/planner.md': '---\nname: planner\ndescription: Plans\n---\nPlan.\n',
    '.claude/rules/style.md': 'RULE\n',
    ...extraFiles,
  });
  chmodSync(sandbox.path('.claude/skills/pdf/run.sh'), 0o755);
  sandbox.commit();
  return sandbox;
}

async function readLoadedConfig(sandbox) {
  const { commands, servers, init, requests } = await runClient(sandbox);
  return { commands: commands.sort(), servers, agents: init.agents, text: requests[0].messages[0].content[0].text };
}

const SYMLINK_CASES = {
  'a command': ['.claude/commands/a.md', '../../common/a/SKILL.md', '.claude/commands/a.md'],
  'a skill': ['.claude/skills/a', '../../common/a', '.claude/skills/a/SKILL.md'],
  "a skill's file": ['.claude/skills/a/SKILL.md', '../../../common/a/SKILL.md', '.claude/skills/a/SKILL.md'],
};

describe('first import', () => {
  test("preserves each item's bytes and the configuration that the client loads, and check passes in a clone", async () => {
    const sandbox = createUnmanagedSandbox({ 'AGENTS.md': 'Hidden by CLAUDE.md.\n' });
    const before = sandbox.readTree('.claude');
    const loadedBefore = await readLoadedConfig(sandbox);

    const report = sandbox.runCliJson('import', '.');
    expect(report.left.map(({ path }) => path)).toEqual(['docs/CLAUDE.md', '.claude/settings.json']);
    expect(sandbox.runCliJson('deploy')).toMatchObject({ created: [], updated: [], removed: [] });
    sandbox.remove(...ITEM_DIRECTORIES);
    sandbox.runCliChecked('deploy');

    const files = Object.entries(sandbox.readTree('.claude')).map(([path, text]) => [path, stripSourceComment(text)]);
    expect(Object.fromEntries(files)).toEqual(before);
    expect(statSync(sandbox.path('.claude/skills/pdf/run.sh')).mode & 0o100).toBeTruthy();
    expect(await readLoadedConfig(sandbox)).toEqual(loadedBefore);
    sandbox.commit();
    expect(sandbox.clone('teammate').runCli('check').code).toBe(0);
  });

  test.each([[[]], [['--profile', 'debug']], [['.', '--profile', 'debug']]])(
    'import %j is idempotent and can be undone',
    (flags) => {
      const sandbox = createUnmanagedSandbox();
      sandbox.write({ '.claude/commands/untracked.md': 'New.\n' });
      const before = sandbox.readTree();
      const status = sandbox.getGitStatus();
      sandbox.runCliChecked('import', ...flags);
      const imported = sandbox.readAllFiles();
      expect(sandbox.runCliJson('import', ...flags).adopted).toEqual([]);
      expect(sandbox.readAllFiles()).toEqual(imported);

      sandbox.runCliChecked('undo');

      expect(sandbox.readTree()).toEqual(before);
      expect(sandbox.getGitStatus()).toBe(status);
      expect(sandbox.has('.hatrack')).toBe(false);
    },
  );

  test('writes no git-ignored content or literal secret to a team file', () => {
    const sandbox = createUnmanagedSandbox({
      '.gitignore': 'private.md\n.env\n',
      '.mcp.json': { mcpServers: { api: { command: 'x', env: { API_TOKEN: 'a8f3k2l9q7w1' } } } },
    });
    sandbox.write({
      '.claude/commands/private.md': 'PRIVATE',
      '.claude/skills/pdf/.env': 'PRIVATE',
      'CLAUDE.local.md': 'PRIVATE',
    });

    sandbox.write({ '.claude/commands/key.md': `Use ghp_${'a8f3k2l9q7w1'.repeat(3)}` });

    const { left } = sandbox.runCliJson('import');
    sandbox.runCliChecked('import', '.claude/skills');

    expect(left).toContainEqual({ path: '.claude/commands/private.md', reason: 'git ignores it' });
    expect(sandbox.list('.hatrack/base/skills/pdf')).toContain('SKILL.md');
    expect(JSON.stringify([sandbox.readTree('.hatrack'), sandbox.read(SOURCE_PATH)])).not.toMatch(
      /PRIVATE|a8f3k2l9q7w1/,
    );
    expect(sandbox.read('.claude/commands/private.md')).toBe('PRIVATE');
  });

  test('copies no committed item without arguments, and a profile can exclude the item', () => {
    const sandbox = createUnmanagedSandbox({
      '.claude/hooks/guard.sh': 'exit 0\n',
      '.claude/output-styles/terse.md': 'Terse.\n',
    });
    const items = sandbox.readTree('.claude');
    sandbox.runCliChecked('import');
    expect(sandbox.read(SOURCE_PATH)).toContain('commit = all');
    sandbox.append(SOURCE_PATH, '\n[profile:docs]\nexclude = command:git/ship\n');
    sandbox.commit();

    expect(sandbox.runGit('ls-files', '.hatrack/[!.]*/*')).toBe('');
    const teammate = sandbox.clone('teammate');
    teammate.runCliChecked('check');
    teammate.runCliChecked('deploy', 'docs');
    expect(teammate.readJson('.claude/settings.local.json').skillOverrides).toEqual({ 'git:ship': 'off' });
    expect(teammate.readTree('.claude')).toMatchObject(items);
    expect(teammate.getGitStatus()).toBe('');
  });

  test('deploys the target profile even if nothing is adopted', () => {
    const sandbox = createSandbox({ '.claude/commands/trace.md': 'Trace.' });
    expect(sandbox.runCliJson('import', '-p', 'debug')).toMatchObject({ ok: true, adopted: [], profile: 'debug' });
  });

  test('skips an item with a file over the size limit', () => {
    const sandbox = createSandbox();
    sandbox.write({ '.claude/skills/t/SKILL.md': 'T\n', '.claude/skills/t/x.bin': '' });
    truncateSync(sandbox.path('.claude/skills/t/x.bin'), 2 ** 30 + 1);
    expect(sandbox.runCliJson('import')).toMatchObject({
      adopted: [],
      left: [{ reason: expect.stringContaining('1 GiB') }],
    });
  });
});

describe('symlinks', () => {
  test('imports through symlinks within the repository without replacing them, and skips other symlinks', () => {
    const sandbox = createSandbox({
      'AGENTS.md': 'Shared.\n',
      '.agents/skills/lint/SKILL.md': 'Lint.\n',
      '.claude/commands/a.md': 'A\n',
      '../outside/x.md': 'OUTSIDE',
    });
    sandbox.link('CLAUDE.md', 'AGENTS.md');
    sandbox.link('.claude/skills/lint', '../../.agents/skills/lint');
    sandbox.link('.claude/commands/alias.md', 'a.md');
    sandbox.link('.claude/agents', '../../outside');
    sandbox.commit();

    const { adopted, left } = sandbox.runCliJson('import', '.');

    expect(adopted.map(({ path }) => path)).toEqual(['.claude/commands/a.md', '.claude/skills/lint/SKILL.md']);
    expect(left.map(({ path }) => path).sort()).toEqual(['.claude/agents', '.claude/commands/alias.md', 'CLAUDE.md']);
    expect(lstatSync(sandbox.path('.claude/skills/lint')).isSymbolicLink()).toBe(true);
    // Only the regular file gains a source comment.
    expect(sandbox.runGit('diff', '--name-only')).toBe('.claude/commands/a.md\n');
  });

  test.each(
    Object.keys(SYMLINK_CASES).flatMap((kind) => [
      [kind, 'base', true],
      [kind, 'x', true],
      [kind, 'x', false],
    ]),
  )(
    'moving %s that is a symlink removes only the symlink (deployed: %s, previously in base: %s)',
    (kind, deployedProfile, wasInBase) => {
      const [link, target, file] = SYMLINK_CASES[kind];
      const sandbox = createSandbox({
        [SOURCE_PATH]: '[options]\ncommit = true\n[x]\nX\n',
        'common/a/SKILL.md': 'Shared.\n',
      });
      sandbox.link(link, target);
      if (wasInBase) sandbox.runCliChecked('import', link);
      sandbox.runCliChecked('deploy', deployedProfile);
      sandbox.commit();

      sandbox.runCliChecked('import', link, '-p', 'x');
      sandbox.runCliChecked('undo');
      expect(sandbox.getGitStatus()).toBe('');
      expect(sandbox.runCliChecked('import', link, '-p', 'x').stdout).toContain('common/a');
      sandbox.commit();

      for (const checkout of [sandbox, sandbox.clone('teammate')]) {
        checkout.runCliChecked('check');
        checkout.runCliChecked('deploy', 'x');
        expect(checkout.read(file)).toBe('Shared.\n');
        checkout.runCliChecked('deploy', 'base');
        expect(checkout.has(file)).toBe(false);
        expect(checkout.read('common/a/SKILL.md')).toBe('Shared.\n');
        expect(checkout.getGitStatus()).toBe('');
      }
    },
  );

  test.each([
    ['.agents/skills/a', '.claude/skills', '../.agents/skills', '.agents/skills/a'],
    ['.claude/skills/a', '.cursor/skills/a', '../../.claude/skills/a', '.cursor/skills/a'],
  ])('does not move %s, which another tool reads through %s', (realPath, link, target, expectedPath) => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[x]\nX\n', [`${realPath}/SKILL.md`]: 'Shared.\n' });
    sandbox.link(link, target);
    sandbox.commit();
    const { adopted, left } = sandbox.runCliJson('import', '.claude/skills/a', '-p', 'x');
    expect(adopted).toEqual([]);
    expect(left[0].reason).toContain(expectedPath);
    expect(sandbox.getGitStatus()).toBe('');
  });
});

describe('moving items into a profile', () => {
  test('moves an explicitly selected committed item, with no file left to untrack', () => {
    const sandbox = createUnmanagedSandbox({ [SOURCE_PATH]: '[docs]\nD\n' });
    sandbox.runCliChecked('import', 'skill:pdf', '--profile', 'docs');
    sandbox.commit();
    expect(sandbox.runGit('ls-files', '*SKILL.md')).toBe('.hatrack/docs/skills/pdf/SKILL.md\n');
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.list('.claude/skills/pdf')).toEqual(['SKILL.md', 'logo.png', 'run.sh']);
  });

  test('deploys an imported command only with its profile', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[debug]\nD\n[docs]\nE' });
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.write({ '.claude/commands/trace.md': 'Trace.', '.claude/commands/other.md': 'Other.' });

    sandbox.inDirectory('.claude').runCliChecked('import', 'commands/trace.md', '--profile', 'debug');

    expect(sandbox.getGitStatus()).toBe('?? .claude/commands/other.md\n?? .hatrack/debug/commands/trace.md\n');
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.list('.claude/commands')).toEqual(['other.md']);
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.read('.claude/commands/trace.md')).toBe('Trace.');
  });

  test('preserves the executable bit of a stored item, and reports the position of an inline item', () => {
    const sandbox = createUnmanagedSandbox({ [SOURCE_PATH]: '[command:inline]\nI\n' });
    sandbox.runCliChecked('import', '.');
    sandbox.commit();

    const { left } = sandbox.runCliJson(
      'import',
      '.claude/skills/pdf',
      '.claude/commands/inline.md',
      '--profile',
      'docs',
    );

    expect(left).toEqual([{ path: '.claude/commands/inline.md', reason: expect.stringContaining('.context.aictx:1') }]);
    expect(sandbox.list('.hatrack/base/skills')).toEqual(['README.md']);
    sandbox.commit();
    sandbox.runCliChecked('deploy', 'docs');
    expect(statSync(sandbox.path('.claude/skills/pdf/run.sh')).mode & 0o100).toBeTruthy();
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('moves an item into the deployed profile, then by its stored path into another', () => {
    const sandbox = createUnmanagedSandbox({ [SOURCE_PATH]: '[options]\ncommit = true\n[debug]\nD\n' });
    sandbox.runCliChecked('import', '.');
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.commit();

    sandbox.runCliChecked('import', '.claude/rules/style.md', '--profile', 'debug');
    sandbox.runCliChecked('undo');
    expect(sandbox.getGitStatus()).toBe('');
    const { stdout } = sandbox.runCliChecked('import', '.claude/rules/style.md', '--profile', 'debug');
    sandbox.exec('sh', ['-c', /git rm .*/.exec(stdout)[0]]);
    sandbox.commit();
    sandbox.runCliChecked('deploy', 'base');
    expect(sandbox.has('.claude/rules/style.md')).toBe(false);
    expect(sandbox.getGitStatus()).toBe('');

    sandbox.runCliChecked('import', '.hatrack/debug/rules/style.md', '--profile', 'docs');
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.read('.claude/rules/style.md')).toBe('RULE\n');
  });

  test('deploy prints one git command for all files of an unstaged move', () => {
    const sandbox = createUnmanagedSandbox();
    sandbox.runCliChecked('import', '.');
    sandbox.commit();
    sandbox.runCliChecked('import', '.claude/skills/pdf', '--profile', 'docs');

    const refusal = expectRefusal(sandbox, 'deploy', 'docs');
    expect(refusal.text.match(/git (add|rm|mv)/g)).toHaveLength(1);
    refusal.follow('git add');

    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.list('.claude/skills/pdf')).toEqual(['SKILL.md', 'logo.png', 'run.sh']);
  });

  test('retains a tracked item until the printed git command is run', () => {
    const sandbox = createSandbox({ '.claude/commands/my trace.md': 'Trace.' });
    const { stdout } = sandbox.runCliChecked('import', '.claude', '--profile', 'debug');
    sandbox.runCliChecked('deploy', 'base');
    expect(sandbox.has('.claude/commands/my trace.md')).toBe(true);

    sandbox.exec('sh', ['-c', /git rm .*/.exec(stdout)[0]]);
    sandbox.runCliChecked('deploy', 'base');

    expect(sandbox.has('.claude')).toBe(false);
  });
});

describe('instructions', () => {
  test('retains the location of .claude/CLAUDE.md and rebases its imports', () => {
    const sandbox = createSandbox({ '.claude/CLAUDE.md': 'See @../README.md and @notes.md\n', '.claude/notes.md': '' });
    sandbox.runCliChecked('import');
    expect(sandbox.read(SOURCE_PATH)).toContain('See @README.md and @.claude/notes.md');
    expect(sandbox.read('.claude/CLAUDE.md')).toMatch(/^<!--.*\n\nSee @\.\.\/README.md and @notes.md\n\n<!--.*\n$/);
    expect(sandbox.has('CLAUDE.md')).toBe(false);
  });

  test('skips a CLAUDE.md with an unclosed code fence', () => {
    const sandbox = createUnmanagedSandbox({ 'CLAUDE.md': 'Open:\n```sh\nmake\n' });
    expect(sandbox.runCliJson('import').left[0]).toMatchObject({
      path: 'CLAUDE.md',
      reason: expect.stringContaining('code fence'),
    });
    expect(sandbox.read('CLAUDE.md')).toBe('Open:\n```sh\nmake\n');
  });
});

describe('migration from aictl', () => {
  test('adopts the source, markers, manifest and active memory', () => {
    const wrapInAictlMarkers = (text) =>
      `<!-- AI-CONTEXT:DEPLOYED — source: . | deployed: 2026-01-01 -->\n\n${text}\n\n<!-- AI-CONTEXT:DEPLOYED-END -->`;
    const hook = { hooks: [{ type: 'command', command: 'echo stop' }] };
    const sandbox = createSandbox({
      '.context.toml': `[instructions]\nbase = "BASE"\ndebug = "DEBUG"\ndocs = "DOCS"\n"base@cursor" = "CURSOR"
[commands.debug.trace]\ncontent = "Trace."\n[skills.debug.flame]\ncontent = "Flame."
[mcp.debug.logs]\ncommand = "logs"\n[mcp.docs.wiki]\ncommand = "wiki"
[hooks.debug]\nStop = '${JSON.stringify([hook])}'\n[permissions]\ndebug = ["Bash(make *)"]\n`,
      'api/.context.toml': '[instructions]\nbase = "API"\ndebug = "API-DEBUG"\n',
    });
    sandbox.write({
      'CLAUDE.md': wrapInAictlMarkers('BASE\nAdded by hand.'),
      'CLAUDE.local.md': `${wrapInAictlMarkers('# Active Profile: debug\n\nDEBUG')}\n\n<!-- AI-CONTEXT:OVERLAY — agent-managed section -->\n\nOVERLAY\n\n<!-- AI-CONTEXT:OVERLAY-END -->`,
      '.claude/rules/api.md': `---\npaths:\n  - "api/**"\n---\n\n${wrapInAictlMarkers('API\n\nAPI-DEBUG')}`,
      '.claude/commands/trace.md': 'Trace.',
      '.claude/skills/flame/SKILL.md': 'Flame.',
      '.mcp.json': { mcpServers: { wiki: { command: 'wiki' }, logs: { command: 'logs' } } },
      '.claude/settings.local.json': {
        hooks: { Stop: [{ ...hook, _aictl_owner: 'aictl.managed' }] },
        permissions: { allow: ['Bash(make *)', 'Read'] },
      },
      '.ai-deployed/manifest.json': { profile: 'debug', root: '/old', files: ['/old/.claude/commands/trace.md'] },
      [sandbox.getClientProjectPath('memory/MEMORY.md')]: 'NOTE-debug',
      [sandbox.getClientProjectPath('memory--docs/MEMORY.md')]: 'NOTE-docs',
    });
    const before = sandbox.readTree();

    expect(sandbox.runCliJson('import')).toMatchObject({ ok: true, profile: 'debug' });
    expect(sandbox.readJson('.claude/settings.local.json').hooks.Stop).toEqual([hook]);
    expect(Object.keys(sandbox.readJson('.mcp.json').mcpServers)).toEqual(['logs']);
    sandbox.runCliChecked('deploy', 'docs');

    const outputs = Object.entries(sandbox.readTree()).filter(([path]) => /^(CLAUDE|\.claude|\.mcp)/.test(path));
    expect(JSON.stringify(outputs)).not.toMatch(/DEBUG|CURSOR|AI-CONTEXT|Trace|Flame|logs|make|echo/);
    expect(sandbox.read('CLAUDE.md').match(/BASE|Added by hand/g)).toEqual(['BASE', 'Added by hand']);
    expect(sandbox.read('CLAUDE.local.md')).toMatch(/DOCS[\s\S]*OVERLAY/);
    expect(sandbox.read(sandbox.getClientProjectPath('memory/MEMORY.md'))).toBe('NOTE-docs');
    expect(sandbox.read(sandbox.getClientProjectPath('memory--debug/MEMORY.md'))).toBe('NOTE-debug');
    sandbox.runCliChecked('undo');
    sandbox.runCliChecked('undo');
    // A restored entry is appended to its object or array.
    expect(sandbox.readJson('.mcp.json')).toEqual({
      mcpServers: { wiki: { command: 'wiki' }, logs: { command: 'logs' } },
    });
    expect(sandbox.readJson('.claude/settings.local.json')).toEqual({
      hooks: { Stop: [{ ...hook, _aictl_owner: 'aictl.managed' }] },
      permissions: { allow: ['Read', 'Bash(make *)'] },
    });
    const jsonFiles = { '.mcp.json': expect.any(String), '.claude/settings.local.json': expect.any(String) };
    expect(sandbox.readTree()).toEqual({ ...before, ...jsonFiles });
  });
});

describe('hints for skipped paths', () => {
  test('names the include line of an included item', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[plan]\nP\n[include:docs]\nnpm:kit\n',
      'node_modules/kit/package.json': { name: 'kit' },
      'node_modules/kit/skills/xls/SKILL.md': 'XLS\n',
      '.gitignore': 'node_modules\n',
    });
    sandbox.runCliChecked('update');
    sandbox.runCliChecked('deploy', 'docs');
    const [{ reason }] = sandbox.runCliJson('import', 'skill:xls', '-p', 'plan').left;
    expect(reason).toMatch(/\.context\.aictx:4.*\[include:plan\]/);
  });

  test.each([
    ['CLAUDE.local.md', 'base', '[a] in .context.local.aictx'],
    ['CLAUDE.local.md', 'a', '[a] in .context.local.aictx'],
    ['.claude/settings.json', 'a', '[settings:a] in .context.aictx'],
    ['api/CLAUDE.md', 'a', '[a] in api/.context.aictx'],
  ])('skips %s with a hint while %s is deployed', (path, deployedProfile, expectedHint) => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[a]\nA\n',
      '.claude/settings.json': { model: 'opus' },
      'api/CLAUDE.md': 'API\n',
    });
    sandbox.write({ 'CLAUDE.local.md': 'Mine.\n' });
    sandbox.runCliChecked('deploy', deployedProfile);
    expect(sandbox.runCliJson('import', path, '-p', 'a').left).toEqual([
      { path, reason: expect.stringContaining(expectedHint) },
    ]);
  });
});
