import { join } from 'node:path';
import { findProfileNameError } from '../source/names.ts';
import type { Manifest } from '../state/manifest.ts';
import { ACTIVE_DIRECTORY, STASH_PREFIX } from '../state/memory-names.ts';
import type { MemoryAssignment } from '../state/stored-types.ts';
import { type Content, toText } from '../util/content.ts';

export interface MemoryDirectory {
  /** The content of the owner file. */
  record: Content | undefined;
  /** The profile that the owner file names. */
  owner: string | undefined;
  hasNotes: boolean;
  /** The names of the client's empty marker files, which are not notes. */
  clientMarkers: string[];
}

/** The client's directory for one project, and its memory directories by name. */
export interface MemoryLayout {
  path: string;
  directories: ReadonlyMap<string, MemoryDirectory>;
  /** The profile that owns `memory/`, or that would if the client created it now. */
  activeOwner: string | undefined;
}

export function getStashName(owner: string): string {
  return STASH_PREFIX + owner;
}

/** Returns the current name of the memory directory of `owner`, whether or not it exists. */
export function getOwnerDirectoryName(layout: MemoryLayout, owner: string): string {
  return layout.activeOwner === owner ? ACTIVE_DIRECTORY : getStashName(owner);
}

/** A running client, and the name of the memory directory that it writes to. */
export interface ActiveSession {
  pid: number;
  startTime?: string;
  cwd: string;
  directory: string;
  /** The profile, if `hatrack run` started the session. */
  runProfile?: string;
  /** This session invoked hatrack. It reloads `memory/` on `/clear`. */
  isCaller: boolean;
  /** A worktree's setting names `directory`. The client reads that setting only when it starts. */
  hasPointer?: boolean;
  /** The settings with which the session started are lost, so `directory` is only the default. */
  mayUseAnyDirectory?: boolean;
}

export function setsMemoryDirectory(settings: Content | undefined): boolean {
  return /"autoMemoryDirectory"\s*:\s*"[^"]/.test(toText(settings ?? ''));
}

/** Resolves `notePath` against `layout`. With `owner`, its first segment becomes that profile's current directory. */
export function resolveNotePath(layout: MemoryLayout, notePath: string, owner: string | undefined): string {
  const [directory = '', ...segments] = notePath.split('/');
  const isOwned = owner !== undefined && !findProfileNameError(owner);
  return join(layout.path, isOwned ? getOwnerDirectoryName(layout, owner) : directory, ...segments);
}

export interface ObservedMemory {
  /** Whether this root is the one that moves the repository's memory. */
  isPrimary: boolean;
  layout: MemoryLayout;
  /** The memory directories at earlier paths of the repository that no longer exist. */
  formerLayouts: MemoryLayout[];
  /** The file that lists the profiles that received `memory/`. Undefined where the change does not concern memory. */
  ownerRecord: { path: string; text: string | undefined; assignments: MemoryAssignment[]; readAt: number } | undefined;
  clientProjectPath: string;
  /** The path of another project that has the same client key. */
  collidingProject: string | undefined;
  activeSessions: ActiveSession[];
  /** The settings file, other than the one that hatrack writes here, that sets a custom memory directory. */
  customSettingsPath: string | undefined;
  /**
   * Set only for the outermost root of a linked worktree. `isUnmanaged` means that hatrack may not write the setting or
   * its file.
   */
  pointer: { worktreeRoot: string; owner: string | undefined; isUnmanaged: boolean } | undefined;
  pointerReferences: PointerReference[];
  /** Roots in worktrees that point at the memory of `owner`, and whose settings hatrack cannot update. */
  unreachable: { owner: string; root: string; isMissing: boolean }[];
}

/**
 * A settings file that points at a profile's memory directory. It belongs to another worktree, with `manifest`, or to a
 * run.
 */
export interface PointerReference {
  owner: string;
  settings: { path: string; text: string; mode: number };
  manifest?: { path: string; text: string | undefined; value: Manifest };
}

export const KEY_COLLISION_HINT = 'Rename one of the two directories, so that they differ in an ASCII letter or digit.';

export function describeKeyCollision(collidingProject: string): string {
  return `Claude Code gives ${collidingProject} the same memory directory, so this would change its memory too`;
}
