import { join } from 'node:path';
import { ignoreReadErrors, listTree } from '../../system/files.ts';
import { asArray, asObject, asString, type JsonObject } from '../../util/json.ts';
import type { InventoryItem } from '../items.ts';
import { readLines } from './lines.ts';
import type { Transcript } from './locate.ts';
import { extractPrompt } from './prompts.ts';
import { getTimestamp, parseAnyRecord } from './records.ts';

/** One invocation of an item, by the model or by the user. */
export interface ItemUse {
  /** Identifies the invocation, which a forked session repeats. */
  id: string;
  /** Equals `getUseKey` of the item. */
  key: string;
  time: number | undefined;
}

/** Only lines with one of these markers are parsed. */
const USE_MARKERS = ['"tool_use"', '<command-name>'].map((marker) => Buffer.from(marker));

/** Returns the name under which transcripts record the uses of `item`. */
export function getUseKey({ kind, name }: Pick<InventoryItem, 'kind' | 'name'>): string {
  // A tool's name contains its server's name, with `_` for each other character.
  if (kind === 'mcp') return `mcp:${name.replace(/[^\w-]/g, '_')}`;
  return `${kind === 'command' ? 'skill' : kind}:${name.replaceAll('/', ':')}`;
}

/** Streams the uses in a session and its subagents. Yields nothing if `isIncluded` rejects its start directory. */
export function* readItemUses({ path }: Transcript, isIncluded: (directory: string) => boolean): Generator<ItemUse> {
  const startDirectory = readLines(path)
    .map((line) => asString(parseAnyRecord(line)?.cwd))
    .find(Boolean);
  if (!startDirectory || !isIncluded(startDirectory)) return;
  for (const file of [path, ...listSubagentTranscripts(path)]) {
    for (const line of readLines(file)) {
      const record = USE_MARKERS.some((marker) => line.includes(marker)) ? parseAnyRecord(line) : undefined;
      if (record) yield* extractUses(record);
    }
  }
}

function listSubagentTranscripts(sessionPath: string): string[] {
  const directory = join(sessionPath.replace(/\.jsonl$/, ''), 'subagents');
  return (ignoreReadErrors(() => listTree(directory)) ?? [])
    .filter((path) => path.endsWith('.jsonl'))
    .map((path) => join(directory, path));
}

function extractUses(record: JsonObject): ItemUse[] {
  const time = getTimestamp(record);
  if (record.type !== 'assistant') {
    const [, name] = /^\/(\S+)/.exec(extractPrompt(record) ?? '') ?? [];
    return name ? [{ id: asString(record.uuid), key: getUseKey({ kind: 'skill', name }), time }] : [];
  }
  return asArray(asObject(record.message).content)
    .map(asObject)
    .flatMap((block) => {
      const item = block.type === 'tool_use' ? findCalledItem(asString(block.name), asObject(block.input)) : undefined;
      return item ? { id: asString(block.id), key: getUseKey(item), time } : [];
    });
}

function findCalledItem(tool: string, input: JsonObject): Pick<InventoryItem, 'kind' | 'name'> | undefined {
  if (tool === 'Skill') return { kind: 'skill', name: asString(input.skill).replace(/^\//, '') };
  if (tool === 'Agent' || tool === 'Task') return { kind: 'agent', name: asString(input.subagent_type) };
  const server = tool === 'ReadMcpResourceTool' ? asString(input.server) : /^mcp__(.+?)__/.exec(tool)?.[1];
  return server ? { kind: 'mcp', name: server } : undefined;
}
