import { join, resolve } from 'node:path';
import type { PluginInstallation } from '../../ownership/plugin-installation.ts';
import { matchesPathArgument } from '../../project/path-arguments.ts';
import { describeOtherUser, getPersonalUsePath } from '../../reconcile/installation-users.ts';
import { findInstallationDirectory, getInstalledPluginName, readListing } from '../../reconcile/installed-files.ts';
import { createPluginEdit, findPluginEdits, type PluginEdit } from '../../reconcile/plugin-edits.ts';
import type { FileRewrite } from '../../state/change-request.ts';
import type { Project } from '../../state/project.ts';
import { lstatIfExists } from '../../system/files.ts';
import { isInside } from '../../util/paths.ts';
import { quoteShellWord } from '../../util/text.ts';
import { describeFileAction } from './file-list-edits.ts';

/**
 * Returns the plugin edits that `project` claims: those at `selectedPath`, or else the edited files of the
 * installations that no other repository has used. Appends a message to `errors` for each other edited file.
 */
export function selectPluginEdits(
  project: Project,
  installations: PluginInstallation[],
  selectedPath: string | undefined,
  errors: string[],
): PluginEdit[] {
  if (selectedPath !== undefined) {
    const directory = findInstallationDirectory(resolve(project.root, selectedPath));
    const installation = installations.find(
      ({ section }) => directory && section.name === getInstalledPluginName(directory),
    );
    const edits = installation ? findPluginEdits(installation, directory) : [];
    // A plugin may write its own files, so an added or quarantined file is never selected by its directory.
    const selectedEdits = edits
      .map(toAdditionIfNew)
      .filter(({ path, status }) =>
        status === 'edited'
          ? matchesPathArgument(project, selectedPath, path)
          : path === resolve(project.root, selectedPath),
      );
    if (installation && directory)
      selectedEdits.push(...findDeletions(installation, directory, resolve(project.root, selectedPath)));
    if (installation && selectedEdits.length === 0 && directory !== installation.directory)
      errors.push(`${resolve(project.root, selectedPath)}: it has no edit, or the plugin has changed this file too.`);
    return selectedEdits;
  }
  return installations.flatMap((installation) => {
    const edits = findPluginEdits(installation).filter(({ status }) => status === 'edited');
    const { directory, section } = installation;
    const otherUser = edits.length > 0 ? describeOtherUser(project, directory) : undefined;
    const hasPersonalOrigin = !section.file.personal && lstatIfExists(getPersonalUsePath(project, directory));
    if (otherUser === undefined && !hasPersonalOrigin) return edits;
    const reason = hasPersonalOrigin
      ? "the plugin came from your own source, but the team's source includes it now. To share the edit with the team:"
      : `the edit may be for ${otherUser}. To move it into this project:`;
    for (const { path } of edits) errors.push(`${path}: ${reason}`, `hatrack absorb ${quoteShellWord(path)}`);
    return [];
  });
}

function toAdditionIfNew(edit: PluginEdit): PluginEdit {
  return edit.file
    ? edit
    : { ...edit, ...describeFileAction('add', edit.installation.section, edit.pluginPath, edit.path) };
}

/** Returns the files that are missing from `directory` at or under `selectedPath`, which must be inside the plugin. */
function findDeletions(installation: PluginInstallation, directory: string, selectedPath: string): PluginEdit[] {
  const listedPaths = new Set(readListing(directory)?.map(([path]) => path));
  return installation.files.flatMap((file) => {
    const path = join(directory, file.path);
    if (!file.stored || !listedPaths.has(file.path) || !isInside(selectedPath, path) || lstatIfExists(path)) return [];
    const pluginDirectory = path.slice(0, -file.stored.path.length - 1);
    if (isInside(selectedPath, pluginDirectory)) return [];
    const deletion = describeFileAction('delete', installation.section, file.stored.path, path);
    const edit = createPluginEdit(installation, { path, installedPath: file.path, status: 'edited' }, file, '');
    return deletion ? { ...edit, ...deletion } : [];
  });
}

/** Returns the rewrites that remove the absorbed `edits` from the store. Outside git, `undo` could not restore them. */
export function buildStoreRewrites(project: Project, edits: PluginEdit[]): [string, FileRewrite][] {
  return (project.isInGit ? edits : []).map(({ path, status, file }) => [
    path,
    status === 'edited' && file ? file.load() : { content: undefined },
  ]);
}
