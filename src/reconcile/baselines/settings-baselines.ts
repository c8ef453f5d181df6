import { PERSONAL_SETTINGS_PATH, TEAM_SETTINGS_PATH } from '../../claude/project-paths.ts';
import { computeDigest } from '../../documents/digest.ts';
import { removeSelected } from '../../documents/document.ts';
import { openDocument, readBodyAt } from '../../documents/open.ts';
import { type AppliedRecord, type DesiredState, getAddressKey } from '../../ownership/entries.ts';
import { isTeamSettingsPath } from '../../ownership/managed-addresses.ts';
import type { Source } from '../../source/model.ts';
import { LOCK_PATH, STAMPS_DIRECTORY } from '../../state/lock.ts';
import type { Content } from '../../util/content.ts';
import { isTracked } from '../../util/git-types.ts';
import { createEntryReader } from '../../workspace/snapshot.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { ignoreMalformedDocument } from '../plan/malformed-documents.ts';
import type { Plan } from '../plan/request.ts';
import { describeEntry } from '../report.ts';
import { hasBaseChanged } from './baseline-texts.ts';
import { createRevisionCompiler, type HashedEntry, type RevisionCompiler } from './compile-revision.ts';
import { hasAddedFiles, listFileCommits, readFileAtCommit, readRevision } from './revisions.ts';

/** The number of commits that are searched for the one that added a setting. */
const MAX_SEARCHED_COMMITS = 30;

/** Returns whether a tracked team settings file contains any value that is not in `records`. */
export function hasUnrecordedSettings(workspace: Workspace, records: AppliedRecord[]): boolean {
  const paths = new Set([TEAM_SETTINGS_PATH, ...records.map(({ path }) => path).filter(isTeamSettingsPath)]);
  return paths.values().some((path) => hasUnrecordedValue(workspace, path, records));
}

function hasUnrecordedValue({ snapshot }: Workspace, settingsPath: string, records: AppliedRecord[]): boolean {
  const destination = snapshot.getProjectFile(settingsPath);
  if (!isTracked(destination)) return false;
  const selectors = records.filter(({ path }) => path === settingsPath).map(({ selector }) => selector);
  const unrecordedContent = ignoreMalformedDocument(() => {
    const document = openDocument({ path: settingsPath, selector: { type: 'entry', keys: [] } }, destination.content);
    return removeSelected(document, selectors);
  });
  return unrecordedContent !== undefined;
}

/**
 * Returns the unrecorded `settings` that one commit added to both the source and the team settings file, as happens with
 * `git commit -a` or a teammate without hatrack. A setting is unmanaged if it was in the file first, or if its commit
 * updated the lock without recording it.
 */
export function findSettingsAddedWithSource(
  workspace: Workspace,
  settings: HashedEntry[],
  compileRevision: RevisionCompiler,
): HashedEntry[] {
  return [...Map.groupBy(settings, ({ path }) => path)].flatMap(([path, fileSettings]) =>
    findFileSettingsAddedWithSource(workspace, path, fileSettings, compileRevision),
  );
}

function findFileSettingsAddedWithSource(
  { project, snapshot }: Workspace,
  settingsPath: string,
  settings: HashedEntry[],
  compileRevision: RevisionCompiler,
): HashedEntry[] {
  const { content, repositoryPath } = snapshot.getProjectFile(settingsPath);
  let pending = settings.filter((setting) => hasSetting(content, setting));
  if (pending.length === 0 || !repositoryPath) return [];
  const managedSettings: HashedEntry[] = [];
  for (const commit of listFileCommits(project, repositoryPath, MAX_SEARCHED_COMMITS)) {
    const parentContent = readFileAtCommit(project, `${commit}^`, repositoryPath);
    const added = pending.filter((setting) => !hasSetting(parentContent, setting));
    if (added.length === 0) continue;
    // The oldest commit of a shallow clone has no parent, so it proves nothing.
    const hasParentLock = readFileAtCommit(project, `${commit}^`, project.prefix + LOCK_PATH) !== undefined;
    if (hasParentLock && !hasAddedFiles(project, commit, project.prefix + STAMPS_DIRECTORY))
      managedSettings.push(
        ...added.filter((setting) => compileRevision(commit)?.get(getAddressKey(setting))?.hash === setting.hash),
      );
    pending = pending.filter((setting) => !added.includes(setting));
    if (pending.length === 0) break;
  }
  return managedSettings;
}

function hasSetting(content: Content | undefined, setting: HashedEntry): boolean {
  const body = readBodyAt(setting, content);
  return body !== undefined && computeDigest(setting, body) === setting.hash;
}

/**
 * Names the settings that were removed from the source, but that `plan` leaves in the team settings file because they
 * have no record. The result needs no commit before `HEAD`, so it is the same in a shallow clone.
 */
export function listRetainedSettings(
  workspace: Workspace,
  source: Source,
  desired: DesiredState[],
  plan: Plan,
): string[] {
  const removedSettings = [
    ...(plan.profile === workspace.state.manifest.profile ? plan.changes : []).flatMap(
      ({ path, action, selector, before }) =>
        path === PERSONAL_SETTINGS_PATH && action === 'remove' && before !== undefined
          ? { selector, body: before }
          : [],
    ),
    ...(source.options.commitsSettings && hasBaseChanged(workspace.project, desired, plan)
      ? listUndesiredHeadSettings(workspace, source, desired)
      : []),
  ];
  if (removedSettings.length === 0 || !isTracked(workspace.snapshot.getProjectFile(TEAM_SETTINGS_PATH))) return [];
  const readEntry = createEntryReader(workspace.snapshot);
  const managedKeys = new Set([...plan.changes, ...plan.records].map(getAddressKey));
  const names = removedSettings.flatMap(({ selector, body: removedBody }) => {
    const address = { layer: 'project' as const, path: TEAM_SETTINGS_PATH, selector };
    const body = managedKeys.has(getAddressKey(address)) ? undefined : readEntry(address);
    const isRetained = body !== undefined && computeDigest(address, body) === computeDigest(address, removedBody);
    return isRetained ? (describeEntry(address, body).entry ?? []) : [];
  });
  return [...new Set(names)];
}

function listUndesiredHeadSettings(workspace: Workspace, source: Source, desired: DesiredState[]): HashedEntry[] {
  if (!hasUnrecordedSettings(workspace, workspace.state.records)) return [];
  const head = readRevision(workspace, source, 'HEAD');
  if (!head?.readChangedSources(source).size) return [];
  const desiredKeys = new Set(desired.map(getAddressKey));
  return [...(createRevisionCompiler(workspace, source, head)('HEAD')?.values() ?? [])].filter(
    (entry) => entry.path === TEAM_SETTINGS_PATH && !desiredKeys.has(getAddressKey(entry)),
  );
}

export function buildRetainedSettingNotices(names: string[]): string[] {
  if (names.length === 0) return [];
  return [
    `${TEAM_SETTINGS_PATH} keeps ${names.join(', ')}, which was removed from the source, because there is no record that hatrack wrote it. If it should no longer apply, remove it manually.`,
  ];
}
