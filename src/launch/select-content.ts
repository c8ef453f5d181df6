import {
  INCLUDED_PLUGINS_DIRECTORY,
  PERSONAL_INSTRUCTIONS_PATH,
  PERSONAL_SETTINGS_PATH,
  TEAM_SETTINGS_PATH,
} from '../claude/project-paths.ts';
import { getClientStatePath, getProjectEntryName } from '../claude/user-paths.ts';
import type { CompiledProfile } from '../compile/compile-profile.ts';
import { buildAbsoluteRules, compileSettings } from '../compile/compile-settings.ts';
import { isInstructionEntry } from '../compile/instruction-fragments.ts';
import type { Address, DesiredEntry } from '../ownership/entries.ts';
import { readStoredBytes } from '../reader/file-contents.ts';
import type { Section, Source, SourceFile, StoredFile } from '../source/model.ts';
import { isUserSourceFile } from '../source/own-directives.ts';
import type { ResolvedProfile } from '../source/resolve.ts';
import { getSectionCopyKey } from '../source/section-identity.ts';
import type { Project } from '../state/project.ts';
import { readJsonObject } from '../system/files.ts';
import { asArray, getValueAt } from '../util/json.ts';
import type { ClientArguments } from './client-arguments.ts';
import { listServerNames } from './shared-names.ts';

type SourceFileLookup = (entry: DesiredEntry) => SourceFile | undefined;

/**
 * Returns a function that finds the source file that produced an entry. Two owners that pin or patch one include
 * differently have files with equal labels, so the sections of `resolved` take precedence.
 */
export function createSourceFileLookup({ sections }: Source, resolved?: ResolvedProfile): SourceFileLookup {
  const filesByKey = new Map<string, SourceFile>();
  for (const section of [...sections, ...(resolved?.sections ?? [])])
    for (const file of listSectionFiles(section)) filesByKey.set(`${file.label} ${section.header}`, file);
  return ({ origin }) => filesByKey.get(`${origin?.file} ${origin?.header}`);
}

function listSectionFiles({ file, stored = [] }: Section): SourceFile[] {
  return [file, ...stored.map((storedFile) => storedFile.file)];
}

/** Whether `entry` is from a section that loads in place of an identical one, which the user source includes. */
function replacesUserCopy({ origin }: DesiredEntry, { duplicates, replaced }: ResolvedProfile): boolean {
  return [...duplicates, ...replaced].some(
    ([omitted, loaded]) =>
      isUserSourceFile(omitted.file) &&
      loaded.header === origin?.header &&
      listSectionFiles(loaded).some(({ label }) => label === origin.file) &&
      getSectionCopyKey(omitted) === getSectionCopyKey(loaded) &&
      hasSameStoredFiles(omitted.stored ?? [], loaded.stored ?? []),
  );
}

function hasSameStoredFiles(firstFiles: StoredFile[], secondFiles: StoredFile[]): boolean {
  return (
    firstFiles.length === secondFiles.length &&
    firstFiles.every((first, index) => {
      const second = secondFiles[index] as StoredFile;
      return first.path === second.path && readStoredBytes(first).equals(readStoredBytes(second));
    })
  );
}

/** Returns the `--setting-sources` name under which the client loads `address` after a deploy. */
export function getSettingSource({ layer, path }: Pick<Address, 'layer' | 'path'>): 'project' | 'local' {
  const isLocal =
    layer === 'local' ||
    path === PERSONAL_SETTINGS_PATH ||
    path.endsWith(PERSONAL_INSTRUCTIONS_PATH) ||
    path.startsWith(`${INCLUDED_PLUGINS_DIRECTORY}/`);
  return isLocal ? 'local' : 'project';
}

/**
 * Returns the part of `compiled` that the client would load with `args` after a deploy. The client applies no
 * restricting flag to content that is passed by flag. The user source also counts as the setting source `user`.
 */
export function selectLoadedContent(
  compiled: CompiledProfile,
  project: Project,
  args: ClientArguments,
  getSourceFile: SourceFileLookup,
): CompiledProfile {
  const { settingSources } = args;
  const loadsUserSource = settingSources.includes('user');
  const isUserContent = (file: SourceFile | undefined): boolean => loadsUserSource && !!file && isUserSourceFile(file);
  const isLoaded = (entry: DesiredEntry): boolean => {
    // A guard that is in force may need a supporting file.
    if (isSupportingFile(entry)) return true;
    const isServer = listServerNames(entry).length > 0;
    const isSetting = isSettingEntry(entry);
    if ((args.isMinimal && !isSetting) || (args.isStrictMcp && isServer)) return false;
    if (settingSources.includes(getSettingSource(entry))) return true;
    if (isSetting || !loadsUserSource) return false;
    return isUserContent(getSourceFile(entry)) || replacesUserCopy(entry, compiled.resolved);
  };
  const entries = compiled.entries.filter(isLoaded);
  if (settingSources.includes('local')) return { ...compiled, entries };
  const settings = compiled.settings.filter(({ section }) => isUserContent(section?.file));
  const settingEntries =
    settings.length > 0
      ? compileSettings('personal', PERSONAL_SETTINGS_PATH, [...settings, buildAbsoluteRules(settings, project)])
      : [];
  return { ...compiled, entries: [...entries, ...settingEntries], settings };
}

function isSettingEntry({ path, installation }: DesiredEntry): boolean {
  return (path === TEAM_SETTINGS_PATH || path === PERSONAL_SETTINGS_PATH) && !installation;
}

/** Whether `entry` is a script or another file that the client does not load by itself. */
export function isSupportingFile(entry: DesiredEntry): boolean {
  const isItem = isInstructionEntry(entry) || isDiscoveredFile(entry.path) || !!entry.installation;
  return !isItem && !isSettingEntry(entry) && listServerNames(entry).length === 0;
}

/** Whether the file at `path` makes the client load an item or a plugin. */
function isDiscoveredFile(path: string): boolean {
  return (
    path.startsWith(`${INCLUDED_PLUGINS_DIRECTORY}/`) ||
    /^\.claude\/((commands|agents|output-styles)\/.+\.md|skills\/[^/]+\/(SKILL\.md|\.claude-plugin\/.+))$/s.test(path)
  );
}

/**
 * Returns `entries` without the servers that `settingsLayers` or `.claude.json` decline, since a server that is passed
 * by flag starts without approval. A personal server in the local scope is not the one that the user declined.
 */
export function removeDeclinedServers(
  entries: DesiredEntry[],
  { clientProjectPath }: Project,
  settingsLayers: unknown[],
  getSourceFile: SourceFileLookup,
): DesiredEntry[] {
  const listDeclinableNames = (entry: DesiredEntry): string[] =>
    entry.layer === 'local' && getSourceFile(entry)?.personal ? [] : listServerNames(entry);
  if (entries.flatMap(listDeclinableNames).length === 0) return entries;
  const state = getValueAt(readJsonObject(getClientStatePath()), ['projects', getProjectEntryName(clientProjectPath)]);
  const declined = [state, ...settingsLayers].flatMap((layer) =>
    asArray(getValueAt(layer, ['disabledMcpjsonServers'])),
  );
  return entries.filter((entry) => !listDeclinableNames(entry).some((name) => declined.includes(name)));
}
