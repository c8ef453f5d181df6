/**
 * Reads what hatrack 0.1.0 wrote, which is format version 1 of the manifest, history, lock and directory record, and
 * the note paths of history version 2. No other module knows those formats.
 * A migration happens in memory: the file is replaced by the next change.
 */
import { basename, isAbsolute, join } from 'node:path';
import { computeDigest } from '../documents/digest.ts';
import { quoteYamlScalar } from '../documents/frontmatter.ts';
import type { Address, DesiredEntry } from '../ownership/entries.ts';
import { isTeamLayer } from '../ownership/layers.ts';
import { BASE_PROFILE } from '../source/model.ts';
import { type Content, hashContent, isLargeContent, toText } from '../util/content.ts';
import { isObject, type JsonObject } from '../util/json.ts';
import { assertSupportedVersion, parseStored } from './formats.ts';
import { extractNotePath, STASH_PREFIX } from './memory-names.ts';
import type { StoredBackup, StoredCopy, StoredDirectoryFile, StoredHistoryEntry } from './stored-types.ts';

/** Returns the paths of all files below `directory`, relative to it and with forward slashes. */
type ListFiles = (directory: string) => string[];

/** A small body is inline text, and a large one is a file in `BLOB_DIRECTORY`. */
export type StoredBodyV1 = string | { blob: string };

/** In the state directory. A blob is named `<hash>.<number of the last entry that refers to it>`. */
const BLOB_DIRECTORY = 'history/blobs';
const COPY_DIRECTORY = 'copies';
/** Each backup is `<directory>/<timestamp>/<path>` in the state directory. */
const BACKUP_REASONS = { backups: 'backup', [COPY_DIRECTORY]: 'copy' } as const;

/** Returns the manifest in the current format, or `undefined` if `stored` needs no migration. */
export function migrateManifest(stored: JsonObject): JsonObject | undefined {
  if (stored.version !== 1 || !Array.isArray(stored.units)) return undefined;
  return {
    ...stored,
    units: stored.units.map(migrateAddress),
    holdsMemory: stored.profile !== undefined && stored.profile !== BASE_PROFILE,
  };
}

/** A version 1 address has no `layer`, but a `team` flag, and an absolute `path` for the client's own file. */
function migrateAddress<T>(stored: T): T {
  if (!isObject(stored)) return stored;
  const { team, ...address } = stored;
  const personalLayer = isAbsolute(String(stored.path)) ? 'local' : 'personal';
  return { layer: team ? 'project' : personalLayer, ...address } as T;
}

/** Converts the `copies` of a version 1 manifest. `readFile` returns `undefined` for a missing file. */
export function migrateCopies(
  stateDirectory: string,
  manifestPath: string,
  readFile: (path: string) => Buffer | undefined,
  listFiles: ListFiles,
): Record<string, StoredCopy> {
  const files = new Set(listFiles(join(stateDirectory, COPY_DIRECTORY)).map((path) => `${COPY_DIRECTORY}/${path}`));
  if (files.size === 0) return {};
  const manifest = parseStored(manifestPath, readFile(manifestPath) ?? '', Number.POSITIVE_INFINITY);
  const copies = isObject(manifest?.copies) ? Object.entries(manifest.copies) : [];
  return Object.fromEntries(
    copies.flatMap(([path, file]): [string, StoredCopy][] =>
      typeof file === 'string' && files.has(file)
        ? [[path, { hash: hashContent(readFile(join(stateDirectory, file)) ?? ''), file }]]
        : [],
    ),
  );
}

export interface MigratedBackup {
  path: string;
  reason: StoredBackup['reason'];
  timestamp: string;
  contentPath: string;
}

export function listMigratedBackups(stateDirectory: string, listFiles: ListFiles): MigratedBackup[] {
  return Object.entries(BACKUP_REASONS).flatMap(([directory, reason]) =>
    listFiles(join(stateDirectory, directory)).map((file): MigratedBackup => {
      const [name = '', ...segments] = file.split('/');
      const timestamp = name.replace(/-(\d\d)-(\d\d)-(\d+)Z$/, ':$1:$2.$3Z');
      return { path: segments.join('/'), reason, timestamp, contentPath: join(stateDirectory, directory, file) };
    }),
  );
}

/** A version 1 history file is the entry itself, and names memory directories where version 2 names profiles. */
export function migrateHistoryEntry(
  stored: JsonObject | undefined,
  isEntry: (value: unknown) => boolean,
): StoredHistoryEntry<StoredBodyV1> | undefined {
  const completed: unknown = { revealed: [], ...stored };
  if (!isEntry(completed)) return undefined;
  const entry = completed as StoredHistoryEntry<StoredBodyV1>;
  const getOwner = (directory: string): string => basename(directory).slice(STASH_PREFIX.length);
  const findOwner = (path: string): string | undefined =>
    path
      .split(/[\\/]/)
      .find((segment) => segment.startsWith(STASH_PREFIX))
      ?.slice(STASH_PREFIX.length);
  return {
    ...entry,
    units: entry.units.map((element) => ({
      ...migrateAddress(element),
      record: migrateAddress(element.record),
      isYours: true,
    })),
    files: entry.files.map((file) => ({ ...file, owner: findOwner(file.path) })),
    renames: entry.renames.map(({ from, to }) => ({ from: getOwner(from), to: getOwner(to) })),
  };
}

/** Before version 3, history has a note's absolute path, which is wrong in a moved or copied repository. */
export function migrateNotePaths<Body>(entry: StoredHistoryEntry<Body>): StoredHistoryEntry<Body> {
  const files = entry.files.map((file) => {
    // A file that `memory relink` deleted belongs to an earlier repository path, so its path stays absolute.
    const isInProjectMemory =
      entry.label === 'memory relink' ? file.after !== null : file.owner !== undefined || /^memory /.test(entry.label);
    const notePath = isInProjectMemory ? extractNotePath(String(file.path)) : undefined;
    return notePath ? { ...file, path: notePath, isNote: true } : { ...file, owner: undefined };
  });
  return { ...entry, files };
}

/** Returns inline text unchanged, or the hash and path of a blob. A missing blob has a path that does not exist. */
export function migrateHistoryBody(
  body: StoredBodyV1,
  stateDirectory: string,
  listFiles: ListFiles,
): string | { hash: string; path: string } {
  if (typeof body === 'string') return body;
  const directory = join(stateDirectory, BLOB_DIRECTORY);
  const name = listFiles(directory).find((file) => file.startsWith(`${body.blob}.`));
  return { hash: body.blob, path: join(directory, name ?? String(body.blob)) };
}

/** Returns the paths of the blobs that none of `historyTexts` refers to. */
export function findUnusedBlobs(stateDirectory: string, historyTexts: string[], listFiles: ListFiles): string[] {
  const directory = join(stateDirectory, BLOB_DIRECTORY);
  return listFiles(directory)
    .filter((name) => !historyTexts.some((text) => text.includes(`"blob":"${name.split('.')[0]}"`)))
    .map((name) => join(directory, name));
}

/** A version 1 directory record has the hash of a file's exact bytes, where version 2 has a list of digests. */
export function migrateDirectoryFile(
  hash: unknown,
  address: Address,
  content: Content | undefined,
): StoredDirectoryFile | undefined {
  if (typeof hash !== 'string') return undefined;
  return { hashes: [content !== undefined && hashContent(content) === hash ? computeDigest(address, content) : hash] };
}

/**
 * Returns the unvalidated records that a version 1 lock lists, none for a lock of `currentVersion`, and `undefined` for a
 * damaged one. `isConflictSide` says that `text` is one side of a merge conflict, whose brackets may be unbalanced.
 */
export function migrateLockRecords(
  path: string,
  text: string,
  currentVersion: number,
  isConflictSide: boolean,
): JsonObject[] | undefined {
  const stored = parseStored(path, text, currentVersion);
  let entries = stored?.units ?? (stored?.version === currentVersion ? [] : undefined);
  if (!Array.isArray(entries) && isConflictSide) {
    assertSupportedVersion(path, Number(/"version": *(\d+)/.exec(text)?.[1] ?? currentVersion), currentVersion);
    entries = (text.match(/\{"path":.*\s+"hash":.*\}/g) ?? []).map(
      (line) => parseStored(path, `{"version":1,"entry":${line}}`, currentVersion)?.entry,
    );
  }
  if (!Array.isArray(entries)) return undefined;
  // The numbers are separator lines, which kept git from reporting a conflict between adjacent records.
  const elements: unknown[] = entries.filter((entry) => typeof entry !== 'number');
  if (!elements.every(isObject)) return undefined;
  return elements.map((element) => ({ layer: 'project', path: element.path, at: element.at, hashes: [element.hash] }));
}

/**
 * Returns the digest of `entry`, or that of `actual` if it is the same team file as 0.1.0 rendered it, with the
 * description in double quotes. Such a file counts as up to date, so that a switch does not change a tracked file.
 */
export function getCompatibleDigest(entry: DesiredEntry, actual: Content | undefined): string {
  const { selector, body } = entry;
  const hash = computeDigest(entry, body);
  const mayDiffer =
    isTeamLayer(entry) && selector.type === 'file' && typeof body === 'string' && body.includes("description: '");
  if (!mayDiffer || !actual || isLargeContent(actual)) return hash;
  const requoted = toText(actual).replace(/(?<=^ *description: )"((?:[^"\\\n]|\\")*)"(?=\r?$)/m, (_, description) =>
    quoteYamlScalar(description.replaceAll('\\"', '"')),
  );
  return computeDigest(entry, requoted) === hash ? computeDigest(entry, actual) : hash;
}
