import { basename, dirname, join } from 'node:path';
import { loadSource, locateUserSource } from '../../load/load-source.ts';
import { hasAnySource } from '../../project/open-project.ts';
import { getProjectSourceLocation, type SourceScope } from '../../project/source-locations.ts';
import { BASE_PROFILE, type Source } from '../../source/model.ts';
import type { Project } from '../../state/project.ts';
import { lstatIfExists, resolveRealPath } from '../../system/files.ts';
import { HATRACK_DIRECTORY, PERSONAL_DIRECTORY } from '../../util/file-names.ts';
import type { Workspace } from '../../workspace/workspace.ts';

/** A source that an import can write to. */
export interface TargetSource {
  scope: SourceScope;
  /** The real path of the source file. */
  path: string;
  /** The path as messages display it. */
  label: string;
  /** The real path of the source's directory of stored items. */
  itemDirectory: string;
  itemDirectoryLabel: string;
}

export interface TargetSources extends Record<SourceScope, TargetSource> {
  /** The source that `--team`, `--local` or `--user` selects. */
  explicit: TargetSource | undefined;
  /** The target for content that can be shared. */
  default: TargetSource;
  /** The target for personal content. */
  personal: TargetSource;
}

export function locateTargetSource(project: Project, scope: SourceScope): TargetSource {
  const { path, label } = scope === 'user' ? locateUserSource(project) : getProjectSourceLocation(project, scope);
  const directoryName = scope === 'local' ? PERSONAL_DIRECTORY : HATRACK_DIRECTORY;
  const itemDirectory = resolveRealPath(join(dirname(path), directoryName));
  const itemDirectoryLabel = label.slice(0, -basename(path).length) + directoryName;
  return { scope, path: resolveRealPath(path), label, itemDirectory, itemDirectoryLabel };
}

export function locateTargetSources(
  project: Project,
  explicitScope: SourceScope | undefined,
  isPersonal: boolean,
): TargetSources {
  const sources = {
    team: locateTargetSource(project, 'team'),
    local: locateTargetSource(project, 'local'),
    user: locateTargetSource(project, 'user'),
  };
  return {
    ...sources,
    explicit: explicitScope && sources[explicitScope],
    default: sources[explicitScope ?? (isPersonal ? 'local' : 'team')],
    personal: sources[explicitScope ?? 'local'],
  };
}

/** Whether the project has a personal or user source, but no team source. */
export function hasOnlyPersonalSources(project: Project): boolean {
  return !lstatIfExists(getProjectSourceLocation(project, 'team').path) && hasAnySource(project);
}

/** Whether only the personal or the user source defines `profile`. */
export function isPersonalProfile({ project, discovery }: Workspace, source: Source, profile: string): boolean {
  if (profile === BASE_PROFILE || !source.profiles.has(profile)) return false;
  const sections = source.sections.filter(({ profiles }) => profiles.includes(profile));
  if (sections.length > 0) return sections.every(({ file }) => file.personal);
  return !loadSource(project, discovery, { isTeamOnly: true }).profiles.has(profile);
}
