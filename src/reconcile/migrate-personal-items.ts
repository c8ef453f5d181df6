// 0.2.0 stored personal items in `.hatrack/`, each with a line in hatrack's block of `info/exclude`.
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { readExcludeList } from '../project/git-excludes.ts';
import { readCopies } from '../project/hidden-file-copies.ts';
import { listHistoryFiles } from '../project/history.ts';
import { createProject } from '../project/open-project.ts';
import { isTrackedDirectory, listPersonalDirectories } from '../reader/personal-directory.ts';
import { formatExcludeList, listExcludedPaths } from '../state/git-exclude-list.ts';
import { EMPTY_MANIFEST } from '../state/manifest.ts';
import type { Project } from '../state/project.ts';
import { planStateWrite, type Step } from '../state/steps.ts';
import { formatCopies, type HiddenFileCopies, isHash } from '../state/store.ts';
import { listTree, lstatIfExists, readBytes, readText, resolveRealPath } from '../system/files.ts';
import { createGitView } from '../system/git.ts';
import { findRepository, listLinkedWorktrees } from '../system/repository.ts';
import { hashContent } from '../util/content.ts';
import { HATRACK_DIRECTORY } from '../util/file-names.ts';
import { isTracked, type Repository } from '../util/git-types.ts';
import { getValueAt, tryParseJson } from '../util/json.ts';
import { isInside, listAncestorDirectories, toRelativePath } from '../util/paths.ts';
import { planIgnoreFile } from '../workspace/personal-directory.ts';
import { applySteps } from './apply.ts';
import { planExcludeListWrite } from './plan/git-exclude.ts';

/** `<profile>/<kind>/<name>`, relative to a directory of stored items. */
const ITEM_PATH = /^[^./][^/]*\/[^/]+\/./s;

/** The directories between which a project's items move. Item paths are relative to both. */
interface Migration {
  project: Project;
  repository: Repository;
  from: string;
  to: string;
}

/** The part of a version 2 history entry that lists whole files. */
interface StoredEntry {
  files: { path: string; body: { stored: string } | null; after: string | null }[];
}

/** Moves the personal items of 0.2.0 that apply to `project` to the personal directory. The caller holds the mutex. */
export function migratePersonalItems(project: Project): void {
  for (const directory of listPersonalDirectories(project)) applySteps(planMigration(project, directory));
}

export function hasItemsToMigrate(project: Project): boolean {
  return listPersonalDirectories(project).some((directory) => planMigration(project, directory).length > 0);
}

/** Each file is ignored before and after its atomic rename, and its exclude line is removed last, so a rerun resumes. */
function planMigration(currentProject: Project, to: string): Step[] {
  const root = dirname(to);
  const project = root === currentProject.root ? currentProject : createProject(root, findRepository(root));
  const { repository, worktreeRoot } = project;
  if (!repository) return [];
  const excludeList = readExcludeList(repository);
  const excludedPaths = listExcludedPaths(project, excludeList);
  const from = resolveRealPath(join(root, HATRACK_DIRECTORY));
  const pathPrefix = `${toRelativePath(worktreeRoot, from)}/`;
  const excludedItems = excludedPaths.flatMap((path) =>
    path.startsWith(pathPrefix) ? path.slice(pathPrefix.length) : [],
  );
  if (!excludedItems.some((item) => ITEM_PATH.test(item)) || (lstatIfExists(to) && isTrackedDirectory(to))) return [];

  const migration = { project, repository, from, to };
  const copyList = readCopies(project, EMPTY_MANIFEST);
  const items = findItems(migration, excludedItems, copyList.copies);
  if (items.size === 0) return [];
  const existingItems = [...new Set(items.values())].filter((item) => lstatIfExists(join(from, item)));
  // If the destination exists, both files remain, and the old file retains its exclude line.
  const blockedItems = existingItems.filter((item) => lstatIfExists(join(to, item)));
  const movedItems = existingItems.filter((item) => !blockedItems.includes(item));
  const migratedItems = new Map([...items].filter(([, item]) => !blockedItems.includes(item)));
  const obsoletePaths = new Set([...migratedItems].flat().map((item) => pathPrefix + item));
  const interimPaths = [...new Set([...excludedPaths, ...existingItems.map((item) => pathPrefix + item)])];
  const interimContent = formatExcludeList(project, excludeList, interimPaths, false);
  const finalPaths = interimPaths.filter((path) => !obsoletePaths.has(path));
  const latest = Object.fromEntries(
    Object.entries(copyList.copies.latest).filter(([path]) => !obsoletePaths.has(path)),
  );
  const parents = [...migratedItems.values()].flatMap((item) => listAncestorDirectories(dirname(join(from, item))));
  const prunedDirectories = [...new Set(parents)]
    .filter((path) => isInside(from, path))
    .sort((a, b) => b.length - a.length);
  return [
    ...planIgnoreFile(project, to),
    ...planExcludeListWrite(excludeList, excludeList.content, interimContent),
    ...planHistoryUpdate(migration, migratedItems),
    ...planStateWrite(
      copyList.path,
      copyList.text,
      formatCopies({ ...copyList.copies, latest }) ?? (copyList.text && '{}'),
    ),
    ...movedItems.map((item): Step => ({ type: 'rename', from: join(from, item), to: join(to, item) })),
    ...prunedDirectories.map((path): Step => ({ type: 'prune', path })),
    ...planExcludeListWrite(excludeList, interimContent, formatExcludeList(project, excludeList, finalPaths, false)),
  ];
}

/** Returns the current path of each personal file, keyed by the path that 0.2.0 recorded. */
function findItems(
  { project, from, to }: Migration,
  excludedItems: string[],
  { latest }: HiddenFileCopies,
): Map<string, string> {
  const pathPrefix = `${toRelativePath(project.worktreeRoot, from)}/`;
  const git = createGitView(project.worktreeRoot, '', [pathPrefix.slice(0, -1)], []);
  const untracked = new Set(
    listTree(from).filter(
      (item) => ITEM_PATH.test(item) && !isTracked({ gitStatus: git.getStatus(pathPrefix + item) }),
    ),
  );
  const unexcludedItems = [...untracked.difference(new Set(excludedItems))];
  const stripProfile = (item: string): string => item.slice(item.indexOf('/'));
  // Renaming a directory, as with git mv, moves an untracked file to a path that its exclude line does not match.
  const isRenamed = (item: string, candidate: string): boolean =>
    stripProfile(candidate) === stripProfile(item) ||
    (!!lstatIfExists(join(from, candidate))?.isFile() &&
      latest[pathPrefix + item]?.hash === hashContent(readBytes(join(from, candidate)) ?? ''));

  const items = new Map<string, string>();
  for (const item of excludedItems.filter((path) => ITEM_PATH.test(path))) {
    const exists = !!lstatIfExists(join(from, item));
    if (exists ? untracked.has(item) : lstatIfExists(join(to, item))) items.set(item, item);
    else if (!exists)
      for (const candidate of unexcludedItems.filter((path) => isRenamed(item, path)))
        items.set(items.has(item) ? candidate : item, candidate);
  }
  // A skill moves as a whole, including its unmanaged files.
  const skills = [...items.values()].flatMap((item) => /^([^/]+\/skills\/[^/]+\/)SKILL\.md$/.exec(item)?.[1] ?? []);
  for (const item of unexcludedItems) if (skills.some((skill) => item.startsWith(skill))) items.set(item, item);
  return items;
}

/** Rewrites the paths in each worktree's history, so that `undo` writes no personal item back to `.hatrack/`. */
function planHistoryUpdate({ project, repository, from, to }: Migration, items: Map<string, string>): Step[] {
  const otherProjects = listLinkedWorktrees(repository).flatMap((worktreeRoot) => {
    const worktreeRepository = findRepository(worktreeRoot);
    return worktreeRoot !== project.worktreeRoot && worktreeRepository?.worktreeRoot === worktreeRoot
      ? createProject(join(worktreeRoot, project.prefix), worktreeRepository)
      : [];
  });
  return [project, ...otherProjects].flatMap((owner) => {
    const destinations = new Map([...items].map(([oldItem, item]) => [join(from, oldItem), join(to, item)]));
    const getDestination = (path: string): string | undefined => destinations.get(resolve(owner.root, path));
    // Read newest first, to follow moves back. Write oldest first, so that a resumed run still finds each move.
    return listHistoryFiles(owner.stateDirectory)
      .toReversed()
      .map((entryPath) => {
        const entry = readStoredEntry(owner, entryPath);
        const migratedFiles = entry?.files.filter(({ path }) => getDestination(path)) ?? [];
        if (!entry || migratedFiles.length === 0) return [];
        // A move between profiles removed the same content from a path that no longer has an exclude line.
        for (const { path, body, after } of entry.files) {
          const realPath = resolve(owner.root, path);
          const isMoved = after === null && migratedFiles.some((file) => file.after === body?.stored);
          if (isMoved && isInside(from, realPath)) destinations.set(realPath, join(to, toRelativePath(from, realPath)));
        }
        const files = entry.files.map((file) => {
          const path = getDestination(file.path);
          return path ? { ...file, path: isAbsolute(file.path) ? path : toRelativePath(owner.root, path) } : file;
        });
        return planEntryWrite(owner, entryPath, { ...entry, files });
      })
      .toReversed()
      .flat();
  });
}

function readStoredEntry({ storeDirectory }: Project, entryPath: string): StoredEntry | undefined {
  const hash = getValueAt(tryParseJson(readText(entryPath)), ['stored']);
  const entry = isHash(hash) ? tryParseJson(readText(join(storeDirectory, hash))) : undefined;
  const files = getValueAt(entry, ['files']);
  const isValid = Array.isArray(files) && files.every((file) => typeof file?.path === 'string');
  return isValid ? (entry as StoredEntry) : undefined;
}

function planEntryWrite({ storeDirectory }: Project, entryPath: string, entry: StoredEntry): Step[] {
  const content = JSON.stringify(entry);
  const stored = hashContent(content);
  const before = readText(entryPath);
  return [
    { type: 'store', path: join(storeDirectory, stored), content, durable: true },
    ...planStateWrite(entryPath, before, JSON.stringify({ ...(tryParseJson(before) as object), stored })),
  ];
}
