import { PERSONAL_SETTINGS_PATH } from '../claude/project-paths.ts';
import { getValueAt } from '../util/json.ts';
import { readProjectState } from './inventory/servers.ts';
import type { EffectiveSession } from './model.ts';

export const APPROVAL_HINT =
  'Approve it when Claude Code prompts at startup. The default answer disables it permanently.';
export const RESET_APPROVAL_HINTS = [
  `Remove it from disabledMcpjsonServers in ${PERSONAL_SETTINGS_PATH}, or reset the approvals:`,
  'claude mcp reset-project-choices',
];

/**
 * Returns the `.mcp.json` servers in `names` that the client will not start without the user's approval. Skips servers
 * that the profile's settings (`layers`) disable.
 */
export function findUnapprovedServers(
  session: EffectiveSession,
  names: string[],
  layers: unknown[],
): Record<'waiting' | 'declined', string[]> {
  const enabledNames = names.filter(
    (name) => !layers.some((layer) => hasListMember(layer, 'disabledMcpjsonServers', name)),
  );
  if (enabledNames.length === 0) return { waiting: [], declined: [] };
  const settingsObjects = [readProjectState(session.context), ...session.settingsFiles.map(({ values }) => values)];
  const isListed = (key: string, name: string): boolean =>
    settingsObjects.some((settings) => hasListMember(settings, key, name));
  const isAllApproved = settingsObjects
    .map((settings) => getValueAt(settings, ['enableAllProjectMcpServers']))
    .findLast((value) => value !== undefined);
  const declined = enabledNames.filter((name) => isListed('disabledMcpjsonServers', name));
  return {
    declined,
    waiting: isAllApproved
      ? []
      : enabledNames.filter((name) => !declined.includes(name) && !isListed('enabledMcpjsonServers', name)),
  };
}

function hasListMember(settings: unknown, key: string, name: string): boolean {
  return [getValueAt(settings, [key])].flat().includes(name);
}
