import { compileProfile } from '../../compile/compile-profile.ts';
import { readCompileContext } from '../../compile/read-context.ts';
import { computeDigest } from '../../documents/digest.ts';
import { loadValidSource } from '../../load/load-valid-source.ts';
import type { DesiredEntry } from '../../ownership/entries.ts';
import { isTeamLayer } from '../../ownership/layers.ts';
import { BASE_PROFILE, type Source } from '../../source/model.ts';
import { ignoreSourceErrors } from '../../source/problems.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { indexByAddress } from '../plan/address-index.ts';
import { type RevisionView, readRevision } from './revisions.ts';

export type HashedEntry = DesiredEntry & { hash: string };

/** The team entries of one revision, keyed by address. Undefined if its source is invalid or was not compiled. */
type CompiledRevision = Map<string, HashedEntry> | undefined;

export type RevisionCompiler = (revision: string) => CompiledRevision;

/** Limits the cost of one plan, since each revision needs a full compile. */
const MAX_COMPILED_REVISIONS = 6;

/** Returns a memoized function that compiles the team entries of a revision. `head` is the view of `HEAD`. */
export function createRevisionCompiler(workspace: Workspace, source: Source, head: RevisionView): RevisionCompiler {
  const cache = new Map<string, CompiledRevision>();
  return (revision) => {
    if (!cache.has(revision) && cache.size < MAX_COMPILED_REVISIONS) {
      const view = revision === 'HEAD' ? head : readRevision(workspace, source, revision);
      cache.set(revision, compileTeamEntries(workspace, source, view));
    }
    return cache.get(revision);
  };
}

function compileTeamEntries(workspace: Workspace, source: Source, view: RevisionView | undefined): CompiledRevision {
  const drafts = view?.readChangedSources(source);
  const entries = ignoreSourceErrors(() => {
    const revisionSource = drafts?.size
      ? loadValidSource(workspace.project, workspace.discovery, { drafts, isTeamOnly: true })
      : source;
    const context = readCompileContext(workspace, revisionSource, BASE_PROFILE);
    return compileProfile(revisionSource, BASE_PROFILE, context).entries.filter(isTeamLayer);
  });
  return entries && indexByAddress(entries.map((entry) => ({ ...entry, hash: computeDigest(entry, entry.body) })));
}
