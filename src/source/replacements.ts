import { quoteShellWord } from '../util/text.ts';
import { hasGuard } from './guards.ts';
import { KINDS } from './kinds.ts';
import { BASE_PROFILE, type NameReference, type Problem, type Section, type Source, type SourceFile } from './model.ts';
import { listSectionPatches } from './patches.ts';
import { createErrorAt, createWarningAt, formatPosition } from './problems.ts';
import { isInBase } from './profiles.ts';
import { getItemKey, type ResolvedProfile, resolveProfile } from './resolve.ts';
import { createSharedNameTest, getSourceId, hasSameSectionContent } from './section-identity.ts';

/**
 * Returns warnings for included items that are replaced. It resolves each affected profile, because a guard can win
 * over a later item.
 */
export function findReplacementWarnings(source: Source): Problem[] {
  const allItems = source.sections.filter(isItem);
  const items = allItems.some(isIncluded) ? allItems.filter(createSharedNameTest(allItems)) : [];
  const included = new Map(items.filter(isIncluded).map((section) => [getItemKey(section), section]));
  const contestedKeys = new Set(
    items.filter((section) => (included.get(getItemKey(section)) ?? section) !== section).map(getItemKey),
  );
  if (contestedKeys.size === 0) return [];
  const profiles = new Set(
    items.flatMap((section) => (contestedKeys.has(getItemKey(section)) ? section.profiles : [])),
  );
  return [...profiles].flatMap((profile) =>
    [...resolveProfile(source, [profile]).replaced].flatMap(([loser, winner]) => {
      const conflict = findPluginConflict(loser, winner);
      return conflict
        ? { ...conflict, severity: 'warning' as const }
        : (findReplacementWarning(loser, winner, source) ?? []);
    }),
  );
}

/** Returns errors for replaced plugins whose guards would be lost. The client loads only one plugin per name. */
export function findPluginConflicts({ replaced }: ResolvedProfile): Problem[] {
  return [...replaced].flatMap(([loser, winner]) => findPluginConflict(loser, winner) ?? []);
}

function findPluginConflict(loser: Section, winner: Section): Problem | undefined {
  if (loser.kind !== 'plugin' || !hasGuard(loser) || loser.guardHash === winner.guardHash) return undefined;
  const loserInclude = findEditableInclude(loser.file) as NameReference;
  const winnerInclude = findEditableInclude(winner.file) as NameReference;
  const hint = `Remove the line at ${formatPosition(winnerInclude)} or at ${formatPosition(loserInclude)}, or put each into a profile of its own with [include:profile].`;
  const hasDifferentPins =
    loserInclude !== winnerInclude && loserInclude.name === winnerInclude.name && loser.stored?.[0]?.pinned;
  const patchLabels = [winner, loser].flatMap((plugin) =>
    [...listSectionPatches(plugin).values()].map(({ label }) => label),
  );
  const pinsHint = hasDifferentPins
    ? `Run hatrack update ${quoteShellWord(winnerInclude.name)}, which pins both to the same commit. `
    : '';
  return createErrorAt(
    winnerInclude,
    `Two includes provide the plugin "${winner.name}" with different guards, and only one can load: ${formatOrigins(winner, loser).join(' and ')}.`,
    (patchLabels.length > 0 ? `Check the patches ${patchLabels.join(', ')}. ` : pinsHint) + hint,
  );
}

/** Returns a warning that the included item `loser` is replaced, unless the replacement is evidently intentional. */
function findReplacementWarning(loser: Section, winner: Section, { options }: Source): Problem | undefined {
  if (!isItem(loser) || !isIncluded(loser) || getSourceId(loser) === getSourceId(winner)) return undefined;
  // The same file is included twice, from two checkouts.
  if (loser.file.worktreePath === winner.file.path || winner.file.worktreePath === loser.file.path) return undefined;
  const loserInclude = findEditableInclude(loser.file) as NameReference;
  const winnerInclude = findEditableInclude(winner.file);
  const isSameAudience =
    loser.file.personal === winner.file.personal && loser.file.isUserSource === winner.file.isUserSource;
  if (winnerInclude ? winnerInclude === loserInclude && winner.file.isPackaged : !isSameAudience) return undefined;
  const sharesProfile = loser.profiles.some((profile) => winner.profiles.includes(profile));
  if (!sharesProfile && !(winnerInclude && [...loser.profiles, ...winner.profiles].includes(BASE_PROFILE)))
    return undefined;
  // A committed file remains regardless of resolution, and the deploy reports the consequences.
  const isCommitted = options.commit && !loser.file.personal && isInBase(loser);
  if ((isCommitted && winner.file.personal && KINDS[loser.kind].directory) || hasSameSectionContent(loser, winner))
    return undefined;
  const item = `${loser.isCompanion ? 'shared files' : winner.kind} "${winner.name}"`;
  if (!winnerInclude)
    return createWarningAt(winner, `This replaces the ${item} of ${loserInclude.name}.`, 'Rename it to keep both.');
  return createWarningAt(
    winnerInclude,
    `Two includes provide the ${item}: ${formatOrigins(winner, loser).join(' replaces ')}.`,
    'Put them into different profiles with [include:profile], or include a smaller directory.',
  );
}

/**
 * Returns the labels of both sections' files. A label has no ref, so equal labels are replaced by their include lines.
 */
function formatOrigins(first: Section, second: Section): string[] {
  return [first, second].map(({ file }) => {
    const line = first.file.label === second.file.label && findEditableInclude(file);
    return line ? `${line.name} at ${formatPosition(line)}` : file.label;
  });
}

/**
 * Whether a section is a replaceable item. The items of a plugin are represented by the plugin.
 * An included companion file counts, because the skills of two publishers may share files at one path.
 */
function isItem(section: Section): boolean {
  const { kind, isCompanion, plugin } = section;
  return (
    KINDS[kind].mergeMode === 'replaces' && (!isCompanion || isIncluded(section)) && (!plugin || kind === 'plugin')
  );
}

function isIncluded({ file }: Section): boolean {
  return !!file.includedBy && !file.label.startsWith('builtin:');
}

/** Returns the nearest `[include]` line that leads to the file and is in a source that the user can edit. */
function findEditableInclude({ includedBy }: SourceFile): NameReference | undefined {
  return includedBy?.file.isPackaged ? findEditableInclude(includedBy.file) : includedBy;
}
