import type { Section, StoredFile } from '../source/model.ts';
import type { Content } from '../util/content.ts';

/** One content of an included plugin, as a directory of the plugin store. It need not exist yet. */
export interface PluginInstallation {
  section: Section;
  /** `<name>@<marketplace>` */
  id: string;
  marketplace: string;
  /** The real path of the marketplace, which has only this plugin. */
  directory: string;
  /** The value of `CLAUDE_PLUGIN_ROOT`, inside `directory`. */
  pluginDirectory: string;
  /** Lazy, because listing the files reads those of a plugin from npm or from a path. */
  files: InstallationFile[];
  /** Whether a change of `file` could weaken a guard. */
  isGuardFile: (file: InstallationFile) => boolean;
  /** The symlinks through which Node.js finds the packages that it would find from the plugin's source directory. */
  packageLinks: { path: string; target: string }[];
}

export interface InstallationFile {
  /** Relative to the installation's `directory`, with forward slashes. */
  path: string;
  /** Undefined for a file that hatrack generates. */
  stored?: StoredFile;
  /** Called only to install, repair or inspect the file, so that a switch reads no file of a pinned plugin. */
  load: () => { content: Content; mode: number };
}
