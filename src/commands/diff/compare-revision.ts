import { posix, resolve } from 'node:path';
import { SERVERS_PATH, TEAM_SETTINGS_PATH } from '../../claude/project-paths.ts';
import {
  applyCloneEntries,
  type Clone,
  compileCloneProfile,
  resolveCloneSession,
} from '../../deploy/clone-sessions.ts';
import { findConflictHunks } from '../../documents/conflict-hunks.ts';
import { refuseMalformedDocument } from '../../documents/document.ts';
import { openJsonDocument } from '../../documents/json/json-document.ts';
import { loadValidSource } from '../../load/load-valid-source.ts';
import type { DesiredEntry } from '../../ownership/entries.ts';
import { isTeamLayer } from '../../ownership/layers.ts';
import { discoverFiles } from '../../project/discover.ts';
import { createProject } from '../../project/open-project.ts';
import { listWorkspaceDirectories } from '../../project/workspace-directories.ts';
import type { UnavailablePackages } from '../../reader/read-source.ts';
import { MergeConflictError } from '../../reconcile/plan/merge-conflict.ts';
import { createCloneTree } from '../../session/clone-tree.ts';
import type { EffectiveSession } from '../../session/model.ts';
import { BASE_PROFILE } from '../../source/model.ts';
import { SourceError } from '../../source/problems.ts';
import type { Project } from '../../state/project.ts';
import { lstatIfExists } from '../../system/files.ts';
import { resolveCommit, withCommitCopy } from '../../system/git-revision.ts';
import { findRepository } from '../../system/repository.ts';
import { toText } from '../../util/content.ts';
import { UsageError } from '../../util/errors.ts';
import { SOURCE_FILE_NAME } from '../../util/file-names.ts';
import { openWorkspace } from '../../workspace/workspace.ts';
import { listPackageChanges } from './package-changes.ts';
import { listPatchChanges, listProfilePatches, type ProfilePatches } from './patch-changes.ts';
import { type Impact, listSessionChanges, type SessionChange } from './session-changes.ts';

export interface SessionComparison {
  name: string;
  /** An added profile is compared with the revision's base. A removed profile has no `changes`. */
  status: 'added' | 'removed' | 'retained';
  changes: SessionChange[];
}

export interface ProfileComparison extends SessionComparison {
  tokenCount: { before: number; after: number };
}

export interface RevisionComparison {
  commit: string;
  profiles: ProfileComparison[];
  plainClones: SessionComparison[];
}

interface ProfileSession {
  session: EffectiveSession;
  patches: ProfilePatches;
}

interface ProjectSessions {
  profiles: Map<string, ProfileSession>;
  workspaceDirectories: string[];
  /** The team files, as the source compiles them and as they are on disk. A manual edit is only in the latter. */
  plainClones: Record<(typeof PLAIN_CLONE_STATES)[number], Clone>;
}

const PLAIN_CLONE_STATES = ['compiled', 'onDisk'] as const;
/** The impacts that are listed for a plain clone. */
const PLAIN_CLONE_IMPACTS: Impact[] = ['weakens', 'widens', 'runs'];

/** Compares the session of each team profile, and of a plain clone, at `revision` with its session in the worktree. */
export function compareRevision(project: Project, revision: string): RevisionComparison {
  const { worktreeRoot, prefix, isInGit } = project;
  if (!isInGit) throw new UsageError('--base names a git revision, but this is not a git repository.');
  const commit = resolveCommit(worktreeRoot, revision);
  const sessions = resolveProjectSessions(project, project);
  assertValidJsonFiles(sessions);
  return withCommitCopy(worktreeRoot, commit, prefix, (copyRoot) => {
    const copy = createProject(resolve(copyRoot, prefix), findRepository(copyRoot));
    const unavailablePackages: UnavailablePackages = new Map();
    const revisionSessions = resolveRevisionSessions(revision, copy, project, unavailablePackages);
    const oldSessions = revisionSessions ?? sessions;
    const packageChanges = listPackageChanges(unavailablePackages, !!revisionSessions);
    const profiles = compareProfiles(oldSessions.profiles, sessions.profiles, packageChanges);
    const baseChanges = profiles.find(({ name }) => name === BASE_PROFILE)?.changes ?? [];
    const plainClones = PLAIN_CLONE_STATES.flatMap((state) =>
      comparePlainClones(oldSessions, sessions, state, baseChanges),
    );
    return { commit, profiles, plainClones };
  });
}

/** No deploy can write to a malformed file, and a session would treat it as empty, so its changes would be false. */
function assertValidJsonFiles({ plainClones, workspaceDirectories }: ProjectSessions): void {
  const { location, files } = plainClones.onDisk;
  const settingsPaths = ['.', ...workspaceDirectories].map((directory) => posix.join(directory, TEAM_SETTINGS_PATH));
  for (const path of [...settingsPaths, SERVERS_PATH]) {
    const content = files.read(resolve(location.root, path));
    if (content === undefined) continue;
    refuseMalformedDocument(path, () => {
      const [hunk] = findConflictHunks(content);
      if (hunk) throw new MergeConflictError(hunk.line, false);
      openJsonDocument(toText(content), 'preserve');
    });
  }
}

function compareProfiles(
  oldSessions: ProjectSessions['profiles'],
  sessions: ProjectSessions['profiles'],
  packageChanges: SessionChange[],
): ProfileComparison[] {
  return [...new Set([...sessions.keys(), ...oldSessions.keys()])].map((name): ProfileComparison => {
    const before = (oldSessions.get(name) ?? oldSessions.get(BASE_PROFILE)) as ProfileSession;
    const after = sessions.get(name);
    const tokenCount = { before: before.session.tokenCount, after: (after ?? before).session.tokenCount };
    if (!after) return { name, status: 'removed', changes: [], tokenCount };
    const status = oldSessions.has(name) ? 'retained' : 'added';
    const changes = [
      ...packageChanges,
      ...listSessionChanges(before.session, after.session),
      ...listPatchChanges(before.patches, after.patches),
    ];
    return { name, status, changes, tokenCount };
  });
}

/** Compares the root and each workspace directory of a plain clone, and omits the `baseChanges`. */
function comparePlainClones(
  before: ProjectSessions,
  after: ProjectSessions,
  state: keyof ProjectSessions['plainClones'],
  baseChanges: SessionChange[],
): SessionComparison[] {
  const [oldClone, clone] = [before.plainClones[state], after.plainClones[state]];
  const { location, files } = clone;
  // A removed package loses nothing, although the settings file may remain until a deploy.
  const isRetained = (directory: string): boolean =>
    files.list(resolve(location.root, directory)).some(({ name }) => name !== '.claude');
  const directories = new Set(['.', ...after.workspaceDirectories, ...before.workspaceDirectories.filter(isRetained)]);
  return [...directories].map((directory) => {
    const oldSession = resolveCloneSession(oldClone, directory);
    // A new workspace gains the settings that the root already had.
    const isNew = directory !== '.' && !before.workspaceDirectories.includes(directory);
    const inheritedChanges = isNew ? listSessionChanges(oldSession, resolveCloneSession(oldClone)) : [];
    const omittedKeys = new Set(
      [...baseChanges, ...inheritedChanges.filter(({ action }) => action === 'added')].map((change) =>
        JSON.stringify(change),
      ),
    );
    const changes = listSessionChanges(oldSession, resolveCloneSession(clone, directory)).filter(
      (change) => PLAIN_CLONE_IMPACTS.includes(change.impact) && !omittedKeys.has(JSON.stringify(change)),
    );
    return { name: directory === '.' ? 'a plain clone' : `a plain clone (${directory})`, status: 'retained', changes };
  });
}

/** Returns the sessions of a clone of `project` at `location`. Without a source, only base exists. */
function resolveProjectSessions(
  project: Project,
  location: Project,
  unavailablePackages?: UnavailablePackages,
): ProjectSessions {
  const workspace = openWorkspace(project, discoverFiles(project), true);
  const clone: Clone = { workspace, location, files: createCloneTree(project, location.worktreeRoot) };
  if (!lstatIfExists(resolve(project.root, SOURCE_FILE_NAME)))
    return {
      profiles: new Map([[BASE_PROFILE, { session: resolveCloneSession(clone), patches: new Map() }]]),
      workspaceDirectories: [],
      plainClones: { compiled: clone, onDisk: clone },
    };
  const loadedSource = loadValidSource(project, workspace.discovery, { isTeamOnly: true, unavailablePackages });
  const source = { ...loadedSource, sections: loadedSource.sections.filter(({ file }) => !file.personal) };
  const compileEntries = (name: string): DesiredEntry[] => compileCloneProfile(clone, source, name).entries;
  const baseEntries = compileEntries(BASE_PROFILE);
  return {
    profiles: new Map(
      source.profiles.keys().map((name) => [
        name,
        {
          session: resolveCloneSession(
            applyCloneEntries(clone, name === BASE_PROFILE ? baseEntries : compileEntries(name)),
          ),
          patches: listProfilePatches(source, name),
        },
      ]),
    ),
    workspaceDirectories: listWorkspaceDirectories(project, workspace.discovery, source.options),
    plainClones: {
      compiled: applyCloneEntries(clone, baseEntries.filter(isTeamLayer)),
      onDisk: clone,
    },
  };
}

/** Returns the sessions of the revision's `copy`, or undefined if its source is invalid without `unavailablePackages`. */
function resolveRevisionSessions(
  revision: string,
  copy: Project,
  location: Project,
  unavailablePackages: UnavailablePackages,
): ProjectSessions | undefined {
  try {
    return resolveProjectSessions(copy, location, unavailablePackages);
  } catch (error) {
    if (!(error instanceof SourceError)) throw error;
    if (unavailablePackages.size > 0) return undefined;
    // The lines of a problem are not those of the worktree's file.
    throw new SourceError(error.problems.map((problem) => ({ ...problem, file: `${revision}:${problem.file}` })));
  }
}
