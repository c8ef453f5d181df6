import { readdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';

const LAST_SEGMENT = process.platform === 'win32' ? /[^\\/]*$/ : /[^/]*$/;

/** Shells do not expand `~` in the words that they pass to a completion function. */
export function expandTilde(path: string): string {
  return path.replace(/^~(?=[\\/]|$)/, () => homedir());
}

/** Directories end in a slash. Dotfiles are included, because most managed files are in `.claude/`. */
export function completePath(prefix: string): string[] {
  const directory = prefix.replace(LAST_SEGMENT, '');
  return readdirSync(expandTilde(directory) || '.')
    .map((name) => directory + name)
    .filter((path) => path.startsWith(prefix) && path !== `${directory}.git`)
    .sort()
    .map((path) => (isDirectory(expandTilde(path)) ? `${path}/` : path));
}

export function completeDirectory(prefix: string): string[] {
  return completePath(prefix).filter((path) => path.endsWith('/'));
}

function isDirectory(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}
