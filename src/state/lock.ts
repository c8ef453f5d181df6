import { isHookSelector, type Selector } from '../documents/selector.ts';
import { type AppliedRecord, mergeRecords } from '../ownership/entries.ts';
import { HASH_LENGTH, hashContent } from '../util/content.ts';
import { Refusal } from '../util/errors.ts';
import { HATRACK_DIRECTORY } from '../util/file-names.ts';
import { isTeamAddress, type LockFile } from './lock-file.ts';
import { fromStoredRecord, isStoredRecord } from './records.ts';

export { LOCK_PATH } from './lock-file.ts';

/**
 * The lock stores each record as a stamp: an empty file whose name encodes the address and the hash. Git never has two
 * versions of a stamp to merge, and detects no renames of empty files, so stamps cannot conflict.
 */
export const STAMPS_DIRECTORY = `${HATRACK_DIRECTORY}/.lock`;

/** A file among the stamps, and added and removed like one, that makes GitHub and GitLab collapse them in a diff. */
export const STAMP_ATTRIBUTES = { name: '.gitattributes', content: '* linguist-generated gitlab-generated\n' };

export interface Lock extends LockFile {
  /** The real path of the stamps directory. */
  directory: string;
  /** The stamp paths, relative to `directory`. */
  stamps: ReadonlySet<string>;
  /** The stamps that git does not track. `git checkout .` and `git stash` do not remove them. */
  untracked: ReadonlySet<string>;
}

/** The length of the checksum that distinguishes stamp names that differ only in letter case. */
const CHECKSUM_LENGTH = 4;
/** One path segment of a long stamp name. At three bytes per character, it is within every file system's limit. */
const NAME_SEGMENT_PATTERN = /[ -~]{1,200}(?![^ -~])|.{1,60}/gsu;
const SEGMENT_SEPARATOR = '=/';
const MAX_NAME_BYTES = 200;
const STAMP_PATTERN = /^(?:file|head|block|entry|element|list|hook|beside),.*,[\da-f]{36}$/;

/** Returns one stamp name per hash of the record, and for a hook one more per unmanaged sibling hook. */
export function getStampNames({ path, selector, hashes, siblingHookIds = [] }: AppliedRecord): string[] {
  const siblingStamps = isHookSelector(selector)
    ? siblingHookIds.map((id) => formatStampName(['beside', path, selector.matcher, ...selector.keys], id))
    : [];
  return [...hashes.map((hash) => formatStampName(getStampFields(path, selector), hash)), ...siblingStamps];
}

function getStampFields(path: string, selector: Selector): string[] {
  if (selector.type === 'file' || selector.type === 'head') return [selector.type, path];
  if (selector.type === 'block') return ['block', path, selector.id];
  if (isHookSelector(selector)) return ['hook', path, selector.matcher, ...selector.keys];
  return [selector.type === 'element' && !selector.id ? 'list' : selector.type, path, ...selector.keys];
}

function formatStampName(fields: string[], hash: string): string {
  const escapeCharacter = (character: string): string =>
    character > '~' && /\p{L}/u.test(character)
      ? character
      : Buffer.from(character).toString('hex').replace(/../g, '%$&');
  const encodedFields = fields.map((field) => field.replace(/[^\w./-]/gu, escapeCharacter).replaceAll('/', '+')).join();
  const name = `${encodedFields},${hash}${hashContent(encodedFields).slice(0, CHECKSUM_LENGTH)}`;
  return Buffer.byteLength(name) <= MAX_NAME_BYTES
    ? name
    : (name.match(NAME_SEGMENT_PATTERN) as string[]).join(SEGMENT_SEPARATOR);
}

/** Combines `file` with the stamps among `names`, which are the paths of all files in `directory`. */
export function parseLock(file: LockFile, directory: string, names: string[]): Omit<Lock, 'untracked'> {
  const stamps = new Set<string>();
  const records: AppliedRecord[] = [];
  // A hook's record shares its group's array, so sibling stamps may come before or after it in `names`.
  const siblingIdsByGroup = new Map<string, string[]>();
  if (names.includes(STAMP_ATTRIBUTES.name)) stamps.add(STAMP_ATTRIBUTES.name);
  for (const name of names) {
    const { fields, hash } = parseStampName(name) ?? {};
    if (!fields || !hash) continue;
    stamps.add(name);
    const [type, path = '', ...selectorFields] = fields;
    const siblingIds =
      type === 'beside' || type === 'hook'
        ? siblingIdsByGroup.getOrInsert(JSON.stringify(fields.slice(1)), [])
        : undefined;
    if (type === 'beside') {
      siblingIds?.push(hash);
      continue;
    }
    const stored = {
      layer: 'project',
      path,
      at: buildStoredSelector(type, selectorFields, hash),
      hashes: [hash],
      others: siblingIds,
    };
    const record = isStoredRecord(stored) ? fromStoredRecord(stored) : undefined;
    if (!record || !isTeamAddress(record))
      throw new Refusal(
        `${STAMPS_DIRECTORY}/ lists ${JSON.stringify(path)}, which is not a team file that hatrack manages.`,
        [`Delete ${STAMPS_DIRECTORY}/${name}.`],
      );
    records.push(record);
  }
  return { ...file, records: mergeRecords(file.records, records), directory, stamps };
}

function parseStampName(name: string): { fields: string[]; hash: string } | undefined {
  const joinedName = name.replaceAll(SEGMENT_SEPARATOR, '');
  if (!STAMP_PATTERN.test(joinedName)) return undefined;
  const parts = joinedName.split(',');
  const hash = parts.pop()?.slice(0, HASH_LENGTH) ?? '';
  const decodeBytes = (bytes: string): string => Buffer.from(bytes.replaceAll('%', ''), 'hex').toString();
  const fields = parts.map((part) => part.replaceAll('+', '/').replace(/(%[\da-f]{2})+/g, decodeBytes));
  return { fields, hash };
}

function buildStoredSelector(type: string | undefined, fields: string[], hash: string): unknown {
  if (type === 'block') return { type, id: fields[0] };
  if (type === 'entry') return { type, keys: fields };
  if (type === 'hook') return { type: 'element', keys: fields.slice(1), id: hash, matcher: fields[0] };
  if (type === 'element' || type === 'list') return { type: 'element', keys: fields, id: type === 'list' ? '' : hash };
  return { type };
}
