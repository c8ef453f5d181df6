import { describe, expect, test } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const PERSONAL_SOURCE_PATH = '.context.local.aictx';
const NODE_PROJECT_FILES = { 'package.json': { name: 'shop', scripts: { build: 'tsc', test: 'vitest' } } };

describe('generated source', () => {
  test('deploys in an empty repository, passes check, and adds only a heading to CLAUDE.md', () => {
    const sandbox = createSandbox();
    expect(sandbox.runCliChecked('init').stdout).toContain('hatrack deploy debug');
    expect(Object.keys(sandbox.readTree())).toEqual([SOURCE_PATH]);
    for (const profile of ['debug', 'docs'])
      expect(sandbox.runCliChecked('deploy', '--profile', profile).stderr).toBe('');
    expect(sandbox.runCliJson('check')).toMatchObject({ ok: true, problems: [] });
    expect(
      sandbox
        .read('CLAUDE.md')
        .replace(/^<!--.*-->$/gm, '')
        .trim(),
    ).toBe('# repo');
  });

  test('contains commented examples that deploy when copied', () => {
    const sandbox = createSandbox();
    sandbox.runCliChecked('init');
    sandbox.append(
      SOURCE_PATH,
      sandbox
        .read(SOURCE_PATH)
        .match(/(?<=^# {5}).*\n/gm)
        .join(''),
    );
    sandbox.replace(SOURCE_PATH, '# default = debug', 'default = incident');
    expect(sandbox.runCliJson('deploy')).toMatchObject({ ok: true, profile: 'incident' });
    expect(sandbox.runCliJson('check').problems).toEqual([]);
    expect(sandbox.has('.claude/commands/logs.md')).toBe(true);
    expect(sandbox.has('.claude/skills/diagrams/SKILL.md')).toBe(true);
  });
});

describe('options', () => {
  test('--team commits base, and check passes in a clone', () => {
    const sandbox = createSandbox(NODE_PROJECT_FILES);
    expect(sandbox.runCliJson('init', '--team')).toMatchObject({
      ok: true,
      path: SOURCE_PATH,
      team: true,
      profiles: [],
      existing: [],
    });
    expect(sandbox.read(SOURCE_PATH)).toContain('\ncommit = all\n');
    expect(sandbox.read(SOURCE_PATH)).not.toMatch(/^builtin:/m);
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.commit();
    const clone = sandbox.clone('teammate');
    expect(clone.read('CLAUDE.md')).toContain('# shop\n\n- Build: `npm run build`\n- Test: `npm test`\n');
    expect(clone.list('.claude/commands')).toEqual(['preflight.md']);
    clone.runCliChecked('check');
  });

  test('--root selects the directory, and undo reverts the change', () => {
    const sandbox = createSandbox({ 'app/go.mod': 'module app\n' });
    sandbox.runCliChecked('init', '--root', 'app');
    expect(sandbox.getGitStatus()).toBe(`?? app/${SOURCE_PATH}\n`);
    sandbox.runCliChecked('undo', '--root', 'app');
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('--user creates the source once through a symlink, and its profiles leave git status clean', () => {
    const sandbox = createSandbox({ '../dotfiles/hatrack/.keep': '' });
    sandbox.link('../home/.config/hatrack', '../../dotfiles/hatrack');
    const home = sandbox.inDirectory(sandbox.home);
    home.runCliChecked('init', '--user');
    sandbox.append(`../dotfiles/hatrack/${SOURCE_PATH}`, '[mine]\nMINE\n');
    expect(home.runCli('init', '--user').code).toBe(1);
    sandbox.runCliChecked('deploy', 'review,mine');
    expect(sandbox.read('CLAUDE.local.md')).toContain('MINE');
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('--local is git-ignored, and can coexist with the team and user sources', () => {
    const sandbox = createSandbox(NODE_PROJECT_FILES);
    sandbox.runCliChecked('init', '--local');
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.getGitStatus()).toBe('');
    sandbox.runCliChecked('init', '--user');
    sandbox.runCliChecked('init', '--team');
    expect(sandbox.runCliChecked('deploy').stderr).toBe('');
    sandbox.commit();
    const clone = sandbox.clone('teammate');
    clone.runCliChecked('check');
    clone.runCliChecked('deploy', 'debug');
  });
});

describe('project detection', () => {
  test.each([
    [{ 'package.json': { scripts: { test: 'echo "Error: no test specified" && exit 1' } } }, 'repo', []],
    [{ ...NODE_PROJECT_FILES, 'pnpm-lock.yaml': '' }, 'shop', ['pnpm run build', 'pnpm test']],
    [{ ...NODE_PROJECT_FILES, 'bun.lock': '' }, 'shop', ['bun run build', 'bun run test']],
    [{ 'package.json': '\uFEFF{"packageManager": "yarn@4.1.0", "scripts": {"lint": "x"}}' }, 'repo', ['yarn run lint']],
    [{ 'package.json': '{"name": ', 'pyproject.toml': '[[[' }, 'repo', []],
    [{ 'package.json': { name: 7, scripts: null } }, 'repo', []],
    [
      { ...NODE_PROJECT_FILES, Makefile: 'lint test: deps\r\n\tx\r\nbuild := out\r\n' },
      'shop',
      ['npm run build', 'make test', 'make lint'],
    ],
    [{ Makefile: '.PHONY: test\nall: a\ncheck:\nunit-test:\n' }, 'repo', ['make all', 'make check']],
    [{ justfile: 'build target:\n  x\ntest *args:\n  x\nlint := "x"\n' }, 'repo', ['just test']],
    [{ 'Cargo.toml': '[[bin]]\nname = "x"\n[package]\nname = "crab"' }, 'crab', ['cargo build', 'cargo test']],
    [{ 'go.mod': 'module example.com/acme/gopher/v2\n' }, 'gopher', ['go build ./...', 'go test ./...']],
    [{ 'pyproject.toml': '[project]\nname = "py"\n# pytest, one day' }, 'py', []],
    [{ 'pyproject.toml': '[dependency-groups]\ndev = ["pytest"]', 'uv.lock': '' }, 'repo', ['uv run pytest']],
    [
      { 'pyproject.toml': '[tool.poetry]\nname = "po"\n[build-system]', 'pytest.ini': '' },
      'po',
      ['poetry build', 'poetry run pytest'],
    ],
    [
      { 'pom.xml': '<parent><artifactId>p</artifactId></parent><artifactId>app</artifactId>' },
      'app',
      ['mvn package', 'mvn test'],
    ],
    [{ 'settings.gradle': "rootProject.name = 'g'", gradlew: '' }, 'g', ['./gradlew build', './gradlew test']],
    [{ 'Shop.sln': '' }, 'Shop', ['dotnet build', 'dotnet test']],
    [{ 'CMakeLists.txt': 'project(Sea C)\n# enable_testing()' }, 'Sea', ['cmake -B build && cmake --build build']],
  ])('detects the name and commands of %j', (files, name, commands) => {
    const result = createSandbox(files, { git: false }).runCliJson('init');
    expect(result.name).toEqual(name);
    expect(result.commands.map(({ command }) => command)).toEqual(commands);
  });

  test.each([
    ['[debug]', '`[debug]`'],
    ['a\n[evil]\n```', '```` a [evil] ``` ````'],
    ['$& {{includes}} <!--', '`$& {{includes}} <!--`'],
  ])('escapes the project name %j', (name, heading) => {
    const sandbox = createSandbox({ 'package.json': { name } });
    sandbox.runCliChecked('init');
    sandbox.runCliChecked('deploy');
    expect(sandbox.read('CLAUDE.md')).toContain(`\n# ${heading}\n`);
  });

  test('does not read a build file that is a symlink to outside the repository', () => {
    const sandbox = createSandbox({ '../outside.json': { name: 'outside' } });
    sandbox.link('package.json', '../outside.json');
    expect(sandbox.runCliJson('init').name).toBe('repo');
  });
});

describe('existing configuration', () => {
  test.each([
    [SOURCE_PATH, '--team'],
    [PERSONAL_SOURCE_PATH, '--local'],
  ])('refuses if %s exists, also from a subdirectory', (source, flag) => {
    const sandbox = createSandbox({ [source]: '[mine]\n', 'src/a': '' });
    const before = sandbox.readAllFiles();
    expect(sandbox.runCli('init', flag).code).toBe(1);
    expect(sandbox.inDirectory('src').runCli('init', flag).code).toBe(1);
    expect(sandbox.readAllFiles()).toEqual(before);
  });

  test.each([[[]], [['--team']]])('is not modified by init %j or by any built-in profile', (flags) => {
    const unmanagedFiles = {
      'CLAUDE.md': '# shop\nTest with `npm test`.\n',
      '.mcp.json': '{"mcpServers": {"db": {"command": "db"}}}',
      '.claude/commands/Bisect.md': 'Mine.',
      '.claude/commands/flaky-failure.md': 'Mine.',
      '.claude/skills/adr/SKILL.md': 'Mine.',
    };
    const sandbox = createSandbox({ ...NODE_PROJECT_FILES, ...unmanagedFiles });
    expect(sandbox.runCliChecked('init', ...flags).stdout).toContain('hatrack import');
    sandbox.commit();
    sandbox.runCliChecked(
      'deploy',
      sandbox
        .runCliJson('list')
        .profiles.map(({ name }) => name)
        .filter((name) => name !== 'base')
        .join(),
    );
    sandbox.runCliChecked('check');
    expect(sandbox.readTree()).toMatchObject(unmanagedFiles);
    expect(sandbox.getGitStatus()).toBe('');
    const collidingPaths = ['commands/bisect.md', 'skills/flaky-failure/SKILL.md', 'commands/adr.md'];
    expect(collidingPaths.filter((path) => path in sandbox.readTree('.claude'))).toEqual([]);
  });

  test('does not replace an unmanaged preflight command', () => {
    const sandbox = createSandbox({ ...NODE_PROJECT_FILES, '.claude/commands/preflight.md': 'Mine.' });
    sandbox.runCliChecked('init');
    sandbox.runCliChecked('deploy');
    expect(sandbox.read('.claude/commands/preflight.md')).toBe('Mine.');
  });

  test('omits review and lean if git tracks the personal settings', () => {
    const sandbox = createSandbox({ '.claude/settings.local.json': {} });
    expect(sandbox.runCliJson('init').profiles).toEqual(['debug', 'docs', 'security', 'test']);
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.runCliChecked('check');
  });

  test('suggests import for an aictl source', () => {
    expect(createSandbox({ '.context.toml': '' }).runCliChecked('init').stdout).toMatch(
      /\.context\.toml.*hatrack import/s,
    );
  });

  test('does not include the outputs of a removed source', () => {
    const sandbox = createSandbox(NODE_PROJECT_FILES);
    sandbox.runCliChecked('init');
    sandbox.runCliChecked('deploy', 'debug');
    const before = sandbox.readTree();
    sandbox.remove(SOURCE_PATH);
    expect(sandbox.runCliJson('init').existing).toEqual([]);
    expect(sandbox.readTree()).toEqual(before);
  });

  test('can be imported into the generated source', () => {
    const sandbox = createSandbox({ 'CLAUDE.md': '# Mine\n', '.claude/commands/bisect.md': 'Mine.' });
    sandbox.runCliChecked('init');
    sandbox.runCliChecked('import');
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.runCliChecked('check');
    expect(sandbox.read('CLAUDE.md').match(/# Mine/g)).toHaveLength(1);
    expect(sandbox.read('.claude/commands/bisect.md')).toBe('Mine.');
  });
});
