import { closeSync, openSync, readSync } from 'node:fs';
import { hashChunks } from '../documents/digest.ts';
import { canHaveSourceComment } from '../documents/source-comment.ts';
import { type Content, isLargeContent, isSameContent, type LargeContent, toBytes } from '../util/content.ts';
import { readFile } from './files.ts';

export const CHUNK_BYTES = 4 * 1024 * 1024;
/** The total size of the files that one reader loads into memory. */
const MAX_BUFFERED_BYTES = 16 * 1024 * 1024;

/** The first use of each page of a buffer costs more than filling it, so a copy or comparison reuses a small part. */
const SMALL_CHUNK_BYTES = 256 * 1024;

let chunkBuffer: Buffer | undefined;

function getChunkBuffer(byteCount: number): Buffer {
  chunkBuffer ??= Buffer.allocUnsafe(CHUNK_BYTES);
  return chunkBuffer.subarray(0, byteCount);
}

export type ContentReader = (path: string, size: number, name?: string) => Content;

/**
 * Creates a reader that loads files of up to `CHUNK_BYTES` until their total reaches `MAX_BUFFERED_BYTES`, and streams
 * the others. `name` selects the normalization that is applied to the digest.
 */
export function createContentReader(): ContentReader {
  let remainingBytes = MAX_BUFFERED_BYTES;
  return (path, size, name = path) => {
    // The digest of a streamed file would include its source comment.
    if (size > CHUNK_BYTES || (size > remainingBytes && !canHaveSourceComment(name)))
      return openLargeContent(path, 0, name);
    remainingBytes -= size;
    return readFile(path);
  };
}

export function openLargeContent(file: string, start: number, name: string): LargeContent {
  return { file, start, ...hashChunks(name, () => readChunks({ file, start })) };
}

/**
 * Yields the content of `file` from offset `start`. Each chunk is a view of a shared buffer, valid until the next one.
 */
export function* readChunks(
  { file, start }: Pick<LargeContent, 'file' | 'start'>,
  chunkBytes = CHUNK_BYTES,
): Generator<Buffer> {
  const buffer = getChunkBuffer(chunkBytes);
  const descriptor = openSync(file, 'r');
  try {
    for (let position = start; ;) {
      const length = readSync(descriptor, buffer, 0, chunkBytes, position);
      if (length === 0) return;
      position += length;
      yield buffer.subarray(0, length);
    }
  } finally {
    closeSync(descriptor);
  }
}

/** Yields `text` as UTF-8. Each chunk is a view of a shared buffer, valid until the next one. */
export function* encodeChunks(text: string): Generator<Buffer> {
  const buffer = getChunkBuffer(SMALL_CHUNK_BYTES);
  for (let offset = 0; offset < text.length;) {
    const { read, written } = new TextEncoder().encodeInto(text.slice(offset), buffer);
    offset += read;
    yield buffer.subarray(0, written);
  }
}

/** Loads `content` into memory regardless of its size. */
export function loadContent(content: Content): Buffer {
  return isLargeContent(content) ? readFile(content.file).subarray(content.start) : toBytes(content);
}

/** Whether the file at `path`, which has `size` bytes, equals `content`. */
export function hasFileContent(path: string, size: number, content: Content): boolean {
  if (isLargeContent(content)) return openLargeContent(path, 0, '').hash === content.hash;
  if (size !== Buffer.byteLength(content)) return false;
  if (size <= SMALL_CHUNK_BYTES) return isSameContent(readFile(path), content);
  let remainingBytes = toBytes(content);
  for (const chunk of readChunks({ file: path, start: 0 }, SMALL_CHUNK_BYTES)) {
    if (!chunk.equals(remainingBytes.subarray(0, chunk.length))) return false;
    remainingBytes = remainingBytes.subarray(chunk.length);
  }
  return remainingBytes.length === 0;
}
