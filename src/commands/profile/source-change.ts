// What `profile rename` and `profile delete` share: both edit every definition of a profile in one change.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import fastGlob from 'fast-glob';
import type { LoadedSource } from '../../load/load-source.ts';
import type { Draft } from '../../reader/read-source.ts';
import { isJunkFile } from '../../reader/walk.ts';
import type { Plan } from '../../reconcile/plan/request.ts';
import { createReport } from '../../reconcile/report.ts';
import type { FileRewrite } from '../../state/change-request.ts';
import type { Step } from '../../state/steps.ts';
import { listTree, lstatIfExists, resolveRealPath, statIfExists } from '../../system/files.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { createJsonOutput, type ReportJson, toReportJson } from '../../terminal/json.ts';
import { formatReport } from '../../terminal/report.ts';
import { Refusal } from '../../util/errors.ts';
import { hasExecutableBit, isInside } from '../../util/paths.ts';
import type { EditableSource, ProfileDirectory } from './definitions.ts';

interface ProfileChangeJson extends ReportJson {
  dryRun: boolean;
}

export interface SourceChange {
  /** The writes, by real path. A symlink is one file. */
  rewrites: Map<string, FileRewrite>;
  /** The same change for the loader, which follows symlinks. */
  drafts: Map<string, Draft>;
  /** Removes the empty directories that remain, because even an empty directory declares a profile. */
  pruneSteps: Step[];
}

/** Returns the `sources` that `editText` changes, each with its new `content`. */
export function editSources(
  sources: EditableSource[],
  editText: (source: EditableSource) => string,
): (EditableSource & { content: string })[] {
  return sources
    .map((source) => ({ ...source, content: editText(source) }))
    .filter(({ content, rawText }) => content !== rawText);
}

/** Writes `editedSources`, and renames `directories` to `newName`, or deletes them if `newName` is undefined. */
export function buildSourceChange(
  source: LoadedSource,
  editedSources: ReturnType<typeof editSources>,
  directories: ProfileDirectory[],
  newName: string | undefined,
): SourceChange {
  const texts = editedSources.map(({ file, content }) => [file.path, { content }] as const);
  const change: SourceChange = { rewrites: new Map(texts), drafts: new Map(texts), pruneSteps: [] };
  for (const { path } of directories) {
    const realPath = join(resolveRealPath(dirname(path)), basename(path));
    assertMovable(source, realPath);
    addRewrites(change, realPath, newName && join(dirname(realPath), newName));
    addDrafts(change, path, newName && join(dirname(path), newName));
  }
  return change;
}

function assertMovable({ sections, locations }: LoadedSource, directory: string): void {
  if (lstatIfExists(directory)?.isDirectory() && listTree(directory).some((path) => path.split('/').includes('.git')))
    throw new Refusal(`${directory} contains a git repository.`, ['Move that repository elsewhere first.']);
  const name = basename(directory).toLowerCase();
  const dependent = [
    ...sections
      .filter(({ profiles }) => !profiles.includes(name))
      .flatMap(({ stored = [] }) => stored.map(({ file }) => file)),
    ...locations,
  ].find(({ path }) => isInside(directory, path));
  if (dependent)
    throw new Refusal(`${dependent.label} is linked or included from outside ${directory}.`, [
      'Move the file out of that directory first.',
    ]);
}

function addRewrites({ rewrites, pruneSteps }: SourceChange, directory: string, target: string | undefined): void {
  const isLink = !!lstatIfExists(directory)?.isSymbolicLink();
  for (const relativePath of isLink ? [''] : listTree(directory)) {
    const path = join(directory, relativePath);
    if (target) rewrites.set(join(target, relativePath), readAsRewrite(path));
    rewrites.set(path, { content: undefined });
  }
  if (isLink) return;
  const subdirectories = readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map(({ parentPath, name }) => join(parentPath, name))
    .filter((path) => resolveRealPath(path) === path);
  for (const path of [...subdirectories.sort((a, b) => b.length - a.length), directory])
    pruneSteps.push({ type: 'prune', path });
}

function readAsRewrite(path: string): FileRewrite {
  const stats = lstatIfExists(path);
  if (stats?.isSymbolicLink()) return { content: readlinkSync(path), isLink: true, expectedHash: null };
  return { content: readFileSync(path), mode: stats && stats.mode & 0o777, expectedHash: null };
}

function addDrafts({ drafts }: SourceChange, directory: string, target: string | undefined): void {
  for (const relativePath of fastGlob.sync('**', { cwd: directory, dot: true })) {
    if (relativePath.split('/').some((name) => name === '.git' || isJunkFile(name))) continue;
    const path = join(directory, relativePath);
    drafts.set(path, { content: undefined });
    const executable = hasExecutableBit(statIfExists(path)?.mode);
    if (target) drafts.set(join(target, relativePath), { content: readFileSync(path), executable });
  }
}

/** Whether `source`, which was loaded with drafts, still defines `name`. A directory that the drafts empty does not count. */
export function isStillDefined({ profiles, sections }: LoadedSource, name: string, hadDirectories: boolean): boolean {
  const profile = profiles.get(name);
  if (!profile || !hadDirectories) return !!profile;
  const hasDeclaration = Object.values(profile).some((value) => !Array.isArray(value) || value.length > 0);
  return hasDeclaration || sections.some((section) => section.profiles.includes(name));
}

export function createPackagedProfileError(name: string): Refusal {
  return new Refusal(`An include that hatrack cannot edit defines the profile "${name}".`, [
    'Remove its line under [include], or create a profile that extends it.',
  ]);
}

export function createChangeResult(heading: string, plan: Plan, invocation: Invocation): CommandResult {
  const report = createReport(plan);
  const dryRun = invocation.hasFlag('dryRun');
  return {
    data: createJsonOutput<ProfileChangeJson>({ dryRun, ...toReportJson(report) }),
    lines: [...formatReport(heading, report, dryRun), ...(dryRun ? [] : ['hatrack undo reverts this change.'])],
  };
}
