import { join } from 'node:path';
import { PERSONAL_SETTINGS_PATH } from '../../claude/project-paths.ts';
import { toSettingsLayer } from '../../claude/settings-merge.ts';
import { createHookDependencyTest, type HookDependency } from '../../guards/dependencies.ts';
import { readItemField } from '../../guards/hooks.ts';
import { getAddressKey } from '../../ownership/entries.ts';
import { readFileContents } from '../../reader/file-contents.ts';
import { KINDS } from '../../source/kinds.ts';
import { BASE_PROFILE, type Section, type Source } from '../../source/model.ts';
import { formatPosition, ignoreSourceErrors } from '../../source/problems.ts';
import { listProfileLayers } from '../../source/profiles.ts';
import { ignoreReadErrors, listTree } from '../../system/files.ts';
import { abbreviateHome } from '../../system/locations.ts';
import type { Content } from '../../util/content.ts';
import { getValueAt } from '../../util/json.ts';
import { isInside, toRelativePath } from '../../util/paths.ts';
import { listUnmanagedSettings } from '../../workspace/unmanaged.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { tryReadText } from '../inventory/lenient-reads.ts';
import { createWildcardPatterns, listUnmanagedInventory } from '../unmanaged-items.ts';
import { resolveWorkspaceSession } from '../workspace-session.ts';

/** A setting, item or section that defines hooks. */
export interface HookOwner {
  /** A setting's address, an item's main file relative to the project root, or a section's position. */
  key: string;
  /** The location to show in messages. */
  label: string;
  /** The profiles in which the hooks run. Unmanaged hooks run in every profile, so they count as base. */
  profiles: string[];
  dependsOn: (item: HookDependency) => boolean;
}

const SCRIPTS_DIRECTORY = `.claude/${KINDS.script.directory}`;

/** Returns a function that maps `hooks` to a dependency predicate, over the scripts on disk and in `source`. */
export function createDependencyResolver(
  { project, snapshot }: Workspace,
  source: Source,
): (hooks: unknown) => HookOwner['dependsOn'] {
  const directory = join(project.root, SCRIPTS_DIRECTORY);
  const scripts = [
    ...(ignoreReadErrors(() => listTree(directory)) ?? []).map((name) => {
      return { kind: 'script', name, read: () => snapshot.getProjectFile(`${SCRIPTS_DIRECTORY}/${name}`).content };
    }),
    ...source.sections
      .filter(({ kind }) => kind === 'script')
      .map((section) => ({ ...section, read: () => readMainFile(section, false) })),
  ];
  return (hooks) => createHookDependencyTest([hooks], scripts, source.readProjectFile);
}

/** Lists everything that defines hooks: settings of any settings scope, items, and the sections of `source`. */
export function listHookOwners(workspace: Workspace, source: Source): HookOwner[] {
  const { root } = workspace.project;
  const resolveDependencies = createDependencyResolver(workspace, source);
  const createHookOwner = (key: string, label: string, hooks: unknown, profiles = [BASE_PROFILE]): HookOwner[] =>
    hooks === undefined ? [] : [{ key, label: label, profiles, dependsOn: resolveDependencies(hooks) }];
  const unmanagedItems = listUnmanagedInventory(workspace, {}, createWildcardPatterns('agent', 'skill'));
  const createFileOwner = (file: string, hooks: unknown): HookOwner[] => {
    const displayPath = isInside(root, file) ? toRelativePath(root, file) : abbreviateHome(file);
    return createHookOwner(displayPath, displayPath, hooks);
  };
  return [
    ...listUnmanagedSettings(workspace)
      .filter(({ selector }) => selector.keys[0] === 'hooks')
      .flatMap((setting) => createHookOwner(getAddressKey(setting), PERSONAL_SETTINGS_PATH, setting.value)),
    // A hook that the deployed profile disables runs under the other profiles, so inactive hooks count too.
    ...resolveWorkspaceSession(workspace).hooks.flatMap(({ origin: { file }, handler }) =>
      file && file !== join(root, PERSONAL_SETTINGS_PATH) ? createFileOwner(file, handler) : [],
    ),
    ...unmanagedItems.flatMap(({ file }) =>
      file ? createFileOwner(file, readItemField(tryReadText(file), 'hooks')) : [],
    ),
    ...source.sections.flatMap((section) =>
      createHookOwner(formatPosition(section), formatPosition(section), readSectionHooks(section), section.profiles),
    ),
  ];
}

export function readSectionHooks(section: Section): unknown {
  const { kind, stored, body, plugin } = section;
  if (kind === 'hook' || kind === 'settings') return getValueAt(toSettingsLayer(section).value, ['hooks']);
  if (plugin || (kind !== 'agent' && kind !== 'skill' && kind !== 'command')) return undefined;
  return readItemField(stored ? readMainFile(section, true) : body, 'hooks');
}

/** Returns undefined for an invalid file, which is an error only for a profile that deploys it. */
function readMainFile(section: Section, isMarkdown: boolean): Content | undefined {
  return ignoreSourceErrors(() => [...readFileContents([section], isMarkdown).values()][0]);
}

/** Returns the first of `hookOwners` that loses `dependency` if it moves to `targetProfile`. */
export function findHookLosingDependency(
  source: Source,
  hookOwners: HookOwner[],
  dependency: HookDependency,
  targetProfile: string,
): HookOwner | undefined {
  const lacksTargetProfile = (name: string): boolean => !listProfileLayers(source, [name]).includes(targetProfile);
  return hookOwners.find(({ dependsOn, profiles }) => dependsOn(dependency) && profiles.some(lacksTargetProfile));
}
