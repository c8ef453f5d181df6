import { dirname, join } from 'node:path';
import { DIRECTORY_KINDS, KINDS, type Kind, parseItemPath } from '../source/kinds.ts';
import type { Section, SourceFile, StoredFile } from '../source/model.ts';
import { findPathError, findProfileNameError, normalizeProfileName, normalizeUnicode } from '../source/names.ts';
import { createErrorAt } from '../source/problems.ts';
import { formatHeader } from '../source/syntax/header.ts';
import { createEmptyParsedSource, type ParsedSource } from '../source/syntax/parse.ts';
import { listDirectory } from '../system/files.ts';
import { HATRACK_DIRECTORY } from '../util/file-names.ts';
import { suggestName } from '../util/suggestions.ts';
import type { LoadContext, SourceLocation } from './read-source.ts';
import { createStoredFile, type ReportFileError, walkFiles } from './walk.ts';

const KIND_DIRECTORY_NAMES = DIRECTORY_KINDS.map((kind) => KINDS[kind].directory as string);

export const UNSAFE_NAME_HINT = 'Use a name that is safe on Linux, macOS and Windows.';

/** A `.hatrack/` or `.hatrack.local/` directory that is being read. Relative paths start at `path`. */
interface ItemDirectory {
  name: string;
  path: string;
  createFile: (relativePath: string, realPath: string) => SourceFile & SourceLocation;
  reportError: ReportFileError;
}

/** The files of one item. Only a skill has more than one. */
interface ItemFiles {
  kind: Kind;
  profile: string;
  files: StoredFile[];
}

/** Reads the profiles and items in the directory `directoryName` next to `source`. */
export function readStoredItems(
  loadContext: LoadContext,
  source: SourceLocation,
  directoryName = HATRACK_DIRECTORY,
): ParsedSource {
  const labelPrefix = `${source.label.replace(/\.context(\.local)?\.aictx$/, '')}${directoryName}/`;
  const directory: ItemDirectory = {
    name: directoryName,
    path: join(dirname(source.path), directoryName),
    createFile: (relativePath, path) => ({ ...source, label: labelPrefix + relativePath, path, text: '' }),
    reportError: (relativePath, message, hint) => {
      const file = directory.createFile(relativePath, '');
      loadContext.problems.push(createErrorAt({ file, line: 1 }, message, hint));
    },
  };
  const realPaths = walkFiles(
    loadContext,
    source,
    directory.path,
    directory.reportError,
    (name) => !name.startsWith('.'),
  );
  const parsed = createEmptyParsedSource();
  for (const name of listProfileDirectoryNames(source, directory, realPaths)) {
    const profile = normalizeProfileName(name);
    const nameError = findProfileNameError(profile);
    if (nameError) directory.reportError(name, `The profile name "${name}" ${nameError}.`, 'Rename the directory.');
    else parsed.profiles.push([profile, { extends: [], exclude: [] }]);
  }
  parsed.sections = groupFilesByItem(loadContext, directory, realPaths).flatMap(({ kind, profile, files }) =>
    buildStoredSections(kind, profile, files),
  );
  return parsed;
}

/** An empty directory on disk declares a profile too. */
function listProfileDirectoryNames(
  source: SourceLocation,
  directory: ItemDirectory,
  realPaths: Map<string, string>,
): string[] {
  const nestedPaths = realPaths.keys().filter((relativePath) => relativePath.includes('/'));
  const names = new Set(nestedPaths.map((relativePath) => relativePath.split('/')[0] as string));
  if (!source.cachedInclude)
    for (const child of listDirectory(directory.path)) if (child.isDirectory()) names.add(child.name);
  return [...names].filter((name) => !name.startsWith('.'));
}

/** Groups the files at `<profile>/<kind directory>/<item path>`, and reports directories that do not fit that layout. */
function groupFilesByItem(
  loadContext: LoadContext,
  { name: directoryName, createFile, reportError }: ItemDirectory,
  realPaths: Map<string, string>,
): ItemFiles[] {
  const items = new Map<string, ItemFiles>();
  const unknownDirectories = new Set<string>();
  const misplacedDirectories = new Set<string>();
  for (const [relativePath, realPath] of [...realPaths].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const [profile = '', kindDirectory = '', ...itemSegments] = relativePath.split('/');
    const kind = DIRECTORY_KINDS[KIND_DIRECTORY_NAMES.indexOf(kindDirectory.toLowerCase())];
    if (!kind && KIND_DIRECTORY_NAMES.includes(profile)) misplacedDirectories.add(profile);
    if (itemSegments.length === 0 || (!kind && misplacedDirectories.has(profile))) continue;
    const itemPath = itemSegments.join('/');
    const pathError = findPathError(itemPath);
    if (!kind) unknownDirectories.add(`${profile}/${kindDirectory}`);
    else if (pathError) reportError(relativePath, `This name ${pathError}.`, UNSAFE_NAME_HINT);
    else {
      const key = kind === 'skill' ? `${profile}/${kind}/${itemSegments[0]}` : relativePath;
      const item = items.getOrInsertComputed(key, () => ({ kind, profile: normalizeProfileName(profile), files: [] }));
      item.files.push(createStoredFile(loadContext, normalizeUnicode(itemPath), createFile(relativePath, realPath)));
    }
  }
  for (const name of misplacedDirectories) {
    const hint = `To use them in every profile, move them to ${directoryName}/base/${name}/.`;
    reportError(name, `These ${name} are not in a profile directory.`, hint);
  }
  for (const relativePath of unknownDirectories) {
    const name = relativePath.split('/')[1] as string;
    const defaultHint = `A profile directory may contain ${KIND_DIRECTORY_NAMES.join(', ')}.`;
    reportError(relativePath, `Unknown directory "${name}".`, suggestName(name, KIND_DIRECTORY_NAMES, defaultHint));
  }
  return [...items.values()];
}

/**
 * Builds the sections for the `files` of one item. A file becomes a separate companion section if the item has no main
 * file, or if it is personal and the main file is not.
 */
export function buildStoredSections(kind: Kind, profile: string, files: StoredFile[]): Section[] {
  const createSection = ({ path, file }: StoredFile, stored: StoredFile[], isCompanion: boolean): Section => {
    const identity = { kind, profiles: [profile], name: parseItemPath(kind, path).name };
    const header = formatHeader(identity);
    return { ...identity, header, scope: '', file, line: 1, body: '', bodyLine: 1, stored, isCompanion };
  };
  const mainFile = files.find(({ path }) => parseItemPath(kind, path).isMain);
  const isInMainSection = ({ file }: StoredFile): boolean => !!mainFile && (mainFile.file.personal || !file.personal);
  const companions = files.filter((file) => !isInMainSection(file)).map((file) => createSection(file, [file], true));
  return mainFile ? [createSection(mainFile, files.filter(isInMainSection), false), ...companions] : companions;
}
