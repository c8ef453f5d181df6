/** A plan as the library returns it. Each property of a `Public…` type is a released name. */

import type { DeployPlan } from '../deploy/plan-deploy.ts';
import type { Selector } from '../documents/selector.ts';
import type { Conflict } from '../ownership/classify.ts';
import type { EntryOrigin } from '../ownership/entries.ts';
import { isTeamLayer } from '../ownership/layers.ts';
import type { EntryChange, ManualEdit } from '../reconcile/plan/file-plan.ts';
import type { FileChange } from '../reconcile/plan/request.ts';
import {
  type ConflictCauseJson,
  type GrantJson,
  type MemoryMovesJson,
  type ProblemJson,
  toGrantsJson,
  toMemoryMovesJson,
  toProblemJson,
} from '../terminal/json.ts';
import { type Content, isLargeContent } from '../util/content.ts';

export type PublicLayer = 'project' | 'personal' | 'local' | 'user' | 'session' | 'plugin';
export type PublicAction = 'create' | 'update' | 'remove';

/** A position within a file. */
export type PublicLocator =
  | { type: 'file' }
  | { type: 'head' }
  | { type: 'block'; id: string }
  | { type: 'entry'; keys: string[] }
  | { type: 'element'; keys: string[]; id: string; matcher?: string };

/** Text, bytes, or a large file that was not read into memory: the bytes of `file` from the offset `start`. */
export type PublicContent = string | Uint8Array | { file: string; start: number; hash: string; digest: string };

/** The section that an output is compiled from. */
export interface PublicOrigin {
  kind: string;
  name: string;
  file: string;
  line: number;
  header: string;
}

export interface PublicChange {
  layer: PublicLayer;
  path: string;
  at: PublicLocator;
  action: PublicAction;
  origin?: PublicOrigin;
  before: PublicContent | undefined;
  after: PublicContent | undefined;
  forced: boolean;
  /** Whether it is in a team file. */
  team: boolean;
}

/** A manual edit that the plan preserves. */
export interface PublicEdit {
  layer: PublicLayer;
  path: string;
  at: PublicLocator;
  origin?: PublicOrigin;
  body: PublicContent;
  isUnproven?: boolean;
}

export interface PublicConflict {
  layer?: PublicLayer;
  path: string;
  at: PublicLocator;
  origin?: PublicOrigin;
  cause: ConflictCauseJson;
  reason?: 'base' | 'untracked' | 'tracked' | 'generated' | 'deleted';
  isUnabsorbable?: boolean;
  detail?: string;
  obstacle?: string;
}

export interface PublicFileChange {
  path: string;
  layer?: PublicLayer;
  action: PublicAction;
  before: PublicContent | undefined;
  after: PublicContent | undefined;
}

export interface PublicPlan {
  root: string;
  previous: string | undefined;
  profile: string | undefined;
  changes: PublicChange[];
  edits: PublicEdit[];
  files: PublicFileChange[];
  memory: MemoryMovesJson;
  conflicts: PublicConflict[];
  notices: string[];
  backup: string | undefined;
  warnings: ProblemJson[];
  withheld: GrantJson[];
}

export function toPublicPlan(plan: DeployPlan): PublicPlan {
  return {
    root: plan.root,
    previous: plan.previousProfile,
    profile: plan.profile,
    changes: plan.changes.map(toPublicChange),
    edits: plan.edits.map(toPublicEdit),
    files: plan.files.map(toPublicFileChange),
    memory: toMemoryMovesJson(plan.memory),
    conflicts: plan.conflicts.map(toPublicConflict),
    notices: plan.notices,
    backup: plan.backupDirectory,
    warnings: plan.warnings.map(toProblemJson),
    withheld: toGrantsJson(plan.withheld),
  };
}

export function toPublicConflict(conflict: Conflict): PublicConflict {
  return {
    layer: conflict.layer,
    path: conflict.path,
    at: toPublicLocator(conflict.selector),
    origin: toPublicOrigin(conflict.origin),
    cause: conflict.cause,
    reason: conflict.reason,
    isUnabsorbable: conflict.isUnabsorbable,
    detail: conflict.detail,
    obstacle: conflict.obstacle,
  };
}

function toPublicChange(change: EntryChange): PublicChange {
  return {
    layer: change.layer,
    path: change.path,
    at: toPublicLocator(change.selector),
    action: change.action,
    origin: toPublicOrigin(change.origin),
    before: change.before && toPublicContent(change.before),
    after: change.after && toPublicContent(change.after),
    forced: change.isForced,
    team: isTeamLayer(change),
  };
}

function toPublicEdit(edit: ManualEdit): PublicEdit {
  return {
    layer: edit.layer,
    path: edit.path,
    at: toPublicLocator(edit.selector),
    origin: toPublicOrigin(edit.origin),
    body: toPublicContent(edit.body),
    isUnproven: edit.isUnproven,
  };
}

function toPublicFileChange(file: FileChange): PublicFileChange {
  return {
    path: file.path,
    layer: file.layer,
    action: file.action,
    before: file.before && toPublicContent(file.before),
    after: file.after && toPublicContent(file.after),
  };
}

function toPublicLocator(selector: Selector): PublicLocator {
  if (selector.type === 'block') return { type: 'block', id: selector.id };
  if (selector.type === 'entry') return { type: 'entry', keys: selector.keys };
  if (selector.type === 'element')
    return { type: 'element', keys: selector.keys, id: selector.id, matcher: selector.matcher };
  return { type: selector.type };
}

function toPublicOrigin(origin: EntryOrigin | undefined): PublicOrigin | undefined {
  if (!origin) return undefined;
  return { kind: origin.kind, name: origin.name, file: origin.file, line: origin.line, header: origin.header };
}

function toPublicContent(content: Content): PublicContent {
  if (!isLargeContent(content)) return content;
  return { file: content.file, start: content.start, hash: content.hash, digest: content.digest };
}
