import { type CAC, type Command as CacCommand, cac } from 'cac';
import type { Invocation } from '../terminal/invocation.ts';
import { COMMON_FLAGS, type Command, getCommandName, listFlagNames } from '../terminal/usage.ts';
import { UsageError } from '../util/errors.ts';
import { findNearestName } from '../util/suggestions.ts';
import { quoteShellWord } from '../util/text.ts';
import { COMMANDS } from './table.ts';

/** cac always converts `007` to 7. Prefixing each value with NUL, which no argument can contain, keeps it a string. */
const STRING_PREFIX = '\0';

const isFlag = (arg: string): boolean => /^-./.test(arg);
const decodeValue = (value: unknown): string => String(value).replaceAll(STRING_PREFIX, '');

/** Parses `argv` and, unless it has `--help`, validates it. Throws `UsageError`. */
export function parseCommandLine(argv: string[]): { cli: CAC; command: Command | undefined; invocation: Invocation } {
  const { rawArguments, passThroughArguments } = splitArguments(argv);
  // cac parses argv once per registered command, so only those named in argv are registered.
  const cli = createCli(COMMANDS.filter((command) => rawArguments.includes(getCommandName(command))));
  const { options } = cli.parse(['', '', ...rawArguments.map(encodeArgument)], { run: false });
  const command = COMMANDS.find((candidate) => getCommandName(candidate) === cli.matchedCommandName);
  const args = cli.args.map(decodeValue);
  const getValues = (flag: string): string[] => [options[flag] ?? []].flat().map(decodeValue);
  const invocation: Invocation = {
    args,
    passThroughArguments,
    profile: resolveProfile(command, args, getValues('profile')),
    root: getValues('root').at(-1),
    rawArguments,
    hasFlag: (flag) => !!options[flag],
    getValue: (flag) => getValues(flag).at(-1),
    getValues,
  };
  if (!invocation.hasFlag('help')) validateInvocation(cli, command, invocation);
  return { cli, command, invocation };
}

/** Splits `argv` at `--`, or, for a command that passes arguments through, at the first flag that it does not have. */
function splitArguments(argv: string[]): Pick<Invocation, 'rawArguments' | 'passThroughArguments'> {
  // The arguments after `completion --words` are an incomplete command line, and are passed through like those after `--`.
  const separatorIndex = argv.findIndex((arg) => arg === '--' || (arg === '--words' && argv[0] === 'completion'));
  const leadingArguments = separatorIndex < 0 ? argv : argv.slice(0, separatorIndex);
  const command = COMMANDS.find((candidate) => candidate.passThroughHint && getCommandName(candidate) === argv[0]);
  const ownFlags = [...(command?.flags ?? []), ...COMMON_FLAGS].flatMap(([syntax]) => syntax.split(/,? /));
  const isForeignFlag = (arg: string): boolean => isFlag(arg) && !ownFlags.includes(arg.split('=')[0] as string);
  const foreignIndex = command ? leadingArguments.findIndex(isForeignFlag) : -1;
  const rawArguments = foreignIndex < 0 ? leadingArguments : leadingArguments.slice(0, foreignIndex);
  return {
    rawArguments,
    passThroughArguments: [...leadingArguments.slice(rawArguments.length), ...argv.slice(leadingArguments.length + 1)],
  };
}

function createCli(commands: Command[]): CAC {
  const cli = cac('hatrack');
  for (const flag of COMMON_FLAGS) cli.option(...flag);
  for (const { usage, summary, flags = [], examples } of commands) {
    const cacCommand = cli.command(usage, summary);
    for (const flag of flags) cacCommand.option(...flag);
    for (const example of examples) cacCommand.example(`  hatrack ${example}`);
  }
  return cli;
}

/** Prefixes values, and converts flag names to camel case: otherwise cac lets `--dry-run` consume the next argument. */
function encodeArgument(arg: string): string {
  if (!isFlag(arg)) return COMMANDS.some((command) => getCommandName(command) === arg) ? arg : STRING_PREFIX + arg;
  const camelCased = arg.replace(/(?<=^[^=]*\w)-(\w)/g, (_, letter: string) => letter.toUpperCase());
  return camelCased.replace('=', `=${STRING_PREFIX}`);
}

function validateInvocation(
  cli: CAC,
  command: Command | undefined,
  { args: [firstArg], rawArguments }: Invocation,
): void {
  if (!command && firstArg !== undefined) throw createUnknownCommandError(firstArg);
  validateFlagSyntax(cli, command, rawArguments.filter(isFlag));
  runCacChecks(cli.matchedCommand ?? cli.globalCommand, command);
  if (command && firstArg !== undefined) validateSubcommand(command, firstArg);
}

function createUnknownCommandError(name: string): UsageError {
  const message = `There is no command "${name}".`;
  const profileCommand = COMMANDS.find((command) => getCommandName(command) === 'profile');
  if (profileCommand?.subcommands?.includes(name))
    return new UsageError(message, [`Did you mean "hatrack profile ${name}"?`]);
  const suggestion = findNearestName(name, COMMANDS.map(getCommandName));
  const hints = suggestion
    ? [`Did you mean "${suggestion}"?`]
    : [`hatrack deploy ${quoteShellWord(name)}    if that is a profile`, 'hatrack --help    lists the commands'];
  return new UsageError(message, hints);
}

/** Stricter than cac's `checkUnknownOptions`, which accepts `--dryRun` and `--force.x`, and reads `--force=no` as true. */
function validateFlagSyntax(cli: CAC, command: Command | undefined, flags: string[]): void {
  const commandName = command ? `hatrack ${getCommandName(command)}` : 'hatrack';
  const helpHint = `${commandName} --help`;
  const knownOptions = [...(cli.matchedCommand?.options ?? []), ...cli.globalCommand.options];
  for (const [flag = '', value] of flags.map((arg) => arg.split('='))) {
    const option = knownOptions.find(({ rawName }) => rawName.split(/,? /).includes(flag));
    if (!option) {
      const suggestion = findNearestName(flag, listFlagNames(command));
      const hint = suggestion ? `Did you mean ${suggestion}?` : (command?.passThroughHint ?? helpHint);
      throw new UsageError(`${commandName} has no option ${flag}.`, [hint]);
    }
    if (option.isBoolean && value !== undefined) throw new UsageError(`${flag} takes no value.`, [helpHint]);
  }
}

/** Rejects a missing option value, a missing argument and a surplus argument. */
function runCacChecks(cacCommand: CacCommand, command: Command | undefined): void {
  const { options } = cacCommand.cli;
  // cac stores a missing value as `true`, and does not look for one in the array of a repeated option.
  for (const [name, value] of Object.entries(options)) {
    if (Array.isArray(value) && value.includes(true)) options[name] = true;
  }
  try {
    cacCommand.checkOptionValue();
    cacCommand.checkRequiredArgs();
    cacCommand.checkUnusedArgs();
  } catch (error) {
    const message = decodeValue((error as Error).message).replace(/^./, (letter) => letter.toUpperCase());
    const hints = command
      ? [`Usage: hatrack ${command.usage}`, `Example: hatrack ${command.examples[0]}`]
      : ['hatrack --help'];
    throw new UsageError(`${message}.`, hints);
  }
}

function validateSubcommand(command: Command, subcommand: string): void {
  const { subcommands, examples } = command;
  if (!subcommands || subcommands.includes(subcommand)) return;
  const suggestion = findNearestName(subcommand, subcommands);
  const hints = [suggestion ? `Did you mean "${suggestion}"?` : `Its subcommands are ${subcommands.join(', ')}.`];
  const example = examples.find((line) => line.split(' ')[1] === (suggestion ?? subcommands[0]));
  if (example) hints.push(`Example: hatrack ${example}`);
  throw new UsageError(`hatrack ${getCommandName(command)} has no subcommand "${subcommand}".`, hints);
}

/** Returns the profile named by the `[profile]` argument or by `--profile`. Throws if the two differ. */
function resolveProfile(command: Command | undefined, args: string[], flagValues: string[]): string | undefined {
  const argumentIndex = command?.usage.split(' ').slice(1).indexOf('[profile]') ?? -1;
  const argumentProfile = args[argumentIndex];
  if (flagValues.length === 0) return argumentProfile;
  const flagProfile = flagValues.join(',');
  if (argumentProfile === undefined || argumentProfile === flagProfile) return flagProfile;
  throw new UsageError(`Both "${argumentProfile}" and --profile ${flagProfile} name a profile.`, [
    command?.passThroughHint ?? `To combine them, write ${argumentProfile},${flagProfile}.`,
  ]);
}
