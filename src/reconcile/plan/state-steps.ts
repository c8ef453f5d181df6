import { basename, dirname, join } from 'node:path';
import type { AppliedRecord } from '../../ownership/entries.ts';
import { formatManifest, type Manifest } from '../../state/manifest.ts';
import { getSharedStoreDirectory, getStateDirectory, type Project } from '../../state/project.ts';
import type { ProjectState } from '../../state/project-state.ts';
import { planStateWrite, type Step, type WriteStep } from '../../state/steps.ts';
import { formatCopies, type HiddenFileCopies } from '../../state/store.ts';
import type { ObservedState } from './inputs.ts';

/** The number of stashes whose records the manifest retains. */
const MAX_STASHED_RECORD_SETS = 4;

interface StateChange {
  writes: WriteStep[];
  /** Some of `writes` add text to a source. */
  hasSourceWrites: boolean;
  /** Each entry with every hash that it may have if `writes` are interrupted. */
  interimRecords: AppliedRecord[];
  finalManifest: Manifest;
  copies: HiddenFileCopies;
}

/** The phases of the state writes, in the order of their execution. */
interface StateSteps {
  setup: Step[];
  /** Writes the interim manifest, under which partly written outputs count as managed, unless sources are written. */
  beforeSources: Step[];
  /** Otherwise writes it here: until a source contains an adopted text, the output is the user's only copy. */
  afterSources: Step[];
  /** Writes the final manifest. */
  commit: Step[];
  relocation: Step[];
}

/** Returns the writes of the manifest and of the hidden-file copy list that surround a change. */
export function planStateSteps(
  { project, state }: ObservedState,
  { writes, hasSourceWrites, interimRecords, finalManifest, copies }: StateChange,
): StateSteps {
  const { manifest, mirror } = state.stored;
  const pending = listWrittenDirectories(project, writes);
  const found = { ...state.manifest.originalState, ...finalManifest.originalState };
  const interimText =
    writes.length > 0
      ? formatManifest({
          ...finalManifest,
          entries: [...interimRecords, ...state.foreignRecords],
          originalState: found,
          pendingDirectories: pending,
        })
      : manifest.text;
  const earlyText = hasSourceWrites ? formatManifest({ ...state.manifest, pendingDirectories: pending }) : interimText;
  const finalText = formatManifest(finalManifest);
  const isOnlyMigration =
    writes.length === 0 && !!state.manifest.isMigrated && finalText === formatManifest(state.manifest);
  const mirrorWrites = planStateWrite(mirror.path, mirror.text, finalText, false).map((write) => ({
    ...write,
    isOptional: true,
  }));
  // A source that is listed before it exists would be reported as missing after a crash.
  const earlyCopyWrites = planCopiesWrite(state, hasSourceWrites ? state.copies : copies, !isOnlyMigration);
  const storedCopies = {
    ...state.stored.copies,
    text: (earlyCopyWrites[0]?.after as string) ?? state.stored.copies.text,
  };
  const lateCopyWrites = hasSourceWrites
    ? planCopiesWrite({ ...state, stored: { ...state.stored, copies: storedCopies } }, copies, false)
    : [];
  return {
    setup: manifest.text === undefined ? planStateGitignore(project) : [],
    beforeSources: [...earlyCopyWrites, ...planStateWrite(manifest.path, manifest.text, earlyText)],
    afterSources: [...lateCopyWrites, ...planStateWrite(manifest.path, earlyText, interimText)],
    commit: isOnlyMigration ? [] : [...planStateWrite(manifest.path, interimText, finalText), ...mirrorWrites],
    relocation: planStateRelocation(project),
  };
}

/** Outside git the state directory is inside the project, where a later `git add` must not pick it up. */
export function planStateGitignore({ isInGit, stateDirectory }: Project): Step[] {
  return isInGit ? [] : [{ type: 'store', path: join(stateDirectory, '.gitignore'), content: '*\n', durable: true }];
}

/** Returns the repository paths of the directories in which `writes` create temporary files. */
function listWrittenDirectories({ worktreeRoot }: Project, writes: WriteStep[]): string[] {
  const directories = new Set(writes.filter(({ after }) => after !== undefined).map(({ path }) => dirname(path)));
  return [...directories]
    .filter((directory) => directory === worktreeRoot || directory.startsWith(join(worktreeRoot, '/')))
    .map((directory) => directory.slice(worktreeRoot.length + 1));
}

/** A migration may have read the list from the manifest, so `isReplacingManifest` writes it even if it is unchanged. */
export function planCopiesWrite(
  { stored, copies: previousCopies }: ProjectState,
  copies: HiddenFileCopies,
  isReplacingManifest: boolean,
): WriteStep[] {
  const text = formatCopies(copies);
  if (!isReplacingManifest && text === formatCopies(previousCopies)) return [];
  return planStateWrite(stored.copies.path, stored.copies.text, text ?? (stored.copies.text && '{}'), false);
}

/** Returns the record sets that a stash may restore: those in the manifest, and the records whose files are now missing. */
export function computeStashedRecords({ git, state, files }: ObservedState): AppliedRecord[][] {
  if (!git?.hasStash) return [];
  const missingRecords = state.records.filter(
    ({ layer, path }) => layer === 'personal' && files.get(path)?.content === undefined,
  );
  const joinHashes = (records: AppliedRecord[]): string => records.map(({ hashes }) => hashes).join();
  const { stashed } = state.manifest;
  return missingRecords.length === 0 || stashed.some((records) => joinHashes(records) === joinHashes(missingRecords))
    ? stashed
    : [...stashed, missingRecords].slice(-MAX_STASHED_RECORD_SETS);
}

/** Returns the steps that move state from before `git init` into the git directory. */
function planStateRelocation(project: Project): Step[] {
  const { repository, stateDirectory, storeDirectory } = project;
  const targetDirectory = getStateDirectory(project, repository);
  if (!repository || stateDirectory === targetDirectory) return [];
  return [
    { type: 'copy', from: storeDirectory, to: getSharedStoreDirectory(repository) },
    { type: 'rename', from: stateDirectory, to: targetDirectory },
    { type: 'discard', path: join(targetDirectory, basename(storeDirectory)) },
    { type: 'prune', path: dirname(stateDirectory) },
  ];
}
