import { basename, dirname, join } from 'node:path';
import { anchorSettings } from '../claude/flag-settings.ts';
import type { InventoryItem } from '../claude/items.ts';
import { PERSONAL_SETTINGS_PATH } from '../claude/project-paths.ts';
import { filterProjectSettings } from '../claude/schema/project-settings.ts';
import { flattenSettings } from '../claude/settings-merge.ts';
import { omitGrantSettings } from '../compile/grants.ts';
import { createFileFragment, type InstructionFragment } from '../compile/instruction-fragments.ts';
import type { ProjectContext } from '../deploy/plan-deploy.ts';
import { refuseMalformedDocument, removeSelected } from '../documents/document.ts';
import { openDocument } from '../documents/open.ts';
import { getSelectorKey } from '../documents/selector.ts';
import { mergeRecords } from '../ownership/entries.ts';
import { isTeamLayer } from '../ownership/layers.ts';
import { readManifest } from '../project/manifest.ts';
import { isProjectTrusted } from '../project/trust.ts';
import { checkReadPolicy, getFileReadPolicy, type ReadContext, tryRealPath } from '../reader/read-policy.ts';
import { extractUnmanagedSettings } from '../session/unmanaged-items.ts';
import type { Project } from '../state/project.ts';
import { readBytes, readText, resolveRealPath } from '../system/files.ts';
import { createGitView } from '../system/git.ts';
import { toText } from '../util/content.ts';
import { Refusal } from '../util/errors.ts';
import { isBareRepository, isTracked } from '../util/git-types.ts';
import { hashJson, isObject } from '../util/json.ts';
import { isInside } from '../util/paths.ts';
import { type EnclosingRoot, listEnclosingRoots } from '../worktrees/inherited-items.ts';

/** Returns the project root, then each enclosing root whose personal files the client also loads. */
export function listVisibleRoots({ workspace, adoptedRecords }: ProjectContext): EnclosingRoot[] {
  const { project, state } = workspace;
  // The manifest may have changed since the workspace was opened. If it is missing, the workspace has the mirror's records.
  const { profile, entries } = readManifest(project);
  const records = mergeRecords(entries.length > 0 ? entries : state.records, adoptedRecords).filter(
    (record) => !isTeamLayer(record),
  );
  return [{ root: project.root, profile, records }, ...listEnclosingRoots(workspace)];
}

/** Returns the unmanaged part of each `settings.local.json` that the client loads, by directory, lowest precedence first. */
export function readUnmanagedLocalSettings(
  project: Project,
  roots: EnclosingRoot[],
  cwd: string,
): Map<string, unknown> {
  const { root, worktreeRoot, repository } = project;
  const main = repository && !isBareRepository(repository) ? repository.mainRoot : worktreeRoot;
  const directories = [...new Set([cwd, ...roots.map((enclosing) => enclosing.root), worktreeRoot, main])];
  return new Map(
    directories.flatMap((directory): [string, unknown][] => {
      const path = join(directory, PERSONAL_SETTINGS_PATH);
      const text = readText(path);
      const unmanaged = text?.trim()
        ? extractUnmanagedSettings(text, roots.find((candidate) => candidate.root === directory)?.records ?? [])
        : {};
      if (!isObject(unmanaged))
        throw new Refusal(`${path} is not a JSON object, so its rules would not apply.`, ['Fix the file.']);
      if (Object.keys(unmanaged).length === 0) return [];
      const settings = filterProjectSettings(unmanaged, 'shared');
      const isUntrusted = isUntrustedTeamFile(project, [worktreeRoot, main], path);
      return [[directory, anchorSettings(root, isUntrusted ? omitGrantSettings(settings) : settings)]];
    }),
  );
}

/** Whether the file at `path`, or the target of that link, came with the clone of an untrusted `project`. */
function isUntrustedTeamFile(project: Project, worktreeRoots: string[], path: string): boolean {
  const realPath = resolveRealPath(path);
  if (!project.isInGit || !worktreeRoots.some((root) => isInside(root, realPath)) || isProjectTrusted(project))
    return false;
  const name = basename(realPath);
  return isTracked({ gitStatus: createGitView(dirname(realPath), '', [name], []).getStatus(name) });
}

/** Whether one of `roots` has a deployed hook or setting that the session's `settings` lack. */
export function hasOtherProfileSettings(roots: EnclosingRoot[], settings: unknown): boolean {
  const sessionKeys = new Set(
    flattenSettings([{ value: settings }]).map(({ selector, value }) => getSelectorKey(selector) + hashJson(value)),
  );
  return roots
    .flatMap(({ records }) => records)
    .filter(
      ({ path, selector }) =>
        path === PERSONAL_SETTINGS_PATH && !('keys' in selector && selector.keys[0] === 'autoMemoryDirectory'),
    )
    .some(({ selector, hashes }) => !hashes.some((hash) => sessionKeys.has(getSelectorKey(selector) + hash)));
}

/** Returns the definitions of `servers` by name, for `--mcp-config`. */
export function indexServerDefinitions(servers: InventoryItem[]): Record<string, unknown> {
  return Object.fromEntries(servers.map(({ name, definition }) => [name, definition]));
}

/** Returns the text outside hatrack's blocks in the instruction file at `path`. */
export function readUnmanagedInstructions(readContext: ReadContext, path: string): InstructionFragment[] {
  const policy = getFileReadPolicy(readContext, path);
  const realPath = tryRealPath(path);
  if (!realPath || checkReadPolicy(readContext, policy, realPath)) return [];
  const unmanaged = readTextOutsideBlocks(realPath);
  if (!unmanaged) return [];
  const boundary = policy.boundary ?? getFileReadPolicy(readContext, realPath).boundary;
  const { pathPatterns } = createFileFragment(readBytes(realPath) ?? '', '', boundary);
  return [{ ...createFileFragment(unmanaged, dirname(path), boundary), pathPatterns }];
}

function readTextOutsideBlocks(path: string): string {
  return refuseMalformedDocument(path, () => {
    const document = openDocument({ path, selector: { type: 'head' } }, readBytes(path));
    const selectors = (document.listMarkedSelectors?.() ?? []).filter(
      (selector) => document.read(selector) !== undefined,
    );
    return toText(removeSelected(document, selectors) ?? '');
  });
}
