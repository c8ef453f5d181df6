import type { CommandResult, Invocation } from './invocation.ts';

export interface Command {
  /** The command name, followed by its arguments. */
  usage: string;
  summary: string;
  /** The help section. Undefined for an internal command, which the help omits. */
  group?: 'Every day' | 'Set up' | 'Understand' | 'With Claude Code' | 'Tidy up';
  flags?: [syntax: string, description: string][];
  /** The subcommand names. */
  subcommands?: string[];
  examples: string[];
  /** The hint about `--`, for a command that passes arguments through. */
  passThroughHint?: string;
  /** Whether to print only the result, for a command that runs at every prompt or session start. */
  isQuiet?: (invocation: Invocation) => boolean;
  load: () => Promise<{ run: (invocation: Invocation, commands: Command[]) => CommandResult | Promise<CommandResult> }>;
}

export type Flag = NonNullable<Command['flags']>[number];

export const COMMON_FLAGS: Flag[] = [
  ['-r, --root <directory>', 'Use this directory as the root'],
  ['--json', 'Print the result as JSON'],
  ['-h, --help', 'Show help'],
];

export function getCommandName({ usage }: Command): string {
  return usage.split(' ')[0] as string;
}

export function listFlagNames(command: Command | undefined): string[] {
  return [...(command?.flags ?? []), ...COMMON_FLAGS].map(([syntax]) => /--[\w-]+/.exec(syntax)?.[0] as string);
}
