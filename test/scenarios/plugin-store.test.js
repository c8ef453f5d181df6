import { chmodSync, renameSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { buildGuardHooks, buildSkill, findDeployedPluginPath, PLUGIN_STORE_DIRECTORY } from '../support/includes.js';
import { createRemote } from '../support/remote.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const SKILL_PATH = 'skills/a/SKILL.md';
const PLUGIN_FILES = {
  '.claude-plugin/plugin.json': { name: 'kit' },
  'hooks/hooks.json': buildGuardHooks('${CLAUDE_PLUGIN_ROOT}/hooks/guard.sh'),
  'hooks/guard.sh': '#!/bin/sh\nexit 2\n',
  [SKILL_PATH]: buildSkill('a'),
  'tests/plugin.test.js': '',
};
const PROJECT_FILES = {
  [SOURCE_PATH]: '[include:kit]\nvendor/kit\n',
  ...Object.fromEntries(Object.entries(PLUGIN_FILES).map(([path, content]) => [`vendor/kit/${path}`, content])),
};

function createDeployedProject() {
  const sandbox = createSandbox(PROJECT_FILES);
  sandbox.runCliChecked('deploy', 'kit');
  return { sandbox, skillPath: findDeployedPluginPath(sandbox, SKILL_PATH) };
}

describe('the plugin store', () => {
  test('keeps a plugin from git out of the worktree, and complete after the cache is deleted', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[base]\nOurs.\n' });
    sandbox.runCliChecked('add', createRemote(sandbox, PLUGIN_FILES).address, '--local');
    sandbox.runCliChecked('deploy');
    sandbox.remove('../home/.cache');
    expect(sandbox.list('.claude')).toEqual(['settings.local.json']);
    expect(Object.keys(sandbox.readTree(findDeployedPluginPath(sandbox)))).toEqual(Object.keys(PLUGIN_FILES).sort());
  });

  test('has one directory for a content, which neither a switch nor another project rewrites', () => {
    const { sandbox, skillPath } = createDeployedProject();
    const { ctimeMs } = statSync(skillPath);
    const secondProject = sandbox.inDirectory('../second');
    secondProject.write(PROJECT_FILES);
    sandbox.runCliChecked('deploy', 'base');
    for (const project of [sandbox, secondProject]) project.runCliChecked('deploy', 'kit');
    expect(findDeployedPluginPath(secondProject, SKILL_PATH)).toBe(skillPath);
    expect(sandbox.list(PLUGIN_STORE_DIRECTORY)).toHaveLength(1);
    expect(statSync(skillPath).ctimeMs).toBe(ctimeMs);
  });

  test('is not written by a dry run, check or list', () => {
    const sandbox = createSandbox(PROJECT_FILES);
    for (const args of [['deploy', 'kit', '--dry-run'], ['check'], ['list']]) sandbox.runCliChecked(...args);
    expect(sandbox.has(PLUGIN_STORE_DIRECTORY)).toBe(false);
  });

  test('serves a moved repository without a deploy', () => {
    const { sandbox, skillPath } = createDeployedProject();
    renameSync(sandbox.root, sandbox.path('../moved'));
    expect(findDeployedPluginPath(sandbox.inDirectory('../moved'), SKILL_PATH)).toBe(skillPath);
  });

  test('has the previous content for undo, also after clean', () => {
    const { sandbox, skillPath } = createDeployedProject();
    sandbox.append(`vendor/kit/${SKILL_PATH}`, 'New.\n');
    sandbox.runCliChecked('deploy');
    sandbox.runCliChecked('clean');
    expect(findDeployedPluginPath(sandbox)).toBeUndefined();
    for (const _ of ['clean', 'deploy']) sandbox.runCliChecked('undo');
    expect(findDeployedPluginPath(sandbox, SKILL_PATH)).toBe(skillPath);
    expect(sandbox.read(skillPath)).toBe(buildSkill('a'));
  });

  test.each([
    ['the store is deleted', (sandbox) => sandbox.remove(PLUGIN_STORE_DIRECTORY)],
    ['a guard script is deleted', (sandbox, path) => sandbox.remove(path)],
    ['a guard script loses its executable bit', (_, path) => chmodSync(path, 0o644)],
  ])('needs a deploy, which repairs it, after %s', (_, damage) => {
    const { sandbox } = createDeployedProject();
    const scriptPath = findDeployedPluginPath(sandbox, 'hooks/guard.sh');
    damage(sandbox, scriptPath);
    expect(sandbox.runCli('status').stdout).toContain('a deploy is due');
    expect(sandbox.runCliChecked('deploy').stdout).toMatch(/plugin kit/);
    expect(sandbox.exec(scriptPath, []).code).toBe(2);
  });

  test('is named by an undo that restores a deleted installation', () => {
    const { sandbox } = createDeployedProject();
    sandbox.runCliChecked('deploy', 'base');
    sandbox.remove(PLUGIN_STORE_DIRECTORY);
    expect(sandbox.runCliJson('undo').notices).toEqual([
      expect.stringMatching(/was deleted, so its plugin does not load/),
    ]);
  });

  test('keeps serving an ejected project', () => {
    const sandbox = createSandbox({ ...PROJECT_FILES, [SOURCE_PATH]: '[include]\nvendor/kit\n' });
    sandbox.runCliChecked('clean', '--eject');
    expect(sandbox.read(findDeployedPluginPath(sandbox, SKILL_PATH))).toBe(buildSkill('a'));
  });

  test('gets no plugin of an untrusted project', () => {
    const sandbox = createSandbox(
      { [SOURCE_PATH]: '[include]\nkit\n', 'kit/commands/go.md': 'Go.\n' },
      { trusted: false },
    );
    sandbox.runCliChecked('deploy');
    expect(sandbox.has(PLUGIN_STORE_DIRECTORY)).toBe(false);
  });

  test("links the packages that an npm plugin has in pnpm's layout", () => {
    const modules = 'node_modules/.pnpm/kit@1.0.0/node_modules';
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[base]\nOurs.\n',
      '.gitignore': 'node_modules\n',
      [`${modules}/kit/package.json`]: { name: 'kit', version: '1.0.0' },
      [`${modules}/kit/.claude-plugin/plugin.json`]: { name: 'kit' },
      [`${modules}/kit/hook.js`]: "console.log(require('sibling'), require('nested'), require('hoisted'));",
      [`${modules}/kit/node_modules/nested/index.js`]: "module.exports = 'nested';",
      [`${modules}/sibling/index.js`]: "module.exports = 'sibling';",
      'node_modules/sibling/index.js': "module.exports = 'another version';",
      'node_modules/hoisted/index.js': "module.exports = 'hoisted';",
    });
    sandbox.link('node_modules/kit', '.pnpm/kit@1.0.0/node_modules/kit');
    sandbox.runCliChecked('add', 'npm:kit');
    sandbox.runCliChecked('deploy');
    expect(sandbox.exec('node', [findDeployedPluginPath(sandbox, 'hook.js')]).output).toBe('sibling nested hoisted\n');
  });
});

describe('a manual edit of an installed plugin file', () => {
  test('is reported and survives a switch, until --force backs it up', () => {
    const { sandbox, skillPath } = createDeployedProject();
    sandbox.append(skillPath, 'Mine.\n');
    for (const profile of ['base', 'kit']) sandbox.runCliChecked('deploy', profile);
    expect(sandbox.runCliJson('status').edited).toEqual([{ path: skillPath }]);
    sandbox.runCliChecked('deploy', '--force');
    expect(sandbox.read(skillPath)).toBe(buildSkill('a'));
    sandbox.runCliChecked('recover', skillPath, '--to', 'recovered.md');
    expect(sandbox.read('recovered.md')).toBe(`${buildSkill('a')}Mine.\n`);
  });

  test('is named when a new content replaces the plugin', () => {
    const { sandbox, skillPath } = createDeployedProject();
    sandbox.append(skillPath, 'Mine.\n');
    sandbox.write({ 'vendor/kit/README.md': 'New.\n' });
    expect(sandbox.runCliJson('deploy').notices).toEqual([expect.stringMatching(/SKILL.md has a manual edit/)]);
    expect(sandbox.read(skillPath)).toContain('Mine.');
  });

  test('moves to a new installation with absorb, and back with undo', () => {
    const { sandbox, skillPath } = createDeployedProject();
    sandbox.append(skillPath, 'Mine.\n');
    sandbox.runCliChecked('absorb', skillPath);
    expect(sandbox.read(findDeployedPluginPath(sandbox, SKILL_PATH))).toContain('Mine.');
    expect(sandbox.read(skillPath)).toBe(buildSkill('a'));
    expect(sandbox.runCli('status').stdout).toContain('up to date');
    sandbox.runCliChecked('undo');
    expect(sandbox.runCliJson('status').edited).toEqual([{ path: skillPath }]);
  });
});

describe("an installed plugin with a guard and an included plugin's name", () => {
  function createCollision() {
    const sandbox = createSandbox(PROJECT_FILES);
    sandbox.write({
      '../acme/.claude-plugin/marketplace.json': { name: 'acme', plugins: [{ name: 'kit', source: './kit' }] },
      '../acme/kit/hooks/hooks.json': buildGuardHooks('exit 2'),
      [`${sandbox.config}/settings.json`]: {
        extraKnownMarketplaces: { acme: { source: { source: 'directory', path: sandbox.path('../acme') } } },
        enabledPlugins: { 'kit@acme': true },
      },
    });
    return sandbox;
  }

  test('stays enabled, with a notice', () => {
    const sandbox = createCollision();
    sandbox.remove('vendor/kit/hooks');
    expect(sandbox.runCliJson('deploy', 'kit').notices).toEqual([expect.stringContaining('kit@acme has a guard')]);
    expect(sandbox.readJson('.claude/settings.local.json').enabledPlugins).not.toHaveProperty(['kit@acme']);
  });

  test('stops the deploy of an included plugin with a guard, until the user disables it', () => {
    const sandbox = createCollision();
    expect(sandbox.runCli('deploy', 'kit').stderr).toContain('kit@acme has a guard');
    expect(findDeployedPluginPath(sandbox)).toBeUndefined();
    sandbox.write({ '.claude/settings.local.json': { enabledPlugins: { 'kit@acme': false } } });
    sandbox.runCliChecked('deploy', 'kit');
  });
});
