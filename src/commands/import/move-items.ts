import { join } from 'node:path';
import { listItemPaths } from '../../compile/outputs.ts';
import type { ObservedFile } from '../../ownership/destination.ts';
import { readSectionHooks } from '../../session/guards/hook-dependencies.ts';
import { KINDS } from '../../source/kinds.ts';
import { BASE_PROFILE, type Section, type SourceFile } from '../../source/model.ts';
import { formatPosition } from '../../source/problems.ts';
import { isInBase } from '../../source/profiles.ts';
import { getItemKey } from '../../source/resolve.ts';
import { hasExecutableBit } from '../../util/paths.ts';
import { getItemRootPath } from './find-items.ts';
import { type ImportContext, type ImportResult, mergeResults, SECRET_REASON, skipPath } from './import-result.ts';
import { containsSecret, findStorageError, type ItemFile, storeFiles } from './stored-files.ts';
import { isUnderSymlink, type SymlinkResolver } from './symlinks.ts';
import type { TargetSource } from './target-sources.ts';

/** Moves each selected stored item into the directory of the target profile, or into the explicitly selected source. */
export function moveItems(context: ImportContext, symlinks: SymlinkResolver): ImportResult {
  const { source, profile, selection, targets } = context;
  const items = source.sections.filter((section) => KINDS[section.kind].directory);
  const selectedKeys = new Set(
    items.filter((section) => listSelectablePaths(section).some(selection.includes)).map(getItemKey),
  );
  const isInTarget = (section: Section): boolean =>
    section.profiles.includes(profile) &&
    (!targets.explicit || targets.explicit === getSectionSource(context, section));
  const existingKeys = new Set(items.filter((section) => isInTarget(section) && !section.isCompanion).map(getItemKey));
  const keysToMove = selectedKeys.difference(existingKeys);
  const usedPaths = new Set<string>();
  const results: Partial<ImportResult>[] = [];
  for (const section of items) {
    if (!keysToMove.has(getItemKey(section)) || isInTarget(section)) continue;
    const paths = listItemPaths(section);
    const isDuplicate = paths.some((path) => usedPaths.has(path));
    for (const path of paths) usedPaths.add(path);
    results.push(moveItem(context, symlinks, section, isDuplicate));
  }
  return mergeResults(results);
}

function moveItem(
  context: ImportContext,
  symlinks: SymlinkResolver,
  section: Section,
  isDuplicate: boolean,
): Partial<ImportResult> {
  const { workspace, profile, selection, targets, deployedProfiles } = context;
  const { snapshot, state } = workspace;
  const origin = getSectionSource(context, section);
  const target = targets.explicit ?? origin;
  const itemPaths = listItemPaths(section);
  const paths = itemPaths.map((itemPath) => `.claude/${itemPath}`);
  const mainPath = paths[0] as string;
  const originals = (section.stored ?? []).map(({ file }) => file);
  if (isDuplicate || originals.length === 0 || !originals.every((file) => isStoredDirectlyIn(origin, file)))
    return skipPath(mainPath, formatManualMoveHint(section, profile));

  const files = originals.map(({ path, label }, index): ItemFile => {
    const { content, mode } = snapshot.readFile(path) as ObservedFile;
    const deployedPath = paths[index] as string;
    return {
      label: selection.includes(deployedPath) ? deployedPath : label,
      itemPath: itemPaths[index] as string,
      content,
      executable: hasExecutableBit(mode),
    };
  });
  if (target !== origin && origin.scope === 'team')
    return skipPath(mainPath, 'it belongs to the team source, and teammates would lose it');
  if (target !== origin && target.scope !== 'local' && containsSecret(files)) return skipPath(mainPath, SECRET_REASON);
  const records = state.records.filter(({ path }) => paths.includes(path));
  const isLeavingBase = profile !== BASE_PROFILE && records.length > 0 && isInBase(section);
  const reason =
    context.blockedReasons?.get(formatPosition(section)) ??
    findStorageError(context, target, section.kind, files) ??
    (isLeavingBase ? symlinks.findMoveError(getItemRootPath({ ...section, files: itemPaths })) : undefined);
  if (reason) return skipPath(mainPath, reason);

  const symlinkRemoval = symlinks.planRemoval(isLeavingBase ? paths : []);
  // If `profile` is deployed, its files remain and move to the personal layer, although git still tracks them.
  const retainedRecords = profile !== BASE_PROFILE && deployedProfiles.includes(profile) ? records : [];
  return mergeResults([
    storeFiles(context, target, files),
    symlinkRemoval,
    {
      components: [{ key: formatPosition(section), item: section, hooks: readSectionHooks(section) }],
      rewrites: originals.map(({ path }) => [path, { content: undefined }]),
      adoptedRecords: retainedRecords
        .filter(({ path }) => !isUnderSymlink(symlinkRemoval.removedSymlinks, path))
        .map((record) => ({ ...record, layer: 'personal' })),
    },
  ]);
}

/** Whether the file is in the item directory of `source`, and is not reached through a symlink. */
function isStoredDirectlyIn({ itemDirectory, itemDirectoryLabel }: TargetSource, { path, label }: SourceFile): boolean {
  return (
    label.startsWith(`${itemDirectoryLabel}/`) && path === join(itemDirectory, label.slice(itemDirectoryLabel.length))
  );
}

/** Names the line to edit for an item that `import` cannot move. For an included item, that is the include line. */
function formatManualMoveHint(section: Section, profile: string): string {
  let includeLine = section.stored || section.file.isPackaged ? section.file.includedBy : undefined;
  while (includeLine?.file.isPackaged) includeLine = includeLine.file.includedBy;
  if (!includeLine) return `it comes from ${formatPosition(section)}, so name its profile there`;
  const [currentProfile = BASE_PROFILE] = section.profiles;
  const header = profile === BASE_PROFILE ? 'include' : `include:${profile}`;
  const canExtend = currentProfile !== BASE_PROFILE && profile !== BASE_PROFILE;
  const alternative = canExtend ? `, or let ${profile} extend ${currentProfile}` : '';
  return `it comes with the include at ${formatPosition(includeLine)}; move that line under [${header}]${alternative}`;
}

function getSectionSource({ targets }: ImportContext, { file }: Section): TargetSource {
  if (file.isUserSource) return targets.user;
  return file.personal && !file.label.startsWith(`${targets.team.itemDirectoryLabel}/`) ? targets.local : targets.team;
}

/** Lists the paths that select `section`: its deployed files and its stored files. */
function listSelectablePaths(section: Section): string[] {
  return [
    ...listItemPaths(section).map((path) => `.claude/${path}`),
    ...(section.stored ?? []).map(({ file }) => file.path),
  ];
}
