import { escapeControlCharacters } from '../../terminal/style.ts';
import { COMMON_FLAGS, type Command, getCommandName, listFlagNames } from '../../terminal/usage.ts';
import { completeDirectory, completePath, expandTilde } from './paths.ts';

/** The parsed words that precede the word being completed. */
interface CompletionContext {
  commands: Command[];
  command: Command | undefined;
  args: string[];
  root: string | undefined;
  /** The last word, if it is a flag whose value is being completed. */
  pendingFlag: string | undefined;
}

type Completer = (prefix: string, context: CompletionContext) => string[] | Promise<string[]>;

/** Keyed by the placeholder of an argument or flag value in the command table, such as `path` for `--to <path>`. */
const COMPLETERS: Record<string, Completer> = {
  profile: completeProfile,
  command: completeSubcommand,
  shell: completeSubcommand,
  directory: completeDirectory,
  path: completePath,
  paths: completePath,
  subject: completePath,
  include: completeInclude,
  format: () => ['text', 'markdown'],
  target: () => ['claude'],
};

/** The placeholder of the first argument of each subcommand. */
const SUBCOMMAND_PLACEHOLDERS: Record<string, Record<string, string>> = {
  memory: { show: 'profile', rename: 'profile', forget: 'profile', relink: 'directory' },
  profile: { show: 'profile', edit: 'profile', rename: 'profile', delete: 'profile' },
};

/** Returns the completions of the last of `words`. */
export async function listCompletions(commands: Command[], words: string[]): Promise<string[]> {
  const precedingWords = words.slice(0, -1);
  const prefix = words.at(-1) ?? '';
  if (precedingWords.includes('--')) return [];
  const candidates = await listCandidates(prefix, parseContext(commands, precedingWords));
  return candidates.filter(
    (word) => word.startsWith(prefix) && !/[\t\n]/.test(word) && escapeControlCharacters(word) === word,
  );
}

async function listCandidates(prefix: string, context: CompletionContext): Promise<string[]> {
  const { commands, command, args, pendingFlag } = context;
  if (pendingFlag) return completePlaceholder(findFlagPlaceholder(context, pendingFlag), prefix, context);
  const [, flag, valuePrefix = ''] = /^(-[^=]+)=(.*)$/s.exec(prefix) ?? [];
  if (flag) {
    const values = await completePlaceholder(findFlagPlaceholder(context, flag), valuePrefix, context);
    return values.map((value) => `${flag}=${value}`);
  }
  if (prefix.startsWith('-')) return [...listFlagNames(command), ...(command ? [] : ['--version'])];
  if (!command) return args.every((word) => word === 'help') ? commands.map(getCommandName) : [];
  return completePlaceholder(findArgumentPlaceholder(command, args), prefix, context);
}

async function completePlaceholder(
  placeholder: string | undefined,
  prefix: string,
  context: CompletionContext,
): Promise<string[]> {
  return COMPLETERS[placeholder ?? '']?.(prefix, context) ?? [];
}

function parseContext(commands: Command[], words: string[]): CompletionContext {
  const context: CompletionContext = {
    commands,
    command: undefined,
    args: [],
    root: undefined,
    pendingFlag: undefined,
  };
  for (const word of words) {
    const { flag, value } = context.pendingFlag ? { flag: context.pendingFlag, value: word } : parseFlag(word);
    context.pendingFlag = flag && value === undefined && findFlagPlaceholder(context, flag) ? flag : undefined;
    if (flag === '-r' || flag === '--root') context.root = value && expandTilde(value);
    if (flag) continue;
    const isFirstWord = !context.command && context.args.length === 0;
    const command = isFirstWord && commands.find((candidate) => getCommandName(candidate) === word);
    if (command) context.command = command;
    else context.args.push(word);
  }
  return context;
}

function parseFlag(word: string): { flag?: string; value?: string } {
  const [, flag, value] = /^(-[^=]+)(?:=(.*))?$/s.exec(word) ?? [];
  return { flag, value };
}

/** Returns undefined if `flag` takes no value. Searches the flags of every command if none has been typed yet. */
function findFlagPlaceholder({ commands, command }: CompletionContext, flag: string): string | undefined {
  const knownFlags = [...(command ? [command] : commands).flatMap(({ flags = [] }) => flags), ...COMMON_FLAGS];
  const [syntax = ''] = knownFlags.find(([candidate]) => candidate.split(/,? /).includes(flag)) ?? [];
  return syntax.includes('--profile') ? 'profile' : /<(.*)>/.exec(syntax)?.[1];
}

/** Returns the placeholder of the argument that follows `args`. */
function findArgumentPlaceholder(command: Command, args: string[]): string | undefined {
  const placeholders = SUBCOMMAND_PLACEHOLDERS[getCommandName(command)];
  if (placeholders && args.length === 1) return placeholders[args[0] as string];
  const parameters = command.usage.split(' ').slice(1);
  const parameter = parameters[args.length] ?? parameters.find((candidate) => candidate.includes('...'));
  return parameter?.replace(/\W/g, '');
}

function completeSubcommand(_prefix: string, { command }: CompletionContext): string[] {
  return command?.subcommands ?? [];
}

/** Completes the last name of the comma-separated `prefix`. */
async function completeProfile(prefix: string, { root }: CompletionContext): Promise<string[]> {
  const [{ listProfileNames }, { openProjectOrUserSource }] = await Promise.all([
    import('../../deploy/profile-list.ts'),
    import('../../terminal/user-root.ts'),
  ]);
  const selectedNames = prefix.split(',').slice(0, -1);
  const remainingNames = listProfileNames(openProjectOrUserSource(root)).filter(
    (name) => !selectedNames.includes(name),
  );
  return remainingNames.sort().map((name) => [...selectedNames, name].join(','));
}

/** Completes the lines of `[include]`, without their refs. `add` takes a line that the source does not have. */
async function completeInclude(_prefix: string, { command, root }: CompletionContext): Promise<string[]> {
  if (command && getCommandName(command) === 'add') return [];
  const [{ listIncludeNames }, { openProjectOrUserSource }] = await Promise.all([
    import('./includes.ts'),
    import('../../terminal/user-root.ts'),
  ]);
  return listIncludeNames(openProjectOrUserSource(root));
}
