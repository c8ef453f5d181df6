import { readLines } from './lines.ts';
import { getAttachment, parseRecord } from './records.ts';

const SNAPSHOT_TYPE = 'prompt_snapshot';
const MEMORY_PATH_PATTERN = /(?<=[\\/]projects[\\/]+)[\w-]+(?=[\\/]+memory)/g;

/** Returns the project keys of the memory directories that the system prompt in the transcript at `path` names. */
export function readMemoryProjectKeys(path: string): string[] {
  for (const line of readLines(path)) {
    const { type, systemPrompt } = getAttachment((line.includes(SNAPSHOT_TYPE) && parseRecord(line)) || {});
    if (type === SNAPSHOT_TYPE) return JSON.stringify(systemPrompt ?? '').match(MEMORY_PATH_PATTERN) ?? [];
  }
  return [];
}
