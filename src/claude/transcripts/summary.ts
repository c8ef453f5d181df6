import { asObject, asString, type JsonObject } from '../../util/json.ts';
import { estimateStartCost, type InitialContext, type StartCost, updateInitialContext } from './initial-context.ts';
import { readLines } from './lines.ts';
import type { Transcript } from './locate.ts';
import { detectProfile } from './profile.ts';
import { extractPrompt, truncateToLine } from './prompts.ts';
import { getTimestamp, parseRecord } from './records.ts';
import { createTokenUsage, getTotalTokens, updateTokenUsage } from './token-usage.ts';

export interface SessionSummary {
  id: string;
  /** The path of the transcript. */
  path: string;
  /** The directory in which the session started. */
  directory: string;
  startedAt: string | null;
  /** The time of the last reply. */
  updatedAt: string | null;
  /** The profile at session start, or null if the transcript is inconclusive. */
  profile: string | null;
  title: string;
  startCost: StartCost;
  totalTokens: number;
  /** False if `totalTokens` is a lower bound, because the session is still running or was killed. */
  totalIsExact: boolean;
}

/**
 * After the first reply, only lines with one of these markers are parsed. Message text cannot match: its quotes are
 * escaped.
 */
const RELEVANT_LINE_MARKERS = ['"usage"', '"cost-state"', '-title"'].map((marker) => Buffer.from(marker));

/** Summarizes a transcript in one pass. Returns undefined as soon as `isIncluded` rejects its start directory. */
export function summarizeTranscript(
  { id, path }: Transcript,
  isIncluded: (directory: string) => boolean,
): SessionSummary | undefined {
  const initialContext: InitialContext = {};
  const usage = createTokenUsage();
  const titles = { custom: '', generated: '', prompt: '' };
  let directory: string | undefined;
  let startTime: number | undefined;
  let updateTime: number | undefined;
  let hasReply = false;
  for (const line of readLines(path)) {
    if (hasReply && !RELEVANT_LINE_MARKERS.some((marker) => line.includes(marker))) continue;
    const record = parseRecord(line);
    if (!record) continue;
    if (directory === undefined && typeof record.cwd === 'string') {
      directory = record.cwd;
      if (!isIncluded(directory)) return undefined;
    }
    if (record.type === 'custom-title') titles.custom = truncateToLine(asString(record.customTitle));
    if (record.type === 'ai-title') titles.generated = truncateToLine(asString(record.aiTitle));
    updateTokenUsage(usage, record);
    startTime ??= getTimestamp(record);
    if (!hasReply || record.type === 'assistant') updateTime = getTimestamp(record) ?? updateTime;
    if (hasReply) continue;
    // The prompt that got the first reply is a better title than an earlier `/clear`.
    titles.prompt = truncateToLine(extractPrompt(record) ?? titles.prompt);
    updateInitialContext(initialContext, record);
    hasReply = isModelReply(record);
  }
  if (directory === undefined) return undefined;
  return {
    id,
    path,
    directory,
    startedAt: toIsoString(startTime),
    updatedAt: toIsoString(updateTime),
    profile: detectProfile(initialContext),
    title: titles.custom || titles.generated || titles.prompt,
    startCost: estimateStartCost(initialContext),
    totalTokens: getTotalTokens(usage),
    totalIsExact: usage.isExact,
  };
}

/** The client also records its own notices with the type `assistant`, possibly before any context is loaded. */
function isModelReply(record: JsonObject): boolean {
  return record.type === 'assistant' && asObject(record.message).model !== '<synthetic>';
}

function toIsoString(time: number | undefined): string | null {
  return time === undefined ? null : new Date(time).toISOString();
}
