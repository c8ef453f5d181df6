import { findNewerTag } from '../../includes/version-tags.ts';

/** How a pin relates to the ref of its line. `mismatch` is for a tag or commit, and `moved` for a branch. */
export type PinStatus = 'current' | 'moved' | 'mismatch' | 'missing' | 'unpinned';

export interface PinComparison {
  status: PinStatus;
  /** The commit that the ref names on the remote. */
  remoteCommit?: string;
  newerTag?: string;
}

const TAG_PREFIX = 'refs/tags/';
/** The order in which git expands an abbreviated ref name. */
const REF_PREFIXES = ['', 'refs/', TAG_PREFIX, 'refs/heads/', 'refs/remotes/'];

/** Compares `pinnedCommit` with `ref` in `remoteRefs`, which maps full ref names to commits. */
export function comparePin(
  ref: string,
  pinnedCommit: string | undefined,
  remoteRefs: ReadonlyMap<string, string>,
): PinComparison {
  const fullName = REF_PREFIXES.map((prefix) => prefix + ref).find((name) => remoteRefs.has(name));
  if (!fullName) {
    if (!/^[\da-f]{7,64}$/i.test(ref)) return { status: 'missing', newerTag: findUpgrade(ref, undefined, remoteRefs) };
    if (!pinnedCommit) return { status: 'unpinned' };
    return { status: pinnedCommit.startsWith(ref.toLowerCase()) ? 'current' : 'mismatch' };
  }
  const remoteCommit = remoteRefs.get(fullName);
  const newerTag = findUpgrade(ref, remoteCommit, remoteRefs);
  if (!pinnedCommit) return { status: 'unpinned', remoteCommit, newerTag };
  if (pinnedCommit === remoteCommit) return { status: 'current', remoteCommit, newerTag };
  return { status: fullName.startsWith(TAG_PREFIX) ? 'mismatch' : 'moved', remoteCommit, newerTag };
}

/** A newer tag at `remoteCommit` is no upgrade: a floating `v1` already is its latest `v1.x`. */
function findUpgrade(
  ref: string,
  remoteCommit: string | undefined,
  remoteRefs: ReadonlyMap<string, string>,
): string | undefined {
  const tagNames = [...remoteRefs.keys()].flatMap((name) =>
    name.startsWith(TAG_PREFIX) ? name.slice(TAG_PREFIX.length) : [],
  );
  const newerTag = findNewerTag(ref.replace(/^(refs\/)?tags\//, ''), tagNames);
  return newerTag && remoteRefs.get(TAG_PREFIX + newerTag) !== remoteCommit ? newerTag : undefined;
}
