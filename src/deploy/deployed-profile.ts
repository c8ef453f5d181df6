import {
  getPersonalVariantPath,
  PERSONAL_INSTRUCTIONS_PATH,
  PERSONAL_SETTINGS_PATH,
  ROOT_RULE_PATH,
  SERVERS_PATH,
  TITLE_BLOCK_ID,
  TITLE_PREFIX,
} from '../claude/project-paths.ts';
import { compileWorkspaceProfile } from '../compile/read-context.ts';
import { computeDigest } from '../documents/digest.ts';
import { type AppliedRecord, createRecord, type DesiredEntry } from '../ownership/entries.ts';
import { readExcludedPaths } from '../project/git-excludes.ts';
import { BASE_PROFILE, type Source } from '../source/model.ts';
import { hasProfile } from '../source/profiles.ts';
import { toText } from '../util/content.ts';
import { isTracked } from '../util/git-types.ts';
import { createEntryReader } from '../workspace/snapshot.ts';
import type { Workspace } from '../workspace/workspace.ts';

export interface DeployedProfile {
  /** The name of the deployed profile. */
  currentProfile: string | undefined;
  /** Records for entries that hatrack wrote but that the manifest does not list. */
  adoptedRecords: AppliedRecord[];
  /** Repository paths of files that have such entries, but whose entries cannot be adopted. They must be git-excluded. */
  retainedPaths?: string[];
}

/**
 * Returns the deployed profile. If the manifest and its mirror are both lost, the name comes from the title block, and
 * the managed files from hatrack's block in git's exclude list. If that is lost too, as in a copy without `.git`, an
 * untracked entry is managed if it equals the profile's output. Settings cannot be distinguished from unmanaged ones,
 * so they are not adopted.
 */
export function detectDeployedProfile(workspace: Workspace, source: Source): DeployedProfile {
  const { state, project, snapshot } = workspace;
  if (state.manifest.profile !== undefined) return { currentProfile: state.manifest.profile, adoptedRecords: [] };
  const title = readProfileTitle(workspace);
  const currentProfile = title !== undefined && hasProfile(source, title) ? title : undefined;
  const untrackedPaths = state.stored.manifest.text === undefined ? listUntrackedPaths(workspace) : [];
  // Base has no title block. Its lock shows that it was deployed.
  const mayBeBase = title === undefined && state.lock.records.length > 0 && untrackedPaths.length > 0;
  if (currentProfile === undefined && !mayBeBase) return { currentProfile, adoptedRecords: [] };

  const excludedPaths = new Set(currentProfile ? readExcludedPaths(project) : []);
  const untrackedPathSet = new Set(untrackedPaths);
  const readEntry = createEntryReader(snapshot);
  const getRepositoryPath = ({ path }: DesiredEntry): string => snapshot.getProjectFile(path).repositoryPath ?? '';
  const isVisibleOutput = (entry: DesiredEntry): boolean => {
    const body = untrackedPathSet.has(getRepositoryPath(entry)) ? readEntry(entry) : undefined;
    return body !== undefined && createRecord(entry).hashes.includes(computeDigest(entry, body));
  };
  const isProvablyManaged = (entry: DesiredEntry): boolean => {
    if (currentProfile !== undefined && entry.selector.type === 'block') return true;
    if (entry.path === PERSONAL_SETTINGS_PATH) return false;
    return excludedPaths.has(getRepositoryPath(entry)) || isVisibleOutput(entry);
  };
  // With `hiddenPaths`, an output does not count as a team file that replaces the item it came from.
  const overrides = { hiddenPaths: untrackedPaths };
  const compiled = compileWorkspaceProfile(workspace, source, currentProfile ?? BASE_PROFILE, overrides);
  const entries = compiled.entries.filter(({ layer }) => layer === 'personal');
  const settingsEntry = entries.find((entry) => entry.path === PERSONAL_SETTINGS_PATH && isVisibleOutput(entry));
  return {
    currentProfile,
    adoptedRecords: entries.filter(isProvablyManaged).map((entry) => createRecord(entry)),
    retainedPaths: settingsEntry && [getRepositoryPath(settingsEntry)],
  };
}

/** Returns the repository paths of the client's configuration files that git sees and does not track. */
function listUntrackedPaths({ project, discovery: { git } }: Workspace): string[] {
  const isConfiguration = (path: string): boolean =>
    path.startsWith(`${project.prefix}.claude/`) ||
    [SERVERS_PATH, PERSONAL_INSTRUCTIONS_PATH].some((name) => path === project.prefix + name);
  return (git?.paths ?? []).filter((path) => isConfiguration(path) && git?.getStatus(path) === 'untracked');
}

/** Returns the profile name in the title block of the untracked personal instructions. */
export function readProfileTitle({ snapshot }: Workspace): string | undefined {
  const readEntry = createEntryReader(snapshot);
  const titles = [PERSONAL_INSTRUCTIONS_PATH, getPersonalVariantPath(ROOT_RULE_PATH)]
    .filter((path) => !isTracked(snapshot.getProjectFile(path)))
    .map((path) =>
      toText(readEntry({ layer: 'personal', path, selector: { type: 'block', id: TITLE_BLOCK_ID } }) ?? ''),
    );
  return titles.find((title) => title.startsWith(TITLE_PREFIX))?.slice(TITLE_PREFIX.length);
}
