import { asArray, asObject, asString, type JsonObject } from '../../util/json.ts';
import { getAttachment } from './records.ts';

const MAX_LINE_LENGTH = 200;

/** Collapses `text` to one line of at most `MAX_LINE_LENGTH` characters. Returns a copy, so `text` can be freed. */
export function truncateToLine(text: string): string {
  const prefix = text.trimStart().slice(0, MAX_LINE_LENGTH * 10);
  const characters = [...prefix.replace(/\s+/g, ' ').trimEnd()];
  return characters.length > MAX_LINE_LENGTH
    ? `${characters.slice(0, MAX_LINE_LENGTH - 1).join('')}…`
    : characters.join('');
}

const CLIENT_TEXT_PATTERN =
  /^(<(task-notification|system-reminder|local-command-\w+|bash-stdout|bash-stderr)>|\[Request interrupted by user)/;

/** Returns the user's prompt in `record`, if any. The client also records other content with the type `user`. */
export function extractPrompt(record: JsonObject): string | undefined {
  const content = getUserContent(record);
  const blocks = typeof content === 'string' ? [{ type: 'text', text: content }] : asArray(content).map(asObject);
  if (blocks.some((block) => block.type === 'tool_result')) return undefined;
  const texts = blocks.map((block) => (block.type === 'text' ? asString(block.text).trim() : ''));
  const userTexts = texts.filter((text) => text && !CLIENT_TEXT_PATTERN.test(text));
  return userTexts.map(restoreTypedForm).join('\n') || undefined;
}

function getUserContent(record: JsonObject): unknown {
  if (record.isMeta || record.isCompactSummary) return undefined;
  if (record.type === 'user') return asObject(record.message).content;
  // A prompt queued during a model turn is recorded only as an attachment.
  const { type, commandMode, prompt, isMeta } = getAttachment(record);
  return type === 'queued_command' && commandMode === 'prompt' && !isMeta ? prompt : undefined;
}

/** Restores the typed form of slash commands and `!` commands, which are recorded in tags. */
function restoreTypedForm(text: string): string {
  if (text.startsWith('<bash-input>')) return `! ${extractTagContent(text, 'bash-input')}`;
  if (!/^<command-(name|message)>/.test(text)) return text;
  return `${extractTagContent(text, 'command-name')} ${extractTagContent(text, 'command-args')}`.trim();
}

function extractTagContent(text: string, tag: string): string {
  return text.split(`<${tag}>`)[1]?.split(`</${tag}>`)[0]?.trim() ?? '';
}
