import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { UsageError } from '../../util/errors.ts';

interface Subcommand {
  /** The positional parameters: `<required>` or `[optional]`. */
  parameters: string[];
  flags: string[];
  run: (invocation: Invocation, args: string[]) => Promise<CommandResult>;
}

const SUBCOMMANDS: Record<string, Subcommand> = {
  new: {
    parameters: ['<name>'],
    flags: ['--user', '--local', '--team', '--only', '--from-usage', '--default', '--dry-run'],
    run: async (invocation, [name = '']) => (await import('./new.ts')).runNew(invocation, name),
  },
  show: {
    parameters: ['[name]'],
    flags: [],
    run: async (invocation, [name]) => (await import('./show.ts')).runShow(invocation, name),
  },
  edit: {
    parameters: ['[name]'],
    flags: [],
    run: async (invocation, [name]) => (await import('./edit.ts')).runEdit(invocation, name),
  },
  rename: {
    parameters: ['<old>', '<new>'],
    flags: ['--force', '--dry-run'],
    run: async (invocation, [from = '', to = '']) => (await import('./rename.ts')).runRename(invocation, from, to),
  },
  delete: {
    parameters: ['<name>'],
    flags: ['--user', '--local', '--team', '--force', '--dry-run'],
    run: async (invocation, [name = '']) => (await import('./delete.ts')).runDelete(invocation, name),
  },
};

const SUBCOMMAND_FLAGS = new Set(Object.values(SUBCOMMANDS).flatMap(({ flags }) => flags));

export function run(invocation: Invocation): Promise<CommandResult> {
  const [name = 'show', ...args] = invocation.args;
  const subcommand = SUBCOMMANDS[name] as Subcommand;
  const { parameters, flags } = subcommand;
  const hints = [`Usage: hatrack profile ${[name, ...parameters, ...flags.map((flag) => `[${flag}]`)].join(' ')}`];
  const requiredCount = parameters.filter((parameter) => parameter.startsWith('<')).length;
  if (args.length < requiredCount || args.length > parameters.length)
    throw new UsageError(`Invalid arguments for hatrack profile ${name}.`, hints);
  const unsupportedFlag = invocation.rawArguments
    .map((argument) => argument.split('=')[0] as string)
    .find((flag) => SUBCOMMAND_FLAGS.has(flag) && !flags.includes(flag));
  if (unsupportedFlag) throw new UsageError(`hatrack profile ${name} has no option ${unsupportedFlag}.`, hints);
  return subcommand.run(invocation, args);
}
