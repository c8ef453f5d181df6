import { dirname, join } from 'node:path';
import { hasDefaultSourceName } from '../../load/follow-includes.ts';
import type { LoadedSource } from '../../load/load-source.ts';
import { isUserSourceDirectory, type SourceScope } from '../../project/source-locations.ts';
import { listPersonalDirectories } from '../../reader/personal-directory.ts';
import { createSourceFile, type SourceLocation } from '../../reader/read-source.ts';
import type { SourceFile } from '../../source/model.ts';
import { normalizeProfileName } from '../../source/names.ts';
import type { Project } from '../../state/project.ts';
import { listDirectory, readText, resolveRealPath } from '../../system/files.ts';
import { HATRACK_DIRECTORY } from '../../util/file-names.ts';

export interface EditableSource {
  scope: SourceScope;
  file: SourceFile;
  /** The content with its original line endings and byte order mark. */
  rawText: string;
}

/** The directory of one profile under `.hatrack/` or `.hatrack.local/`. */
export interface ProfileDirectory {
  scope: SourceScope;
  path: string;
}

/** Reads the files of `source` that belong to no package, git include or built-in profile. */
export function readEditableSources(project: Project, { locations }: LoadedSource): EditableSource[] {
  return locations.flatMap((location) => {
    const path = resolveRealPath(location.path);
    const rawText = location.isPackaged ? undefined : readText(path);
    if (rawText === undefined) return [];
    return { scope: getScope(project, location), file: createSourceFile(path, rawText), rawText };
  });
}

export function findProfileDirectories(
  project: Project,
  { locations }: LoadedSource,
  name: string,
): ProfileDirectory[] {
  const itemDirectories: ProfileDirectory[] = [
    ...locations
      .filter((location) => !location.isPackaged && hasDefaultSourceName(location))
      .map((location) => ({
        scope: getScope(project, location),
        path: join(dirname(location.path), HATRACK_DIRECTORY),
      })),
    ...listPersonalDirectories(project).map((path) => ({ scope: 'local' as const, path })),
  ];
  return itemDirectories.flatMap(({ scope, path }) =>
    listDirectory(path)
      .filter((entry) => !entry.isFile() && normalizeProfileName(entry.name) === name)
      .map((entry) => ({ scope, path: join(path, entry.name) })),
  );
}

function getScope({ root, repository }: Project, { isUserSource, personal }: SourceLocation): SourceScope {
  if (personal && !isUserSource) return 'local';
  return isUserSource || isUserSourceDirectory(root, repository) ? 'user' : 'team';
}
