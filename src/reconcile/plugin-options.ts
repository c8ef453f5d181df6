// The client stores the `userConfig` values of a plugin under its id, which changes with the content of the plugin.
import { accessSync, constants } from 'node:fs';
import { dirname } from 'node:path';
import { PLUGIN_MANIFEST_PATH } from '../claude/project-paths.ts';
import { getUserSettingsPath } from '../claude/user-paths.ts';
import { openDocument } from '../documents/open.ts';
import type { Selector } from '../documents/selector.ts';
import type { PluginInstallation } from '../ownership/plugin-installation.ts';
import { readStoredJson } from '../reader/file-contents.ts';
import type { Step } from '../state/steps.ts';
import { ignoreReadErrors, readBytes, readJsonObject, realPathIfExists, statIfExists } from '../system/files.ts';
import { abbreviateHome } from '../system/locations.ts';
import { asObject, getValueAt, isObject, type JsonObject } from '../util/json.ts';

const OPTIONS_KEY = 'pluginConfigs';

/** Returns the declarations of the options of `installation`, by name. */
function readDeclaredOptions({ section }: PluginInstallation): JsonObject {
  const manifestFile = section.pluginFiles?.find(PLUGIN_MANIFEST_PATH);
  return asObject(manifestFile && readStoredJson(manifestFile)?.userConfig);
}

/** Returns the options of the first of `preferredIds` that has any, or else those of the newest id of the plugin `name`. */
function findOptions(optionsById: JsonObject, name: string, preferredIds: string[]): JsonObject | undefined {
  const isOwnId = (id: string): boolean => id.startsWith(`${name}@hatrack-`) || id === `${name}@inline`;
  const ids = [...preferredIds, ...Object.keys(optionsById).reverse()].filter(isOwnId);
  return ids.map((id) => optionsById[id]).find(isObject);
}

function readOptionsById(): JsonObject {
  return asObject(readJsonObject(getUserSettingsPath())?.[OPTIONS_KEY]);
}

/** Returns the settings that give `installations` their options under `run`, where the marketplace is "inline". */
export function buildSessionOptions(installations: PluginInstallation[]): JsonObject {
  const optionsById = installations.length > 0 ? readOptionsById() : {};
  const entries = installations.flatMap(({ id, section: { name } }) => {
    const hasOwnOptions = Object.hasOwn(optionsById, `${name}@inline`) || Object.hasOwn(optionsById, name);
    const options = hasOwnOptions ? undefined : findOptions(optionsById, name, [id]);
    return options ? [[`${name}@inline`, options]] : [];
  });
  return entries.length > 0 ? { [OPTIONS_KEY]: Object.fromEntries(entries) } : {};
}

/**
 * Plans a copy of the options to each of `installations` that has none, preferably from one of `previousIds`. The client
 * reads options only from the user's settings.
 */
export function planOptionCopies(
  installations: PluginInstallation[],
  previousIds: string[],
): { steps: Step[]; notices: string[] } {
  const configurable = installations.filter(
    (installation) => Object.keys(readDeclaredOptions(installation)).length > 0,
  );
  const path = configurable.length > 0 && realPathIfExists(getUserSettingsPath());
  if (!path) return { steps: [], notices: [] };
  const before = readBytes(path);
  const describeSkippedCopy = ({ id }: PluginInstallation, cause: string): string =>
    `${abbreviateHome(path)} is ${cause}, so the options of the plugin are not copied to ${id}. Set them with /plugin.`;
  if (before?.includes(OPTIONS_KEY) && !readJsonObject(path))
    return { steps: [], notices: configurable.map((plugin) => describeSkippedCopy(plugin, 'not valid JSON')) };
  const optionsById = readOptionsById();
  const copies = configurable.flatMap((installation) => {
    const { id, section } = installation;
    const options = Object.hasOwn(optionsById, id) ? undefined : findOptions(optionsById, section.name, previousIds);
    const selector: Selector = { type: 'entry', keys: [OPTIONS_KEY, id] };
    return options ? { installation, edit: { selector, body: JSON.stringify(options), before: undefined } } : [];
  });
  const [firstCopy] = copies;
  if (!firstCopy) return { steps: [], notices: [] };
  const mode = (statIfExists(path)?.mode ?? 0o600) & 0o7777;
  // A write replaces the file by a rename, which the mode of the file does not prevent.
  const canWrite = (mode & 0o200) !== 0 && ignoreReadErrors(() => accessSync(dirname(path), constants.W_OK) ?? true);
  const notices = copies.map(({ installation }) => {
    const { id } = installation;
    if (!canWrite) return describeSkippedCopy(installation, 'read-only');
    const hasSecrets = Object.values(readDeclaredOptions(installation)).some((option) =>
      getValueAt(option, ['sensitive']),
    );
    const notice = `The options of the plugin are copied to its new id ${id}, in ${abbreviateHome(path)}.`;
    return hasSecrets ? `${notice} Set the sensitive ones again, with /plugin.` : notice;
  });
  if (!canWrite) return { steps: [], notices };
  const edits = copies.map(({ edit }) => edit);
  const after = openDocument({ path, selector: firstCopy.edit.selector }, before).edit(edits, [], new Set());
  return {
    steps: [{ type: 'write', path, before, after, mode, durable: true, redo: { edits, originalState: [] } }],
    notices,
  };
}
