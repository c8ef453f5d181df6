import { join } from 'node:path';
import { getMarketplaceName } from '../claude/project-paths.ts';
import { getPluginDataDirectory } from '../claude/user-paths.ts';
import { type DesiredState, isDesiredEntry, listInstallations } from '../ownership/entries.ts';
import type { PluginInstallation } from '../ownership/plugin-installation.ts';
import type { ChangeRequest } from '../state/change-request.ts';
import type { HistoryEntry } from '../state/history.ts';
import { createListing, GUARD_LISTING_FILE_NAME, LISTING_FILE_NAME } from '../state/installation-listing.ts';
import type { Project } from '../state/project.ts';
import type { Step } from '../state/steps.ts';
import { lstatIfExists, readBytes, statIfExists } from '../system/files.ts';
import { abbreviateHome } from '../system/locations.ts';
import { type Content, hashContent, isSameContent } from '../util/content.ts';
import { toRelativePath } from '../util/paths.ts';
import { quoteShellWord } from '../util/text.ts';
import { describeOtherUser, planPersonalUses, planUserRecord } from './installation-users.ts';
import {
  findChangedFiles,
  findGuardListing,
  findObstruction,
  findRegisteredDirectory,
  getInstalledPluginName,
  getQuarantinePath,
  listQuarantinedFiles,
  listUnmanagedFiles,
  readGuardListing,
  type UnmanagedFile,
} from './installed-files.ts';
import { planBackupSteps } from './plan/backups.ts';
import type { EntryChange } from './plan/file-plan.ts';
import type { FileChange, Plan } from './plan/request.ts';
import { planEvictions } from './plan-evictions.ts';
import { createPluginEdit, findPluginEdits, getListing, type PluginEdit } from './plugin-edits.ts';
import { planOptionCopies } from './plugin-options.ts';

const MAX_NAMED_FILE_COUNT = 10;

export interface InstallationPlan {
  steps: Step[];
  writtenPlugins: NonNullable<Plan['writtenPlugins']>;
  /** The files that `steps` restore in existing installations. */
  files: FileChange[];
  /** The manual edits that are preserved. */
  edits: PluginEdit[];
  /** The edits that `steps` reset, for the history. */
  storeEffects: HistoryEntry['files'];
  hasBackups: boolean;
  notices: string[];
}

interface InstallationOptions {
  force?: boolean;
  /** Inspect only the guard files, so that the cost is independent of the size of a plugin. */
  isSwitch?: boolean;
}

/**
 * Plans the writes that complete `installations`. All projects share an installation, so an edit in it belongs to none
 * of them until `absorb` claims it. Such an edit never replaces a guard, and is quarantined instead of overwritten.
 */
export function planInstallations(
  project: Project,
  installations: PluginInstallation[],
  options: InstallationOptions = {},
): InstallationPlan {
  const plan: InstallationPlan = {
    steps: [],
    writtenPlugins: [],
    files: [],
    edits: [],
    storeEffects: [],
    hasBackups: false,
    notices: [],
  };
  for (const installation of installations) {
    const previousStepCount = plan.steps.length;
    const isNew = !statIfExists(installation.directory);
    if (isNew) plan.steps.push(createInstallStep(installation));
    else planRepairs(project, installation, options, plan);
    for (const { path, target } of installation.packageLinks)
      if (!lstatIfExists(path)) plan.steps.push({ type: 'link', path, target });
    if (plan.steps.length > previousStepCount) plan.writtenPlugins.push({ ...installation, isNew });
  }
  // Only a new installation makes the store grow.
  if (plan.writtenPlugins.some(({ isNew }) => isNew))
    plan.steps.push(...planEvictions(installations.map(({ directory }) => directory)));
  return plan;
}

function createInstallStep({ directory, files, isGuardFile }: PluginInstallation): Step {
  const loadedFiles = files.map(({ path, load }) => ({ path, ...load() }));
  const listing = createListing(loadedFiles);
  const guardPaths = new Set(files.filter(isGuardFile).map(({ path }) => path));
  const listingFiles = Object.entries({
    [LISTING_FILE_NAME]: listing,
    [GUARD_LISTING_FILE_NAME]: listing.filter(([path]) => guardPaths.has(path)),
  }).map(([path, rows]) => ({ path, content: JSON.stringify(rows), mode: 0o644 }));
  return { type: 'install', path: directory, files: [...loadedFiles, ...listingFiles] };
}

function planRepairs(
  project: Project,
  installation: PluginInstallation,
  { force, isSwitch }: InstallationOptions,
  plan: InstallationPlan,
): void {
  const { directory, section } = installation;
  const guardListing = isSwitch && !force ? findGuardListing(installation) : undefined;
  const changedFiles = findChangedFiles(directory, guardListing ?? getListing(installation));
  const filesByPath = new Map(changedFiles.length > 0 ? installation.files.map((file) => [file.path, file]) : []);
  const now = new Date().toISOString();
  const quarantinePaths = new Map<string, string>();
  const planQuarantine = (path: string, content: Content): void => {
    if (quarantinePaths.has(path)) return;
    const quarantinePath = getQuarantinePath(directory, toRelativePath(directory, path), content);
    plan.steps.push({ type: 'rename', from: path, to: quarantinePath });
    quarantinePaths.set(path, quarantinePath);
  };
  let isShared: boolean | undefined;
  for (const { path: installedPath, content: before, isEdited } of changedFiles) {
    const file = filesByPath.get(installedPath);
    if (!file) continue;
    const path = join(directory, installedPath);
    const edit = isEdited ? before : undefined;
    if (edit !== undefined && !force && !installation.isGuardFile(file)) {
      plan.edits.push(createPluginEdit(installation, { path, installedPath, status: 'edited' }, file, edit));
      continue;
    }
    const { content: after, mode } = file.load();
    const obstruction = findObstruction(directory, installedPath);
    if (obstruction) planQuarantine(obstruction, now);
    if (edit !== undefined) {
      plan.steps.push(...planBackupSteps({ project, now }, [{ path, content: edit, mode, reason: 'backup' }]));
      plan.hasBackups = true;
      isShared ??= describeOtherUser(project, directory) !== undefined;
      if (!force || isShared) planQuarantine(path, edit);
      // Outside git the history is untrusted, so `undo` writes nothing outside the project.
      if (force && project.isInGit) {
        plan.storeEffects.push({ path, body: edit, mode, after: hashContent(after) });
        // `undo` moves an edit back from the quarantine, except that of a guard file.
        if (isShared && !installation.isGuardFile(file))
          plan.storeEffects.push({ path: quarantinePaths.get(path) as string, body: null, after: hashContent(edit) });
      }
    }
    plan.steps.push({ type: 'write', path, before: quarantinePaths.has(path) ? undefined : before, after, mode });
    plan.files.push({ path, layer: 'personal', action: before === undefined ? 'create' : 'update', before, after });
  }
  for (const [path, quarantinePath] of quarantinePaths) {
    const notice = `${abbreviateHome(path)} was changed, and other projects may load it. Restoring it moves the change`;
    plan.notices.push(
      changedFiles.some((file) => file.isEdited && join(directory, file.path) === path)
        ? `${notice} to the quarantine, from where this project can take it:\nhatrack absorb ${quoteShellWord(quarantinePath)}`
        : `${notice} to ${quarantinePath}`,
    );
  }
  const olderPaths = (guardListing ? [] : listQuarantinedFiles(directory)).map(({ path }) => path);
  plan.notices.push(...buildFileNotices(olderPaths, `is a quarantined edit of the plugin ${section.name}`));
}

/** Returns a notice for each of the unmanaged files at `paths`. `description` continues a sentence after a path. */
function buildFileNotices(paths: string[], description: string, canAbsorb = (_path: string) => true): string[] {
  const notices = paths.map((path) =>
    canAbsorb(path)
      ? `${abbreviateHome(path)} ${description}. Delete it, or move it into this project:\nhatrack absorb ${quoteShellWord(path)}`
      : `${abbreviateHome(path)} ${description}. The plugin has changed this file too, so repeat the edit in the new installation.`,
  );
  if (notices.length <= MAX_NAMED_FILE_COUNT) return notices;
  return [...notices.slice(0, MAX_NAMED_FILE_COUNT), `There are ${notices.length} such files in all.`];
}

/**
 * The client names a plugin's data directory after its marketplace, which changes with the content. So each one is a
 * link to the directory that the plugin has under `--plugin-dir`, and therefore under `run`.
 */
function planDataLink({ root }: Project, { id, section }: PluginInstallation): Step[] {
  const path = getPluginDataDirectory(id);
  if (statIfExists(path)) return [];
  const target = getPluginDataDirectory(`${section.name}@inline`);
  const legacyPath = getPluginDataDirectory(`${section.name}@${getMarketplaceName(root)}`);
  if (!lstatIfExists(legacyPath)?.isDirectory()) return [{ type: 'link', path, target }];
  // 0.2.0 had a data directory for each project. Two directories cannot be merged, so then the project keeps its own.
  if (lstatIfExists(target)) return [{ type: 'link', path, target: legacyPath }];
  return [
    { type: 'rename', from: legacyPath, to: target },
    { type: 'link', path: legacyPath, target },
    { type: 'link', path, target },
  ];
}

interface RequestedInstallationPlan extends InstallationPlan {
  installations: PluginInstallation[];
  isSwitch: boolean;
}

/** Plans the installations that `request` needs, in a project in which `previousProfile` is deployed. */
export function planRequestedInstallations(
  project: Project,
  { desired, profile, choices }: ChangeRequest,
  previousProfile: string | undefined,
): RequestedInstallationPlan {
  const installations = listInstallations(desired);
  const isSwitch = previousProfile !== undefined && previousProfile !== profile;
  return { ...planInstallations(project, installations, { force: choices?.force, isSwitch }), installations, isSwitch };
}

/** Returns `plan` with the steps of the installations. They are written first, so no setting names a missing one. */
export function addInstallations(
  project: Project,
  request: ChangeRequest,
  plan: Plan,
  { installations, isSwitch, steps, writtenPlugins, files, edits, hasBackups, notices }: RequestedInstallationPlan,
): Plan {
  const restoredDirectories = listRestoredDirectories(request.desired);
  const removedDirectories = plan.changes.flatMap(
    ({ action, selector, before }) => (action === 'remove' && findRegisteredDirectory(selector, before)) || [],
  );
  const userRecordSteps = [
    ...installations.map(({ directory }) => directory),
    ...[...restoredDirectories, ...removedDirectories].filter((directory) => statIfExists(directory)),
  ]
    .map((directory) => planUserRecord(project, directory))
    .filter(({ path }) => plan.changes.length > 0 || !lstatIfExists(path));
  // Two profiles may have different installations of one plugin, and a switch between them loses nothing.
  const replacements = isSwitch ? writtenPlugins : installations;
  const replacedDirectories = removedDirectories.filter((directory) =>
    replacements.some(({ section }) => section.name === getInstalledPluginName(directory)),
  );
  const listChangedIds = (action: EntryChange['action']): string[] =>
    plan.changes.flatMap((change) =>
      change.action === action && 'keys' in change.selector && change.selector.keys[0] === 'enabledPlugins'
        ? change.selector.keys.slice(1)
        : [],
    );
  const optionCopies = planOptionCopies(
    installations.filter(({ id }) => listChangedIds('create').includes(id)),
    listChangedIds('remove'),
  );
  return {
    ...plan,
    steps: [
      ...steps,
      ...userRecordSteps,
      ...(plan.changes.length > 0 ? planPersonalUses(project, installations) : []),
      ...optionCopies.steps,
      ...installations.flatMap((installation) => planDataLink(project, installation)),
      ...plan.steps,
    ],
    writtenPlugins,
    files: [...plan.files, ...files],
    edits: [...plan.edits, ...edits],
    backupDirectory: hasBackups ? project.storeDirectory : plan.backupDirectory,
    notices: [
      ...plan.notices,
      ...notices,
      ...optionCopies.notices,
      ...replacedDirectories.flatMap((directory) => buildReplacedEditNotices(request, directory, replacements)),
      ...restoredDirectories.flatMap(buildDamageNotices),
    ],
  };
}

/** An edit stays in its installation, and so stops applying when another content of the plugin is deployed. */
function buildReplacedEditNotices(
  { rewrites }: ChangeRequest,
  directory: string,
  replacements: PluginInstallation[],
): string[] {
  const replacement = replacements.find(({ section }) => section.name === getInstalledPluginName(directory));
  // Outside git, `absorb` does not reset the edit that it has moved into the new content.
  const isInReplacement = ({ path, installedPath, status }: UnmanagedFile): boolean => {
    const file = status === 'edited' && replacement?.files.find((candidate) => candidate.path === installedPath);
    return !!file && isSameContent(file.load().content, readBytes(path));
  };
  const files = listUnmanagedFiles(directory).filter((file) => !rewrites?.has(file.path) && !isInReplacement(file));
  const listPaths = (isAdded: boolean): string[] =>
    files.filter(({ status }) => (status === 'added') === isAdded).map(({ path }) => path);
  const absorbableEdits = replacement && files.length > 0 ? findPluginEdits(replacement, directory) : [];
  const canAbsorb = (path: string): boolean => absorbableEdits.some((edit) => edit.path === path);
  return [
    ...buildFileNotices(
      listPaths(false),
      "has a manual edit, which does not apply to the plugin's new content",
      canAbsorb,
    ),
    ...buildFileNotices(
      listPaths(true),
      "was added manually or by the plugin, and is not in the plugin's new content",
      canAbsorb,
    ),
  ];
}

/** `undo` restores a registration from the history, without the source from which the plugin could be repaired. */
function listRestoredDirectories(desired: DesiredState[]): string[] {
  return desired.flatMap(
    (entry) =>
      (isDesiredEntry(entry) && !entry.installation && findRegisteredDirectory(entry.selector, entry.body)) || [],
  );
}

function buildDamageNotices(directory: string): string[] {
  if (!statIfExists(directory))
    return [
      `${abbreviateHome(directory)} was deleted, so its plugin does not load. To install it again:\nhatrack deploy`,
    ];
  return findChangedFiles(directory, readGuardListing(directory) ?? []).map(
    ({ path }) =>
      `${abbreviateHome(join(directory, path))} was edited or deleted, and a guard may need it. To restore it:\nhatrack deploy`,
  );
}
