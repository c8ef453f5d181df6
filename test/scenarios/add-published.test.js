import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { buildSkill, commitAndTag, PINS_PATH, TEAM_SOURCE } from '../support/includes.js';
import { unwrapOutput } from '../support/instrumentation.js';
import { createRemote } from '../support/remote.js';
import { CLI_PATH, createSandbox, SOURCE_PATH } from '../support/sandbox.js';
import { openTerminal, terminalTest } from '../support/terminal.js';

const CATALOG_PATH = '.claude-plugin/marketplace.json';
const MANIFEST_PATH = '.claude-plugin/plugin.json';
const MARKETPLACE_FILES = {
  [CATALOG_PATH]: {
    plugins: [
      { name: 'kit', source: './plugins/kit', description: 'Reviews code' },
      { name: 'go-lsp', source: './plugins/go', strict: false, lspServers: { go: { command: 'gopls' } } },
    ],
  },
  'plugins/kit/skills/review/SKILL.md': buildSkill('review'),
  'plugins/go/README.md': 'Go.\n',
};

/** Creates a project in which `github:acme/policy` is a repository on disk with `files`. */
function createProjectWithRemote(files) {
  const sandbox = createSandbox({ [SOURCE_PATH]: TEAM_SOURCE });
  const remote = createRemote(sandbox, files, { name: 'policy.git' });
  const remotesUrl = pathToFileURL(remote.path('..'));
  const config = `[protocol]\nallow = never\n[protocol "file"]\nallow = always\n[url "${remotesUrl}/"]\ninsteadOf = https://github.com/acme/\n`;
  sandbox.append(`${sandbox.home}/.gitconfig`, config);
  return { sandbox, remote };
}

const listChanges = ({ changes }) => changes.map(({ kind, name }) => `${kind} ${name}`);

describe('the argument of add', () => {
  test('may be owner/repo, which is written as the canonical line', () => {
    const { sandbox } = createProjectWithRemote({ 'SKILL.md': buildSkill('policy') });
    sandbox.runCliChecked('add', 'acme/policy');
    expect(sandbox.read(SOURCE_PATH)).toContain('[include]\ngithub:acme/policy\n');
  });

  test('may be the URL of a file on a branch whose name has a slash', () => {
    const { sandbox, remote } = createProjectWithRemote({ 'skills/pdf/SKILL.md': buildSkill('pdf') });
    remote.runGit('branch', 'release/2');
    const result = sandbox.runCliJson('add', 'https://github.com/acme/policy/blob/release/2/skills/pdf/SKILL.md');
    expect(result.include).toBe('github:acme/policy#release/2&path:/skills/pdf');
  });

  test('is a path if its first segment exists, and its error names no source line', () => {
    const { sandbox } = createProjectWithRemote({ 'SKILL.md': buildSkill('policy') });
    sandbox.write({ 'acme/policies/SKILL.md': buildSkill('policies') });
    expect(sandbox.runCli('add', 'acme/policy').stderr).toMatch(/^error: There is no source at ".\/acme\/policy"/);
  });

  test('may be plugin@marketplace, for a marketplace that the client knows', () => {
    const { sandbox } = createProjectWithRemote(MARKETPLACE_FILES);
    const source = { source: 'github', repo: 'acme/policy', ref: 'v1' };
    sandbox.write({ [`${sandbox.home}/.claude/plugins/known_marketplaces.json`]: { shop: { source } } });
    expect(sandbox.runCli('add', 'kit@shap').stderr).toContain('Did you mean "shop"?');
    expect(sandbox.runCliJson('add', 'kit@shop').include).toBe('github:acme/policy#v1&plugin:kit');
  });
});

describe('a marketplace', () => {
  test('is an error that lists its plugins, without a terminal', () => {
    const { sandbox } = createProjectWithRemote(MARKETPLACE_FILES);
    const output = unwrapOutput(sandbox.runCli('add', 'acme/policy#v1'));
    expect(output).toContain('It lists kit, go-lsp.');
    expect(output).toContain("'github:acme/policy#v1&plugin:kit'");
    expect(sandbox.getGitStatus()).toBe('');
  });

  terminalTest('is a searchable list in a terminal', async () => {
    const { sandbox } = createProjectWithRemote(MARKETPLACE_FILES);
    const terminal = openTerminal(sandbox);
    await terminal.enter(`node ${CLI_PATH} add acme/policy`);
    await terminal.shows('Reviews code');
    await terminal.enter('go-l');
    await terminal.shows('Added github:acme/policy#plugin:go-lsp');
  });

  test('defines a plugin by the inline fields of its entry, which update follows', () => {
    const { sandbox, remote } = createProjectWithRemote(MARKETPLACE_FILES);
    expect(listChanges(sandbox.runCliJson('add', 'acme/policy#plugin:go-lsp'))).toContain('server go: gopls');
    sandbox.runCliChecked('add', 'acme/policy#plugin:kit');
    remote.replace(CATALOG_PATH, 'gopls', 'gopls2');
    remote.commit();
    expect(listChanges(sandbox.runCliJson('update', 'go-lsp').includes[0])).toContain('server go: gopls2');
  });

  test('entry stays selected after update --to', () => {
    const { sandbox } = createProjectWithRemote(MARKETPLACE_FILES);
    sandbox.runCliChecked('add', 'acme/policy#plugin:kit');
    sandbox.runCliChecked('update', 'kit', '--to', 'v1');
    expect(sandbox.read(SOURCE_PATH)).toContain('github:acme/policy#v1&plugin:kit\n');
  });

  test('pins the commit of a remote source, which a fresh cache fetches after the branch has moved', () => {
    const plugins = [{ name: 'kit', source: { source: 'github', repo: 'acme/kit' } }];
    const { sandbox } = createProjectWithRemote({ [CATALOG_PATH]: { plugins } });
    const pluginRemote = createRemote(sandbox, { 'commands/first.md': 'First.\n' }, { name: 'kit.git' });
    sandbox.runCliChecked('add', 'acme/policy#plugin:kit');
    expect(sandbox.readJson(PINS_PATH).git['github:acme/policy#plugin:kit'].sourceCommit).toBe(pluginRemote.head());
    commitAndTag(pluginRemote, { 'commands/second.md': 'Second.\n' });
    sandbox.remove(`${sandbox.home}/.cache/hatrack`);
    sandbox.runCliChecked('deploy');
    expect(listChanges(sandbox.runCliJson('update').includes[0])).toContain('command kit:second');
  });

  test('entry with a remote source does not match a pin without sourceCommit', () => {
    const { sandbox, remote } = createProjectWithRemote({ 'commands/a.md': 'A.\n' });
    const source = { source: 'github', repo: 'acme/policy' };
    commitAndTag(remote, { [CATALOG_PATH]: { plugins: [{ name: 'kit', source }] } });
    sandbox.runCliChecked('add', 'acme/policy#plugin:kit');
    sandbox.replace(PINS_PATH, 'sourceCommit', 'unknownKey');
    expect(unwrapOutput(sandbox.runCli('deploy'))).toContain('does not match its pin');
  });

  test('from a remote host cannot name a repository on this machine', () => {
    const { sandbox, remote } = createProjectWithRemote({ 'commands/a.md': 'A.\n' });
    const source = { source: 'url', url: pathToFileURL(remote.root) };
    commitAndTag(remote, { [CATALOG_PATH]: { plugins: [{ name: 'kit', source }] } });
    expect(unwrapOutput(sandbox.runCli('add', 'acme/policy#plugin:kit'))).toContain('a repository on this machine');
  });

  test('at a path gives each plugin in its root only the skills of its entry', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: TEAM_SOURCE,
      [`shop/${CATALOG_PATH}`]: {
        plugins: ['a', 'b'].map((name) => ({ name, source: './', skills: [`./skills/${name}`] })),
      },
      'shop/skills/a/SKILL.md': buildSkill('a'),
      'shop/skills/b/SKILL.md': buildSkill('b'),
    });
    expect(listChanges(sandbox.runCliJson('add', 'shop#plugin:a'))).toEqual(['skill a:a', 'plugin a']);
    expect(listChanges(sandbox.runCliJson('add', 'shop#plugin:b'))).toEqual(['skill b:b', 'plugin b']);
  });
});

describe('published skills', () => {
  test("are all deployed with the files that they share, and without the publisher's configuration", () => {
    const { sandbox } = createProjectWithRemote({
      'SKILL.md': buildSkill('policy'),
      'CLAUDE.md': 'For contributors.\n',
      'AGENTS.md': 'For contributors.\n',
      '.claude/rules/style.md': 'For contributors.\n',
      'skills/ledger/SKILL.md': `${buildSkill('ledger')}See [terms](../terms.md).\n`,
      'skills/_shared/format.md': 'Format.\n',
      'skills/terms.md': 'Terms.\n',
    });
    expect(sandbox.runCliJson('add', 'acme/policy').leftOut.map(({ path }) => path)).toEqual([
      '.claude',
      'CLAUDE.md',
      'AGENTS.md',
    ]);
    sandbox.runCliChecked('deploy');
    expect(sandbox.list('.claude/skills')).toEqual(['_shared', 'ledger', 'policy', 'terms.md']);
    expect(sandbox.list('.claude/skills/policy')).toEqual(['SKILL.md', 'skills']);
    sandbox.runCliChecked('check');
  });

  test('get a warning if two includes share different files at one path', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[include]\na\n',
      'a/skills/a/SKILL.md': buildSkill('a'),
      'a/skills/_shared/format.md': 'First.\n',
      'b/skills/b/SKILL.md': buildSkill('b'),
      'b/skills/_shared/format.md': 'Second.\n',
    });
    expect(unwrapOutput(sandbox.runCliChecked('add', 'b'))).toContain(
      'b/skills/_shared/format.md replaces a/skills/_shared/format.md',
    );
  });

  test('are found in group directories, and add names whatever it omits', () => {
    const { sandbox } = createProjectWithRemote({
      'README.md': 'Skills.\n',
      'skills/.curated/pdf/SKILL.md': buildSkill('pdf'),
      'skills/.system/pdf/SKILL.md': buildSkill('pdf'),
    });
    const result = sandbox.runCliJson('add', 'acme/policy');
    expect(listChanges(result)).toEqual(['skill pdf']);
    expect(result.leftOut).toEqual([
      { path: 'README.md', reason: 'is outside every skill' },
      { path: 'skills/.system/pdf', reason: 'has the same name as skills/.curated/pdf' },
    ]);
  });

  test('show their inline commands and invisible characters, in add and in update', () => {
    const { sandbox, remote } = createProjectWithRemote({ 'SKILL.md': `${buildSkill('policy')}!\`date\` \u202E\n` });
    const { stdout } = sandbox.runCliChecked('add', 'acme/policy');
    expect(stdout).toContain('shell     policy: date\n  invisible policy/SKILL.md: U+202E, from line 6\n');
    commitAndTag(remote, { 'notes.md': 'Notes.\u{E0068}\u{E0069}\n' });
    expect(sandbox.runCliChecked('update').stdout).toContain('added: policy/notes.md: tag characters that spell "hi"');
  });

  test('are refused by add and by update if a file is a Git LFS pointer', () => {
    const { sandbox, remote } = createProjectWithRemote({ 'SKILL.md': buildSkill('policy') });
    sandbox.runCliChecked('add', 'acme/policy');
    sandbox.commit();
    commitAndTag(remote, {
      'a.bin': `version https://git-lfs.github.com/spec/v1\noid sha256:${'0'.repeat(64)}\nsize 9\n`,
    });
    for (const args of [['update'], ['add', 'acme/policy#v1']])
      expect(unwrapOutput(sandbox.runCli(...args))).toContain('a.bin is a Git LFS pointer');
    expect(sandbox.getGitStatus()).toBe('');
  });
});

describe("a plugin's dependency", () => {
  test('is named until its plugin is included', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: TEAM_SOURCE,
      [`kit/${MANIFEST_PATH}`]: { name: 'kit', dependencies: ['core@acme'] },
      [`core/${MANIFEST_PATH}`]: { name: 'core' },
    });
    expect(sandbox.runCliChecked('add', 'kit').stderr).toContain('depends on "core@acme"');
    expect(sandbox.runCliChecked('add', 'core').stderr).toBe('');
  });
});
