import { closeSync, openSync, readSync } from 'node:fs';

const INITIAL_BUFFER_BYTES = 128 * 1024;
/** Longer lines (pasted images, large tool results) are skipped to bound memory use. */
export const MAX_LINE_BYTES = 16 * 1024 * 1024;
const LINE_FEED = 0x0a;

/** Yields the lines of `path`. Each is a view of a shared buffer, valid until the next one. Stops on a read error. */
export function* readLines(path: string): Generator<Buffer> {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, 'r');
    yield* readDescriptorLines(descriptor);
  } catch {
    // The client deletes old transcripts at any time, and one bad file must not hide the others.
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

function* readDescriptorLines(descriptor: number): Generator<Buffer> {
  let buffer = Buffer.allocUnsafe(INITIAL_BUFFER_BYTES);
  let pendingBytes = 0;
  let isSkippingLine = false;
  for (;;) {
    const bytesRead = readSync(descriptor, buffer, pendingBytes, buffer.length - pendingBytes, null);
    const filled = buffer.subarray(0, pendingBytes + bytesRead);
    let start = 0;
    for (let end = filled.indexOf(LINE_FEED, pendingBytes); end >= 0; end = filled.indexOf(LINE_FEED, start)) {
      if (!isSkippingLine) yield filled.subarray(start, end);
      isSkippingLine = false;
      start = end + 1;
    }
    if (bytesRead === 0) {
      if (pendingBytes > 0 && !isSkippingLine) yield filled;
      return;
    }
    pendingBytes = filled.length - start;
    isSkippingLine ||= pendingBytes >= MAX_LINE_BYTES;
    if (isSkippingLine) pendingBytes = 0;
    if (pendingBytes === buffer.length) buffer = Buffer.allocUnsafe(pendingBytes * 2);
    filled.copy(buffer, 0, start, start + pendingBytes);
  }
}
