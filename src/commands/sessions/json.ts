import type { SessionSummary } from '../../claude/transcripts/summary.ts';
import type { JsonOutput } from '../../terminal/invocation.ts';
import { createJsonOutput } from '../../terminal/json.ts';
import type { ConversationRow } from './search.ts';

interface SessionListJson {
  sessions: SessionJson[];
}

interface SessionShowJson {
  session: SessionJson;
  rows: RowJson[];
}

interface SessionJson {
  id: string;
  path: string;
  folder: string;
  startedAt: string | null;
  updatedAt: string | null;
  profile: string | null;
  title: string;
  startCost: { instructions: number; memory: number; skills: number; agents: number; total: number };
  totalTokens: number;
  totalIsExact: boolean;
}

interface RowJson {
  kind: 'prompt' | 'reply' | 'thought' | 'tool';
  name?: string;
  text: string;
  matches: boolean;
  open: boolean;
}

export function toSessionListJson(sessions: SessionSummary[]): JsonOutput {
  return createJsonOutput<SessionListJson>({ sessions: sessions.map(toSessionJson) });
}

export function toSessionShowJson(session: SessionSummary, rows: ConversationRow[]): JsonOutput {
  return createJsonOutput<SessionShowJson>({ session: toSessionJson(session), rows: rows.map(toRowJson) });
}

function toSessionJson(session: SessionSummary): SessionJson {
  return {
    id: session.id,
    path: session.path,
    folder: session.directory,
    startedAt: session.startedAt,
    updatedAt: session.updatedAt,
    profile: session.profile,
    title: session.title,
    startCost: {
      instructions: session.startCost.instructions,
      memory: session.startCost.memory,
      skills: session.startCost.skills,
      agents: session.startCost.agents,
      total: session.startCost.total,
    },
    totalTokens: session.totalTokens,
    totalIsExact: session.totalIsExact,
  };
}

function toRowJson(row: ConversationRow): RowJson {
  const name = row.kind === 'tool' ? row.name : undefined;
  return { kind: row.kind, name, text: row.text, matches: row.isMatch, open: row.isExpanded };
}
