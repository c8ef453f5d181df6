import { join, resolve } from 'node:path';
import { formatCatalog, MARKETPLACE_MANIFEST_PATH } from '../claude/marketplace-catalog.ts';
import { getMarketplaceName, PERSONAL_SETTINGS_PATH } from '../claude/project-paths.ts';
import { getClientStatePath, listProjectEntryNames } from '../claude/user-paths.ts';
import { type CompiledProfile, compileProfile } from '../compile/compile-profile.ts';
import { readCompileContext } from '../compile/read-context.ts';
import { openDocument } from '../documents/open.ts';
import { getPluginStoreDirectory } from '../includes/plugin-installation.ts';
import { type DesiredEntry, getAddressKey, listInstallations } from '../ownership/entries.ts';
import type { PluginInstallation } from '../ownership/plugin-installation.ts';
import { ignoreMalformedDocument } from '../reconcile/plan/malformed-documents.ts';
import { createCloneTree } from '../session/clone-tree.ts';
import {
  type FileTree,
  type OverlayFile,
  overlayFiles,
  overlayInstallations,
  resolveLinks,
} from '../session/file-tree.ts';
import { createDefaultLaunch } from '../session/launch-options.ts';
import type { EffectiveSession } from '../session/model.ts';
import { resolveSession } from '../session/resolve-session.ts';
import type { Source } from '../source/model.ts';
import type { Project } from '../state/project.ts';
import { isTracked } from '../util/git-types.ts';
import { toRelativePath } from '../util/paths.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** A trusted clone on a machine without any personal or user configuration. */
export interface Clone {
  /** Opened with `isTeamOnly`. */
  workspace: Workspace;
  /** The paths at which the clone appears. Two clones are comparable only at equal paths, which outputs contain. */
  location: Pick<Project, 'root' | 'worktreeRoot'>;
  /** The files before a deploy, at `location`. */
  files: FileTree;
}

/** Returns a clone of the work tree of `workspace`, at the same path. Local settings are included only if tracked. */
export function createClone(workspace: Workspace): Clone {
  const { project, snapshot } = workspace;
  const isLocalFileTracked = isTracked(snapshot.getProjectFile(PERSONAL_SETTINGS_PATH));
  const removals = new Map(isLocalFileTracked ? [] : [[join(project.root, PERSONAL_SETTINGS_PATH), undefined]]);
  return { workspace, location: project, files: overlayFiles(createCloneTree(project), removals) };
}

export function compileCloneProfile(
  { workspace, location, files }: Clone,
  source: Source,
  profile: string,
): CompiledProfile {
  const { root, worktreeRoot } = location;
  const context = readCompileContext(workspace, source, profile);
  const unmanagedItems = context.unmanagedItems.flatMap((item) => {
    if (!item.file) return item.owner === 'bundled' ? item : [];
    const file = resolve(root, toRelativePath(workspace.project.root, item.file));
    return files.stat(file) ? { ...item, file } : [];
  });
  return compileProfile(source, profile, {
    ...context,
    root,
    worktreeRoot,
    localScope: { path: getClientStatePath(), projects: listProjectEntryNames(worktreeRoot) },
    // Omits the absolute form of each rule and hook, which would repeat every finding.
    isEjecting: true,
    maskedInstructionPaths: [],
    inheritedItems: [],
    unmanagedItems,
    unmanagedSettings: {},
    listUnmanagedPlugins: () => [],
    describeInstallation: (plugin, sections) => relocateInstallation(context.describeInstallation(plugin, sections)),
  });
}

/** Names an installation after its plugin instead of its content, so that two versions have the same paths and ID. */
function relocateInstallation({ section, files, isGuardFile }: PluginInstallation): PluginInstallation {
  const { name } = section;
  const directory = join(getPluginStoreDirectory(), name);
  const marketplace = getMarketplaceName(directory);
  const catalog = { content: formatCatalog(marketplace, name, name), mode: 0o644 };
  return {
    section,
    id: `${name}@${marketplace}`,
    marketplace,
    directory,
    pluginDirectory: join(directory, name),
    files: [
      { path: MARKETPLACE_MANIFEST_PATH, load: () => catalog },
      ...files.flatMap((file) => (file.stored ? { ...file, path: `${name}/${file.stored.path}` } : [])),
    ],
    isGuardFile,
    packageLinks: [],
  };
}

/** Returns the session that starts in `directory`, which is relative to the root of `clone`. */
export function resolveCloneSession({ location, files }: Clone, directory = '.'): EffectiveSession {
  const { root, worktreeRoot } = location;
  const launch = createDefaultLaunch({ root, worktreeRoot, clientProjectPath: worktreeRoot }, resolve(root, directory));
  return resolveSession(files, { ...launch, isTrusted: true });
}

/** Returns `clone` after a deploy of `entries` that overwrites every conflict. */
export function applyCloneEntries(clone: Clone, entries: DesiredEntry[]): Clone {
  const { workspace, location, files } = clone;
  const { root } = location;
  const entryKeys = new Set(entries.map(getAddressKey));
  const removals = workspace.state.records
    .filter((record) => !entryKeys.has(getAddressKey(record)))
    .map((record) => ({ ...record, body: undefined, executable: undefined }));
  const changes = new Map<string, OverlayFile | undefined>();
  const getRealPath = ({ path }: { path: string }): string => resolveLinks(files, resolve(root, path));
  for (const [path, edits] of Map.groupBy([...removals, ...entries], getRealPath)) {
    const order = edits.filter(({ body }) => body !== undefined).map(({ selector }) => selector);
    const mode = edits.some(({ executable }) => executable) ? 0o755 : undefined;
    ignoreMalformedDocument(() => {
      const content = openDocument(edits.at(-1) as DesiredEntry, files.read(path)).edit(edits, order, new Set());
      changes.set(path, content === undefined ? undefined : { content, mode });
    });
  }
  return { ...clone, files: overlayFiles(overlayInstallations(files, listInstallations(entries)), changes) };
}
