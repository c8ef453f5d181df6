import type { ConflictDescription } from '../../terminal/conflicts.ts';
import type { JsonOutput } from '../../terminal/invocation.ts';
import {
  type ConflictJson,
  createJsonOutput,
  type MemoryListJson,
  type MemoryMovesJson,
  type ProblemJson,
  type SectionPositionJson,
  type TouchedJson,
  toConflictJson,
  toMemoryListJson,
  toMemoryMovesJson,
  toProblemJson,
  toTouchedJson,
} from '../../terminal/json.ts';
import type { Status } from './read-status.ts';

interface StatusJson {
  root: string;
  profile: string | null;
  selection: {
    profile: string;
    reason: 'named' | 'when' | 'default' | 'project-default' | 'fallback';
    directive: string | null;
  } | null;
  hasSource: boolean;
  follows: boolean;
  pending: { created: TouchedJson[]; updated: TouchedJson[]; removed: TouchedJson[]; memory: MemoryMovesJson };
  edited: TouchedJson[];
  conflicts: ConflictJson[];
  dormant: SectionPositionJson[];
  appeared: { type: 'item' | 'file' | 'server' | 'allow rule'; name: string; profile: string; command: string }[];
  memory: MemoryListJson;
  memoryOwner: string | null;
  sessions: { pid: number; cwd: string; folder: string; run?: string; isCaller: boolean }[];
  notices: string[];
  problems: ProblemJson[];
}

export function toStatusJson(status: Status, conflicts: ConflictDescription[]): JsonOutput {
  return createJsonOutput<StatusJson>({
    root: status.root,
    profile: status.profile,
    selection: status.selection
      ? {
          profile: status.selection.profile,
          reason: status.selection.reason,
          directive: status.selection.directive ?? null,
        }
      : null,
    hasSource: status.hasSource,
    follows: status.isFollowingMainCheckout,
    pending: {
      created: status.pending.created.map(toTouchedJson),
      updated: status.pending.updated.map(toTouchedJson),
      removed: status.pending.removed.map(toTouchedJson),
      memory: toMemoryMovesJson(status.pending.memory),
    },
    edited: status.edited.map(toTouchedJson),
    conflicts: conflicts.map(toConflictJson),
    dormant: status.dormant.map((section) => ({ header: section.header, file: section.file, line: section.line })),
    appeared: status.unmanagedAdditions.map((item) => ({
      type: item.type,
      name: item.name,
      profile: item.profile,
      command: item.command,
    })),
    memory: toMemoryListJson(status.memory),
    memoryOwner: status.memoryOwner,
    sessions: status.sessions.map((session) => ({
      pid: session.pid,
      cwd: session.cwd,
      folder: session.directory,
      run: session.runProfile,
      isCaller: session.isCaller,
    })),
    notices: status.notices,
    problems: status.problems.map(toProblemJson),
  });
}
