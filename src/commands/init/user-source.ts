import { join } from 'node:path';
import { listBuiltInProfiles } from '../../includes/locate.ts';
import { getUserSourceDirectory } from '../../project/source-locations.ts';
import { applySteps } from '../../reconcile/apply.ts';
import { withUserSourceMutex } from '../../reconcile/source-mutexes.ts';
import { lstatIfExists, resolveRealPath, statIfExists } from '../../system/files.ts';
import { Refusal } from '../../util/errors.ts';
import { SOURCE_FILE_NAME } from '../../util/file-names.ts';
import { renderPersonalSource } from './template.ts';

/** Creates the user source. It belongs to no project, so the change is not recorded in a history. */
export function createUserSource(): { path: string; profiles: string[] } {
  const directory = getUserSourceDirectory();
  if (lstatIfExists(directory) && !statIfExists(directory)?.isDirectory())
    throw new Refusal(`${directory} is neither a directory nor a link to one.`, [
      'Create the directory that it points to, or remove it.',
    ]);
  const path = join(directory, SOURCE_FILE_NAME);
  const profiles = listBuiltInProfiles();
  const content = renderPersonalSource('user', profiles);
  withUserSourceMutex(() => {
    if (lstatIfExists(path))
      throw new Refusal(`${SOURCE_FILE_NAME} already exists in ${directory}.`, [
        'hatrack list    shows its profiles, in any project',
      ]);
    applySteps([
      { type: 'write', path: resolveRealPath(path), before: undefined, after: content, mode: undefined, durable: true },
    ]);
  });
  return { path, profiles };
}
