import { createEnablementTest } from '../../claude/precedence.ts';
import type { LoadedCost, ProbeResult } from '../../claude/probe/result.ts';
import { mergeSettings } from '../../claude/settings-merge.ts';
import type { CompiledProfile } from '../../compile/compile-profile.ts';
import type { ExcludedItem } from '../../compile/exclusion-blockers.ts';
import { isWildcard } from '../../source/patterns.ts';
import { formatPosition } from '../../source/problems.ts';
import { type Check, createCheck, createError, createSkippedCheck } from './checks.ts';

/** Checks that the client loads no item that the profile excludes. */
export function checkExcluded({ excluded }: CompiledProfile, probe: ProbeResult): Check {
  const { costs, settings, commands = [] } = probe;
  if (!costs || !settings) return createSkippedCheck('excluded');
  const getEnablement = createEnablementTest(
    mergeSettings(settings.layers.map((layer) => ({ value: layer.settings }))),
  );
  const isListed = (kind: LoadedCost['kind'], name: string | undefined): boolean =>
    costs.items.some((cost) => cost.kind === kind && cost.name === name);
  const isInvocable = (name: string): boolean =>
    commands.some(({ names, scope }) => scope !== 'built-in' && names[0] === name);
  const isLoaded = ({ item, pattern }: ExcludedItem): boolean => {
    const { kind, name, plugin, file } = item;
    if (plugin || kind === 'plugin' || kind === 'mcp') return getEnablement(item) !== false;
    if (kind === 'skill' || kind === 'command')
      return isListed('skill', name) || (!pattern.isUnlisting && isInvocable(name));
    return kind === 'agent' || kind === 'tool' ? isListed(kind, name) : isListed('file', file);
  };
  const findings = excluded.flatMap((excludedItem) => {
    const { item, pattern, blocker } = excludedItem;
    const message = `The ${item.kind} ${item.name} is excluded at ${formatPosition(pattern)}, and still loads`;
    // A wildcard intentionally skips the items that it cannot or must not mask.
    if (blocker) return isWildcard(pattern) ? [] : createError(`${message}: ${blocker.reason}.`, blocker.hint);
    return isLoaded(excludedItem) ? createError(`${message}.`, 'hatrack status    shows whether a deploy is due') : [];
  });
  return createCheck('excluded', `${excluded.filter(({ blocker }) => !blocker).length} not loaded`, findings);
}
