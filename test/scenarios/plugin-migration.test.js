import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { getMarketplaceName } from '../../src/claude/project-paths.ts';
import { computeDigest } from '../../src/documents/digest.ts';
import { findDeployedPluginPath } from '../support/includes.js';
import { createSandbox, PROJECT_ROOT } from '../support/sandbox.js';

const LEGACY_DIRECTORY = '.claude/hatrack-plugins';
const CATALOG_PATH = `${LEGACY_DIRECTORY}/.claude-plugin/marketplace.json`;
const SKILL_PATH = 'skills/a/SKILL.md';

/** Restores a project in which 0.2.0 deployed the plugin "kit". Two of its records depend on the project's path. */
function restoreLegacyProject() {
  const sandbox = createSandbox();
  const text = readFileSync(join(PROJECT_ROOT, 'test/support/included-plugin-0.2.0.json'), 'utf8')
    .replaceAll('@ROOT@', sandbox.root)
    .replaceAll('@MARKETPLACE@', getMarketplaceName(sandbox.root));
  const pathAddress = { path: '.claude/settings.local.json', selector: { type: 'entry', keys: ['path'] } };
  const pathDigest = computeDigest(pathAddress, JSON.stringify(sandbox.path(LEGACY_DIRECTORY)));
  const catalogAddress = { path: CATALOG_PATH, selector: { type: 'file' } };
  const catalogDigest = computeDigest(catalogAddress, JSON.parse(text)[CATALOG_PATH]);
  sandbox.write(JSON.parse(text.replace('@PATH_DIGEST@', pathDigest).replace('@CATALOG_DIGEST@', catalogDigest)));
  sandbox.commit();
  return sandbox;
}

describe('a plugin that 0.2.0 copied into the worktree', () => {
  test('moves to the store with its data at the next deploy, and back with undo', () => {
    const sandbox = restoreLegacyProject();
    const getDataPath = (id) => `${sandbox.config}/plugins/data/${id.replace('@', '-')}/notes`;
    const legacyId = `kit@${getMarketplaceName(sandbox.root)}`;
    sandbox.write({ [getDataPath(legacyId)]: 'Data.\n' });
    const legacyFiles = sandbox.readTree(LEGACY_DIRECTORY);

    sandbox.runCliChecked('deploy');
    const ids = Object.keys(sandbox.readJson('.claude/settings.local.json').enabledPlugins);
    expect(ids).toHaveLength(1);
    expect(sandbox.has(LEGACY_DIRECTORY)).toBe(false);
    expect(sandbox.read(findDeployedPluginPath(sandbox, SKILL_PATH))).toContain('Body.');
    for (const id of [...ids, 'kit@inline', legacyId]) expect(sandbox.read(getDataPath(id))).toBe('Data.\n');
    expect(sandbox.getGitStatus()).toBe('');

    sandbox.runCliChecked('undo');
    expect(sandbox.readTree(LEGACY_DIRECTORY)).toEqual(legacyFiles);
  });

  test('stays if one of its files has a manual edit', () => {
    const sandbox = restoreLegacyProject();
    sandbox.append(`${LEGACY_DIRECTORY}/kit/${SKILL_PATH}`, 'Mine.\n');
    const { code, output } = sandbox.runCli('deploy');
    expect(code).toBe(1);
    expect(output).toContain(`${LEGACY_DIRECTORY}/kit/${SKILL_PATH}`);
    expect(sandbox.read(`${LEGACY_DIRECTORY}/kit/${SKILL_PATH}`)).toContain('Mine.');
  });
});
