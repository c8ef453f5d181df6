import {
  INCLUDED_PLUGINS_DIRECTORY,
  isServerEntry,
  LANGUAGE_SERVERS_PATH,
  RULES_DIRECTORY,
  SERVERS_PATH,
} from '../claude/project-paths.ts';
import { findRegisteredDirectory, readListing } from './installed-files.ts';
import type { EntryChange } from './plan/file-plan.ts';
import type { Plan } from './plan/request.ts';

export type ReloadStep = 'restart' | 'reload-plugins' | 'clear';

/** The settings that the client reads only when it starts. */
const STARTUP_KEYS = ['model', 'effortLevel', 'autoMemoryDirectory'];

/** Lists, in order, what a running client needs to load `plan`. A restart makes the other steps unnecessary. */
export function listReloadSteps({ changes, memory, writtenPlugins, changesArguments }: Plan): ReloadStep[] {
  const steps = new Set(changes.map(getReloadStep));
  if (writtenPlugins?.length) steps.add('reload-plugins');
  if (memory.stashed || memory.restored || memory.created) steps.add('clear');
  if (changesArguments || steps.has('restart')) return ['restart'];
  return (['reload-plugins', 'clear'] as const).filter((step) => steps.has(step));
}

/** Returns undefined if the client applies the change at once. */
function getReloadStep({ path, selector, action, before }: EntryChange): ReloadStep | undefined {
  const key = ('keys' in selector && selector.keys[0]) || '';
  if (path === LANGUAGE_SERVERS_PATH || STARTUP_KEYS.includes(key)) return 'restart';
  // The client connects a new server, but never disconnects one.
  if (path.startsWith(`${INCLUDED_PLUGINS_DIRECTORY}/`))
    return action !== 'create' && path.endsWith(`/${SERVERS_PATH}`) ? 'restart' : 'reload-plugins';
  const removedPlugin = findRegisteredDirectory(selector, before);
  if (removedPlugin && readListing(removedPlugin)?.some(([file]) => file.endsWith(`/${SERVERS_PATH}`)))
    return 'restart';
  if (isServerEntry(selector)) return action === 'create' ? 'clear' : 'restart';
  if (key === 'deniedMcpServers') return action === 'remove' ? 'clear' : 'restart';
  if (key === 'env') return action === 'remove' ? 'restart' : undefined;
  if (key === 'enabledPlugins') return 'reload-plugins';
  if (path.startsWith('.claude/output-styles/')) return action === 'create' ? 'restart' : undefined;
  const isInstruction = selector.type === 'block' || path.includes(`${RULES_DIRECTORY}/`) || key === 'claudeMdExcludes';
  return isInstruction ? 'clear' : undefined;
}
