import { describe, expect, test } from 'vitest';
import { removeStampLines } from '../support/locks.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const buildCommand = (name, body = name) => `[command:${name}]\n${body}\n`;
const PACKAGE_FILES = {
  '.gitignore': 'node_modules\n',
  'node_modules/@acme/hats/package.json': { name: '@acme/hats' },
  'node_modules/@acme/hats/.context.aictx': buildCommand('main'),
  'node_modules/@acme/hats/.hatrack/base/commands/stored.md': 'Stored.\n',
  'node_modules/@acme/hats/extra/one.aictx': buildCommand('one'),
};

describe('[include]', () => {
  test('loads each path, glob match and directory once, below the including source', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `${buildCommand('x', 'source')}[include]\n# Shared\nparts/*.aictx\n"with space.aictx"\nkit\nparts\\a.aictx\n`,
      'parts/a.aictx': `[base]\nOnce.\n${buildCommand('x')}${buildCommand('y', 'a')}`,
      'parts/b.aictx': `[include]\na.aictx\n${buildCommand('y', 'b')}`,
      'with space.aictx': buildCommand('spaced'),
      'kit/.context.aictx': '[base]\nOf the kit.\n',
      'kit/.hatrack/base/commands/stored.md': 'Stored.\n',
    });
    sandbox.runCliChecked('deploy');
    expect(sandbox.readTree('.claude')).toEqual({
      'commands/spaced.md': 'spaced\n',
      'commands/stored.md': 'Stored.\n',
      'commands/x.md': 'source\n',
      'commands/y.md': 'b\n',
    });
    expect(sandbox.read('CLAUDE.md').match(/Once\.|Of the kit\./g)).toEqual(['Once.', 'Of the kit.']);
  });

  test('loads an installed package, whole or by path, as team content', () => {
    const sandbox = createSandbox({
      ...PACKAGE_FILES,
      [SOURCE_PATH]: '[options]\ncommit = true\n[include]\nnpm:@acme/hats\nnpm:@acme/hats/extra/*.aictx\n',
    });
    sandbox.runCliChecked('update');
    sandbox.commit();
    sandbox.runCliChecked('deploy');
    expect(removeStampLines(sandbox.getGitStatus()).match(/\w+(?=\.md)/g)).toEqual(['main', 'one', 'stored']);
    expect(sandbox.read('.hatrack/lock.json')).not.toContain(sandbox.scratch);
  });

  test('loads a submodule as team content', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[options]\ncommit = true\n[include]\nvendor/kit\n' });
    sandbox.write({
      'vendor/kit/.context.aictx': buildCommand('inline'),
      'vendor/kit/.hatrack/base/commands/stored.md': 'Go.',
    });
    sandbox.inDirectory('vendor/kit').runGit('init', '-q');
    sandbox.inDirectory('vendor/kit').commit();
    sandbox.commit();
    sandbox.runCliChecked('deploy');
    expect(removeStampLines(sandbox.getGitStatus()).match(/\w+(?=\.md)/g)).toEqual(['inline', 'stored']);
  });

  test('in a scope adds its text to that scope', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '',
      'api/.context.aictx': '[include]\n../go.aictx\n',
      'go.aictx': '[base]\nGo.\n',
    });
    sandbox.runCliChecked('deploy');
    expect(sandbox.read('.claude/rules/api.md')).toContain('\nGo.\n');
    expect(sandbox.has('CLAUDE.md')).toBe(false);
  });

  test('in the personal source may name any path, whose content is personal', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[options]\ncommit = true\n' });
    sandbox.write({
      '.context.local.aictx': '[include]\n~/hats/mine.aictx\n../beside.aictx\n',
      [`${sandbox.home}/hats/mine.aictx`]: '[base]\nMine.\n',
      '../beside.aictx': buildCommand('beside'),
    });
    sandbox.runCliChecked('deploy');
    expect(sandbox.read('CLAUDE.local.md')).toContain('Mine.');
    expect(sandbox.list('.claude/commands')).toEqual(['beside.md']);
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('with a glob never writes personal text to team files', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[include]\n*.aictx\n',
      'ours.aictx': '[base]\nOurs.\n',
      '.gitignore': 'mine.*\n',
    });
    sandbox.write({ '.context.local.aictx': '[base]\nMine, first.\n', 'mine.aictx': '[base]\nMine, ignored.\n' });
    sandbox.runCliChecked('deploy');
    expect(sandbox.read('CLAUDE.md')).toContain('Ours.');
    expect(sandbox.read('CLAUDE.md') + sandbox.read('.hatrack/lock.json')).not.toMatch(/mine/i);
    expect(sandbox.read('CLAUDE.local.md')).toMatch(/Mine, ignored.*Mine, first/s);
  });

  test('with a profile reassigns only base content, and may assign one file to two profiles', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[include:one]\nmore.aictx\n\n[include:two]\nmore.aictx\n',
      'more.aictx': '[options]\ncommit = true\n\n[base]\nShared.\n\n[own]\nOwn.\n',
    });
    const deployAndListSentences = (profile) => {
      sandbox.runCliChecked('deploy', profile);
      return Object.entries(sandbox.readTree()).flatMap(
        ([path, text]) => (path.endsWith('.md') && text.match(/^\w+\.$/gm)) || [],
      );
    };
    expect(deployAndListSentences('base')).toEqual([]);
    expect(deployAndListSentences('one')).toEqual(['Shared.']);
    expect(deployAndListSentences('two')).toEqual(['Shared.']);
    expect(deployAndListSentences('own')).toEqual(['Own.']);
  });
});

describe('include errors', () => {
  test.each([
    ['a misspelled path', 'part.aictx', /Did you mean "parts.aictx"/],
    ['a directory with no source', 'node_modules', /no source at/],
    ['a path outside the repository', '../outside.aictx', /outside the repository/],
    ['a glob outside the repository', '../*.aictx', /outside the repository/],
    ['a symlink that points outside the repository', 'link.aictx', /outside the repository/],
    ['a symlink loop', 'loop.aictx', /no source at/],
    ['a file in .git', '.git/config', /outside the repository/],
    ['the personal source', '.context.local.aictx', /personal source/],
    ['a package that is not installed', 'npm:absent', /npm install --save-dev absent/],
    ['a path outside a package', 'npm:@acme/hats/../../../parts.aictx', /outside its package/],
    ['a name that is too long', 'x'.repeat(5000), /no source at/],
    ['a pattern with too many brace expansions', '{a,b}'.repeat(30), /pattern/],
    ['a range that is too wide', '{1..99999}', /pattern/],
    ['the source itself', SOURCE_PATH, /cycle: \.context\.aictx → \.context\.aictx/],
  ])('%s is reported at its include line', (_, line, expectedError) => {
    const sandbox = createSandbox({
      ...PACKAGE_FILES,
      [SOURCE_PATH]: `[include]\n${line}\n`,
      'parts.aictx': '',
      '../outside.aictx': 'SECRET',
    });
    sandbox.write({ '.context.local.aictx': '' });
    sandbox.link('link.aictx', '../outside.aictx');
    sandbox.link('loop.aictx', 'loop.aictx');
    const { code, output } = sandbox.runCli('deploy');
    expect(code).toBe(2);
    expect(output).toMatch(/^\.context\.aictx:2:1: error/);
    expect(output).toMatch(expectedError);
    expect(output).not.toContain('SECRET');
  });

  test('nesting is limited to 32 levels', () => {
    const chainEntries = Array.from({ length: 32 }, (_, level) => [
      `${level}.aictx`,
      `[include]\n${level + 1}.aictx\n`,
    ]);
    const sandbox = createSandbox({
      ...Object.fromEntries(chainEntries),
      '32.aictx': buildCommand('deep'),
      [SOURCE_PATH]: '[include]\n1.aictx\n',
    });
    sandbox.runCliChecked('deploy');
    expect(sandbox.list('.claude/commands')).toEqual(['deep.md']);
    sandbox.write({ [SOURCE_PATH]: '[include]\n0.aictx\n' });
    expect(sandbox.runCli('deploy').stderr).toMatch(/^31\.aictx:2:1: error: .*limit of 32/);
  });
});
