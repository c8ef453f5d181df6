import { isUtf8 } from 'node:buffer';
import { MAX_SOURCE_BYTES } from '../source/limits.ts';
import type { NameReference, PatchSet, Problem, SourceFile } from '../source/model.ts';
import { findPatchedFile } from '../source/patches.ts';
import { createErrorAt } from '../source/problems.ts';
import type { GitAddress } from '../source/syntax/git-address.ts';
import type { Pins } from '../state/pins.ts';
import { lstatIfExists, readFile, realPathIfExists, statIfExists } from '../system/files.ts';
import type { GitView } from '../system/git.ts';
import { loadContent } from '../system/large-files.ts';
import type { Content } from '../util/content.ts';
import type { RootLocation } from '../util/git-types.ts';
import type { JsonObject } from '../util/json.ts';
import { type CachedInclude, toIncludePath } from './cached-include.ts';
import { checkReadPolicy } from './read-policy.ts';

/** The state of a file after a pending change. An undefined `content` means that the change deletes the file. */
export interface Draft {
  content: Content | undefined;
  executable?: boolean;
}

export interface LoadContext extends RootLocation {
  git: GitView | undefined;
  /** Keyed by real path. A draft overrides the file on disk. */
  drafts: ReadonlyMap<string, Draft>;
  problems: Problem[];
  /** The paths of the source and pins files that the load has tried to read. */
  files: string[];
}

/** An `[include]` line, and its key `name` in the pins file at `pinsPath`. */
export interface PinReference {
  line: NameReference;
  pinsPath: string;
  name: string;
}

/** An `[include]` line that can be pinned. */
export type PinnableInclude = PinReference &
  ({ address: GitAddress; isFromTeam: boolean } | { packageDirectory: string });

/**
 * The packages that are not installed as their pins require, by pin name, and the submodules that are not checked out, by
 * path. An unknown or missing version is undefined.
 */
export type UnavailablePackages = Map<
  string,
  { expectedVersion?: string; installedVersion?: string; isSubmodule?: boolean }
>;

/** The state of a load that follows includes. */
export interface IncludeLoadContext extends LoadContext {
  isTeamOnly?: boolean;
  skipsGitIncludes?: boolean;
  skipsPinChecks?: boolean;
  skipsPatches?: boolean;
  fetchedIncludes?: CachedInclude[];
  unavailablePackages?: UnavailablePackages;
  /** An include that also loads without the patches of the fetched source that declares it. */
  unpatchedLine?: NameReference;
  patchSets: PatchSet[];
  /** Keyed by the path of the pins file. */
  pinsByPath: Map<string, Pins>;
  pinnableIncludes: PinnableInclude[];
  missingPackages: PinReference[];
  /** The location of each source that the load has visited, whether or not its file exists. */
  locations: SourceLocation[];
  /** The directories of the submodules whose commit has been checked. */
  verifiedSubmodules: Set<string>;
  /** At least one include could not be read. */
  isPartial?: boolean;
  /** An error kept a source, an include or a section that may contain guards from being read. */
  hasUnknownGuards?: boolean;
}

/** The layout of an included directory without a hatrack source. `directories` are relative to that directory. */
export type PublishedLayout =
  | { type: 'marketplace' }
  | { type: 'plugin'; entry?: { fields: JsonObject; source: string } }
  | { type: 'skills'; directories: string[] };

/** The totals of a direct git include and of the git includes nested in it, which share one set of limits. */
export interface IncludeTree {
  /** The canonical address of the direct include. */
  name: string;
  /** The positions of the nested `[include]` lines. */
  nestedLines: Set<string>;
  /** The cache directories that have been measured. */
  directories: Set<string>;
  fileCount: number;
  contentBytes: number;
  downloadBytes: number;
}

/** A source file that has not been read yet. */
export interface SourceLocation extends Omit<SourceFile, 'text'> {
  /** The pins file for its includes. */
  pinsPath: string;
  /** The name in the pins file of the package that contains it. */
  packagePinName?: string;
  /** The git include that contains it. */
  cachedInclude?: CachedInclude;
  /** The address of `cachedInclude`, and the tree that it belongs to. */
  gitOrigin?: { address: GitAddress; tree: IncludeTree };
  /** Set if its directory contains skills or a plugin instead of a source. */
  publishedLayout?: PublishedLayout;
}

/** Reads the source at `location`. Returns undefined if it is missing, or invalid, which also adds a problem. */
export function readSourceFile(
  loadContext: LoadContext,
  location: Omit<SourceLocation, 'pinsPath'>,
): SourceFile | undefined {
  const { cachedInclude } = location;
  const linkStats = cachedInclude ? undefined : lstatIfExists(location.path);
  const path = linkStats?.isSymbolicLink() ? (realPathIfExists(location.path) ?? location.path) : location.path;
  const file = { ...location, path, text: '' };
  loadContext.files.push(path);
  const reportError = (message: string, hint: string, line = 1, column = 1): undefined => {
    loadContext.problems.push(createErrorAt({ file: { ...file }, line, column }, message, hint));
  };
  const patchedFile = findPatchedFile(file);
  if (patchedFile === null) return undefined;
  const overrideContent = cachedInclude?.files.has(toIncludePath(cachedInclude, path))
    ? cachedInclude.read(toIncludePath(cachedInclude, path))
    : (patchedFile?.bytes ?? loadContext.drafts.get(path)?.content);
  const overrideBytes = overrideContent === undefined ? undefined : loadContent(overrideContent);
  const stats = linkStats?.isSymbolicLink() ? statIfExists(path) : linkStats;
  if (overrideBytes === undefined) {
    if (!stats) return undefined;
    if (path !== location.path && checkReadPolicy(loadContext, location, path))
      return reportError('This symlink points outside the repository.', 'Copy the file into the repository.');
    if (!stats.isFile()) return reportError('This is not a file.', 'Remove it, or rename it.');
  }
  if ((overrideBytes?.length ?? stats?.size ?? 0) > MAX_SOURCE_BYTES) {
    return reportError(
      'This file is larger than the limit of 16 MiB for a source.',
      'Move large items to .hatrack/, or split it with [include].',
    );
  }
  const bytes = overrideBytes ?? readFile(path);
  file.text = normalizeSourceText(bytes.toString());
  if (isUtf8(bytes) && !bytes.includes(0)) return file;
  const precedingLines = file.text.slice(0, findInvalidCharacterIndex(file.text)).split('\n');
  const column = (precedingLines.at(-1) as string).length + 1;
  return reportError('This file is not UTF-8 text.', 'Save it as UTF-8.', precedingLines.length, column);
}

/** Removes the byte order mark from `text` and converts its line endings to LF. */
export function normalizeSourceText(text: string): string {
  const stripped = text.replace(/^\uFEFF/, '');
  return stripped.includes('\r') ? stripped.replace(/\r\n?/g, '\n') : stripped;
}

function findInvalidCharacterIndex(text: string): number {
  return Math.min(...['\uFFFD', '\0'].map((character) => text.indexOf(character)).filter((index) => index >= 0));
}

/** Wraps `rawText`, the content of the source at `path`, so that an edit can locate its sections. */
export function createSourceFile(path: string, rawText: string): SourceFile {
  const text = normalizeSourceText(rawText);
  return { label: path, path, text, directory: '', personal: false, isPackaged: false, boundary: undefined };
}
