import { readFileSync, readlinkSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { getRunProfile } from '../../claude/caller.ts';
import { resolveRenamedOwner } from '../../deploy/follow-renames.ts';
import { getMemoryTarget, openProjectContext } from '../../deploy/plan-deploy.ts';
import { selectProfile } from '../../deploy/select-profile.ts';
import { listActiveSessions } from '../../memory/active-sessions.ts';
import { assertNoKeyCollision } from '../../memory/key-collisions.ts';
import { findPreviousLocations, type MemorySummary, summarizeMemories } from '../../memory/list.ts';
import { getOwnerDirectoryName, type MemoryLayout } from '../../memory/model.ts';
import { findLiveSessionConflicts } from '../../memory/plan-memory.ts';
import { planMarkerRemoval } from '../../memory/plan-swap.ts';
import { findUserMemorySetting, listNotePaths, readMemoryLayout } from '../../memory/read-layout.ts';
import { readManagedPointer } from '../../memory/read-pointers.ts';
import type { Conflict } from '../../ownership/classify.ts';
import { readManifest } from '../../project/manifest.ts';
import { createRetainingRequest, type Plan } from '../../reconcile/plan/request.ts';
import { planChange } from '../../reconcile/plan-change.ts';
import { findProfileNameError, normalizeProfileName } from '../../source/names.ts';
import type { ChangeRequest, FileRewrite } from '../../state/change-request.ts';
import { ACTIVE_DIRECTORY, BASE_OWNER, OWNER_FILE_NAME, SET_ASIDE_PREFIX } from '../../state/memory-names.ts';
import { serializeMemoryRecord } from '../../state/memory-record.ts';
import type { Project } from '../../state/project.ts';
import { lstatIfExists, readBytes, readText, realPathIfExists, resolveRealPath } from '../../system/files.ts';
import { type Content, isSameContent, toBytes, toText } from '../../util/content.ts';
import { Refusal, UsageError } from '../../util/errors.ts';
import { isInside } from '../../util/paths.ts';
import { suggestName } from '../../util/suggestions.ts';
import { openWorkspace } from '../../workspace/workspace.ts';

/** Keyed by absolute path. */
type NoteRewrites = Map<string, FileRewrite>;
type Note = FileRewrite & { content: Content };

interface ProfileNotes {
  profile: string;
  path: string;
  notes: { name: string; text: string }[];
}

const INDEX_FILE_NAME = 'MEMORY.md';
const LINE_FEED = 0x0a;

/** Reads the notes of `requestedProfile`, or of the memory in use, with the index first. */
export function readProfileNotes(project: Project, requestedProfile: string | undefined): ProfileNotes {
  const layout = readMemoryLayout(project);
  const profile =
    requestedProfile ??
    getRunMemoryOwner(project) ??
    readManifest(project).memoryOwner ??
    layout.activeOwner ??
    BASE_OWNER;
  const { path, notes } = getProfileMemory(layout, profile);
  const sortedNames = notes.toSorted((a, b) => Number(b === INDEX_FILE_NAME) - Number(a === INDEX_FILE_NAME));
  return {
    profile: normalizeProfileName(profile),
    path,
    notes: sortedNames.map((name) => ({ name, text: readText(join(path, name)) ?? '' })),
  };
}

/** Plans to copy a note together with its lines in the index, through which the model finds it. */
export function planNoteCopy(
  project: Project,
  noteName: string,
  targetProfile: string,
  sourceProfile: string | undefined,
): Plan {
  const layout = readMemoryLayout(project);
  const sourceOwner = sourceProfile ?? getRunMemoryOwner(project);
  const sourceDirectory =
    sourceOwner === undefined
      ? (readManagedPointer(project) ?? join(layout.path, ACTIVE_DIRECTORY))
      : getProfileMemory(layout, sourceOwner).path;
  const fileName = resolveNoteFileName(sourceDirectory, noteName);

  const { source } = openProjectContext(project);
  const { owner, initialContent } = getMemoryTarget(source, selectProfile(source, targetProfile));
  const targetDirectory = join(layout.path, getOwnerDirectoryName(layout, owner));
  const rewrites: NoteRewrites = new Map();
  if (!layout.directories.get(basename(targetDirectory))) {
    const baseDirectory = join(layout.path, getOwnerDirectoryName(layout, BASE_OWNER));
    const initialNotes = initialContent === 'copy' ? listNotePaths(baseDirectory) : [];
    for (const name of initialNotes) rewrites.set(join(targetDirectory, name), readNote(join(baseDirectory, name)));
    rewrites.set(join(targetDirectory, OWNER_FILE_NAME), { content: serializeMemoryRecord(owner) });
  }
  const content = readBytes(join(sourceDirectory, fileName)) ?? '';
  const existingContent = readBytes(join(targetDirectory, fileName));
  if (existingContent && !isSameContent(existingContent, content))
    throw new Refusal(`${owner} has another note named ${fileName}.`, [`Compare the two in ${layout.path}.`]);
  if (!existingContent) rewrites.set(join(targetDirectory, fileName), { content });
  const sourceIndex = `${readBytes(join(sourceDirectory, INDEX_FILE_NAME)) ?? ''}`;
  const indexLines = sourceIndex.split(/\r?\n/).filter((line) => line.includes(fileName));
  if (fileName !== INDEX_FILE_NAME && indexLines.length > 0)
    appendToIndex(rewrites, join(targetDirectory, INDEX_FILE_NAME), indexLines);
  return planMemoryChange(project, { label: `memory copy ${fileName}`, rewrites: assignOwner(owner, rewrites) });
}

export function planMemoryRename(project: Project, oldName: string, newName: string): Plan {
  const layout = readMemoryLayout(project);
  const memory = getProfileMemory(layout, oldName);
  const from = memory.profile as string;
  const to = normalizeProfileName(newName);
  const nameError = findProfileNameError(to);
  if (nameError) throw new UsageError(`The profile name "${newName}" ${nameError}.`);
  const isNameInUse = summarizeMemories(layout).some(
    ({ profile, notes }) => profile === to && (notes.length > 0 || to === from),
  );
  if (isNameInUse)
    throw new Refusal(`${to} has a memory already.`, [`hatrack memory forget ${to}    deletes it, and can be undone`]);
  const request = { label: `memory rename ${from} ${to}`, renames: [{ from, to }] };
  return planMemoryChange(project, request, memory.active ? undefined : memory);
}

/** The active directory retains its owner file, so that it still belongs to `profile`. */
export function planMemoryForget(project: Project, profile: string): Plan {
  const layout = readMemoryLayout(project);
  const memory = getProfileMemory(layout, profile);
  const fileNames = memory.active ? memory.notes : [...memory.notes, OWNER_FILE_NAME];
  const rewrites: NoteRewrites = new Map(fileNames.map((name) => [join(memory.path, name), { content: undefined }]));
  const request = { label: `memory forget ${memory.profile}`, rewrites: assignOwner(memory.profile, rewrites) };
  const plan = planMemoryChange(project, request, memory);
  if (memory.active) return plan;
  return { ...plan, steps: [...planMarkerRemoval(layout, basename(memory.path)), ...plan.steps] };
}

/** Plans to move each profile's notes from a previous path of the repository, or to copy them if that path exists. */
export function planMemoryRelink(project: Project, pathArgument: string | undefined): Plan {
  const oldPath =
    pathArgument === undefined ? findPreviousLocations(project)[0]?.path : resolveRealPath(resolve(pathArgument));
  if (!oldPath)
    throw new Refusal('No known previous path of this repository has notes.', ['hatrack memory relink <old path>']);
  const oldLayout = readMemoryLayout(project, oldPath);
  const newLayout = readMemoryLayout(project);
  const memories = oldLayout.path === newLayout.path ? [] : summarizeMemories(oldLayout);
  if (!memories.some(({ notes }) => notes.length > 0))
    throw new Refusal(`Claude Code has no notes to relink from ${oldPath}.`, [`They would be in ${oldLayout.path}.`]);

  const isMove = !realPathIfExists(oldPath);
  // A session that started before the repository moved still writes under the old key.
  if (isMove)
    assertNoSessionConflict(findLiveSessionConflicts(listActiveSessions(oldPath), [...oldLayout.directories.keys()]));

  const owners = memories.map(({ profile }) => profile && resolveRenamedOwner(project, oldLayout.path, profile));
  const rewrites: NoteRewrites = new Map();
  for (const [index, { profile, path: oldDirectory, notes }] of memories.entries()) {
    // If a renamed profile has taken the name, these notes are a deleted profile's, and are set aside.
    const isNameTaken = owners[index] === profile && owners.indexOf(profile) !== owners.lastIndexOf(profile);
    const owner = isNameTaken ? null : (owners[index] ?? null);
    const directoryName =
      owner === null ? `${SET_ASIDE_PREFIX}${Date.now()}-${index}` : getOwnerDirectoryName(newLayout, owner);
    const newDirectory = join(newLayout.path, directoryName);
    // Two earlier memories can have the same owner now, so `mergeNote` must see the notes that are already planned.
    const additions: NoteRewrites = new Map([...rewrites].filter(([path]) => isInside(newDirectory, path)));
    if (owner !== null) additions.set(join(newDirectory, OWNER_FILE_NAME), { content: serializeMemoryRecord(owner) });
    for (const name of notes) mergeNote(additions, readNote(join(oldDirectory, name)), join(newDirectory, name));
    for (const [path, note] of assignOwner(owner, additions)) rewrites.set(path, note);
    if (!isMove) continue;
    for (const name of [...notes, OWNER_FILE_NAME]) rewrites.set(join(oldDirectory, name), { content: undefined });
  }
  return planMemoryChange(project, { label: 'memory relink', rewrites, relinkedPath: oldPath });
}

/** Returns the memory owner of the `run` session that started this process, if any. */
function getRunMemoryOwner(project: Project): string | undefined {
  const profile = getRunProfile(project.root);
  return profile === undefined ? undefined : getMemoryTarget(openProjectContext(project).source, profile).owner;
}

/** Throws `UsageError` if `profileName` has no memory. */
function getProfileMemory(layout: MemoryLayout, profileName: string): MemorySummary {
  const memories = summarizeMemories(layout);
  const memory = memories.find(({ profile }) => profile === normalizeProfileName(profileName));
  if (memory) return memory;
  const owners = memories.flatMap(({ profile }) => profile ?? []);
  throw new UsageError(`"${profileName}" has no memory in this project.`, [
    suggestName(profileName, owners, 'hatrack memory list    lists the memories'),
  ]);
}

/** `noteName` may omit `.md`. Throws `UsageError` if `directory` has no such note. */
function resolveNoteFileName(directory: string, noteName: string): string {
  const notes = listNotePaths(directory);
  const fileName = [noteName, `${noteName}.md`].find((candidate) => notes.includes(candidate));
  if (fileName) return fileName;
  throw new UsageError(`There is no note "${noteName}" in ${directory}.`, [
    suggestName(noteName, notes, 'hatrack memory list    shows the notes'),
  ]);
}

/** A symlink is read as a symlink. A target outside its directory is made absolute, so that a copy still resolves. */
function readNote(path: string): Note {
  if (!lstatIfExists(path)?.isSymbolicLink()) return { content: readFileSync(path) };
  const target = readlinkSync(path);
  return { content: basename(target) === target ? target : resolve(dirname(path), target), isLink: true };
}

function assignOwner(owner: string | null, rewrites: NoteRewrites): NoteRewrites {
  return new Map([...rewrites].map(([path, note]) => [path, { ...note, owner: owner ?? undefined }]));
}

/** Adds `note` at `path`. If that has other content, an index is merged and any other note gets a `-relinked` suffix. */
function mergeNote(rewrites: NoteRewrites, note: Note, path: string): void {
  const existing = rewrites.get(path) ?? (lstatIfExists(path) && readNote(path));
  if (!existing || isSameContent(existing.content, note.content)) rewrites.set(path, note);
  else if (basename(path) === INDEX_FILE_NAME && !note.isLink)
    appendToIndex(rewrites, path, toText(note.content).split(/\r?\n/));
  else mergeNote(rewrites, note, path.replace(/(\.md)?$/, '-relinked$1'));
}

/** Appends each of `lines` that the index does not contain yet. */
function appendToIndex(rewrites: NoteRewrites, indexPath: string, lines: string[]): void {
  const path = resolveSymlink(rewrites, indexPath);
  const index = toBytes(rewrites.get(path)?.content ?? readBytes(path) ?? '');
  const existingLines = new Set(index.toString().split(/\r?\n/));
  const addedText = lines
    .filter((line) => line.trim() && !existingLines.has(line))
    .map((line) => `${line}\n`)
    .join('');
  const separator = addedText && index.length > 0 && index.at(-1) !== LINE_FEED ? '\n' : '';
  rewrites.set(path, { content: Buffer.concat([index, Buffer.from(separator + addedText)]) });
}

/** Returns the target of `path` if it is a symlink in `rewrites` or on disk, and otherwise `path`. */
function resolveSymlink(rewrites: NoteRewrites, path: string): string {
  const planned = rewrites.get(path);
  if (planned?.isLink) return resolveRealPath(resolve(dirname(path), toText(planned.content ?? '')));
  return lstatIfExists(path)?.isSymbolicLink() ? resolveRealPath(path) : path;
}

/** Plans a change that affects only notes. Throws `Refusal` if a live session uses `removedMemory`. */
function planMemoryChange(
  project: Project,
  request: Partial<ChangeRequest> & { label: string },
  removedMemory?: MemorySummary,
): Plan {
  const settingsPath = findUserMemorySetting(project);
  if (settingsPath)
    throw new Refusal(`hatrack does not manage memory in this project: ${settingsPath} sets autoMemoryDirectory.`);
  assertNoKeyCollision(project, readMemoryLayout(project));
  const workspace = openWorkspace(project);
  const plan = planChange(workspace, { ...createRetainingRequest(workspace.state, request.label), ...request });
  if (removedMemory) {
    const otherSessions = listActiveSessions(project.clientProjectPath).filter(({ isCaller }) => !isCaller);
    assertNoSessionConflict(findLiveSessionConflicts(otherSessions, [basename(removedMemory.path)]));
  }
  assertNoSessionConflict(plan.conflicts);
  return plan;
}

function assertNoSessionConflict(conflicts: Conflict[]): void {
  const conflict = conflicts.find(({ cause }) => cause === 'live-session');
  if (conflict)
    throw new Refusal(`A running Claude Code uses that memory: ${conflict.detail}.`, ['Quit it, then try again.']);
}
