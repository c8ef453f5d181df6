/** Returns the first line ending in `text`, or LF if it has none. */
export function detectLineEnding(text: string): string {
  return /\r?\n/.exec(text)?.[0] ?? '\n';
}

/** Converts CRLF to LF, unless `bytes` is binary. */
export function convertToLineFeeds(bytes: Buffer): Buffer {
  return bytes.includes(0) ? bytes : Buffer.from(bytes.toString('latin1').replaceAll('\r\n', '\n'), 'latin1');
}
