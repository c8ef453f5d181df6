import { join } from 'node:path';
import { getItemAliases, getItemShortName } from '../../claude/aliases.ts';
import { CORE_TOOLS } from '../../claude/bundled.ts';
import type { InventoryItem } from '../../claude/items.ts';
import type { LoadedCost, ProbeResult } from '../../claude/probe/result.ts';
import { toDisplayPath } from '../../reconcile/plan/file-steps.ts';
import type { EffectiveSession } from '../../session/model.ts';
import { resolveWorkspaceSession } from '../../session/workspace-session.ts';
import { estimateTokensFromBytes } from '../../util/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';

/** The token cost of one item that is loaded at session start. */
export interface TokenCost {
  name: string;
  tokenCount: number;
  /** The `exclude` pattern that removes the item, or null if it cannot or should not be excluded. */
  excludePattern: string | null;
  /** True for plugins and servers, which `doctor` does not start and the client therefore does not measure. */
  isEstimated: boolean;
}

/** Represents the deferred tools in the client's request. */
const PLACEHOLDER_TOOL = 'DeferredToolPlaceholder';

/** Returns the costs that the client measured and estimates of the rest, largest first. */
export function listTokenCosts(workspace: Workspace, { costs }: ProbeResult): TokenCost[] {
  if (!costs) return [];
  const session = resolveWorkspaceSession(workspace);
  const loadedCosts = costs.items.filter(({ name }) => name !== PLACEHOLDER_TOOL);
  return [...listMeasuredCosts(workspace, session.items, loadedCosts), ...estimateCosts(session)].sort(
    (a, b) => b.tokenCount - a.tokenCount,
  );
}

function listMeasuredCosts(
  { project, state }: Workspace,
  inventory: InventoryItem[],
  costs: LoadedCost[],
): TokenCost[] {
  const itemsByFile = new Map(inventory.map((item) => [item.file, item]));
  const commandNames = new Set(inventory.filter(({ kind }) => kind === 'command').map(({ name }) => name));
  const filesWithBlocks = new Set(
    state.records.filter(({ selector }) => selector.type === 'block').map(({ path }) => join(project.root, path)),
  );
  const findExcludePattern = ({ kind, name }: LoadedCost): string | null => {
    if (kind === 'tool' && CORE_TOOLS.includes(name)) return null;
    // The client reports a command as a skill.
    if (kind === 'skill' && commandNames.has(name)) return `command:${name}`;
    if (kind !== 'file') return `${kind}:${name}`;
    const item = itemsByFile.get(name);
    const alias = item && getItemAliases(item)[0];
    return alias && !filesWithBlocks.has(name) ? `${alias.kind}:${alias.name}` : null;
  };
  return costs.map((cost) => ({
    name: cost.kind === 'file' ? toDisplayPath(project, cost.name) : cost.name,
    tokenCount: cost.tokens,
    excludePattern: findExcludePattern(cost),
    isEstimated: false,
  }));
}

/** A plugin's estimate includes its items, so they are not listed separately. */
function estimateCosts({ costedItems }: EffectiveSession): TokenCost[] {
  return costedItems
    .filter(({ kind, plugin, status }) => status === 'loaded' && (kind === 'plugin' || (kind === 'mcp' && !plugin)))
    .map((item) => {
      const name = getItemShortName(item);
      return {
        name,
        tokenCount: estimateTokensFromBytes(item.bytes),
        excludePattern: `${item.kind}:${name}`,
        isEstimated: true,
      };
    });
}
