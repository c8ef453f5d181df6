import { globSync, utimesSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { buildGuardHooks, buildSkill, findDeployedPluginPath } from '../support/includes.js';
import { createRemote } from '../support/remote.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const REFERENCE_PATH = 'skills/a/reference7.md';
const HASH_CACHE_DIRECTORY = '../home/.cache/hatrack/hashes-1';
/** A file that changed more recently than this is always read. */
const TIME_RESOLUTION_MS = 2000;
const PLUGIN_FILES = {
  '.claude-plugin/plugin.json': { name: 'kit' },
  'hooks/hooks.json': buildGuardHooks('${CLAUDE_PLUGIN_ROOT}/guard.sh'),
  'guard.sh': '#!/bin/sh\nexit 2\n',
  'skills/a/SKILL.md': buildSkill('a'),
  ...Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`skills/a/reference${index}.md`, 'Old.\n'])),
};

describe('a large plugin from git', () => {
  function createDeployedProject() {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[base]\nOurs.\n\n[profile:less]\nextends = kit\n\n[kit]\nKit.\n' });
    sandbox.runCliChecked('add', createRemote(sandbox, PLUGIN_FILES).address, '-p', 'kit', '--local');
    sandbox.runCliChecked('deploy', 'kit');
    return sandbox;
  }

  test('has only its guard files inspected by a switch, and all files by a deploy', () => {
    const sandbox = createDeployedProject();
    const [guardPath, referencePath] = ['guard.sh', REFERENCE_PATH].map((path) =>
      findDeployedPluginPath(sandbox, path),
    );
    sandbox.runCliChecked('deploy', 'base');
    sandbox.remove(referencePath);
    sandbox.remove(guardPath);
    sandbox.runCliChecked('deploy', 'kit');
    expect(sandbox.has(guardPath)).toBe(true);
    expect(sandbox.has(referencePath)).toBe(false);
    sandbox.runCliChecked('deploy');
    expect(sandbox.has(referencePath)).toBe(true);
  });

  test('keeps its installation with a damaged cache that only a change repairs, and gets another for an exclusion or a patch', () => {
    const sandbox = createDeployedProject();
    const referencePath = findDeployedPluginPath(sandbox, REFERENCE_PATH);
    const entryPaths = globSync(`${sandbox.path('../home/.cache/hatrack')}/{hashes-1/*,git-1/*/*/listing.rows}`);
    expect(entryPaths).toContainEqual(expect.stringContaining('hashes-1'));
    expect(entryPaths).toContainEqual(expect.stringContaining('listing.rows'));
    for (const path of entryPaths) sandbox.write({ [path]: `x${sandbox.read(path).slice(1)}` });
    const damagedCache = sandbox.readTree('../home/.cache/hatrack');
    for (const args of [['diff'], ['deploy', '--dry-run'], ['check']]) sandbox.runCliChecked(...args);
    expect(sandbox.readTree('../home/.cache/hatrack')).toEqual(damagedCache);
    expect(sandbox.runCliChecked('deploy').stdout).toContain('up to date');

    sandbox.replace(SOURCE_PATH, 'extends = kit', 'extends = kit\nexclude = skill:kit:a');
    sandbox.runCliChecked('deploy', 'less');
    expect(sandbox.has(findDeployedPluginPath(sandbox, 'skills/a/SKILL.md'))).toBe(false);
    sandbox.runCliChecked('deploy', 'kit');
    sandbox.write({ [referencePath]: 'New.\n' });
    sandbox.runCliChecked('absorb');
    sandbox.runCliChecked('deploy');
    expect(sandbox.read(findDeployedPluginPath(sandbox, REFERENCE_PATH))).toBe('New.\n');
  });
});

describe('an edit that keeps the size and modification time of a file', () => {
  test('is found in a large plugin from a path, and in a large package', async () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[include]\nkit\n', '.gitignore': 'node_modules\n' });
    const directories = ['kit', 'node_modules/other'];
    for (const [path, content] of Object.entries(PLUGIN_FILES))
      for (const directory of directories) sandbox.write({ [`${directory}/${path}`]: content });
    sandbox.write({
      'node_modules/other/package.json': { name: 'other', version: '1.0.0' },
      'node_modules/other/.claude-plugin/plugin.json': { name: 'other' },
    });
    const writeReferences = async (text) => {
      for (const directory of directories) {
        sandbox.write({ [`${directory}/${REFERENCE_PATH}`]: text });
        utimesSync(sandbox.path(`${directory}/${REFERENCE_PATH}`), 0, 0);
      }
      await setTimeout(TIME_RESOLUTION_MS);
    };
    await writeReferences('Old.\n');
    sandbox.runCliChecked('add', 'npm:other');
    sandbox.runCliChecked('deploy');
    expect(sandbox.list(HASH_CACHE_DIRECTORY)).toHaveLength(3);

    await writeReferences('New.\n');
    expect(sandbox.runCli('deploy').stderr).toMatch(/content\s+differs/);
    sandbox.runCliChecked('update');
    sandbox.runCliChecked('deploy');
    for (const name of ['kit', 'other'])
      expect(sandbox.read(findDeployedPluginPath(sandbox, REFERENCE_PATH, name))).toBe('New.\n');
  });
});
