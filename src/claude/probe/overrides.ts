import { join } from 'node:path';
import { listDirectory, readJsonObject, readText } from '../../system/files.ts';
import { Refusal } from '../../util/errors.ts';
import { asObject, asString, type JsonObject } from '../../util/json.ts';
import { getConfigDirectory } from '../user-paths.ts';
import { affectsLoading } from './environment.ts';

export const MARKETPLACE_KEYS = ['extraKnownMarketplaces', 'additionalMarketplaces'];
const PROVIDER_VARIABLE_PATTERN = /^(ANTHROPIC_|CLAUDE_CODE_USE_|ALL_PROXY$)/i;

/** Whether the setting `key` names a program, or an agent, which can define its own servers. */
export function isExecutableSetting(key: string): boolean {
  return /(Helper|AuthRefresh|CredentialExport)$|^(processWrapper|agent)$/.test(key);
}

/**
 * Builds the `--settings` layer that disables everything executable in the settings files of `directories`. Those files
 * must still load, because the client would otherwise skip the project's instructions and commands too.
 */
export function buildProbeOverrides(
  directories: string[],
  env: Record<string, string>,
  scratchDirectory: string,
): JsonObject {
  const files = listSettingsPaths(directories).map(readProjectFile);
  const listKeysUnder = (key: string): string[] => files.flatMap((file) => Object.keys(asObject(file[key])));
  const plugins = [getConfigDirectory(), ...directories.map((directory) => join(directory, '.claude'))].flatMap(
    listSkillDirectoryPlugins,
  );
  const missingMarketplace = { source: { source: 'directory', path: join(scratchDirectory, 'no-marketplace') } };
  return {
    ...buildKeyOverrides(files, env, isExecutableSetting, (name) => !affectsLoading(name)),
    disableAllHooks: true,
    enabledPlugins: mapKeysToValue([...listKeysUnder('enabledPlugins'), ...plugins], false),
    extraKnownMarketplaces: mapKeysToValue(MARKETPLACE_KEYS.flatMap(listKeysUnder), missingMarketplace),
    includeGitInstructions: false,
    sandbox: { enabled: false },
  };
}

/**
 * Builds the `--settings` layer that keeps the client on the stub and in its scratch home. Hooks, plugins and the
 * variables that they read stay in effect.
 */
export function buildProviderOverrides(directories: string[], env: Record<string, string>): JsonObject {
  const files = listSettingsPaths(directories).map((path) => readJsonObject(path) ?? {});
  const isProviderVariable = (name: string): boolean =>
    PROVIDER_VARIABLE_PATTERN.test(name) || (name.toUpperCase() in env && !/^(PATH|LANG|LC_ALL)$/i.test(name));
  return buildKeyOverrides(files, env, (key) => key !== 'agent' && isExecutableSetting(key), isProviderVariable);
}

function listSettingsPaths(directories: string[]): string[] {
  return directories.flatMap((directory) =>
    ['settings.json', 'settings.local.json'].map((name) => join(directory, '.claude', name)),
  );
}

/** Blanks the selected string settings of `files`, and resets their selected variables to the values in `env`. */
function buildKeyOverrides(
  files: JsonObject[],
  env: Record<string, string>,
  isSelectedKey: (key: string) => boolean,
  isSelectedVariable: (name: string) => boolean,
): JsonObject {
  const keys = files.flatMap((file) =>
    Object.keys(file).filter((key) => isSelectedKey(key) && typeof file[key] === 'string'),
  );
  const variables = files.flatMap((file) => Object.keys(asObject(file.env))).filter(isSelectedVariable);
  const probeValues = new Map(Object.entries(env).map(([name, value]) => [name.toUpperCase(), value]));
  return {
    ...mapKeysToValue(keys, ''),
    // Variable names are case-insensitive on Windows, so each case variant gets the probe's value.
    env: Object.fromEntries(variables.map((name) => [name, probeValues.get(name.toUpperCase()) ?? ''])),
  };
}

function mapKeysToValue(keys: string[], value: unknown): JsonObject {
  return Object.fromEntries(keys.map((key) => [key, value]));
}

/** Lists the skill directories that are plugins, which can define MCP servers and language servers. */
function listSkillDirectoryPlugins(claudeDirectory: string): string[] {
  const skillsDirectory = join(claudeDirectory, 'skills');
  return listDirectory(skillsDirectory).flatMap(({ name }) => {
    const manifest = readJsonObject(join(skillsDirectory, name, '.claude-plugin', 'plugin.json'));
    return manifest ? [name, asString(manifest.name) || name].map((plugin) => `${plugin}@skills-dir`) : [];
  });
}

/** Reads a JSON file that can name programs. Throws if it is invalid, as a more lenient client might still run them. */
export function readProjectFile(path: string): JsonObject {
  const fields = readJsonObject(path);
  if (fields || !readText(path)?.trim()) return fields ?? {};
  throw new Refusal(
    `Claude Code was not started: ${path} is not a JSON object, so hatrack cannot determine what it runs.`,
  );
}
