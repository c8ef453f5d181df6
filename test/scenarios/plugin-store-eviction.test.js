import { cpSync, globSync, renameSync, utimesSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, test } from 'vitest';
import { findDeployedPluginPath, PLUGIN_STORE_DIRECTORY } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const COMMAND_PATH = 'commands/go.md';
const HISTORY_DIRECTORY = '.git/hatrack/state/history';

/** Deploys a new content of the plugin, and returns the directory of its installation. */
function deployVersion(sandbox, version) {
  sandbox.write({ [SOURCE_PATH]: '[include:kit]\nkit\n', [`kit/${COMMAND_PATH}`]: `Version ${version}.\n` });
  sandbox.runCliChecked('deploy', 'kit');
  return dirname(findDeployedPluginPath(sandbox));
}

function expireInstallations(sandbox) {
  const lastUse = new Date(Date.now() - 8 * 24 * 60 * 60 * 1000);
  for (const path of globSync(`${sandbox.path(PLUGIN_STORE_DIRECTORY)}/*/.user-*`)) utimesSync(path, lastUse, lastUse);
}

describe('a new installation', () => {
  test('evicts an expired one, unless it has an edit, an added file or a history entry, or is from 0.3.0', () => {
    const sandbox = createSandbox();
    const names = ['unused', 'edited', 'added', 'legacy', 'recent', 'copied', 'history', 'deployed'];
    const directories = {};
    for (const name of names) {
      directories[name] = deployVersion(sandbox, name);
      if (name === 'copied') cpSync(sandbox.path('.claude'), sandbox.path('../copy/.claude'), { recursive: true });
      if (name === 'history') sandbox.remove(HISTORY_DIRECTORY);
    }
    sandbox.write({
      '../home/.claude.json': { projects: { [sandbox.path('../copy')]: {} } },
      [`${directories.edited}/kit/${COMMAND_PATH}`]: 'Mine.\n',
      [`${directories.added}/kit/notes.md`]: 'Mine.\n',
      [`${directories.unused}/kit/__pycache__/a.pyc`]: '',
    });
    sandbox.remove(`${directories.legacy}/.guards.json`);
    expireInstallations(sandbox);
    for (const path of globSync(`${directories.recent}/.user-*`)) utimesSync(path, new Date(), new Date());
    deployVersion(sandbox, 'new');
    expect(names.filter((name) => !sandbox.has(directories[name]))).toEqual(['unused']);
  });

  test('keeps the installation of a repository that has moved, also if another one takes its path', () => {
    const sandbox = createSandbox();
    const secondProject = sandbox.inDirectory('../second');
    const directory = deployVersion(secondProject, 'moved');
    renameSync(secondProject.root, sandbox.path('../moved'));
    expireInstallations(sandbox);
    deployVersion(sandbox, 'new');
    expect(sandbox.has(directory)).toBe(true);
    deployVersion(sandbox.inDirectory('../second'), 'same path');
    expect(sandbox.has(directory)).toBe(true);
  });

  test('keeps the installations of a project until its run has ended', () => {
    const sandbox = createSandbox();
    const directory = deployVersion(sandbox, 'running');
    deployVersion(sandbox, 'deployed');
    sandbox.remove(HISTORY_DIRECTORY);
    expireInstallations(sandbox);
    const recordPath = `${sandbox.config}/projects/${sandbox.root.replace(/[^a-zA-Z0-9]/g, '-')}/.hatrack-runs/1.json`;
    sandbox.write({ [recordPath]: { version: 1, settings: 'settings.json', processes: [{ pid: process.pid }] } });
    deployVersion(sandbox, 'during');
    expect(sandbox.has(directory)).toBe(true);
    sandbox.remove(recordPath);
    deployVersion(sandbox, 'after');
    expect(sandbox.has(directory)).toBe(false);
  });
});
