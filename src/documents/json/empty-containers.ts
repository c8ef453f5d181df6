import { scanMembers, skipWhitespace } from './scanner.ts';

const FLAG_PREFIX = 'spelled ';

/** Returns a format flag with the text of the empty container at `keys`, such as `{ }`, unless it is `defaultText`. */
export function createEmptyContainerFlag(text: string, keys: string[], defaultText: string): string | undefined {
  const originalText = text.slice(...findValueSpan(text, keys));
  return originalText === defaultText ? undefined : FLAG_PREFIX + JSON.stringify([keys, originalText]);
}

/** Restores the recorded text of each container for which `isEmptied` is true, and deletes its format flag. */
export function restoreEmptyContainers(
  text: string,
  formatFlags: Set<string>,
  isEmptied: (keys: string[]) => boolean,
): string {
  let result = text;
  for (const flag of [...formatFlags].filter((candidate) => candidate.startsWith(FLAG_PREFIX))) {
    const [keys, originalText] = JSON.parse(flag.slice(FLAG_PREFIX.length)) as [string[], string];
    if (!isEmptied(keys)) continue;
    const [start, end] = findValueSpan(result, keys);
    result = result.slice(0, start) + originalText + result.slice(end);
    formatFlags.delete(flag);
  }
  return result;
}

/**
 * Returns the offsets of the value at `keys`. Empty `keys` select the whole text, so a blank file is restored as blank.
 */
function findValueSpan(text: string, keys: string[]): [number, number] {
  let span: [number, number] = [0, text.length];
  for (const key of keys) {
    const member = scanMembers(text, skipWhitespace(text, span[0])).findLast((candidate) => candidate.key === key);
    if (member) span = [member.start, member.end];
  }
  return span;
}
