import { join } from 'node:path';
import type { ProjectFileReader } from '../guards/wrappers.ts';
import { ignoreReadErrors, readTextBytes, statIfExists } from '../system/files.ts';
import { memoizeByPath } from '../util/memoize.ts';

/** A larger program is compiled or bundled, and reading it would slow each switch. */
const MAX_WRAPPER_BYTES = 2 ** 20;

/** Returns a reader for the programs and task files under `root` that hooks run. Their text is never output. */
export function createProjectFileReader(root: string): ProjectFileReader {
  return memoizeByPath((path) =>
    ignoreReadErrors(() => {
      const stats = statIfExists(join(root, path));
      if (!stats?.isFile()) return undefined;
      return stats.size > MAX_WRAPPER_BYTES ? '' : readTextBytes(join(root, path), stats).toString();
    }),
  );
}
