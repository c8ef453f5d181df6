import { TEAM_SETTINGS_PATH } from '../claude/project-paths.ts';
import type { Address, RetainedEntry } from '../ownership/entries.ts';
import { isTeamSettingsPath } from '../ownership/managed-addresses.ts';
import type { ChangeRequest } from '../state/change-request.ts';
import type { Workspace } from '../workspace/workspace.ts';

/**
 * Makes `request` leave the settings of each workspace directory that a sparse checkout omits. A new file there would
 * lack the committed file's unmanaged values.
 */
export function retainSparseSettings(
  { project, discovery, snapshot, state }: Workspace,
  request: ChangeRequest,
): ChangeRequest {
  const skippedBlobs = discovery.git?.skippedBlobs;
  if (!skippedBlobs?.size) return request;
  const isOmitted = ({ path }: Address): boolean =>
    path !== TEAM_SETTINGS_PATH &&
    isTeamSettingsPath(path) &&
    skippedBlobs.has(project.prefix + path) &&
    snapshot.getProjectFile(path).content === undefined;
  const retainedEntries = state.lock.records
    .filter(isOmitted)
    .map((record): RetainedEntry => ({ layer: record.layer, path: record.path, selector: record.selector, record }));
  return { ...request, desired: [...request.desired.filter((entry) => !isOmitted(entry)), ...retainedEntries] };
}
