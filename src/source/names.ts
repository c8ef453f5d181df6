import { BASE_PROFILE } from './model.ts';

const MAX_NAME_BYTES = 200;
const MAX_PATH_BYTES = 800;
const RESERVED_ON_WINDOWS = /(^|\/)(con|prn|aux|nul|com\d|lpt\d)([./]|$)/i;
/** Matches an ASCII path without an empty segment, in which each dot is inside a name. */
const PLAIN_PATH = /^[\w-]+([./][\w-]+)*$/;

/** Returns the canonical form of a profile name: lowercase NFC, with `_always` mapped to base. */
export function normalizeProfileName(input: string): string {
  const name = normalizeUnicode(input.trim()).toLowerCase();
  return name === '_always' ? BASE_PROFILE : name;
}

/** Converts `name` to NFC, because keyboards and file systems encode accents differently. */
export function normalizeUnicode(name: string): string {
  return isAscii(name) ? name : name.normalize('NFC');
}

export function isProfileNameLike(name: string): boolean {
  // Evaluating a regex literal with Unicode classes takes half a millisecond.
  return (isAscii(name) ? /^\w[\w.-]*$/ : /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]*$/u).test(name);
}

/** Returns the reason why `name` is not a valid profile name, or undefined. */
export function findProfileNameError(name: string): string | undefined {
  return isProfileNameLike(name) ? findFileNameError(name) : 'may contain only letters, digits, "_", "-" and "."';
}

/** Returns the reason why `path` is not portable across Linux, macOS and Windows, or undefined. */
export function findPathError(path: string): string | undefined {
  // A large include has thousands of paths, and this test is several times faster than one for each segment.
  if (path.length <= MAX_NAME_BYTES && PLAIN_PATH.test(path) && !RESERVED_ON_WINDOWS.test(path)) return undefined;
  if (Buffer.byteLength(path) > MAX_PATH_BYTES) return `is longer than ${MAX_PATH_BYTES} bytes`;
  for (const segment of path.split('/')) {
    const error = findFileNameError(segment);
    if (error) return error;
  }
  return undefined;
}

export function findFileNameError(name: string): string | undefined {
  if (name === '') return 'has an empty segment';
  if (name === '.' || name === '..') return `has a "${name}" segment`;
  const forbidden = /[<>:"/\\|?*]|[^ -~\u00a0-\uffff]/.exec(name)?.[0];
  if (forbidden) return `contains ${JSON.stringify(forbidden)}`;
  if (/^ |[. ]$/.test(name)) return 'starts with a space, or ends with a dot or a space';
  if (RESERVED_ON_WINDOWS.test(name)) return 'is reserved on Windows';
  if (name.toLowerCase() === '.git') return 'is reserved by git';
  if (Buffer.byteLength(name) > MAX_NAME_BYTES) return `is longer than ${MAX_NAME_BYTES} bytes`;
  return undefined;
}

// Loading the Unicode tables takes a millisecond, so ASCII names skip it.
function isAscii(text: string): boolean {
  return !/[\u0080-\uffff]/.test(text);
}
