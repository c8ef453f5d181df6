import type { CommandResult, Invocation } from '../terminal/invocation.ts';
import { createShellScriptResult } from '../terminal/shell-scripts.ts';

export function run({ args: [shell] }: Invocation): CommandResult {
  return createShellScriptResult('activate', shell as string);
}
