// The client resolves a hook's paths against its start directory, so in a subdirectory or worktree a guard hook may miss
// its files and allow every call. A fallback is a second hook, which runs the command as if the client started at the top.
import { anchorRulesAtRoot } from '../claude/file-rules.ts';
import type { SettingsLayer } from '../claude/settings-merge.ts';
import { splitFrontmatter } from '../documents/frontmatter.ts';
import { GUARD_EVENTS, isGuardEvent, listFrontmatterGuards } from '../guards/guards.ts';
import { listHooks, readItemField } from '../guards/hooks.ts';
import { parseFrontmatter } from '../source/syntax/data.ts';
import { toText } from '../util/content.ts';
import { asObject, getValueAt, isObject, type JsonObject } from '../util/json.ts';
import { findCommandDependencies, formatHookCommandLine } from './command-dependencies.ts';
import { listAbsoluteRules } from './compile-settings.ts';
import type { CompileContext } from './context.ts';
import { describeItemActivation, type EventGroup } from './item-activation.ts';
import { getMainPath, type ItemFile } from './outputs.ts';
import { formatRootExport, formatTopLevelTest, PROJECT_DIRECTORY, relocateCommand } from './relocate-command.ts';

type FallbackContext = Pick<
  CompileContext,
  'root' | 'worktreeRoot' | 'readProjectFile' | 'isForSession' | 'startsInSubdirectory'
>;

/** A matcher group of a settings file, and the group of its fallbacks. */
export interface FallbackPair {
  event: string;
  original: unknown;
  fallback: object;
  /** A replacement for `original`, whose commands exit where their fallbacks run. */
  deferringOriginal: object;
}

/** Returns the fallbacks of the guard hooks in `layers`. */
export function listFallbackPairs(
  layers: SettingsLayer[],
  files: ItemFile[],
  context: FallbackContext,
): FallbackPair[] {
  return GUARD_EVENTS.flatMap((event) =>
    layers
      .flatMap(({ value }) => getValueAt(value, ['hooks', event]) ?? [])
      .flatMap((original) => {
        const handlers = [getValueAt(original, ['hooks']) ?? []].flat().filter(isObject);
        const derived = handlers.map((handler) => deriveHandlers(handler, files, context));
        const fallback = { ...asObject(original), hooks: derived.flatMap(({ fallbacks }) => fallbacks) };
        const deferringOriginal = { ...fallback, hooks: derived.map(({ deferringHandler }) => deferringHandler) };
        return fallback.hooks.length > 0 ? { event, original, fallback, deferringOriginal } : [];
      }),
  );
}

/** Returns the settings with the fallbacks of `pairs`, and of the guard hooks in the frontmatter of `files`. */
export function buildFallbackGuardHooks(
  pairs: FallbackPair[],
  files: ItemFile[],
  context: FallbackContext,
): SettingsLayer {
  const groups = [
    ...pairs.map(({ event, fallback }): EventGroup => [event, fallback]),
    ...files.flatMap((file) => buildItemGroups(file, files, context)),
  ];
  const hooks: Record<string, object[]> = {};
  for (const [event, group] of groups) hooks[event] = [...(hooks[event] ?? []), group];
  return { value: { hooks } };
}

/** Returns the fallbacks of the hooks in the frontmatter of `file`. */
function buildItemGroups(file: ItemFile, files: ItemFile[], context: FallbackContext): EventGroup[] {
  const { section, body, path } = file;
  const isMainFile = ['agent', 'skill', 'command'].includes(section.kind) && path === getMainPath(section);
  if (!isMainFile || listFrontmatterGuards(body).length === 0) return [];
  const { restrictCommand, activationGroups } = describeItemActivation(file);
  const hooks = getValueAt(parseFrontmatter(splitFrontmatter(toText(body)).fields ?? '', 'hooks'), ['hooks']);
  const groups = listHooks(hooks).flatMap(({ event, matcher, handler }) => {
    // `run` rewrites the paths in the fallback's test, but not those in a deployed copy of the item, which takes precedence.
    const fallbacks = isGuardEvent(event)
      ? deriveHandlers(asObject(handler), files, context, context.isForSession).fallbacks
      : [];
    return fallbacks.flatMap(({ command, shell, if: condition, timeout, async, asyncRewake }): EventGroup[] => {
      if (typeof command !== 'string' || shell === 'powershell') return [];
      // Frontmatter is not validated, and one invalid option would void the settings file.
      const hook = {
        type: 'command',
        command: restrictCommand(command),
        ...(typeof condition === 'string' && { if: condition }),
        ...(typeof timeout === 'number' && timeout > 0 && { timeout }),
        ...(async === true && { async }),
        ...(asyncRewake === true && { asyncRewake }),
      };
      return [[event, { matcher, hooks: [hook] }]];
    });
  });
  // The client does not register the hooks of a forked skill.
  return groups.length > 0 && readItemField(body, 'context') !== 'fork' ? [...groups, ...activationGroups] : [];
}

/**
 * `fallbacks` has the fallback of `handler` if it needs one, and a copy for each absolute form of the path in its `if`.
 * `deferringHandler` runs the command of `handler` only where that fallback does not.
 */
function deriveHandlers(
  handler: JsonObject,
  files: ItemFile[],
  context: FallbackContext,
  runsInEachSubdirectory = false,
): { fallbacks: JsonObject[]; deferringHandler: JsonObject } {
  const { args, command, ...options } = handler;
  const rules = typeof handler.if === 'string' ? [handler.if] : [];
  const copyForRules = (copy: JsonObject): JsonObject[] =>
    listAbsoluteRules(rules, context).map((rule) => ({ ...copy, if: rule }));
  if (typeof command !== 'string' || options.shell === 'powershell')
    return { fallbacks: copyForRules(handler), deferringHandler: handler };
  const dependencies = findCommandDependencies(handler, files, context.readProjectFile);
  const { skipTests, command: relocatedCommand } = relocateCommand(dependencies, context, runsInEachSubdirectory);
  const buildHandler = (tests: string[]): JsonObject => ({
    ...options,
    command: (tests.length > 0 ? `${tests.join(' && ')} && exit 0; ` : '') + relocatedCommand,
  });
  // `/db/**` is relative to the start directory, and `db/**` to the working directory.
  const ruleDirectory = anchorRulesAtRoot(rules)[0] === rules[0] ? PROJECT_DIRECTORY : '$PWD';
  const copies = copyForRules(
    buildHandler(context.startsInSubdirectory ? [] : [formatTopLevelTest(ruleDirectory, context.root)]),
  );
  if (skipTests.length === 0) return { fallbacks: copies, deferringHandler: handler };
  return {
    fallbacks: [buildHandler(skipTests), ...copies],
    deferringHandler: {
      ...options,
      command: `${skipTests.join(' && ')} || exit 0; ${formatRootExport(context.root)}; ${formatHookCommandLine(command, args)}`,
    },
  };
}
