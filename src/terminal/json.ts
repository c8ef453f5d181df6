/**
 * The `--json` shapes that several commands share, as docs/commands.md specifies them. A command's own shape is beside the
 * command. Each property of a `…Json` type is a released name, so in-memory values are copied into them field by field.
 */

import { deduplicateGrants, type Grant } from '../compile/grants.ts';
import type { IncludeUpdate } from '../deploy/source-writes.ts';
import type { MemoryList } from '../memory/list.ts';
import type { MemoryMoves } from '../memory/plan-swap.ts';
import type { Report, ReportedEntry } from '../reconcile/report.ts';
import type { Problem } from '../source/model.ts';
import type { ConflictDescription } from './conflicts.ts';
import type { JsonOutput } from './invocation.ts';

/** `Shape` is never inferred, so each call has to name the `…Json` type that it prints. */
export function createJsonOutput<Shape extends object = never>(value: NoInfer<Shape>): JsonOutput {
  return value as object as JsonOutput;
}

export interface ProblemJson {
  severity: 'error' | 'warning';
  file: string;
  line: number;
  column: number;
  /** The source line, or the part of a long one that starts at `excerptColumn`. */
  excerpt: string;
  excerptColumn?: number;
  message: string;
  hint: string;
}

export function toProblemJson(problem: Problem): ProblemJson {
  return {
    severity: problem.severity,
    file: problem.file,
    line: problem.line,
    column: problem.column,
    excerpt: problem.excerpt,
    ...(problem.excerptColumn !== undefined && { excerptColumn: problem.excerptColumn }),
    message: problem.message,
    hint: problem.hint,
  };
}

export type ConflictCauseJson =
  | 'edited-and-changed'
  | 'edited-and-dropped'
  | 'in-the-way'
  | 'teams-file'
  | 'exposed'
  | 'hidden-elsewhere'
  | 'merge-conflict'
  | 'unusable'
  | 'unreachable-worktree'
  | 'key-collision'
  | 'live-session';

export interface ConflictJson {
  path: string;
  cause: ConflictCauseJson;
  message: string;
  ways: string[];
}

export function toConflictJson(conflict: ConflictDescription): ConflictJson {
  return { path: conflict.path, cause: conflict.cause, message: conflict.message, ways: conflict.ways };
}

export interface TouchedJson {
  /** Relative to the root, or absolute for the client's `.claude.json`. */
  path: string;
  /** The server, hook or setting, if the file is JSON. */
  entry?: string;
  /** The file is added to or removed from a skill or plugin that remains. */
  isPart?: true;
}

export function toTouchedJson(reportedEntry: ReportedEntry): TouchedJson {
  const json: TouchedJson = { path: reportedEntry.path };
  if (reportedEntry.entry !== undefined) json.entry = reportedEntry.entry;
  if (reportedEntry.isPart) json.isPart = true;
  return json;
}

export interface MemoryMovesJson {
  stashed?: string;
  restored?: string;
  created?: { profile: string; copied: boolean };
  setAside: string[];
}

export function toMemoryMovesJson(moves: MemoryMoves): MemoryMovesJson {
  const json: MemoryMovesJson = { setAside: moves.setAside };
  if (moves.stashed !== undefined) json.stashed = moves.stashed;
  if (moves.restored !== undefined) json.restored = moves.restored;
  if (moves.created) json.created = { profile: moves.created.profile, copied: moves.created.copied };
  return json;
}

export interface GrantJson {
  kind: 'setting' | 'server' | 'language server' | 'plugin';
  name: string;
}

export function toGrantsJson(grants: Grant[]): GrantJson[] {
  return deduplicateGrants(grants).map(({ kind, name }) => ({ kind, name }));
}

export interface ReportJson {
  profile: string | null;
  previous: string | null;
  created: TouchedJson[];
  updated: TouchedJson[];
  removed: TouchedJson[];
  /** Manual edits that were preserved. */
  edited: TouchedJson[];
  memory: MemoryMovesJson;
  /** The commands that the client will run because of this change. */
  commands: { name: string; command: string }[];
  /** What a running client needs in order to load the change. */
  next: 'restart' | 'clear' | null;
  backup: string | null;
  /** What the profile would also get if the project were trusted. */
  withheld: GrantJson[];
  notices: string[];
}

export function toReportJson(report: Report): ReportJson {
  return {
    profile: report.profile,
    previous: report.previousProfile,
    created: report.created.map(toTouchedJson),
    updated: report.updated.map(toTouchedJson),
    removed: report.removed.map(toTouchedJson),
    edited: report.edited.map(toTouchedJson),
    memory: toMemoryMovesJson(report.memory),
    commands: report.commands.map((entry) => ({ name: entry.name, command: entry.command })),
    // The released values have none for /reload-plugins, and a restart does the same.
    next: report.reloadSteps[0] === 'reload-plugins' ? 'restart' : (report.reloadSteps[0] ?? null),
    backup: report.backupDirectory,
    withheld: toGrantsJson(report.withheld),
    notices: report.notices,
  };
}

export interface IncludeJson {
  include: string;
  from: string | null;
  to: string | null;
  changes: { action: 'added' | 'changed' | 'removed'; kind: string; name: string; profiles: string[] }[];
  leftOut: { path: string; reason: string }[];
}

export function toIncludeJson(update: IncludeUpdate): IncludeJson {
  return {
    include: update.include,
    from: update.from,
    to: update.to,
    changes: update.changes.map((change) => ({
      action: change.action,
      kind: change.kind,
      name: change.name,
      profiles: change.profiles,
    })),
    leftOut: update.omitted.map((file) => ({ path: file.path, reason: file.reason })),
  };
}

export interface MemoryListJson {
  folder: string;
  memories: { profile: string | null; path: string; active: boolean; notes: string[] }[];
}

export function toMemoryListJson(list: MemoryList): MemoryListJson {
  return {
    folder: list.directory,
    memories: list.memories.map((memory) => ({
      profile: memory.profile,
      path: memory.path,
      active: memory.active,
      notes: memory.notes,
    })),
  };
}

export interface SectionPositionJson {
  header: string;
  file: string;
  line: number;
}

export interface ErrorJson {
  kind: 'usage' | 'source' | 'conflict' | 'refused' | 'system' | 'internal';
  message: string;
  ways: string[];
  problems: ProblemJson[];
  conflicts: ConflictJson[];
}
