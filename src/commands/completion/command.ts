import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { createShellScriptResult, SCRIPT_EXTENSIONS } from '../../terminal/shell-scripts.ts';
import type { Command } from '../../terminal/usage.ts';
import { UsageError } from '../../util/errors.ts';
import { listCompletions } from './candidates.ts';

export async function run(
  { args: [shell], passThroughArguments: words }: Invocation,
  commands: Command[],
): Promise<CommandResult> {
  if (shell !== undefined) return createShellScriptResult('completion', shell);
  if (words.length === 0 && process.argv.at(-1) !== '--words') {
    throw new UsageError(`hatrack completion needs a shell: ${Object.keys(SCRIPT_EXTENSIONS).join(', ')}.`, [
      'Example: eval "$(hatrack completion bash)"',
    ]);
  }
  // An error message would be printed in the middle of the user's command line.
  return { data: {}, lines: await listCompletions(commands, words).catch(() => []), isRaw: true };
}
