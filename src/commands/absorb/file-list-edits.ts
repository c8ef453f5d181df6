// Finds the files that were added to, or deleted from, a deployed skill of an include. Scripts write files beside
// themselves and `git clean` deletes deployed files, so `absorb` takes such an edit only by its path.

import { join, posix } from 'node:path';
import { createSectionFinder, getSectionOrigin } from '../../compile/origins.ts';
import { WHOLE_FILE } from '../../documents/selector.ts';
import { listExecutedFiles } from '../../guards/executed-files.ts';
import { getHookValues, listFrontmatterGuards } from '../../guards/guards.ts';
import type { AppliedRecord, DesiredEntry } from '../../ownership/entries.ts';
import { readFileContents } from '../../reader/file-contents.ts';
import { isJunkFile } from '../../reader/walk.ts';
import { GENERATED_DIRECTORY_NAMES } from '../../reconcile/installed-files.ts';
import type { ManualEdit } from '../../reconcile/plan/file-plan.ts';
import { isPluginEdit } from '../../reconcile/plugin-edits.ts';
import { listSectionGuards } from '../../source/guards.ts';
import type { Section, Source } from '../../source/model.ts';
import { getItemPathPrefix, type PatchTarget } from '../../source/patches.ts';
import { listDirectory, lstatIfExists } from '../../system/files.ts';
import { createContentReader } from '../../system/large-files.ts';
import { hasExecutableBit } from '../../util/paths.ts';
import { quoteShellWord } from '../../util/text.ts';

/** The addition or deletion of a file in the skill or plugin `section`. The `body` of a deletion is empty. */
export interface FileListEdit extends ManualEdit {
  action: 'add' | 'delete';
  section: Section;
  target: PatchTarget;
  isExecutable: boolean;
}

export interface SkillFileSelection {
  edits: FileListEdit[];
  /** The deleted files that a patch could delete, whether or not they are selected. */
  deletedPaths: Set<string>;
  /** One for each new file that is not selected. */
  notices: string[];
}

const MAX_NOTICE_COUNT = 10;

export function isFileListEdit(edit: ManualEdit): edit is FileListEdit {
  return 'target' in edit;
}

export function isDeletion(edit: ManualEdit): boolean {
  return isFileListEdit(edit) && edit.action === 'delete';
}

/** Returns a test for whether a guard of `source` runs the file of an edit. Without that file, a hook allows every call. */
export function createGuardFileTest(source: Source): (edit: FileListEdit) => boolean {
  const listRunPaths = (sections: Section[], rootVariable?: string): Set<string> => {
    const texts = [...sections.map(({ body }) => body), ...readFileContents(sections, true).values()];
    const guards = [...sections.flatMap(listSectionGuards), ...texts.flatMap((text) => listFrontmatterGuards(text))];
    return new Set(listExecutedFiles(getHookValues(guards), rootVariable).map(({ path }) => path));
  };
  const pathsByPlugin = new Map<Section | undefined, Set<string>>();
  return (edit) =>
    isPluginEdit(edit)
      ? pathsByPlugin
          .getOrInsertComputed(edit.section, () => listRunPaths([edit.section], 'CLAUDE_PLUGIN_ROOT'))
          .has(edit.pluginPath)
      : pathsByPlugin.getOrInsertComputed(undefined, () => listRunPaths(source.sections)).has(edit.path);
}

/**
 * Describes `action` on the file at `itemPath` in `section`, which is deployed at the absolute `filePath`. Returns
 * undefined if `section` cannot have patches.
 */
export function describeFileAction(
  action: FileListEdit['action'],
  section: Section,
  itemPath: string,
  filePath: string,
): Omit<FileListEdit, 'layer' | 'path' | 'selector' | 'body'> | undefined {
  const { patchSet } = section.file;
  const prefix = getItemPathPrefix(section);
  if (!patchSet || prefix === undefined || itemPath.startsWith('../')) return undefined;
  return {
    action,
    section,
    origin: { ...getSectionOrigin(section), file: `${patchSet.label}/${prefix}${itemPath}` },
    target: { patchSet, path: join(patchSet.includeDirectory, prefix, itemPath) },
    isExecutable: hasExecutableBit(lstatIfExists(filePath)?.mode),
  };
}

/** Selects the new file at `selectedPath`, and the deleted files at or under it if it is inside a skill's directory. */
export function selectSkillFileEdits(
  root: string,
  source: Source,
  { profile, entries, records }: { profile: string; entries: DesiredEntry[]; records: AppliedRecord[] },
  selectedPath: string | undefined,
): SkillFileSelection {
  const selection: SkillFileSelection = { edits: [], deletedPaths: new Set(), notices: [] };
  const findSection = createSectionFinder(source, profile);
  const recordedPaths = new Set(records.map(({ path }) => path));
  const managedPaths = recordedPaths.union(new Set(entries.map(({ path }) => path)));
  const skillEntries = entries.filter(({ path, origin }) => origin?.kind === 'skill' && recordedPaths.has(path));
  for (const [section, sectionEntries] of Map.groupBy(skillEntries, ({ origin }) => findSection(origin))) {
    const mainEntry = sectionEntries.find(({ origin }) => origin?.file === section?.file.label);
    if (!section?.file.patchSet || !section.stored || section.isCompanion || !mainEntry) continue;
    // A profile removes a whole skill with `exclude`.
    if (!lstatIfExists(join(root, mainEntry.path))) continue;
    const prefix = `${posix.dirname(mainEntry.path)}/`;
    const addEdit = (action: FileListEdit['action'], path: string, body: FileListEdit['body']): void => {
      const description = describeFileAction(action, section, path.slice(prefix.length), join(root, path));
      if (description)
        selection.edits.push({ ...description, layer: mainEntry.layer, path, selector: WHOLE_FILE, body });
    };
    for (const { path } of sectionEntries.filter((entry) => !lstatIfExists(join(root, entry.path)))) {
      selection.deletedPaths.add(path);
      if (selectedPath?.startsWith(prefix) && `${path}/`.startsWith(`${selectedPath}/`)) addEdit('delete', path, '');
    }
    for (const path of listRegularFiles(root, prefix).filter((candidate) => !managedPaths.has(candidate))) {
      const filePath = join(root, path);
      if (path === selectedPath)
        addEdit('add', path, createContentReader()(filePath, lstatIfExists(filePath)?.size ?? 0));
      else if (selection.notices.length < MAX_NOTICE_COUNT)
        selection.notices.push(
          `${path} is new. To add it to its skill with a patch:\nhatrack absorb ${quoteShellWord(path)}`,
        );
    }
  }
  return selection;
}

/** Lists the root-relative paths of the files under `prefix`, without those that editors and programs generate. */
function listRegularFiles(root: string, prefix: string): string[] {
  return listDirectory(join(root, prefix)).flatMap((entry) => {
    if (isJunkFile(entry.name) || GENERATED_DIRECTORY_NAMES.includes(entry.name) || entry.name === '.git') return [];
    if (entry.isDirectory()) return listRegularFiles(root, `${prefix}${entry.name}/`);
    return entry.isFile() ? prefix + entry.name : [];
  });
}
