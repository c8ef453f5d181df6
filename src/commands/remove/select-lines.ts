import type { LoadedSource } from '../../load/load-source.ts';
import type { SourceScope } from '../../project/source-locations.ts';
import { parseGitAddress, redactCredentials } from '../../source/syntax/git-address.ts';
import { UsageError } from '../../util/errors.ts';
import { quoteShellWord } from '../../util/text.ts';

export type IncludeLine = LoadedSource['includes'][number];

export interface RemoveRequest {
  /** An `[include]` line, or a part of one. */
  query: string;
  sourceScope: SourceScope | undefined;
  profile: string | undefined;
}

/** Returns the lines of one include in one owner's sources. Throws if `request` selects none, or several. */
export function selectLines(includes: IncludeLine[], { query, sourceScope, profile }: RemoveRequest): IncludeLine[] {
  const candidates = includes.filter(
    (line) =>
      !line.file.isPackaged &&
      (sourceScope === undefined || getSourceScope(line) === sourceScope) &&
      (profile === undefined || line.profiles.includes(profile)),
  );
  const searchText = normalizeSpecifier(query.trim());
  let matches = candidates.filter(({ name }) => normalizeSpecifier(name) === searchText);
  if (matches.length === 0 && searchText)
    matches = candidates.filter(({ name }) => normalizeSpecifier(name).includes(searchText));
  const commands = new Set((matches.length > 0 ? matches : candidates).map(formatRemoveCommand));
  if (matches.length === 0 || commands.size > 1) {
    const count = matches.length > 0 ? 'more than one' : 'no';
    throw new UsageError(`"${redactCredentials(query)}" matches ${count} [include] line.`, [...commands]);
  }
  const sharedLine = matches.find(({ profiles }) => profile !== undefined && profiles.length > 1);
  if (sharedLine)
    throw new UsageError(`${redactCredentials(sharedLine.name)} has one line for ${sharedLine.profiles.join(', ')}.`, [
      `Omit --profile, or edit its header in ${sharedLine.file.label}.`,
    ]);
  return matches;
}

/** Returns one spelling for the lines that name the same include. */
export function normalizeSpecifier(text: string): string {
  const specifier = text.replace(/^(["'])(.*)\1$/, '$2');
  const address = parseGitAddress(specifier);
  return address && 'canonical' in address ? address.canonical : specifier.replace(/^\.\/(?=.)|(?<=.)\/$/g, '');
}

function getSourceScope({ file }: IncludeLine): SourceScope {
  if (file.isUserSource) return 'user';
  return file.personal ? 'local' : 'team';
}

function formatRemoveCommand(line: IncludeLine): string {
  return `hatrack remove ${quoteShellWord(redactCredentials(normalizeSpecifier(line.name)))} --${getSourceScope(line)}`;
}
