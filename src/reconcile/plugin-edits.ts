import { getSectionOrigin } from '../compile/origins.ts';
import { WHOLE_FILE } from '../documents/selector.ts';
import type { InstallationFile, PluginInstallation } from '../ownership/plugin-installation.ts';
import { createListing, type StoredInstallationListing } from '../state/installation-listing.ts';
import { lstatIfExists } from '../system/files.ts';
import { createContentReader } from '../system/large-files.ts';
import { type Content, hashContent } from '../util/content.ts';
import { listUnmanagedFiles, readListing, type UnmanagedFile } from './installed-files.ts';
import type { ManualEdit } from './plan/file-plan.ts';

/** A manual edit of an installed plugin. `path` is absolute, and may be in a previous installation of the plugin. */
export interface PluginEdit extends ManualEdit {
  installation: PluginInstallation;
  status: UnmanagedFile['status'];
  /** Relative to the plugin's directory. */
  pluginPath: string;
  /** Undefined for an added file. `file.load()` returns the unedited content, and `file.stored` is its source. */
  file?: InstallationFile;
}

/** Returns the stored listing of `installation`, or else computes it from the source. */
export function getListing({ directory, files }: PluginInstallation): StoredInstallationListing {
  return readListing(directory) ?? createListing(files.map(({ path, load }) => ({ path, ...load() })));
}

/**
 * Returns the edits in `directory`, which is any installation of the plugin of `installation`. Omits the edit of a file
 * whose unedited content differs between the two, because absorbing it would revert that difference.
 */
export function findPluginEdits(installation: PluginInstallation, directory = installation.directory): PluginEdit[] {
  if (!lstatIfExists(directory)) return [];
  const listing = directory === installation.directory ? getListing(installation) : (readListing(directory) ?? []);
  const hashes = new Map(listing.map(([path, hash]) => [path, hash]));
  const filesByPath = new Map(installation.files.map((file) => [toPluginPath(installation, file.path), file]));
  const readContent = createContentReader();
  return listUnmanagedFiles(directory, listing).flatMap((unmanagedFile) => {
    const file = filesByPath.get(toPluginPath(installation, unmanagedFile.installedPath));
    const stats = lstatIfExists(unmanagedFile.path);
    if (!stats?.isFile() || hashes.get(unmanagedFile.installedPath) !== (file && hashContent(file.load().content)))
      return [];
    return createPluginEdit(installation, unmanagedFile, file, readContent(unmanagedFile.path, stats.size));
  });
}

export function createPluginEdit(
  installation: PluginInstallation,
  { path, installedPath, status }: UnmanagedFile,
  file: InstallationFile | undefined,
  body: Content,
): PluginEdit {
  const sectionOrigin = getSectionOrigin(installation.section);
  const origin = file ? file.stored && { ...sectionOrigin, file: file.stored.file.label } : sectionOrigin;
  const pluginPath = toPluginPath(installation, installedPath);
  return { layer: 'personal', path, selector: WHOLE_FILE, origin, body, installation, status, pluginPath, file };
}

/** The depth of the plugin's directory varies between installations. A path outside it gets the prefix "../". */
function toPluginPath({ section }: PluginInstallation, installedPath: string): string {
  const [prefix] = new RegExp(`^(_/)*${RegExp.escape(section.name)}/`).exec(installedPath) ?? [];
  return prefix ? installedPath.slice(prefix.length) : `../${installedPath}`;
}

export function isPluginEdit(edit: ManualEdit): edit is PluginEdit {
  return 'installation' in edit;
}
