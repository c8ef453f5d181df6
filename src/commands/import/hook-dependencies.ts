import { join } from 'node:path';
import { listItemFiles, listItemPaths } from '../../compile/outputs.ts';
import { canBeHookDependency, type HookDependency } from '../../guards/dependencies.ts';
import { readFileContents } from '../../reader/file-contents.ts';
import {
  createDependencyResolver,
  findHookLosingDependency,
  type HookOwner,
  listHookOwners,
} from '../../session/guards/hook-dependencies.ts';
import { BASE_PROFILE, type Section } from '../../source/model.ts';
import { listProfileLayers } from '../../source/profiles.ts';
import { getItemKey, resolveProfile } from '../../source/resolve.ts';
import { formatHeader } from '../../source/syntax/header.ts';
import { findSecrets } from '../../util/secrets.ts';
import { getServerName, listUnmanagedServers } from '../../workspace/unmanaged.ts';
import { findItems, getItemRootPath } from './find-items.ts';
import {
  addSection,
  type ImportContext,
  type ImportResult,
  mergeResults,
  SECRET_REASON,
  skipPath,
} from './import-result.ts';
import { extendSelection } from './selection.ts';
import { containsSecret, findStorageError, storeFiles } from './stored-files.ts';

type ImportStep = (context: ImportContext) => ImportResult;

/** A possible hook dependency that the user source does not define. */
interface DependencyCandidate extends HookDependency {
  /** The `import` argument that selects it. */
  argument: string;
  /** Undefined for an unmanaged item or server. */
  section?: Section;
}

/**
 * Runs `importStep` so that no hook is separated from a script, skill or server that it depends on, because such a
 * hook fails open. Blocking one component can block others, so the step is repeated until a fixed point is reached.
 */
export function withHookDependencyCheck(initialContext: ImportContext, importStep: ImportStep): ImportResult {
  const { workspace, source, profile } = initialContext;
  const blockedReasons = new Map<string, string>();
  const context = { ...initialContext, blockedReasons };
  let hookOwners: HookOwner[] | undefined;
  for (;;) {
    const { result, blockedHooks } = importWithDependencies(context, importStep);
    const previousBlockedCount = blockedReasons.size;
    for (const [key, reason] of blockedHooks) blockedReasons.set(key, reason);
    const moved = result.components.filter(({ isCopy }) => !isCopy);
    const movedKeys = new Set(moved.map(({ key }) => key));
    for (const { key, item } of moved) {
      if (profile === BASE_PROFILE || !item || !canBeHookDependency(item)) continue;
      hookOwners ??= listHookOwners(workspace, source);
      const remainingOwners = hookOwners.filter((owner) => !movedKeys.has(owner.key));
      const hook = findHookLosingDependency(source, remainingOwners, item, profile);
      if (hook)
        blockedReasons.set(
          key,
          `a hook in ${hook.label} needs it under other profiles too, so it moves only into base`,
        );
    }
    if (blockedReasons.size === previousBlockedCount) return result;
  }
}

/**
 * Runs `importStep`. The user source also applies to other projects, so a hook that is imported into it takes its
 * dependencies along. `blockedHooks` lists the hooks with a dependency that cannot be imported.
 */
function importWithDependencies(
  context: ImportContext,
  importStep: ImportStep,
): { result: ImportResult; blockedHooks: [key: string, reason: string][] } {
  const { workspace, source, selection, targets } = context;
  const initialResult = importStep(context);
  const hookComponents = initialResult.components.filter(({ hooks }) => hooks !== undefined);
  if (targets.explicit !== targets.user || hookComponents.length === 0)
    return { result: initialResult, blockedHooks: [] };
  const createDependencyTest = createDependencyResolver(workspace, source);
  const candidates = listDependencyCandidates(context, initialResult);
  const requirements = hookComponents.map(({ key, hooks }) => ({
    key,
    dependencies: candidates.filter(createDependencyTest(hooks)),
  }));
  const allDependencies = [...new Set(requirements.flatMap(({ dependencies }) => dependencies))];
  const unmanagedArguments = allDependencies.filter(({ section }) => !section).map(({ argument }) => argument);
  const result = mergeResults([
    importStep({ ...context, selection: extendSelection(workspace.project, selection, unmanagedArguments) }),
    ...allDependencies.map(({ section, argument }) => (section ? copyToUserSource(context, section, argument) : {})),
  ]);
  const importedKeys = getImportedItemKeys(result);
  const blockedHooks = requirements.flatMap(({ key, dependencies }): [string, string][] => {
    const missing = dependencies.find((dependency) => !importedKeys.has(getItemKey(dependency)));
    if (!missing) return [];
    const { argument, name } = missing;
    const cause = result.skipped.find(({ path, entry }) => `${path}/`.startsWith(`${argument}/`) || entry === name);
    const reason = `its hook needs ${argument}, which other projects lack and which cannot be imported`;
    return [[key, cause ? `${reason}: ${cause.reason}` : reason]];
  });
  return { result, blockedHooks };
}

function getImportedItemKeys({ components }: ImportResult): Set<string> {
  return new Set(components.flatMap(({ item }) => (item ? getItemKey(item) : [])));
}

function listDependencyCandidates(
  { workspace, source, profile, records }: ImportContext,
  result: ImportResult,
): DependencyCandidate[] {
  const { root, worktreeRoot } = workspace.project;
  const layers = listProfileLayers(source, [profile]);
  const sections = source.sections.filter(
    (section) => canBeHookDependency(section) && !section.plugin && !section.isCompanion,
  );
  const isInUserSource = ({ file, profiles }: Section): boolean =>
    !!(file.isUserSource || file.isAlsoUserSource) && profiles.some((name) => layers.includes(name));
  const availableKeys = new Set([...getImportedItemKeys(result), ...sections.filter(isInUserSource).map(getItemKey)]);
  const profileSections = resolveProfile(source, [profile]).sections.filter((section) => sections.includes(section));
  const candidates: DependencyCandidate[] = [
    ...findItems(join(root, '.claude'), worktreeRoot)
      .filter(canBeHookDependency)
      .map((item) => ({ ...item, argument: getItemRootPath(item) })),
    ...listUnmanagedServers(workspace, records)
      .map(getServerName)
      .map((name) => ({ kind: 'mcp', name, argument: `mcp:${name}` })),
    // The last candidate with a given key wins, so the sections of `profile` come last.
    ...[...sections, ...profileSections].map((section) => {
      const { kind, name } = section;
      const argument = kind === 'mcp' ? `mcp:${name}` : getItemRootPath({ kind, name, files: listItemPaths(section) });
      return { kind, name, argument, section };
    }),
  ];
  const candidatesByKey = new Map(candidates.map((candidate) => [getItemKey(candidate), candidate]));
  return [...candidatesByKey.values()].filter((candidate) => !availableKeys.has(getItemKey(candidate)));
}

/** `section` is copied, not moved, because other users of its source still need it. */
function copyToUserSource(context: ImportContext, section: Section, argument: string): Partial<ImportResult> {
  const { targets, profile } = context;
  const { kind, name, data } = section;
  const components = [{ key: argument, item: section, isCopy: true }];
  if (kind === 'mcp') {
    if (findSecrets(data).length > 0) return skipPath(argument, SECRET_REASON);
    const header = formatHeader({ kind, name, profiles: [profile] });
    return { ...addSection(targets.user, header, JSON.stringify(data, null, 2), [{ path: argument }]), components };
  }
  const files = listItemFiles(section, readFileContents([section])).map(({ path, body, stored }) => ({
    label: `.claude/${path}`,
    itemPath: path,
    content: body,
    executable: !!stored?.executable,
  }));
  const reason = containsSecret(files) ? SECRET_REASON : findStorageError(context, targets.user, kind, files);
  return reason ? skipPath(argument, reason) : { ...storeFiles(context, targets.user, files), components };
}
