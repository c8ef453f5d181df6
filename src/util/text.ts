/** Quotes `word` for a POSIX shell, unless it contains only safe characters. */
export function quoteShellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** Returns the `--root` flag to append to a suggested command, or an empty string if `root` is undefined. */
export function formatRootFlag(root: string | undefined): string {
  return root === undefined ? '' : ` --root ${quoteShellWord(root)}`;
}

/** Joins the first `maxCount` of `names`, followed by the number of the others. */
export function formatLimitedList(names: string[], maxCount: number): string {
  return names.slice(0, maxCount).join(', ') + (names.length > maxCount ? ` and ${names.length - maxCount} more` : '');
}

const BYTES_PER_TOKEN = 4;

/** Estimates the token count of `text` from its size, because the client's tokenizer is not public. */
export function estimateTokens(text: string): number {
  return estimateTokensFromBytes(Buffer.byteLength(text));
}

export function estimateTokensFromBytes(bytes: number): number {
  return Math.ceil(bytes / BYTES_PER_TOKEN);
}

export function isCommitId(text: string): boolean {
  return /^([\da-f]{40}|[\da-f]{64})$/.test(text);
}
