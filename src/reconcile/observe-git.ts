import { dirname, join, posix } from 'node:path';
import { isPersonalByName } from '../claude/project-paths.ts';
import type { Destination } from '../ownership/destination.ts';
import { type Address, isDesiredEntry } from '../ownership/entries.ts';
import { isProjectLayer, isTeamLayer } from '../ownership/layers.ts';
import { readExcludeList } from '../project/git-excludes.ts';
import { findMainCheckoutPersonalSource } from '../project/source-locations.ts';
import type { ChangeRequest } from '../state/change-request.ts';
import { type ExcludeList, listExcludedPaths, listOtherWorktreeExcludes } from '../state/git-exclude-list.ts';
import { MANIFEST_FILE_NAME } from '../state/manifest.ts';
import { getStateDirectory, isMainCheckout, type Project } from '../state/project.ts';
import { listDirectory, lstatIfExists, readText } from '../system/files.ts';
import { createGitView, findIgnoreRules } from '../system/git.ts';
import { findRepository, hasStash, listLinkedWorktrees } from '../system/repository.ts';
import { hashContent, isSameContent } from '../util/content.ts';
import { PERSONAL_DIRECTORY, PERSONAL_PINS_PATH, PERSONAL_SOURCE_FILE_NAME } from '../util/file-names.ts';
import { type IgnoreRule, isTracked, type Repository } from '../util/git-types.ts';
import { listPersonalFiles } from '../workspace/personal-directory.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { ObservedFiles, ObservedGit } from './plan/inputs.ts';

/** Directories that tools generate, which are never copied to the store. */
const GENERATED_DIRECTORY = /^(\.git|node_modules|\.?venv|__pycache__)$/;

/** Reads the git state that the planner needs for `request`. */
export function observeGit(
  workspace: Workspace,
  repository: Repository,
  request: ChangeRequest,
  { files }: ObservedFiles,
): ObservedGit {
  const { project, discovery, state } = workspace;
  const excludeList = readExcludeList(repository);
  const excludedPaths = listExcludedPaths(project, excludeList);
  const entries = request.desired.filter(isDesiredEntry).filter(isProjectLayer);
  const listDestinations = (addresses: Address[]): Destination[] => [
    ...new Set(addresses.map(({ path }) => files.get(path) as Destination)),
  ];
  const teamFiles = listDestinations(entries.filter(isTeamLayer));
  const personalFiles = listDestinations(entries.filter((entry) => !isTeamLayer(entry)));
  const personalPaths = new Set(listRepositoryPaths(personalFiles));
  const excludedPathSet = new Set(excludedPaths);
  const personalSource = observePersonalSource(workspace);
  // An existing file without a git status is already ignored.
  const possiblyVisiblePaths = listRepositoryPaths(
    personalFiles.filter(({ gitStatus, content }) => gitStatus === 'untracked' || content === undefined),
  );
  if (personalSource?.gitStatus) possiblyVisiblePaths.push(personalSource.path);
  const copiedPaths = Object.keys(state.copies.latest);
  return {
    excludeList,
    excludedPaths,
    personalSource,
    hasPersonalPins: hasPersonalPins(project, request),
    personalDirectoryLink: lstatIfExists(join(project.root, PERSONAL_DIRECTORY))?.isSymbolicLink()
      ? project.prefix + PERSONAL_DIRECTORY
      : undefined,
    negationRules: findNegationRules(project, excludeList, possiblyVisiblePaths),
    teamIgnoreRules: request.commitsTeamFiles ? findTeamIgnoreRules(project, teamFiles) : [],
    untrackedInOtherWorktrees: findUntrackedInOtherWorktrees(repository, [
      ...personalPaths.difference(excludedPathSet),
    ]),
    overwrittenPaths: copiedPaths.filter((path) => isTracked({ gitStatus: discovery.git?.getStatus(path) })),
    missingPaths: copiedPaths.filter((path) => !lstatIfExists(join(project.worktreeRoot, path))),
    hasStash: hasStash(repository),
    indirectlyExcludedPaths: [
      ...listFilesInExcludedDirectories(project, excludedPathSet),
      ...listFilesExcludedByOtherWorktrees(workspace, excludeList),
      ...listPersonalFiles(project, request.rewrites),
    ],
    pathsCopiedToWorktrees: findPathsCopiedToWorktrees(
      project,
      repository,
      excludedPaths.filter((path) => !personalPaths.has(path)),
    ),
  };
}

function listRepositoryPaths(destinations: Destination[]): string[] {
  return destinations.flatMap(({ repositoryPath }) => repositoryPath ?? []);
}

function observePersonalSource({ project, discovery }: Workspace): ObservedGit['personalSource'] {
  const path = project.prefix + PERSONAL_SOURCE_FILE_NAME;
  if (!lstatIfExists(join(project.worktreeRoot, path))) return undefined;
  const gitStatus = discovery.git?.getStatus(path);
  return gitStatus === 'tracked' ? undefined : { path, gitStatus };
}

function findTeamIgnoreRules({ worktreeRoot }: Project, teamFiles: Destination[]): IgnoreRule[] {
  const paths = listRepositoryPaths(teamFiles.filter(({ gitStatus }) => !gitStatus));
  return paths.length > 0 ? findIgnoreRules(worktreeRoot, paths).filter(({ pattern }) => !pattern.startsWith('!')) : [];
}

/** Only a "!" pattern can override the exclude list, so git runs only if an ignore file for `paths` contains one. */
function findNegationRules({ worktreeRoot }: Project, excludeList: ExcludeList, paths: string[]): IgnoreRule[] {
  if (paths.length === 0) return [];
  const directories = new Set(['.']);
  for (const path of paths)
    for (let directory = posix.dirname(path); !directories.has(directory); directory = posix.dirname(directory))
      directories.add(directory);
  const hasNegation = (text: string | undefined): boolean => /^\uFEFF?!/m.test(text ?? '');
  if (
    !hasNegation(excludeList.content?.toString()) &&
    ![...directories].some((directory) => hasNegation(readText(`${worktreeRoot}/${directory}/.gitignore`)))
  )
    return [];
  // The user's global ignore file has lower precedence than the exclude list.
  const hasPrecedence = (file: string): boolean =>
    file.endsWith('info/exclude') || (!/^(\/|[A-Za-z]:)/.test(file) && posix.basename(file) === '.gitignore');
  return findIgnoreRules(worktreeRoot, paths).filter(
    ({ pattern, file }) => pattern.startsWith('!') && hasPrecedence(file),
  );
}

/** Worktrees share the exclude list, so a new line would also hide an untracked file at that path in another worktree. */
function findUntrackedInOtherWorktrees(
  repository: Repository,
  paths: string[],
): ObservedGit['untrackedInOtherWorktrees'] {
  const shareablePaths = paths.filter((path) => !isPersonalByName(path));
  if (shareablePaths.length === 0) return [];
  return listOtherWorktreeRoots(repository).flatMap((worktreeRoot) => {
    const existingPaths = shareablePaths.filter((path) => lstatIfExists(join(worktreeRoot, path)));
    if (existingPaths.length === 0) return [];
    const topLevelNames = new Set(existingPaths.map((path) => path.split('/')[0] as string));
    const git = createGitView(worktreeRoot, '', [...topLevelNames], []);
    return existingPaths.filter((path) => git.getStatus(path) === 'untracked').map((path) => ({ worktreeRoot, path }));
  });
}

/** A worktree that uses the main checkout's personal source writes the pins next to it. One exclude line covers both. */
function hasPersonalPins(project: Project, { rewrites }: ChangeRequest): boolean {
  const sourcePath = findMainCheckoutPersonalSource(project) ?? join(project.root, PERSONAL_SOURCE_FILE_NAME);
  const pinsPath = join(dirname(sourcePath), PERSONAL_PINS_PATH);
  return !!lstatIfExists(pinsPath) || rewrites?.get(pinsPath)?.content !== undefined;
}

/** Returns the unmanaged files in skill directories that are excluded as a whole. */
function listFilesInExcludedDirectories({ worktreeRoot }: Project, excludedPaths: ReadonlySet<string>): string[] {
  const listFiles = (directory: string): string[] =>
    listDirectory(join(worktreeRoot, directory)).flatMap((child) => {
      const path = `${directory}/${child.name}`;
      if (child.isDirectory()) return GENERATED_DIRECTORY.test(child.name) ? [] : listFiles(path);
      return excludedPaths.has(path) ? [] : path;
    });
  const directories = new Set([...excludedPaths].map((path) => path.slice(0, path.lastIndexOf('/'))));
  return [...directories].filter((directory) => excludedPaths.has(directory)).flatMap(listFiles);
}

/**
 * Returns the files that only another worktree's lines exclude. Omits the copies that the client makes in a new
 * worktree, as long as their content is in the main checkout or in the store.
 */
function listFilesExcludedByOtherWorktrees(
  { project, discovery, snapshot, state }: Workspace,
  excludeList: ExcludeList,
): string[] {
  const recordedPaths = new Set(state.records.map(({ path }) => project.prefix + path));
  return listOtherWorktreeExcludes(project, excludeList).filter((path) => {
    if (discovery.git?.getStatus(path)) return false;
    if (recordedPaths.has(path)) return true;
    const file = snapshot.readFile(join(project.worktreeRoot, path));
    if (!file) return false;
    if (isMainCheckout(project) || path in state.copies.latest) return true;
    const original = snapshot.readFile(join(project.clientProjectPath, path));
    return (
      !isSameContent(file.content, original?.content) &&
      !lstatIfExists(join(project.storeDirectory, hashContent(file.content)))
    );
  });
}

/** In the main checkout, returns the `paths` that exist in a worktree without a manifest. */
function findPathsCopiedToWorktrees(project: Project, repository: Repository, paths: string[]): string[] {
  if (paths.length === 0 || !isMainCheckout(project)) return [];
  const hasManifest = (worktreeRoot: string): boolean =>
    !!lstatIfExists(join(getStateDirectory(project, findRepository(worktreeRoot)), MANIFEST_FILE_NAME));
  const worktreeRoots = listOtherWorktreeRoots(repository).filter((worktreeRoot) => !hasManifest(worktreeRoot));
  return paths.filter((path) => worktreeRoots.some((worktreeRoot) => lstatIfExists(join(worktreeRoot, path))));
}

function listOtherWorktreeRoots(repository: Repository): string[] {
  const { worktreeRoot, mainRoot, commonDirectory } = repository;
  return [mainRoot, ...listLinkedWorktrees(repository)].filter((otherRoot) => {
    const otherRepository = otherRoot === worktreeRoot ? undefined : findRepository(otherRoot);
    return otherRepository?.worktreeRoot === otherRoot && otherRepository.commonDirectory === commonDirectory;
  });
}
