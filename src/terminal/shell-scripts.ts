import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { getPackageDirectory } from '../system/locations.ts';
import type { CommandResult } from './invocation.ts';
import { createJsonOutput } from './json.ts';

interface ShellScriptJson {
  shell: string;
  script: string;
}

export const SCRIPT_EXTENSIONS: Record<string, string> = { bash: 'bash', zsh: 'zsh', fish: 'fish', powershell: 'ps1' };

/** Returns the result of a command that prints its template for `shell`. */
export function createShellScriptResult(command: 'completion' | 'activate', shell: string): CommandResult {
  const path = join(getPackageDirectory('templates'), command, `hatrack.${SCRIPT_EXTENSIONS[shell]}`);
  const script = readFileSync(path, 'utf8').trimEnd();
  return { data: createJsonOutput<ShellScriptJson>({ shell, script }), lines: script.split(/\r?\n/) };
}
