// Of the matching handlers that run the same thing, the client runs only the last, with that handler's options.
import { asArray, asObject, asString, getValueAt, hashJson, type JsonObject } from '../util/json.ts';
import { listHooks } from './hooks.ts';

const IDENTITY_KEYS = ['type', 'command', 'args', 'shell', 'if', 'prompt', 'url', 'server', 'tool', 'input'];
/** The options that can keep a hook from blocking a call just by being set. */
const WEAKENING_OPTIONS = ['async', 'asyncRewake', 'once', 'model'];
/** The client treats an absent option like its default. */
const DEFAULT_OPTIONS: JsonObject = { shell: 'bash', if: '', input: {} };
/** Measured with hooks that never answer. An `http` hook has the timeout of a command. */
const DEFAULT_TIMEOUT_SECONDS: Record<string, number> = { prompt: 30, agent: 60, command: 600 };

export function isDuplicateHandler(first: unknown, second: unknown): boolean {
  return IDENTITY_KEYS.every((key) => isSameOption(first, second, key));
}

/** Whether `handler` would replace `guardHandler`, and may then allow a call that `guardHandler` blocks. */
export function isWeakerDuplicate(handler: unknown, guardHandler: unknown): boolean {
  if (!isDuplicateHandler(handler, guardHandler)) return false;
  const { timeout: _timeout, statusMessage: _statusMessage, ...guardOptions } = asObject(guardHandler);
  const options = asObject(handler);
  const keys = [...Object.keys(guardOptions), ...WEAKENING_OPTIONS.filter((key) => options[key])];
  return (
    getTimeoutSeconds(handler) < getTimeoutSeconds(guardHandler) ||
    keys.some((key) => !isSameOption(handler, guardHandler, key))
  );
}

/** A test that saves parsing the YAML `text`. If it is false, `text` has no duplicate of `handler`. */
export function mayContainDuplicate(text: string, handler: unknown): boolean {
  const { command, prompt, url, tool } = asObject(handler);
  const words = asString(command ?? prompt ?? url ?? tool).split(/\W+/);
  return words.every((word) => text.includes(word));
}

/** Returns the handlers of `event` in `settings`. */
export function listEventHandlers(settings: unknown, event: string): unknown[] {
  return listHooks({ [event]: getValueAt(settings, ['hooks', event]) }).map(({ handler }) => handler);
}

/**
 * Removes from `settings` each handler of `event` that is a weaker duplicate of `guardHandler`. `repaired` has those
 * handlers, with the options of `guardHandler`.
 */
export function extractWeakerDuplicates(
  settings: unknown,
  event: string,
  guardHandler: unknown,
): { remaining: JsonObject; repaired: JsonObject } {
  const hooks = asObject(getValueAt(settings, ['hooks']));
  const mapGroups = (mapHandlers: (handlers: unknown[]) => unknown[]): JsonObject[] =>
    asArray(hooks[event])
      .map(asObject)
      .flatMap((group) => {
        const handlers = mapHandlers(asArray(group.hooks));
        return handlers.length > 0 ? { ...group, hooks: handlers } : [];
      });
  const isWeaker = (handler: unknown): boolean => isWeakerDuplicate(handler, guardHandler);
  const repairHandler = (handler: unknown): JsonObject => {
    const fields = Object.entries(asObject(handler)).filter(
      ([key]) => ![...WEAKENING_OPTIONS, 'timeout'].includes(key),
    );
    return { ...Object.fromEntries(fields), ...asObject(guardHandler) };
  };
  const remainingGroups = mapGroups((handlers) => handlers.filter((handler) => !isWeaker(handler)));
  const { [event]: _, ...otherHooks } = hooks;
  return {
    remaining: {
      ...asObject(settings),
      hooks: remainingGroups.length > 0 ? { ...hooks, [event]: remainingGroups } : otherHooks,
    },
    repaired: { hooks: { [event]: mapGroups((handlers) => handlers.filter(isWeaker).map(repairHandler)) } },
  };
}

function getTimeoutSeconds(handler: unknown): number {
  const { timeout, type } = asObject(handler);
  return Number(timeout ?? DEFAULT_TIMEOUT_SECONDS[String(type)] ?? DEFAULT_TIMEOUT_SECONDS.command);
}

function isSameOption(first: unknown, second: unknown, key: string): boolean {
  const [firstValue, secondValue] = [first, second].map((handler) => asObject(handler)[key] ?? DEFAULT_OPTIONS[key]);
  return (
    firstValue === secondValue || (typeof firstValue === 'object' && hashJson([firstValue]) === hashJson([secondValue]))
  );
}
