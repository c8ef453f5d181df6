import { join } from 'node:path';
import type { InventoryItem, InventoryKind } from '../../claude/items.ts';
import {
  PERSONAL_SETTINGS_PATH,
  RULES_DIRECTORY,
  SERVERS_PATH,
  TEAM_SETTINGS_PATH,
} from '../../claude/project-paths.ts';
import type { FileTree } from '../file-tree.ts';
import { listRulesIn } from './instructions.ts';
import { readJson } from './lenient-reads.ts';
import { listMarkdownItemsIn } from './markdown-items.ts';
import { listServersIn } from './servers.ts';
import { listHookItems } from './settings.ts';

/**
 * Lists the items of `kind` in the `.claude/` and `.mcp.json` of `directory`, which is below the start directory. The
 * client loads them when it starts there, and loads the skills and rules when it reads a file there.
 */
export function listSubdirectoryItems(files: FileTree, directory: string, kind: InventoryKind): InventoryItem[] {
  const owner = 'project';
  switch (kind) {
    case 'skill':
    case 'command':
    case 'agent':
      return listMarkdownItemsIn(files, { owner, directory: join(directory, '.claude', `${kind}s`) }, kind);
    case 'rule':
      return listRulesIn(files, { owner, directory: join(directory, RULES_DIRECTORY) });
    case 'mcp':
      return listServersIn(files, owner, join(directory, SERVERS_PATH));
    case 'hook':
      return [TEAM_SETTINGS_PATH, PERSONAL_SETTINGS_PATH].flatMap((path) => {
        const file = join(directory, path);
        return listHookItems(readJson(files, file)?.hooks).map((hook) => ({ ...hook, owner, file, enabled: true }));
      });
    default:
      return [];
  }
}
