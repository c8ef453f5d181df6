import { getPluginShortName } from '../claude/aliases.ts';
import { isIncludedPlugin } from '../claude/project-paths.ts';
import { diffItems } from '../session/diff-sessions.ts';
import type { EffectiveSession } from '../session/model.ts';
import { extractCommands, type Report } from './report.ts';

/** Lists the commands of the hooks and servers that are new in `after`, in the kinds of plugin that a profile supplies. */
export function listPluginCommands(before: EffectiveSession, after: EffectiveSession): Report['commands'] {
  return diffItems(before, after, ['hook', 'mcp']).flatMap(({ after: item }) => {
    if (!item?.plugin || !(isIncludedPlugin(item.plugin) || /@(skills-dir|inline)$/.test(item.plugin))) return [];
    const name =
      item.kind === 'mcp' ? `server ${item.name}` : `${item.name} hook of ${getPluginShortName(item.plugin)}`;
    return extractCommands(item.definition ?? item.handler).map((command) => ({ name, command }));
  });
}
