import { dirname, join } from 'node:path';
import { locateUserSource } from '../../load/load-source.ts';
import { findMainCheckoutPersonalSource } from '../../project/source-locations.ts';
import { readFileContents } from '../../reader/file-contents.ts';
import { KINDS } from '../../source/kinds.ts';
import type { Section, SourceFile, StoredFile } from '../../source/model.ts';
import type { FileRewrite } from '../../state/change-request.ts';
import type { Project } from '../../state/project.ts';
import { resolveRealPath } from '../../system/files.ts';
import { openLargeContent } from '../../system/large-files.ts';
import type { Content } from '../../util/content.ts';
import {
  HATRACK_DIRECTORY,
  PERSONAL_DIRECTORY,
  PERSONAL_SOURCE_FILE_NAME,
  SOURCE_FILE_NAME,
} from '../../util/file-names.ts';

type SourceLocation = Pick<SourceFile, 'label' | 'path'>;

/** Returns the source that receives edits of a section. For a packaged section, that is the including source. */
export function getEditableSource(project: Project, { file }: Section): SourceLocation {
  if (!file.isPackaged) return file;
  const label = file.personal ? PERSONAL_SOURCE_FILE_NAME : SOURCE_FILE_NAME;
  const projectSource = {
    label,
    path: (file.personal && findMainCheckoutPersonalSource(project)) || join(project.root, label),
  };
  const target = file.isUserSource ? locateUserSource(project) : projectSource;
  return { label: target.label, path: resolveRealPath(target.path) };
}

export function readStoredContent(section: Section, stored: StoredFile): Content {
  return section.file.isPackaged
    ? (readFileContents([section]).get(stored) ?? '')
    : openLargeContent(stored.file.path, 0, '');
}

/** Adds a copy of the packaged item to `rewrites`, next to `target`, with `body` as the content of `editedFile`. */
export function copyPackagedItem(
  rewrites: Map<string, FileRewrite>,
  target: SourceLocation,
  section: Section,
  editedFile: StoredFile,
  body: Content,
): void {
  const { kind, profiles, file } = section;
  const directoryName = file.personal && !file.isUserSource ? PERSONAL_DIRECTORY : HATRACK_DIRECTORY;
  for (const [stored, content] of readFileContents([section])) {
    for (const profile of profiles) {
      const path = resolveRealPath(
        join(dirname(target.path), directoryName, profile, KINDS[kind].directory as string, stored.path),
      );
      if (stored === editedFile || !rewrites.has(path))
        rewrites.set(path, { content: stored === editedFile ? body : content, executable: stored.executable });
    }
  }
}

export function describePackagedSection(path: string, { file, header, plugin }: Section, sourceLabel: string): string {
  const hint = plugin
    ? 'Copy the plugin into the project, include that directory instead, and make the edit there.'
    : `Put your own lines under [${header}] in ${sourceLabel}, then deploy with --force to reset the edit.`;
  return `${path}: it comes from ${file.label}, which is read-only. ${hint}`;
}
