import { asArray, asObject, asString, type JsonObject } from '../../util/json.ts';
import { readLines } from './lines.ts';
import { extractPrompt, truncateToLine } from './prompts.ts';
import { parseRecord } from './records.ts';

export type ConversationEntry =
  { kind: 'prompt' | 'reply' | 'thought'; text: string } | { kind: 'tool'; name: string; text: string };

/** The input keys that best describe a tool call, in order of preference. */
const DESCRIPTIVE_INPUT_KEYS = ['command', 'file_path', 'pattern', 'url', 'query', 'skill', 'description'];

/** Reads the main conversation from the transcript at `path` in recorded order, without tool results. */
export function readConversation(path: string): ConversationEntry[] {
  const entries: ConversationEntry[] = [];
  for (const line of readLines(path)) {
    const record = parseRecord(line);
    if (record) entries.push(...parseRecordEntries(record));
  }
  return entries;
}

function parseRecordEntries(record: JsonObject): ConversationEntry[] {
  if (record.type === 'assistant')
    return asArray(asObject(record.message).content).map(asObject).flatMap(parseBlockEntries);
  return createTextEntries('prompt', extractPrompt(record));
}

function parseBlockEntries(block: JsonObject): ConversationEntry[] {
  if (block.type === 'text') return createTextEntries('reply', block.text);
  if (block.type === 'thinking') return createTextEntries('thought', block.thinking);
  if (block.type !== 'tool_use' || typeof block.name !== 'string') return [];
  return [{ kind: 'tool', name: block.name, text: describeInput(asObject(block.input)) }];
}

/** Returns no entry for empty text, which is how thinking that the API omitted is recorded. */
function createTextEntries(kind: 'prompt' | 'reply' | 'thought', value: unknown): ConversationEntry[] {
  const text = asString(value).trim();
  return text ? [{ kind, text }] : [];
}

function describeInput(input: JsonObject): string {
  const questions = asArray(input.questions).map((entry) => asString(asObject(entry).question));
  const candidates = [
    questions.join(' '),
    ...DESCRIPTIVE_INPUT_KEYS.map((name) => input[name]),
    ...Object.values(input),
  ];
  return truncateToLine(candidates.map(asString).find(Boolean) ?? '');
}
