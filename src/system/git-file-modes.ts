import { runGit } from './git.ts';

/** How git stores a file, and checks it out. */
export interface IndexedFile {
  isExecutable: boolean;
  hasCrlf: boolean;
  /** The attributes that control line endings, such as `text=auto eol=lf`. Empty if there are none. */
  lineEndingAttributes: string;
}

/** Returns the regular files among `paths` that are in the index. Paths are relative to `directory`. */
export function readIndexedFiles(directory: string, paths: string[]): Map<string, IndexedFile> {
  const pathspecs = paths.map((path) => `:(literal)${path}`);
  const output = runGit(directory, ['ls-files', '-z', '--stage', '--eol', '--', ...pathspecs]).toString();
  const rows = output.matchAll(/(?<![^\0])100(\d+) [^\t]*\ti\/(\S*) +w\/\S* +attr\/([^\t]*)\t([^\0]*)/g);
  return new Map(
    rows.map(([, mode, lineEndings, attributes = '', path = '']) => [
      path,
      { isExecutable: mode === '755', hasCrlf: lineEndings === 'crlf', lineEndingAttributes: attributes.trim() },
    ]),
  );
}

/** Whether `git add` takes the executable bit from the disk. */
export function isFileModeTracked(directory: string): boolean {
  return runGit(directory, ['config', '--type=bool', '--default=true', 'core.fileMode']).toString().trim() === 'true';
}
