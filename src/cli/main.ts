import packageJson from '../../package.json' with { type: 'json' };
import { followPendingRenames } from '../deploy/pending-renames.ts';
import { buildMissingFileWarnings } from '../project/hidden-file-copies.ts';
import { openProject } from '../project/open-project.ts';
import type { Project } from '../state/project.ts';
import type { CommandResult, Invocation } from '../terminal/invocation.ts';
import { createJsonOutput } from '../terminal/json.ts';
import { printLines, printResult } from '../terminal/print.ts';
import { color, escapeControlCharacters, isTerminal, wrapText } from '../terminal/style.ts';
import { type Command, getCommandName } from '../terminal/usage.ts';
import { parseCommandLine } from './parse.ts';
import { COMMANDS } from './table.ts';

interface VersionJson {
  version: string;
}

const { version } = packageJson;
/** Read-only commands, and `undo`, which would revert the rename in place of the user's last change. */
const COMMANDS_IGNORING_RENAMES = ['check', 'diff', 'doctor', 'undo'];

async function main(argv: string[]): Promise<void> {
  const ownArguments = argv.includes('--') ? argv.slice(0, argv.indexOf('--')) : argv;
  let warnings: string[] = [];
  let invocation: Invocation | undefined;
  let result: CommandResult;
  try {
    if (argv[0] === '--version' || argv[0] === '-v')
      result = { data: createJsonOutput<VersionJson>({ version }), lines: [version] };
    else {
      const { cli, command, ...parsed } = parseCommandLine(argv[0] === 'help' ? [...argv.slice(1), '--help'] : argv);
      invocation = parsed.invocation;
      if (!command || invocation.hasFlag('help')) {
        (await import('./help.ts')).printHelp(cli, command);
        result = { data: {}, lines: [], isRaw: true };
      } else {
        const project = command.isQuiet?.(invocation) ? undefined : openProject(invocation.root);
        warnings = project ? buildMissingFileWarnings(project) : [];
        printLines(2, warnings.flatMap(formatWarning));
        if (project && shouldFollowRenames(command, invocation)) warnings.push(...(await reportRenames(project)));
        result = await (await command.load()).run(invocation, COMMANDS);
      }
    }
  } catch (error) {
    result = (await import('../terminal/errors.ts')).createErrorResult(error, invocation);
  }
  printResult(result, ownArguments.includes('--json'), warnings);
  // A write error may already have set `process.exitCode`.
  process.exitCode = result.exitCode || process.exitCode;
}

function shouldFollowRenames(command: Command, invocation: Invocation): boolean {
  return !COMMANDS_IGNORING_RENAMES.includes(getCommandName(command)) && !invocation.hasFlag('dryRun');
}

/** Applies the renames of profiles to `project`, and prints and returns a message for each. */
async function reportRenames(project: Project): Promise<string[]> {
  const messages = await followPendingRenames(project);
  if (messages.length > 0) printLines(2, messages.flatMap(formatWarning));
  return messages;
}

function formatWarning(warning: string): string[] {
  return isTerminal(2)
    ? wrapText(warning, 'warning: ', color.yellow)
    : [`warning: ${escapeControlCharacters(warning)}`];
}

void main(process.argv.slice(2));
