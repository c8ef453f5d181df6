import { resolve } from 'node:path';
import { isServerEntry, PERSONAL_SETTINGS_PATH } from '../claude/project-paths.ts';
import { removeSelected } from '../documents/document.ts';
import { openDocument } from '../documents/open.ts';
import type { AppliedRecord } from '../ownership/entries.ts';
import { type FileTree, type OverlayFile, overlayFiles, resolveLinks } from '../session/file-tree.ts';
import { extractUnmanagedSettings } from '../session/unmanaged-items.ts';
import { isTracked } from '../util/git-types.ts';
import { isObject, tryParseJson } from '../util/json.ts';
import { isInside, toRelativePath } from '../util/paths.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { EnclosingRoot } from '../worktrees/inherited-items.ts';

/** Returns `files` without the personal items, servers and settings that are deployed in `roots`. */
export function omitDeployedFiles(files: FileTree, workspace: Workspace, roots: EnclosingRoot[]): FileTree {
  const changes = new Map<string, OverlayFile | undefined>();
  for (const { root, records } of roots) {
    for (const [path, fileRecords] of Map.groupBy(records, (record) => record.path)) {
      // A worktree may contain unrecorded copies of the main checkout's files.
      for (const file of new Set([resolve(root, path), resolve(workspace.project.root, path)])) {
        if (!files.stat(file)) continue;
        if (fileRecords[0]?.selector.type === 'file') {
          if (!isTrackedFile(workspace, file)) changes.set(resolveLinks(files, file), undefined);
        } else if (file === resolve(root, path) || !isTrackedFile(workspace, file)) {
          const realPath = resolveLinks(files, file);
          const change = omitJsonEntries(changes.get(realPath) ?? { content: files.read(file) ?? '' }, fileRecords);
          if (change) changes.set(realPath, change);
        }
      }
    }
  }
  return overlayFiles(files, changes);
}

function omitJsonEntries({ content }: OverlayFile, records: AppliedRecord[]): OverlayFile | undefined {
  const [record] = records;
  if (!record || !isObject(tryParseJson(content))) return undefined;
  if (record.path === PERSONAL_SETTINGS_PATH)
    return { content: JSON.stringify(extractUnmanagedSettings(content, records)) };
  if (!isServerEntry(record.selector)) return undefined;
  const document = openDocument(record, content);
  const selectors = records.map(({ selector }) => selector).filter((selector) => document.read(selector) !== undefined);
  return { content: removeSelected(document, selectors) ?? '{}' };
}

export function isTrackedFile({ project, discovery }: Workspace, path: string): boolean {
  return (
    isInside(project.worktreeRoot, path) &&
    isTracked({ gitStatus: discovery.git?.getStatus(toRelativePath(project.worktreeRoot, path)) })
  );
}
