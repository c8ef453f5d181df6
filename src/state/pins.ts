import { type Content, toText } from '../util/content.ts';
import { Refusal } from '../util/errors.ts';
import { asObject, getValueAt, isObject, type JsonObject, parseJson } from '../util/json.ts';
import { isCommitId } from '../util/text.ts';
import { assertSupportedVersion, mapValues, sortByKey } from './formats.ts';
import type { StoredPins } from './stored-types.ts';

export interface GitPin {
  commit: string;
  /** For a marketplace's plugin in another repository: the commit of that repository. */
  sourceCommit?: string;
  hash: string;
}

export interface PackagePin {
  version: string;
  hash: string;
}

/** The pins of git includes by canonical address, and of npm packages by name. */
export interface Pins {
  git: Map<string, GitPin>;
  npm: Map<string, PackagePin>;
}

const VERSION = 1;

/** Parses a pins file. Undefined `content` has no pins. `path` is used only in error messages. */
export function parsePins(path: string, content: Content | undefined): Pins {
  if (content === undefined) return { git: new Map(), npm: new Map() };
  const stored = parsePinsJson(path, content);
  const git: Pins['git'] = parsePinGroup(path, stored, 'git', 'commit', isCommitId);
  for (const [name, pin] of git) {
    const sourceCommit = getValueAt(stored, ['git', name, 'sourceCommit']);
    if (sourceCommit === undefined) continue;
    if (typeof sourceCommit !== 'string' || !isCommitId(sourceCommit))
      throw createDamagedError(path, `the pin of ${name} has no valid sourceCommit`);
    git.set(name, { commit: pin.commit, sourceCommit, hash: pin.hash });
  }
  return { git, npm: parsePinGroup(path, stored, 'npm', 'version', () => true) };
}

function parsePinsJson(path: string, content: Content): JsonObject {
  let stored: unknown;
  try {
    stored = parseJson(content);
  } catch {
    if (!/^<{7}/m.test(toText(content))) throw createDamagedError(path, 'it is not JSON');
    throw createDamagedError(
      path,
      'it contains a merge conflict',
      'Resolve the conflict, keeping one entry for each include.',
    );
  }
  if (!isObject(stored) || typeof stored.version !== 'number')
    throw createDamagedError(path, 'it has no format version');
  assertSupportedVersion(path, stored.version, VERSION);
  return stored;
}

/** Parses `stored[groupName]`, in which each pin has a `hash` and a revision under the key `field`. */
function parsePinGroup<Field extends string>(
  path: string,
  stored: JsonObject,
  groupName: keyof Pins,
  field: Field,
  isValidRevision: (revision: string) => boolean,
): Map<string, Record<Field | 'hash', string>> {
  const group = stored[groupName] ?? {};
  if (!isObject(group)) throw createDamagedError(path, `"${groupName}" is not an object`);
  return new Map(
    Object.entries(group).map(([key, pin]) => {
      const { [field]: revision, hash } = asObject(pin);
      if (typeof revision !== 'string' || !isValidRevision(revision))
        throw createDamagedError(path, `the pin of ${key} has no valid ${field}`);
      if (typeof hash !== 'string' || !/^sha256:[\da-f]{64}$/.test(hash))
        throw createDamagedError(path, `the pin of ${key} has no valid hash`);
      return [key, { [field]: revision, hash } as Record<Field | 'hash', string>];
    }),
  );
}

function createDamagedError(path: string, reason: string, hint = 'Restore it from git.'): Refusal {
  return new Refusal(`${path} is damaged: ${reason}.`, [
    hint,
    'Or delete it and run hatrack update, which updates every pin.',
  ]);
}

/** Serializes the pins with constant lines between any two, so that git merges updates of different includes. */
export function formatPins({ git, npm }: Pins): string {
  const toSortedRecord = <Pin>(pins: Map<string, Pin>): Record<string, Pin> => sortByKey(Object.fromEntries(pins));
  const stored: StoredPins = {
    version: VERSION,
    git: mapValues(toSortedRecord(git), (pin) => ({
      commit: pin.commit,
      sourceCommit: pin.sourceCommit,
      hash: pin.hash,
    })),
    npm: mapValues(toSortedRecord(npm), (pin) => ({ version: pin.version, hash: pin.hash })),
  };
  return `${JSON.stringify(stored, null, 2)}\n`;
}
