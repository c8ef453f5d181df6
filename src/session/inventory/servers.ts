import { join } from 'node:path';
import type { InventoryItem, ItemScope } from '../../claude/items.ts';
import { SERVERS_PATH } from '../../claude/project-paths.ts';
import { getClientStatePath, getProjectEntryName } from '../../claude/user-paths.ts';
import { asObject, getValueAt, type JsonObject } from '../../util/json.ts';
import { listAncestorDirectories } from '../../util/paths.ts';
import type { FileTree } from '../file-tree.ts';
import type { SessionContext } from '../launch-options.ts';
import { getManagedDirectory } from './directories.ts';
import { readJson, toStringList } from './lenient-reads.ts';

/** Returns the project's entry in `.claude.json`. That file can be large. */
export function readProjectState({ files, clientProjectPath }: SessionContext): JsonObject {
  const state = readJson(files, getClientStatePath());
  return asObject(getValueAt(state, ['projects', getProjectEntryName(clientProjectPath)]));
}

/** Lists the MCP servers of every settings scope, followed by `pluginServers`. */
export function listServerItems(context: SessionContext, pluginServers: InventoryItem[]): InventoryItem[] {
  const { files, launch, root } = context;
  const managedFile = join(getManagedDirectory(), 'managed-mcp.json');
  // If `managed-mcp.json` exists, the client loads no other server.
  if (readJson(files, managedFile)) return listServersIn(files, 'managed', managedFile);
  // A later `--mcp-config` takes precedence.
  const flagServers = (launch.mcpConfig ?? [])
    .toReversed()
    .flatMap(({ path, values }) => listServersIn(files, 'flag', path, values));
  const stateFile = getClientStatePath();
  const projectState = readProjectState(context);
  const disabledNames = toStringList(projectState.disabledMcpServers);
  const applyDisablement = (item: InventoryItem): InventoryItem =>
    disabledNames.includes(item.name) ? { ...item, enabled: false } : item;
  if (launch.isStrictMcpConfig) return flagServers.map(applyDisablement);
  return [
    ...flagServers,
    ...listServersIn(files, 'local', stateFile, projectState),
    ...listAncestorDirectories(root).flatMap((directory) =>
      listServersIn(files, 'project', join(directory, SERVERS_PATH)),
    ),
    ...listServersIn(files, 'user', stateFile),
    ...pluginServers,
  ].map(applyDisablement);
}

/** Lists the servers under `mcpServers` in `config`, which defaults to the content of `file`. */
export function listServersIn(
  files: FileTree,
  owner: ItemScope,
  file?: string,
  config = file && readJson(files, file),
): InventoryItem[] {
  const servers = asObject(getValueAt(config, ['mcpServers']));
  return listValidServerNames(servers).map((name) => ({
    kind: 'mcp',
    name,
    owner,
    file,
    definition: servers[name],
    enabled: true,
  }));
}

/** Returns the names in `servers`, except incomplete definitions, which the client drops. */
export function listValidServerNames(servers: unknown): string[] {
  return Object.entries(asObject(servers)).flatMap(([name, server]) => {
    const { type = 'stdio', command, args = [], url } = asObject(server);
    const isComplete = type === 'stdio' ? typeof command === 'string' && Array.isArray(args) : typeof url === 'string';
    return isComplete ? name : [];
  });
}
