import { getRunProfile } from '../claude/caller.ts';
import { isServerEntry, LANGUAGE_SERVERS_PATH } from '../claude/project-paths.ts';
import type { Grant } from '../compile/grants.ts';
import { isReadOnlyOrigin } from '../compile/origins.ts';
import { isHookSelector } from '../documents/selector.ts';
import type { MemoryMoves } from '../memory/plan-swap.ts';
import type { Address } from '../ownership/entries.ts';
import { toText } from '../util/content.ts';
import { isObject } from '../util/json.ts';
import type { EntryChange } from './plan/file-plan.ts';
import type { Plan } from './plan/request.ts';
import { listReloadSteps, type ReloadStep } from './reload-steps.ts';

export interface ReportedEntry {
  /** Relative to the project root, or absolute for the client's `.claude.json`. */
  path: string;
  /** The server, hook or setting, if the file is JSON. */
  entry?: string;
  /** The file is created or removed within a skill or plugin that remains. */
  isPart?: true;
  /** `absorb` without a path refuses the edit of this entry. */
  isRefusedByAbsorb?: boolean;
}

/** The summary of a plan for terminal and JSON output. */
export interface Report {
  profile: string | null;
  previousProfile: string | null;
  created: ReportedEntry[];
  updated: ReportedEntry[];
  removed: ReportedEntry[];
  /** The manual edits that are preserved. */
  edited: ReportedEntry[];
  memory: MemoryMoves;
  /** The commands that the client will run because of this change. */
  commands: { name: string; command: string }[];
  /** The steps that a running client needs to load the change. */
  reloadSteps: ReloadStep[];
  /** The profile of the `hatrack run` session that invoked the command. The change does not reach that session. */
  runProfile: string | undefined;
  backupDirectory: string | null;
  withheld: Grant[];
  notices: string[];
}

const LIST_BY_ACTION = { create: 'created', update: 'updated', remove: 'removed' } as const;
/** Settings whose value the client runs. */
const EXECUTED_SETTING = /^(\w+\.command|\w+Helper|\w+Refresh|awsCredentialExport)$/;
/** Matches the command of a fallback hook, of a hook that records a skill's use, and of a hook in a workspace. */
const DERIVED_COMMAND =
  /export hatrack_root=|\/hatrack-\$CLAUDE_CODE_SESSION_ID-|^(cd "\$|Set-Location -LiteralPath "\$env:)CLAUDE_PROJECT_DIR\/\.\./;

export function createReport(plan: Plan & { withheld?: Grant[] }): Report {
  const lists: Record<'created' | 'updated' | 'removed', ReportedEntry[]> = { created: [], updated: [], removed: [] };
  const jsonPaths = new Set(plan.changes.filter(({ selector }) => 'keys' in selector).map(({ path }) => path));
  for (const change of plan.changes.filter(({ path }) => jsonPaths.has(path)))
    lists[LIST_BY_ACTION[change.action]].push(describeEntry(change, change.after ?? change.before));
  for (const { isNew, pluginDirectory } of plan.writtenPlugins ?? [])
    if (isNew) lists.created.push({ path: pluginDirectory });
  const retainedDirectories = findRetainedItemDirectories(plan);
  for (const { path, action } of plan.files.filter(({ path }) => !jsonPaths.has(path))) {
    const isPart = action !== 'update' && retainedDirectories.has(getItemDirectory(path));
    lists[LIST_BY_ACTION[action]].push(isPart ? { path, isPart } : { path });
  }

  const localChange = plan.changes.find(({ layer, action }) => layer === 'local' && action !== 'remove');
  const localScopeNotices = localChange
    ? [`The profile has servers in Claude Code's local scope, in ${localChange.path}`]
    : [];
  const activeChanges = plan.changes.filter(({ selector }) => !(plan.hasDisabledHooks && isHookSelector(selector)));
  return {
    profile: plan.profile ?? null,
    previousProfile: plan.previousProfile ?? null,
    ...lists,
    edited: plan.edits.map((edit) => ({
      ...describeEntry(edit, edit.body),
      isRefusedByAbsorb: edit.isUnproven || isReadOnlyOrigin(edit.origin),
    })),
    memory: plan.memory,
    commands: listExecutedCommands(activeChanges),
    reloadSteps: listReloadSteps(plan),
    runProfile: getRunProfile(plan.root),
    backupDirectory: plan.backupDirectory ?? null,
    withheld: plan.withheld ?? [],
    notices: [...localScopeNotices, ...plan.notices],
  };
}

function getItemDirectory(path: string): string | undefined {
  return /^\.claude\/(skills|hatrack-plugins)\/[^/]+\//.exec(path)?.[0];
}

/** Returns the directories of the skills and plugins that exist both before and after the change. */
function findRetainedItemDirectories({ files, records }: Plan): Set<string | undefined> {
  const createdPaths = new Set(files.filter(({ action }) => action === 'create').map(({ path }) => path));
  const existingFiles = [...records, ...files].filter(({ path }) => !createdPaths.has(path));
  const existingDirectories = new Set(existingFiles.map(({ path }) => getItemDirectory(path)));
  return new Set(
    records
      .map(({ path }) => getItemDirectory(path))
      .filter((directory) => directory && existingDirectories.has(directory)),
  );
}

export function describeEntry({ path, selector }: Omit<Address, 'layer'>, body?: EntryChange['after']): ReportedEntry {
  if (!('keys' in selector)) return { path };
  if (isServerEntry(selector)) return { path, entry: selector.keys.at(-1) };
  if (isHookSelector(selector)) return { path, entry: `${selector.keys.at(-1)} hook` };
  const element = selector.type === 'element' && body !== undefined ? JSON.parse(toText(body)) : undefined;
  return { path, entry: selector.keys.join('.') + (typeof element === 'string' ? ` ${element}` : '') };
}

type CommandChange = Pick<EntryChange, 'path' | 'selector' | 'after' | 'origin'> & Partial<Pick<EntryChange, 'before'>>;

/** Returns the distinct commands that new or changed servers, hooks and settings make the client run. */
export function listExecutedCommands(changes: CommandChange[]): Report['commands'] {
  const commands = changes.filter((change) => !isDerivedHook(change)).flatMap(listChangeCommands);
  // One hook can be in both settings files, or have several matchers.
  return [...new Map(commands.map((entry) => [`${entry.name} ${entry.command}`, entry])).values()];
}

/** `undo` restores entries without an origin, and a source could imitate the text, so neither test suffices alone. */
export function isDerivedHook(change: CommandChange): boolean {
  if (change.origin || !isHookSelector(change.selector)) return false;
  const commands = listChangeCommands({ ...change, after: change.after ?? change.before });
  return commands.some(({ command }) => DERIVED_COMMAND.test(command));
}

function listChangeCommands({ path, selector, after }: CommandChange): Report['commands'] {
  if (after === undefined || !('keys' in selector)) return [];
  const value = JSON.parse(toText(after));
  const name = selector.keys.at(-1);
  if (isServerEntry(selector) || path === LANGUAGE_SERVERS_PATH)
    return extractCommands(value).map((command) => ({ name: `server ${name}`, command }));
  if (isHookSelector(selector))
    return [value?.hooks]
      .flat()
      .flatMap(extractCommands)
      .map((command) => ({ name: `${name} hook`, command }));
  return EXECUTED_SETTING.test(selector.keys.join('.')) && typeof value === 'string'
    ? [{ name: selector.keys[0] as string, command: value }]
    : [];
}

export function extractCommands(value: unknown): string[] {
  if (!isObject(value)) return [];
  const commandLine = value.command ? [value.command, value.args ?? []].flat().join(' ') : value.url;
  return [commandLine, value.headersHelper].filter((command) => typeof command === 'string');
}
