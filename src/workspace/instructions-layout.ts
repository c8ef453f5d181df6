// Chooses where root text goes. A CLAUDE.md or CLAUDE.local.md that loads makes the client skip every AGENTS.md.

import { basename, join, posix } from 'node:path';
import {
  getPersonalVariantPath,
  INSTRUCTIONS_PATH,
  NESTED_INSTRUCTIONS_PATH,
  PERSONAL_INSTRUCTIONS_PATH,
  ROOT_RULE_PATH,
} from '../claude/project-paths.ts';
import { getConfigDirectory } from '../claude/user-paths.ts';
import { removeSelected } from '../documents/document.ts';
import { openDocument } from '../documents/open.ts';
import { hasAgentsFile, hasIgnoredAgentsFile, hasNearbyAgentsFile } from '../project/discover.ts';
import { listImports } from '../source/imports.ts';
import { MAX_IMPORT_DEPTH } from '../source/limits.ts';
import type { Source } from '../source/model.ts';
import { getContentAfterRewrites, type PlanOverrides } from '../state/change-request.ts';
import { readBytes, statIfExists } from '../system/files.ts';
import { type Content, toText } from '../util/content.ts';
import { MalformedDocumentError } from '../util/errors.ts';
import { AGENTS_FILE_NAME } from '../util/file-names.ts';
import { type GitStatus, isTracked } from '../util/git-types.ts';
import { isInside, listAncestorDirectories } from '../util/paths.ts';
import { filterTeamFiles, getEffectiveRecords, type Workspace } from './workspace.ts';

const INSTRUCTION_FILE_PATHS = [INSTRUCTIONS_PATH, NESTED_INSTRUCTIONS_PATH, PERSONAL_INSTRUCTIONS_PATH];

interface InstructionsLayout {
  instructionsPath: string;
  masksTeamInstructions?: boolean;
  agentsFileHiddenBy?: 'team-file' | 'machine-file' | 'personal-instructions';
  /** A file that a clone lacks imports AGENTS.md, so the team's rule would repeat the text on this machine. */
  masksTeamRule?: boolean;
}

/** An AGENTS.md that a clone may lack changes only personal outputs, so that team files are equal on every machine. */
export function selectInstructionsLayout(
  workspace: Workspace,
  source: Source,
  overrides: PlanOverrides,
): InstructionsLayout {
  if (source.options.instructions === AGENTS_FILE_NAME) return selectAgentsLayout(workspace, overrides);
  const instructionsPath = selectInstructionsPath(workspace, overrides);
  if (instructionsPath === ROOT_RULE_PATH || !hasLocalAgentsFile(workspace, overrides)) return { instructionsPath };
  return source.options.commit || filterTeamFiles(workspace, overrides, [instructionsPath]).size > 0
    ? { instructionsPath, masksTeamInstructions: true }
    : { instructionsPath: ROOT_RULE_PATH };
}

/**
 * The layout for `instructions = AGENTS.md`. If an unmanaged file hides AGENTS.md and does not import it, a rule repeats
 * the text. An import would not do: the client skips one that points above the start directory.
 */
function selectAgentsLayout(workspace: Workspace, overrides: PlanOverrides): InstructionsLayout {
  const { project, snapshot } = workspace;
  const { realPath } = snapshot.getProjectFile(AGENTS_FILE_NAME);
  const linkedPath = [INSTRUCTIONS_PATH, NESTED_INSTRUCTIONS_PATH].find(
    (path) => snapshot.getProjectFile(path).realPath === realPath,
  );
  if (linkedPath) return { instructionsPath: linkedPath };
  const instructionsPath = AGENTS_FILE_NAME;
  const hidingPaths = INSTRUCTION_FILE_PATHS.filter((path) => hasUnmanagedContent(workspace, overrides, path));
  // A team file must not depend on a file that a clone lacks.
  const sharedPaths = hidingPaths.filter(
    (path) => path !== PERSONAL_INSTRUCTIONS_PATH && (!project.isInGit || !!getGitStatus(workspace, path)),
  );
  if (importsAgentsFile(workspace, overrides, sharedPaths)) return { instructionsPath };
  const isImported = importsAgentsFile(
    workspace,
    overrides,
    hidingPaths.filter((path) => !sharedPaths.includes(path)),
  );
  if (sharedPaths.length > 0) {
    const masksTeamRule = isImported && !hasUnmanagedContent(workspace, overrides, ROOT_RULE_PATH);
    return { instructionsPath, agentsFileHiddenBy: 'team-file', masksTeamRule };
  }
  const localPaths = [...hidingPaths.map((path) => join(project.root, path)), ...listAncestorInstructions(workspace)];
  if (localPaths.length === 0 || isImported) return { instructionsPath };
  const checkoutRoots = [project.worktreeRoot, project.repository?.mainRoot ?? project.root];
  const isPersonalInstructions = (path: string): boolean =>
    basename(path) === PERSONAL_INSTRUCTIONS_PATH && checkoutRoots.some((root) => isInside(root, path));
  return {
    instructionsPath,
    agentsFileHiddenBy: localPaths.every(isPersonalInstructions) ? 'personal-instructions' : 'machine-file',
  };
}

/** Whether one of `startPaths` imports the root's AGENTS.md, directly or through other files under the root. */
function importsAgentsFile({ snapshot }: Workspace, overrides: PlanOverrides, startPaths: string[]): boolean {
  const depthByPath = new Map(startPaths.map((path) => [path, 0]));
  for (const [path, depth] of depthByPath) {
    if (depth >= MAX_IMPORT_DEPTH) break;
    const text = toText(getContentAfterRewrites(overrides, snapshot.getProjectFile(path)) ?? '');
    // The client strips comments before it looks for imports.
    for (const importPath of listImports(text.replace(/<!--.*?(-->|$)/gs, ''))) {
      const target = posix.join(posix.dirname(path), importPath);
      if (!/^[/~]/.test(importPath) && !target.startsWith('..')) depthByPath.getOrInsert(target, depth + 1);
    }
  }
  return depthByPath.has(AGENTS_FILE_NAME);
}

/** Lists the files above the root that hide AGENTS.md. An outer root's generated CLAUDE.local.md is masked, and does not. */
function listAncestorInstructions({ project }: Workspace): string[] {
  const userPath = join(getConfigDirectory(), INSTRUCTIONS_PATH);
  const mainRoot = project.repository?.mainRoot;
  // A worktree inside the main checkout loads only that checkout's CLAUDE.local.md.
  const isInMainCheckout = (directory: string): boolean =>
    !!mainRoot && isInside(mainRoot, directory) && !isInside(project.worktreeRoot, directory);
  return listAncestorDirectories(project.root)
    .slice(1)
    .flatMap((directory) =>
      INSTRUCTION_FILE_PATHS.filter((name) => {
        const path = join(directory, name);
        const stats = statIfExists(path);
        if (path === userPath || !stats?.isFile() || stats.size === 0) return false;
        return name === PERSONAL_INSTRUCTIONS_PATH
          ? hasUnmanagedText(name, readBytes(path))
          : !isInMainCheckout(directory);
      }).map((name) => join(directory, name)),
    );
}

function getGitStatus({ snapshot }: Workspace, path: string): GitStatus | undefined {
  return (snapshot.getProjectFile(path).symlink ?? snapshot.getProjectFile(path)).gitStatus;
}

/** Whether the client would load an AGENTS.md on this machine, if there were no generated instruction file. */
function hasLocalAgentsFile(workspace: Workspace, overrides: PlanOverrides): boolean {
  const { project, discovery, snapshot } = workspace;
  const existingPaths = INSTRUCTION_FILE_PATHS.filter((path) => {
    const file = snapshot.getProjectFile(path);
    return file.error || file.isLink || getContentAfterRewrites(overrides, file) !== undefined;
  });
  // The search traverses the worktree, so it is skipped where an instruction file already hides what it would find.
  const mayLoadNestedFile =
    existingPaths.length === 0 ||
    getEffectiveRecords(workspace, overrides).some(({ path }) => path === getPersonalVariantPath(ROOT_RULE_PATH));
  return (
    (hasNearbyAgentsFile(project, findObsoleteAgentsPath(workspace, overrides)) ||
      (mayLoadNestedFile && hasIgnoredAgentsFile(project, discovery))) &&
    !existingPaths.some((path) => hasUnmanagedContent(workspace, overrides, path))
  );
}

/**
 * Returns the destination of the base profile's unscoped text. Git-ignored files do not count, because a clone lacks
 * them.
 */
function selectInstructionsPath(workspace: Workspace, overrides: PlanOverrides): string {
  const { project, discovery, snapshot } = workspace;
  const records = getEffectiveRecords(workspace, overrides);
  const isRecorded = (path: string): boolean => records.some((record) => record.path === path);
  const isPresent = (path: string): boolean => {
    const destination = snapshot.getProjectFile(path);
    if (destination.error)
      return path === INSTRUCTIONS_PATH && (!project.isInGit || !!discovery.git?.getStatus(project.prefix + path));
    return (
      (getContentAfterRewrites(overrides, destination) !== undefined || destination.isLink) &&
      (!project.isInGit || !!getGitStatus(workspace, path))
    );
  };
  const presentPaths = [INSTRUCTIONS_PATH, NESTED_INSTRUCTIONS_PATH].filter(isPresent);
  // Likewise, an uncommitted AGENTS.md does not relocate committed text.
  const isCommitted = presentPaths.some((path) => isTracked({ gitStatus: getGitStatus(workspace, path) }));
  if (
    hasAgentsFile(project, discovery, isCommitted, findObsoleteAgentsPath(workspace, overrides)) &&
    !presentPaths.some((path) => hasUnmanagedContent(workspace, overrides, path))
  )
    return ROOT_RULE_PATH;
  const hasNestedFile = isRecorded(NESTED_INSTRUCTIONS_PATH) || isPresent(NESTED_INSTRUCTIONS_PATH);
  return hasNestedFile && !isPresent(INSTRUCTIONS_PATH) && !isRecorded(INSTRUCTIONS_PATH)
    ? NESTED_INSTRUCTIONS_PATH
    : INSTRUCTIONS_PATH;
}

/** Returns the absolute path of an AGENTS.md with only generated text. Without the option, a deploy deletes that file. */
function findObsoleteAgentsPath(workspace: Workspace, overrides: PlanOverrides): string | undefined {
  const isGenerated =
    getEffectiveRecords(workspace, overrides).some(({ path }) => path === AGENTS_FILE_NAME) &&
    !hasUnmanagedContent(workspace, overrides, AGENTS_FILE_NAME);
  return isGenerated ? join(workspace.project.root, AGENTS_FILE_NAME) : undefined;
}

function hasUnmanagedContent(workspace: Workspace, overrides: PlanOverrides, path: string): boolean {
  const destination = workspace.snapshot.getProjectFile(path);
  if (destination.isLink || destination.error) return true;
  return hasUnmanagedText(path, getContentAfterRewrites(overrides, destination));
}

function hasUnmanagedText(path: string, content: Content | undefined): boolean {
  try {
    const document = openDocument({ path, selector: { type: 'head' } }, content);
    const blocks = document.listMarkedSelectors?.() ?? [];
    return toText((blocks.length > 0 ? removeSelected(document, blocks) : content) ?? '') !== '';
  } catch (error) {
    if (error instanceof MalformedDocumentError) return true;
    throw error;
  }
}
