import { join } from 'node:path';
import { isPersonalByName } from '../../claude/project-paths.ts';
import { WHOLE_FILE } from '../../documents/selector.ts';
import { readItemField } from '../../guards/hooks.ts';
import { createRecord } from '../../ownership/entries.ts';
import { BASE_PROFILE } from '../../source/model.ts';
import { formatPosition } from '../../source/problems.ts';
import { getItemKey } from '../../source/resolve.ts';
import { isTracked } from '../../util/git-types.ts';
import { hasExecutableBit } from '../../util/paths.ts';
import { getDestination } from '../../workspace/snapshot.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { type FoundItem, findItems, findSizeError, getItemRootPath } from './find-items.ts';
import { type ImportContext, type ImportResult, mergeResults, SECRET_REASON, skipPath } from './import-result.ts';
import { containsSecret, findStorageError, type ItemFile, storeFiles } from './stored-files.ts';
import { isUnderSymlink, type SymlinkResolver } from './symlinks.ts';

const COMMITTED_REASON = 'committed items keep working; to move one, pass its path to hatrack import';

/** Stores the project's unmanaged items under `.hatrack/<profile>/`. */
export function importItems(context: ImportContext, symlinks: SymlinkResolver): ImportResult {
  const { workspace, source, records } = context;
  const { snapshot } = workspace;
  const getMainPath = ({ files }: FoundItem): string => `.claude/${files[0]}`;
  const isSymlinked = (item: FoundItem): boolean => !!snapshot.getProjectFile(getMainPath(item)).symlink;
  const results: Partial<ImportResult>[] = [];
  const items: FoundItem[] = [];
  for (const item of listSelectedItems(context)) {
    const sizeError = findSizeError(join(workspace.project.root, '.claude'), item);
    if (sizeError) results.push(skipPath(getMainPath(item), sizeError));
    else items.push(item);
  }
  // A regular file takes precedence over a symlink to it.
  items.sort((a, b) => Number(isSymlinked(a)) - Number(isSymlinked(b)));

  const sectionsByKey = new Map(
    source.sections.filter(({ isCompanion }) => !isCompanion).map((section) => [getItemKey(section), section]),
  );
  const usedRealPaths = new Set(records.map((record) => getDestination(snapshot, record).realPath));
  const importedKeys = new Set<string>();
  const findCollision = (item: FoundItem, realPath: string): string | undefined => {
    const section = item.hasMainFile ? sectionsByKey.get(getItemKey(item)) : undefined;
    if (section) return `the source already defines that name, at ${formatPosition(section)}`;
    if (usedRealPaths.has(realPath)) return 'it is a link to another item';
    if (item.hasMainFile && importedKeys.has(getItemKey(item)))
      return 'its name differs only in letter case from another';
    return undefined;
  };
  for (const item of items) {
    const { realPath } = snapshot.getProjectFile(getMainPath(item));
    const result = importItem(context, symlinks, item, findCollision(item, realPath));
    results.push(result);
    if (!result.adopted?.length) continue;
    usedRealPaths.add(realPath);
    if (item.hasMainFile) importedKeys.add(getItemKey(item));
  }
  return mergeResults(results);
}

/** Lists the selected items, each without its managed files. Selecting one file of a skill selects the skill. */
function listSelectedItems({ workspace: { project }, selection, records }: ImportContext): FoundItem[] {
  const managedPaths = new Set(records.map(({ path }) => path));
  return findItems(join(project.root, '.claude'), project.worktreeRoot)
    .filter(({ files }) => files.some((file) => selection.includes(`.claude/${file}`)))
    .map((item) => ({
      ...item,
      hasMainFile: item.hasMainFile && !managedPaths.has(`.claude/${item.files[0]}`),
      files: item.files.filter((file) => !managedPaths.has(`.claude/${file}`)),
    }))
    .filter(({ files }) => files.length > 0);
}

function importItem(
  context: ImportContext,
  symlinks: SymlinkResolver,
  item: FoundItem,
  collision: string | undefined,
): Partial<ImportResult> {
  const { workspace, selection, targets, profile } = context;
  const { snapshot } = workspace;
  const paths = item.files.map((file) => `.claude/${file}`);
  const mainPath = paths[0] as string;
  const mainFile = snapshot.getProjectFile(mainPath);
  if (mainFile.error) return skipPath(mainPath, mainFile.error);
  const isCommitted = isTracked(mainFile.symlink ?? mainFile);
  if (isCommitted && selection.isImplicit)
    return { ...skipPath(mainPath, COMMITTED_REASON), hasSkippedCommittedItem: true };
  const personalReason = findPersonalReason(workspace, mainPath);
  if (personalReason && selection.isImplicit && targets.default.scope === 'team')
    return skipPath(mainPath, personalReason);

  const files: ItemFile[] = [];
  const skippedFiles: Partial<ImportResult>[] = [];
  for (const path of paths) {
    const { content, mode, error } = snapshot.getProjectFile(path);
    // A personal file, such as an ignored .env, is not part of an otherwise shared skill.
    const skipReason = !personalReason && !error && findPersonalReason(workspace, path);
    if (skipReason) skippedFiles.push(skipPath(path, skipReason));
    else if (content === undefined)
      return skipPath(mainPath, error ?? `${path === mainPath ? 'it' : path} is not a file`);
    else
      files.push({ label: path, itemPath: path.slice('.claude/'.length), content, executable: hasExecutableBit(mode) });
  }
  const hasSecret = !isCommitted && containsSecret(files);
  const target = personalReason || (hasSecret && !selection.isImplicit) ? targets.personal : targets.default;
  if (hasSecret && target.scope !== 'local') return skipPath(mainPath, SECRET_REASON);
  if (isCommitted && target.scope === 'local') return skipPath(mainPath, 'git tracks it, so only --team moves it');
  if (personalReason && target.scope === 'team' && isPersonalByName(mainPath))
    return skipPath(mainPath, personalReason);
  // The originals remain for an import into the team's base, and for a committed item that goes to the user source.
  const isCopy = target.scope === 'team' ? profile === BASE_PROFILE : isCommitted;
  const reason =
    collision ??
    context.blockedReasons?.get(mainPath) ??
    findStorageError(context, target, item.kind, files) ??
    (isCopy ? undefined : symlinks.findMoveError(getItemRootPath(item)));
  if (reason) return skipPath(mainPath, reason);

  const hooks = item.hasMainFile ? readItemField(files[0]?.content, 'hooks') : undefined;
  return mergeResults([
    storeFiles(context, target, files),
    isCopy ? {} : adoptOriginals(context, symlinks, files),
    { components: [{ key: mainPath, item, hooks, isCopy }] },
    ...skippedFiles,
  ]);
}

/** Removes the symlinks among `files`, and records the other files as managed, so that a switch can remove them. */
function adoptOriginals(
  { workspace, profile, deployedProfiles }: ImportContext,
  symlinks: SymlinkResolver,
  files: ItemFile[],
): ImportResult {
  const result = symlinks.planRemoval(files.map(({ label }) => label));
  for (const { label: path, content } of files) {
    if (isUnderSymlink(result.removedSymlinks, path)) continue;
    // A switch never removes a tracked file, so it is removed now unless its profile is deployed.
    if (!deployedProfiles.includes(profile) && isTracked(workspace.snapshot.getProjectFile(path)))
      result.rewrites.push([join(workspace.project.root, path), { content: undefined }]);
    else result.adoptedRecords.push(createRecord({ path, selector: WHOLE_FILE, body: content, layer: 'personal' }));
  }
  return result;
}

/** Returns the reason why `path` is a personal file, or undefined if it can be shared. */
function findPersonalReason({ project, snapshot }: Workspace, path: string): string | undefined {
  const { gitStatus, symlink } = snapshot.getProjectFile(path);
  if (project.isInGit && (!gitStatus || (symlink && !symlink.gitStatus))) return 'git ignores it';
  return isPersonalByName(path) ? 'its name marks it as personal' : undefined;
}
