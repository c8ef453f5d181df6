import { asObject, type JsonObject } from '../../util/json.ts';

const MESSAGE_USAGE_KEYS = ['input_tokens', 'output_tokens', 'cache_creation_input_tokens', 'cache_read_input_tokens'];
const EXIT_USAGE_KEYS = ['inputTokens', 'outputTokens', 'cacheCreationInputTokens', 'cacheReadInputTokens'];

/** The running total of input, output and cache tokens. */
export interface TokenUsage {
  /** The total at the last clean exit. */
  totalAtExit: number;
  /** Tokens since the last clean exit, by message ID, because each block of a message repeats its usage. */
  tokensByMessageId: Map<string, number>;
  /** Whether the client reported the total. A sum of messages omits subagents and some output. */
  isExact: boolean;
}

export function createTokenUsage(): TokenUsage {
  return { totalAtExit: 0, tokensByMessageId: new Map(), isExact: false };
}

export function updateTokenUsage(usage: TokenUsage, record: JsonObject): void {
  if (record.type === 'assistant') recordMessageUsage(usage, asObject(record.message));
  else if (record.type === 'cost-state') recordExitUsage(usage, Object.values(asObject(record.modelUsage)));
}

export function getTotalTokens(usage: TokenUsage): number {
  return usage.totalAtExit + sumAmounts([...usage.tokensByMessageId.values()]);
}

function recordMessageUsage(usage: TokenUsage, message: JsonObject): void {
  const tokens = sumTokens(message.usage, MESSAGE_USAGE_KEYS);
  if (typeof message.id !== 'string' || tokens === 0) return;
  usage.tokensByMessageId.set(message.id, Math.max(tokens, usage.tokensByMessageId.get(message.id) ?? 0));
  usage.isExact = false;
}

/** A resumed session continues from its last clean exit, so the reported total can omit a run that was killed. */
function recordExitUsage(usage: TokenUsage, models: unknown[]): void {
  const reported = sumAmounts(models.map((model) => sumTokens(model, EXIT_USAGE_KEYS)));
  const counted = getTotalTokens(usage);
  usage.totalAtExit = Math.max(reported, counted);
  usage.isExact = reported >= counted;
  usage.tokensByMessageId.clear();
}

function sumTokens(counts: unknown, keys: string[]): number {
  const values = keys.map((key) => asObject(counts)[key]);
  return sumAmounts(values.filter((value): value is number => Number.isSafeInteger(value) && Number(value) > 0));
}

function sumAmounts(amounts: number[]): number {
  return amounts.reduce((total, amount) => total + amount, 0);
}
