import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createIncludingProject } from '../support/patches.js';

const USER_SETTINGS_PATH = '../home/.claude/settings.json';
const MANIFEST = { name: 'kit', userConfig: { color: { type: 'string', title: 'Color', description: 'A color.' } } };

describe("the copy of a plugin's options", () => {
  test.each([
    ['read-only', '', 0o444],
    ['not valid JSON', '{,', 0o644],
  ])("is skipped with a notice if the user's settings are %s", (expectedCause, suffix, mode) => {
    const { sandbox, remote } = createIncludingProject({ files: { '.claude-plugin/plugin.json': MANIFEST } });
    const [id] = Object.keys(sandbox.readJson('.claude/settings.local.json').enabledPlugins);
    const settingsText = JSON.stringify({ pluginConfigs: { [id]: { options: { color: 'red' } } } }) + suffix;
    sandbox.write({ [USER_SETTINGS_PATH]: settingsText });
    chmodSync(join(sandbox.root, USER_SETTINGS_PATH), mode);
    remote.write({ 'notes.md': 'Notes.\n' });
    remote.commit();
    sandbox.runCliChecked('update');
    expect(sandbox.runCliJson('deploy').notices).toContainEqual(expect.stringContaining(`is ${expectedCause}, so`));
    expect(sandbox.read(USER_SETTINGS_PATH)).toBe(settingsText);
  });
});
