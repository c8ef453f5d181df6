import { createSectionFinder } from '../../compile/origins.ts';
import { compileWorkspaceProfile } from '../../compile/read-context.ts';
import { computeDigest } from '../../documents/digest.ts';
import { isHookSelector, isJsonSelector } from '../../documents/selector.ts';
import { loadValidSource } from '../../load/load-valid-source.ts';
import { type DesiredEntry, getAddressKey } from '../../ownership/entries.ts';
import type { ManualEdit } from '../../reconcile/plan/file-plan.ts';
import { isPluginEdit, type PluginEdit } from '../../reconcile/plugin-edits.ts';
import type { Source } from '../../source/model.ts';
import { formatPosition, SourceError } from '../../source/problems.ts';
import type { FileRewrites } from '../../state/change-request.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { draftSources } from './draft-sources.ts';
import { isDeletion, isFileListEdit } from './file-list-edits.ts';

/** A manual edit to absorb. */
export interface Proposal {
  /** The edit as it is on disk. */
  edit: ManualEdit;
  /** What its section must compile to: `edit`, or the merge result if the section has changed too. */
  expected: ManualEdit;
}

/** A draft of the source that compiles to the expected content of each proposal. */
export interface VerifiedDraft {
  rewrites: FileRewrites;
  /** All entries that the draft compiles to. */
  entries: DesiredEntry[];
  /** A file that is deleted from a skill has no `entry`. */
  matches: (Proposal & { entry: DesiredEntry | undefined })[];
  /** The other changed outputs of the edited sections, such as a setting's second copy under `commit = all`. */
  dependentEntries: DesiredEntry[];
  /** The entries that the draft no longer generates. */
  removedEntries: DesiredEntry[];
}

/**
 * Applies `proposals` to a draft of `source` and compiles it. Returns error messages unless every proposal yields its
 * expected entry and the entries of all other sections equal `previousEntries`.
 */
export function verifyProposals(
  workspace: Workspace,
  source: Source,
  profile: string,
  previousEntries: DesiredEntry[],
  proposals: Proposal[],
): VerifiedDraft | string[] {
  const errors: string[] = [];
  const edits = proposals.map(({ expected }) => expected);
  const rewrites = draftSources(workspace, source, profile, edits, errors);
  if (errors.length > 0) return errors;
  const entries = compileDrafts(workspace, rewrites, profile, edits, errors);
  if (errors.length > 0) return errors;

  const entriesByKey = new Map(entries.map((entry) => [getAddressKey(entry), entry]));
  const matches: VerifiedDraft['matches'] = [];
  for (const { edit, expected } of proposals) {
    const entry = isPluginEdit(expected)
      ? findMatchingRegistration(entries, expected)
      : findMatchingEntry(entriesByKey, expected);
    const isMatch =
      isDeletion(expected) && !isPluginEdit(expected) ? !entriesByKey.has(getAddressKey(expected)) : entry;
    if (isMatch) matches.push({ edit, expected, entry });
    else errors.push(describeMismatch(source, expected));
  }
  if (errors.length > 0) return errors;

  const matchedEntries = new Set(matches.flatMap(({ entry }) => entry ?? []));
  const previousBodies = new Map(previousEntries.map((entry) => [getAddressKey(entry), entry.body]));
  const isUnchanged = (entry: DesiredEntry): boolean => {
    const previousBody = previousBodies.get(getAddressKey(entry));
    if (previousBody === undefined) return false;
    return previousBody === entry.body || computeDigest(entry, previousBody) === computeDigest(entry, entry.body);
  };
  const editedSectionKeys = new Set([...matchedEntries].map(getSectionKey));
  const dependentEntries = entries.filter((entry) => !matchedEntries.has(entry) && !isUnchanged(entry));
  const unexpectedEntries = dependentEntries.filter(
    (entry) =>
      !(isJsonSelector(entry.selector) || entry.selector.type === 'block') ||
      (entry.origin && !editedSectionKeys.has(getSectionKey(entry))),
  );
  if (unexpectedEntries.length > 0) {
    const sharedErrors = edits.flatMap((edit) => describeSharedInclude(source, edit) ?? []);
    if (sharedErrors.length > 0) return sharedErrors;
    return unexpectedEntries.map(({ path }) => `${path} would change too. Make the edit in the source.`);
  }
  const removedEntries = previousEntries.filter((entry) => !entriesByKey.has(getAddressKey(entry)));
  return { rewrites, entries, matches, dependentEntries, removedEntries };
}

/** An edited plugin is another installation, so the edit matches the setting that registers the new one. */
function findMatchingRegistration(entries: DesiredEntry[], edit: PluginEdit): DesiredEntry | undefined {
  const entry = entries.find(({ installation }) => installation?.section.name === edit.installation.section.name);
  const file = entry?.installation?.files.find(({ stored }) => stored?.path === edit.pluginPath);
  if (isDeletion(edit)) return file ? undefined : entry;
  return file && computeDigest(edit, file.load().content) === computeDigest(edit, edit.body) ? entry : undefined;
}

function findMatchingEntry(entriesByKey: Map<string, DesiredEntry>, expected: ManualEdit): DesiredEntry | undefined {
  const { path, selector } = expected;
  const hash = computeDigest(expected, expected.body);
  // A hook's selector contains its hash, so an edited hook has a new address.
  const address = isHookSelector(selector) ? { path, selector: { ...selector, id: hash } } : expected;
  const entry = entriesByKey.get(getAddressKey(address));
  // Another section may define the same hook, and would restore its old version.
  const entryAtOldAddress = entriesByKey.get(getAddressKey(expected));
  if (!entry || (entryAtOldAddress && entryAtOldAddress !== entry)) return undefined;
  return computeDigest(entry, entry.body) === hash ? entry : undefined;
}

/** Returns an error message if two lines include the content of `edit`. */
function describeSharedInclude(source: Source, edit: ManualEdit): string | undefined {
  const { path, origin } = edit;
  const section = isFileListEdit(edit) ? edit.section : createSectionFinder(source)(origin);
  const { includedBy, alsoIncludedBy: [otherLine] = [], patchSet } = section?.file ?? {};
  if (!includedBy || !otherLine || !patchSet) return undefined;
  return `${path}: both ${formatPosition(includedBy)} and ${formatPosition(otherLine)} include ${patchSet.label}. A patch applies to one line only, and the other line's unpatched content would load too. Remove one of the lines, then absorb the edit.`;
}

function describeMismatch(source: Source, edit: ManualEdit): string {
  const { path, origin } = edit;
  const sharedError = describeSharedInclude(source, edit);
  if (sharedError) return sharedError;
  if (isDeletion(edit)) return `${path}: a patch cannot delete this file, because it defines the plugin.`;
  if (isFileListEdit(edit)) return `${path}: a patch cannot add this file, because hatrack would not deploy it.`;
  return `${path}: no section would deploy to exactly this edit. Make the edit in ${origin?.file}.`;
}

function getSectionKey({ origin }: DesiredEntry): string {
  return `${origin?.file} ${origin?.header}`;
}

function compileDrafts(
  workspace: Workspace,
  drafts: FileRewrites,
  profile: string,
  edits: ManualEdit[],
  errors: string[],
): DesiredEntry[] {
  try {
    const source = loadValidSource(workspace.project, workspace.discovery, { drafts });
    return compileWorkspaceProfile(workspace, source, profile).entries;
  } catch (error) {
    if (!(error instanceof SourceError)) throw error;
    const problems = error.problems.filter(({ severity }) => severity === 'error');
    errors.push(...problems.map(({ message }) => `${edits.at(-1)?.path}: the edit would break the source. ${message}`));
    return [];
  }
}
