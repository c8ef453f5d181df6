import { join } from 'node:path';
import { getConfigDirectory } from '../../claude/user-paths.ts';
import { matchesPathArgument } from '../../project/path-arguments.ts';
import { tryRealPath } from '../../reader/read-policy.ts';
import { formatPosition } from '../../source/problems.ts';
import { getItemKey } from '../../source/resolve.ts';
import { abbreviateHome } from '../../system/locations.ts';
import { hasExecutableBit } from '../../util/paths.ts';
import { type FoundItem, findItems, findSizeError } from './find-items.ts';
import { type ImportContext, type ImportResult, mergeResults, SECRET_REASON, skipPath } from './import-result.ts';
import { containsSecret, findStorageError, type ItemFile, storeFiles } from './stored-files.ts';
import { UNSUPPORTED_REASON } from './unsupported-paths.ts';

/** Copies the selected items from the user's configuration directory, which is not modified. */
export function copyUserItems(context: ImportContext): ImportResult {
  const { project } = context.workspace;
  const { userPaths } = context.selection;
  const directory = getConfigDirectory();
  const isMatch = (userPath: string, { files }: FoundItem): boolean =>
    files.some((file) => matchesPathArgument(project, userPath, file));
  const items = userPaths.length > 0 ? findItems(directory, undefined) : [];
  const results = items
    .filter((item) => userPaths.some((path) => isMatch(path, item)))
    .map((item) => copyItem(context, directory, item));
  const unmatchedPaths = userPaths.filter((path) => !items.some((item) => isMatch(path, item)));
  const notices = results.some(({ adopted }) => adopted)
    ? [`The originals stay in ${abbreviateHome(directory)}, and load under every profile until you remove them.`]
    : [];
  return mergeResults([
    ...results,
    ...unmatchedPaths.map((path) => skipPath(join(directory, path), UNSUPPORTED_REASON)),
    { notices },
  ]);
}

function copyItem(context: ImportContext, directory: string, item: FoundItem): Partial<ImportResult> {
  const { workspace, source, profile } = context;
  const target = context.targets.personal;
  const mainPath = join(directory, item.files[0] as string);
  const sizeError = findSizeError(directory, item);
  if (sizeError) return skipPath(mainPath, sizeError);
  const files: ItemFile[] = [];
  for (const itemPath of item.files) {
    const path = join(directory, itemPath);
    const realPath = tryRealPath(path);
    const file = realPath === undefined ? undefined : workspace.snapshot.readFile(realPath);
    if (!file) return skipPath(mainPath, `${path} is not a file`);
    files.push({ label: path, itemPath, content: file.content, executable: hasExecutableBit(file.mode) });
  }
  if (target.scope !== 'local' && containsSecret(files)) return skipPath(mainPath, SECRET_REASON);
  const existingSection = source.sections.find(
    (section) => section.profiles.includes(profile) && getItemKey(section) === getItemKey(item),
  );
  if (existingSection)
    return skipPath(mainPath, `the source already defines that name, at ${formatPosition(existingSection)}`);
  const storageError = findStorageError(context, target, item.kind, files);
  return storageError ? skipPath(mainPath, storageError) : storeFiles(context, target, files);
}
