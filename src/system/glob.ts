import fastGlob from 'fast-glob';
import { defineRead } from './observed-reads.ts';

export interface GlobQuery {
  pattern: string;
  cwd: string;
  ignore: string[];
  suppressErrors?: boolean;
}

/** Lists the files, directories and symlinks that match `pattern`, including dotfiles. Does not follow symlinks. */
export const listMatchingPaths = defineRead('glob', ({ pattern, ...options }: GlobQuery): string[] =>
  fastGlob.globSync(pattern, { ...options, dot: true, onlyFiles: false, followSymbolicLinks: false }),
);
