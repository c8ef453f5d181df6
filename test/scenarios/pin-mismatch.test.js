import { describe, expect, test } from 'vitest';
import { commitAndTag, TEAM_SOURCE, USER_DIRECTORY } from '../support/includes.js';
import { createRemote } from '../support/remote.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const INCLUDING_SOURCE = `[include]\nnpm:policy\n${TEAM_SOURCE}`;

function buildPackageFiles(version, { name = 'policy', directory = '.', header = '' } = {}) {
  return {
    [`${directory}/node_modules/${name}/package.json`]: { name, version },
    [`${directory}/node_modules/${name}/${SOURCE_PATH}`]: `${header}[base]\n${name} ${version}.\n\n[debug]\nDebug.\n`,
  };
}

function createPackageSandbox(files) {
  return createSandbox({
    [SOURCE_PATH]: TEAM_SOURCE,
    '.gitignore': 'node_modules\n',
    ...buildPackageFiles('2.0.0'),
    ...files,
  });
}

/** Asserts that each of `commandLines` fails with `expectedText` and changes no file of the project. */
function expectRefusal(sandbox, expectedText, commandLines = ['deploy debug']) {
  const tree = sandbox.readTree();
  for (const commandLine of commandLines) {
    const { code, stderr } = sandbox.runCli(...commandLine.split(' '));
    expect(stderr.replace(/\s+/g, ' '), commandLine).toContain(expectedText);
    expect(code, commandLine).toBe(2);
  }
  expect(sandbox.readTree()).toEqual(tree);
}

describe('a package', () => {
  test('that differs from its pin is refused until update pins it', () => {
    const sandbox = createPackageSandbox();
    sandbox.runCliChecked('add', 'npm:policy');
    sandbox.runCliChecked('deploy');
    sandbox.commit();
    sandbox.write(buildPackageFiles('1.0.0'));
    expectRefusal(sandbox, 'npm install', ['deploy debug', 'run debug -- --version', 'check', 'clean --eject']);
    sandbox.write({ 'node_modules/policy/package.json': { name: 'policy', version: '2.0.0' } });
    expectRefusal(sandbox, 'its content differs from its pin');
    sandbox.write(buildPackageFiles('3.0.0'));
    sandbox.runCliChecked('update', 'npm:policy');
    sandbox.runCliChecked('deploy');
    expect(sandbox.read('CLAUDE.md')).toContain('policy 3.0.0.');
  });

  test('that differs from its pin does not block clean', () => {
    const sandbox = createPackageSandbox();
    sandbox.runCliChecked('add', 'npm:policy');
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.write(buildPackageFiles('1.0.0'));
    sandbox.runCliChecked('clean');
    expect(sandbox.has('CLAUDE.local.md')).toBe(false);
    expect(sandbox.read('CLAUDE.md')).toContain('policy 2.0.0.');
  });

  test('without a pin must match package-lock.json', () => {
    const sandbox = createPackageSandbox({
      [SOURCE_PATH]: INCLUDING_SOURCE,
      'package-lock.json': { packages: { 'node_modules/policy': { version: '2.0.0' } } },
    });
    expect(sandbox.runCliChecked('deploy').stderr).toBe('');
    sandbox.commit();
    sandbox.runCliChecked('check', '--staged');
    sandbox.write(buildPackageFiles('1.0.0'));
    expectRefusal(sandbox, 'npm install');
  });

  test.each([
    ['no lockfile', {}, 'npm install'],
    ['a pnpm lockfile', { 'pnpm-lock.yaml': '' }, 'pnpm install'],
    ['a Yarn lockfile', { 'yarn.lock': '' }, 'yarn install'],
    [
      'a git-ignored package-lock.json',
      {
        '.gitignore': 'node_modules\npackage-lock.json\n',
        'package-lock.json': { packages: { 'node_modules/policy': { version: '2.0.0' } } },
      },
      'npm install',
    ],
  ])('without a pin is refused in a project with %s', (_, files, installCommand) => {
    const sandbox = createPackageSandbox({ [SOURCE_PATH]: INCLUDING_SOURCE, ...files });
    expectRefusal(sandbox, `Run ${installCommand}, then hatrack update npm:policy`);
    sandbox.runCliChecked('update', 'npm:policy');
    sandbox.runCliChecked('deploy');
  });

  test.each([
    ['--local', '.'],
    ['--user', USER_DIRECTORY],
  ])('that was added with %s must match its pin', (flag, directory) => {
    const sandbox = createPackageSandbox(buildPackageFiles('2.0.0', { directory }));
    sandbox.runCliChecked('add', flag, 'npm:policy');
    sandbox.runCliChecked('deploy');
    sandbox.write(buildPackageFiles('1.0.0', { directory }));
    expectRefusal(sandbox, 'hatrack update npm:policy');
  });

  test('that another package includes has its own pin, which is updated separately', () => {
    const buildBothPackages = (version) => ({
      ...buildPackageFiles(version, { header: '[include]\nnpm:inner\n' }),
      ...buildPackageFiles(version, { name: 'inner' }),
    });
    const sandbox = createPackageSandbox(buildBothPackages('2.0.0'));
    sandbox.runCliChecked('add', 'npm:policy');
    sandbox.runCliChecked('deploy');
    sandbox.write(buildBothPackages('3.0.0'));
    sandbox.runCliChecked('update', 'npm:policy');
    expectRefusal(sandbox, "hatrack update 'npm:policy>inner'");
    sandbox.runCliChecked('update', 'npm:policy>inner');
    sandbox.runCliChecked('deploy');
  });
});

describe('a submodule that is behind its recorded commit', () => {
  /** Deploys with a submodule in `superproject`, and then checks out the submodule's previous commit. */
  function deployAndRewindSubmodule(sandbox, superproject = sandbox) {
    const remote = createRemote(sandbox, { [SOURCE_PATH]: '[base]\nOld.\n\n[debug]\nDebug.\n' });
    commitAndTag(remote, { [SOURCE_PATH]: '[base]\nNew.\n\n[debug]\nDebug.\n' }, 'v2');
    superproject.runGit('-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', remote.root, 'vendor/policy');
    sandbox.runCliChecked('deploy');
    sandbox.commit();
    sandbox.runCliChecked('check', '--staged');
    superproject.inDirectory('vendor/policy').runGit('checkout', '-q', 'v1');
  }

  test('is refused in the team source', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: `[include]\nvendor/policy\n${TEAM_SOURCE}` });
    deployAndRewindSubmodule(sandbox);
    const commandLines = ['deploy debug', 'check --staged', 'clean --eject'];
    expectRefusal(sandbox, 'git submodule update --init', commandLines);
  });

  test('is refused in the personal source', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: TEAM_SOURCE });
    sandbox.write({ '.context.local.aictx': '[include]\nvendor/policy\n' });
    deployAndRewindSubmodule(sandbox);
    expectRefusal(sandbox, 'git submodule update --init vendor/policy');
  });

  test("is refused in the user source's repository", () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: TEAM_SOURCE,
      [`${USER_DIRECTORY}/${SOURCE_PATH}`]: '[include]\nvendor/policy\n',
    });
    const dotfiles = sandbox.inDirectory(USER_DIRECTORY);
    dotfiles.runGit('init', '-q');
    deployAndRewindSubmodule(sandbox, dotfiles);
    expectRefusal(sandbox, 'submodule update --init vendor/policy');
  });
});
