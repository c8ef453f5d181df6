import { join, resolve } from 'node:path';
import { getItemAliases, getNamespaceKey } from '../../claude/aliases.ts';
import type { InventoryItem } from '../../claude/items.ts';
import { getPersonalVariantPath, PERSONAL_SETTINGS_PATH } from '../../claude/project-paths.ts';
import type { CompiledProfile } from '../../compile/compile-profile.ts';
import type { ExcludedItem } from '../../compile/exclusion-blockers.ts';
import { formatOriginPosition } from '../../compile/origins.ts';
import { listItemPaths } from '../../compile/outputs.ts';
import { compileWorkspaceProfile } from '../../compile/read-context.ts';
import { assignScopeRulePaths } from '../../compile/scopes.ts';
import { openProjectContext } from '../../deploy/plan-deploy.ts';
import { selectProfile } from '../../deploy/select-profile.ts';
import { findShadowedSections } from '../../deploy/shadowed-items.ts';
import type { DesiredEntry } from '../../ownership/entries.ts';
import { isTeamLayer } from '../../ownership/layers.ts';
import { matchesPathArgument, resolvePathArgument } from '../../project/path-arguments.ts';
import { findLostItems } from '../../session/lost-items.ts';
import { listUnmanagedInventory } from '../../session/unmanaged-items.ts';
import { isInstructionKind } from '../../source/kinds.ts';
import type { Section, Source } from '../../source/model.ts';
import { listSectionPatches } from '../../source/patches.ts';
import type { ItemAlias } from '../../source/patterns.ts';
import { formatPosition, listSectionPositions } from '../../source/problems.ts';
import { getItemKey } from '../../source/resolve.ts';
import type { Project } from '../../state/project.ts';
import { lstatIfExists } from '../../system/files.ts';
import { UsageError } from '../../util/errors.ts';
import { isInside } from '../../util/paths.ts';
import { suggestName } from '../../util/suggestions.ts';

interface SectionPosition {
  header: string;
  file: string;
  line: number;
}

/** Describes a section, or an unmanaged item that a pattern excludes. For the latter, the position is the pattern's. */
export interface SectionExplanation extends SectionPosition {
  /** The files that it is written to in this profile. Empty if it is not deployed. */
  outputs: { path: string; isTeam: boolean }[];
  replacedSections: SectionPosition[];
  /** The labels of the patches of its files. */
  patches?: string[];
  /** Why it is not deployed or not loaded. */
  reason: string | null;
  /** Whether an excluded item loads nevertheless. */
  isStillLoaded?: boolean;
  /** The file of an unmanaged item, or its owner if it has no file. */
  itemOrigin?: string;
}

export interface UnmanagedMatch extends Pick<InventoryItem, 'kind' | 'name' | 'owner' | 'file'> {
  /** Another root whose profile masks the item. */
  maskingRoot?: string;
}

export interface Explanation {
  profile: string;
  sections: SectionExplanation[];
  /** Whether hatrack writes to the path that the subject names. */
  isGenerated: boolean;
  /** The matching unmanaged items that no pattern excludes. */
  unmanagedItems: UnmanagedMatch[];
}

/** The argument of `explain`, interpreted both as a path and as a name. */
interface Query {
  project: Project;
  /** Relative to the project root. */
  path: string;
  /** In lower case, without the slash of `/command` and the brackets of `[header]`. */
  name: string;
}

export function explainSubject(project: Project, subject: string, requestedProfile: string | undefined): Explanation {
  const { workspace, source, currentProfile, adoptedRecords } = openProjectContext(project);
  const profile = selectProfile(source, requestedProfile, currentProfile);
  const compiled = compileWorkspaceProfile(workspace, source, profile);
  const path = resolvePathArgument(project, subject);
  const query: Query = { project, path, name: subject.toLowerCase().replace(/^\/(?!.*\/)|^\[|\]$/g, '') };
  const entriesAtPath = compiled.entries.filter((entry) => matchesPathArgument(project, path, entry.path));
  const isGenerated = entriesAtPath.length > 0;
  const sections = findMatchingSections(query, source, entriesAtPath);
  const hasSection = (item: InventoryItem): boolean =>
    item.owner === 'project' && !item.file && sections.some((section) => getItemKey(section) === getItemKey(item));
  const excludedItems = compiled.excluded.filter(({ item }) => isMatchingItem(query, item) && !hasSection(item));

  const isExplained = isGenerated || sections.length > 0 || excludedItems.length > 0;
  const unmanagedItems = isExplained
    ? []
    : listUnmanagedInventory(workspace, { adoptedRecords }).filter((item) => isMatchingItem(query, item));
  if (!isExplained && unmanagedItems.length === 0 && !lstatIfExists(join(project.root, path))) {
    const names = [...source.sections, ...source.dormant].map(({ name }) => name).filter(Boolean);
    throw new UsageError(`No section, item or file is named "${subject}".`, [
      suggestName(subject, names, "hatrack list --verbose    shows every profile's items"),
    ]);
  }

  const maskingRoots = new Map(
    findLostItems(workspace, compiled.entries).flatMap(({ root, items }) =>
      items.map((item) => [getNamespaceKey(item), root]),
    ),
  );
  return {
    profile,
    sections: [
      ...explainSections(sections, source, compiled, maskingRoots, findShadowedSections(workspace, compiled)),
      ...excludedItems.map(explainExcludedItem),
    ],
    isGenerated,
    unmanagedItems: unmanagedItems.map((item) => ({ ...item, maskingRoot: maskingRoots.get(getNamespaceKey(item)) })),
  };
}

function findMatchingSections(
  { project, path, name }: Query,
  source: Source,
  entriesAtPath: DesiredEntry[],
): Section[] {
  const rulePaths = assignScopeRulePaths(source);
  const originPositions = new Set(entriesAtPath.map(({ origin }) => formatOriginPosition(origin)));
  const isWrittenToPath = (section: Section): boolean => {
    const rulePath = isInstructionKind(section.kind) && rulePaths.get(section.scope);
    if (rulePath && [rulePath, getPersonalVariantPath(rulePath)].includes(path)) return true;
    const itemPaths = path === '' ? [] : listItemPaths(section);
    if (itemPaths.some((itemPath) => matchesPathArgument(project, path, `.claude/${itemPath}`))) return true;
    return listSectionPositions(section).some((position) => originPositions.has(position));
  };
  return [...source.sections, ...source.dormant].filter(
    (section) => isWrittenToPath(section) || listSearchNames(section).includes(name),
  );
}

function isMatchingItem({ project, path, name }: Query, item: InventoryItem): boolean {
  // A server or hook shares its file with others, so the path does not identify it.
  const ownFile = item.kind === 'mcp' || item.kind === 'hook' ? undefined : item.file;
  if (path !== '' && ownFile && isInside(resolve(project.root, path), ownFile)) return true;
  return getItemAliases(item).some((alias) =>
    listSearchNames({ ...alias, header: '', scope: '' }).includes(name.replaceAll('/', ':')),
  );
}

/** Returns the lower-case names by which a section or item can be looked up. */
function listSearchNames({ kind, name, header, scope }: ItemAlias & Pick<Section, 'header' | 'scope'>): string[] {
  const names =
    kind === 'text' || kind === 'memory'
      ? [header, scope]
      : [name, name.replaceAll('/', ':'), `${kind}:${name}`, header];
  return names.filter(Boolean).map((searchName) => searchName.toLowerCase());
}

/** `maskingRoots` maps the namespace key of an item to another root whose profile masks it. */
function explainSections(
  sections: Section[],
  source: Source,
  compiled: CompiledProfile,
  maskingRoots: Map<string, string>,
  shadowingPaths: Map<Section, string>,
): SectionExplanation[] {
  const entriesByPosition = Map.groupBy(
    compiled.entries.filter(({ selector }) => selector.type !== 'head'),
    ({ origin }) => formatOriginPosition(origin),
  );
  const installations = compiled.entries.flatMap(({ installation }) => installation ?? []);
  const activeSections = new Set(compiled.resolved.sections);
  return sections.map((section) => {
    const entries = listSectionPositions(section).flatMap((position) => entriesByPosition.get(position) ?? []);
    const outputs = new Map(entries.map((entry) => [entry.path, { path: entry.path, isTeam: isTeamLayer(entry) }]));
    const installation = installations.find(({ section: plugin }) => plugin.name === section.plugin);
    if (installation && activeSections.has(section))
      outputs.set(installation.pluginDirectory, { path: installation.pluginDirectory, isTeam: false });
    const replacedSections = [...compiled.resolved.replaced]
      .filter(([, replacement]) => replacement === section)
      .map(([replaced]) => toSectionPosition(replaced));
    const emptyReason = outputs.size > 0 ? null : 'It is empty, or later sections override all of it.';
    const maskingRoot = maskingRoots.get(getNamespaceKey(section));
    const maskReason = maskingRoot && `The profile in ${maskingRoot} hides it here too. hatrack run loads it.`;
    const shadowingPath = shadowingPaths.get(section);
    const shadowReason = shadowingPath && `Your own ${shadowingPath} loads instead. Rename one of the two.`;
    const reason = findInactiveReason(section, source, compiled) ?? shadowReason ?? maskReason ?? emptyReason;
    const patchLabels = [...listSectionPatches(section).values()].map(({ label }) => label);
    const patches = patchLabels.length > 0 ? patchLabels : undefined;
    return { ...toSectionPosition(section), outputs: [...outputs.values()], replacedSections, patches, reason };
  });
}

function toSectionPosition({ header, file, line }: Section): SectionPosition {
  return { header, file: file.label, line };
}

/** Returns why `section` is not deployed or not loaded, or undefined if it is both. */
function findInactiveReason(section: Section, source: Source, compiled: CompiledProfile): string | undefined {
  const { kind, name, scope, profiles } = section;
  const { sections, duplicates, replaced, excluded, masked } = compiled.resolved;
  if (source.dormant.includes(section))
    return `It is dormant: only the root supplies items. Add "parent: ${kind}" under [inherit] there, or deploy with --root ${scope}.`;
  if (compiled.shadowedByTeam.get(getItemKey(section)) === section)
    return 'The project has an item of that name, which takes precedence.';
  const mask = masked.get(section);
  if (mask?.isUnlisting) return `It is unlisted by ${formatPosition(mask)}, and can only be invoked manually.`;
  if (mask) return `It is hidden by ${formatPosition(mask)}. Its files stay deployed, because a guard needs them.`;
  if (sections.includes(section)) {
    const isOmittedServer = kind === 'mcp' && compiled.omittedServers.includes(name);
    return isOmittedServer ? "Only the main checkout's outermost root sets local-scope servers." : undefined;
  }
  if (duplicates.has(section)) return 'Another line includes the same text, which loads once.';
  const replacement = replaced.get(section);
  if (replacement) return `It is replaced by [${replacement.header}] at ${formatPosition(replacement)}.`;
  const pattern = excluded.get(section);
  if (pattern) return `It is excluded at ${formatPosition(pattern)}.`;
  if (profiles.length === 0) return 'It is excluded in its own scope.';
  return `It belongs to ${profiles.join(' and ')}: hatrack deploy ${profiles[0]}`;
}

function explainExcludedItem(excludedItem: ExcludedItem): SectionExplanation {
  const { item, pattern, blocker } = excludedItem;
  return {
    header: `${item.kind}:${item.name}`,
    file: pattern.file.label,
    line: pattern.line,
    outputs: [],
    replacedSections: [],
    reason: describeExclusion(excludedItem),
    isStillLoaded: !!blocker,
    itemOrigin: item.file ?? item.owner,
  };
}

function describeExclusion({ pattern, blocker }: ExcludedItem): string {
  if (blocker) return `This line excludes it, but it still loads: ${blocker.reason}. ${blocker.hint}`;
  if (pattern.isUnlisting) return 'This line unlists it, so the model does not see it, and you can still invoke it.';
  return `This line excludes it, so it is hidden through ${PERSONAL_SETTINGS_PATH}.`;
}
