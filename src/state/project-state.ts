import type { AppliedRecord } from '../ownership/entries.ts';
import type { Lock } from './lock.ts';
import type { Manifest } from './manifest.ts';
import type { HiddenFileCopies } from './store.ts';

/** The stored state of one project root. */
export interface ProjectState {
  manifest: Manifest;
  /** The raw files: the manifest, its mirror in the client's project directory, and the list of hidden-file copies. */
  stored: Record<'manifest' | 'mirror' | 'copies', { path: string; text: string | undefined }>;
  lock: Lock;
  copies: HiddenFileCopies;
  /** The records of the manifest and the lock, except those in `foreignRecords`. */
  records: AppliedRecord[];
  /**
   * Records of servers in another configuration directory, or under an earlier repository path. They are never
   * modified.
   */
  foreignRecords: AppliedRecord[];
}
