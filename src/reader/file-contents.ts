import { normalizeScript } from '../documents/scripts.ts';
import { isPluginItemMainFile, KINDS, parseItemPath } from '../source/kinds.ts';
import { MAX_SOURCE_BYTES, MAX_STORED_FILE_BYTES } from '../source/limits.ts';
import type { FileContents, Problem, Section, StoredFile } from '../source/model.ts';
import { createConflictMarkerError, createErrorAt, SourceError } from '../source/problems.ts';
import { mapOutsideFences } from '../source/syntax/code-fences.ts';
import { readFile } from '../system/files.ts';
import { createContentReader, loadContent, openLargeContent, readChunks } from '../system/large-files.ts';
import { type Content, isLargeContent, toBytes } from '../util/content.ts';
import { isObject, JsonDepthError, parseJson } from '../util/json.ts';

const BYTE_ORDER_MARK = Buffer.from('\uFEFF');
const CONFLICT_START_MARKER = '<<<<<<<';

/**
 * Reads the stored files of `sections`. An item's main Markdown file is always loaded into memory, because its
 * frontmatter is needed; `createContentReader` decides for the other files. With `isMainOnly`, those are skipped.
 * Throws `SourceError` if a file exceeds its size limit or contains conflict markers.
 */
export function readFileContents(sections: Section[], isMainOnly = false): FileContents {
  const contents = new Map<StoredFile, Content>();
  const problems: Problem[] = [];
  const readContent = createContentReader();
  for (const { kind, stored: storedFiles = [], pluginFiles } of sections) {
    for (const storedFile of isMainOnly && pluginFiles ? pluginFiles.mainFiles : storedFiles) {
      const { path, file, size, pinned } = storedFile;
      const isMain = KINDS[kind].body === 'markdown' && parseItemPath(kind, path).isMain;
      if (contents.has(storedFile) || (isMainOnly && !isMain && !isPluginItemMainFile(storedFile))) continue;
      let content = pinned?.read() ?? storedFile.draft;
      if (size > (isMain ? MAX_SOURCE_BYTES : MAX_STORED_FILE_BYTES)) {
        const limit = isMain ? "16 MiB for an item's main Markdown file" : '1 GiB for a stored file';
        const message = `This file is larger than the limit of ${limit}.`;
        problems.push(createErrorAt({ file, line: 1 }, message, 'Move it out of the source.'));
        continue;
      }
      content ??= isMain || kind === 'rule' ? readFile(file.path) : readContent(file.path, size, path);
      if (!isMain) content = normalizeScript(path, content);
      if (path.endsWith('.md')) content = stripByteOrderMark(isMain ? loadContent(content) : content, path);
      // A pinned commit cannot have a merge in progress.
      const conflict = pinned ? undefined : findConflictMarkers(path, content);
      if (conflict)
        problems.push(createConflictMarkerError({ file: { ...file, text: conflict.text }, line: conflict.line }));
      contents.set(storedFile, content);
    }
  }
  if (problems.length > 0) throw new SourceError(problems);
  return contents;
}

/** Loads the entire content of a stored file into memory. */
export function readStoredBytes({ pinned, draft, file }: StoredFile): Buffer {
  return pinned?.read() ?? (draft === undefined ? readFile(file.path) : loadContent(draft));
}

/** Parses `storedFile` as JSON. Returns undefined if it is malformed, too large or not an object. */
export function readStoredJson(storedFile: StoredFile): Record<string, unknown> | undefined {
  const bytes = storedFile.size > MAX_SOURCE_BYTES ? '' : readStoredBytes(storedFile);
  try {
    const value = parseJson(bytes);
    return isObject(value) ? value : undefined;
  } catch (error) {
    if (!(error instanceof JsonDepthError)) return undefined;
    const position = { file: storedFile.file, line: 1 };
    throw new SourceError([createErrorAt(position, `This file ${error.message}.`, 'Reduce its nesting depth.')]);
  }
}

function stripByteOrderMark(content: Content, fileName: string): Content {
  const { length } = BYTE_ORDER_MARK;
  const firstChunk = readFirstChunk(content);
  if (!firstChunk?.subarray(0, length).equals(BYTE_ORDER_MARK)) return content;
  return isLargeContent(content) ? openLargeContent(content.file, length, fileName) : firstChunk.subarray(length);
}

function readFirstChunk(content: Content): Buffer | undefined {
  const [firstChunk] = isLargeContent(content) ? readChunks(content) : [toBytes(content)];
  return firstChunk;
}

/** Returns the decoded text and the line of its first merge conflict. Markers in a Markdown code fence are ignored. */
export function findConflictMarkers(path: string, content: Content): { text: string; line: number } | undefined {
  const firstChunk = readFirstChunk(content);
  if (!firstChunk?.includes(CONFLICT_START_MARKER) || firstChunk.includes(0)) return undefined;
  const text = firstChunk.toString().replaceAll('\r\n', '\n');
  // The text contains no NUL, so a token cannot collide with a fenced line.
  const toToken = (line: string): string => (/^(<{7}|>{7})( |$)/.test(line) ? `\0${line[0]}` : '');
  const tokens = (path.endsWith('.md') ? mapOutsideFences(text, toToken) : text.replace(/^.*$/gm, toToken)).split('\n');
  const startIndex = tokens.indexOf('\0<');
  return startIndex >= 0 && tokens.includes('\0>', startIndex) ? { text, line: startIndex + 1 } : undefined;
}
