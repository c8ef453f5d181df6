// The records of renamed profiles, from which every other checkout that shares their source learns of a rename.
import { join, sep } from 'node:path';
import type { Source } from '../source/model.ts';
import { findProfileNameError } from '../source/names.ts';
import type { FileRewrite, FileRewrites } from '../state/change-request.ts';
import type { Project } from '../state/project.ts';
import { lstatIfExists, readText, resolveRealPath } from '../system/files.ts';
import { HATRACK_DIRECTORY, PERSONAL_DIRECTORY } from '../util/file-names.ts';
import { asObject, asString, tryParseJson } from '../util/json.ts';
import { getUserSourceDirectory } from './source-locations.ts';

export interface ProfileRename {
  from: string;
  to: string;
}

/** The sources that several checkouts read: the user source, and the main checkout's personal source. */
const SHARED_SCOPES = ['user', 'local'] as const;
type SharedScope = (typeof SHARED_SCOPES)[number];

/** A JSON object that maps each former name to the current one. */
const RECORD_FILE_NAME = '.renames.json';
const PERSONAL_RECORD_PATH = join(PERSONAL_DIRECTORY, RECORD_FILE_NAME);

function getUserRecordPath(): string {
  return join(getUserSourceDirectory(), HATRACK_DIRECTORY, RECORD_FILE_NAME);
}

function getRecordPath({ clientProjectPath, prefix }: Project, scope: SharedScope): string {
  return scope === 'user' ? getUserRecordPath() : join(clientProjectPath, prefix, PERSONAL_RECORD_PATH);
}

export function hasRenameRecord(project: Project): boolean {
  return SHARED_SCOPES.some((scope) => lstatIfExists(getRecordPath(project, scope)));
}

export function readProfileRenames(project: Project): ProfileRename[] {
  return SHARED_SCOPES.flatMap((scope) => readRecord(getRecordPath(project, scope)));
}

export function readUserRenames(): ProfileRename[] {
  return readRecord(getUserRecordPath());
}

function readRecord(path: string): ProfileRename[] {
  return parseRenames(tryParseJson(readText(path) ?? ''));
}

/** Omits invalid names, because each becomes part of a directory name. */
export function parseRenames(record: unknown): ProfileRename[] {
  return Object.entries(asObject(record))
    .map(([from, to]) => ({ from, to: asString(to) }))
    .filter(({ from, to }) => !findProfileNameError(from) && !findProfileNameError(to));
}

/** Returns the rewrite that adds `rename` to the record of `scope`, with its real path. */
export function createRenameRecordRewrite(
  project: Project,
  scope: SharedScope,
  rename: ProfileRename,
): [string, FileRewrite] {
  return addToRecord(getRecordPath(project, scope), rename);
}

function addToRecord(path: string, rename: ProfileRename): [string, FileRewrite] {
  return createRecordRewrite(
    path,
    [...readRecord(path), rename]
      .filter(({ from }) => from !== rename.to)
      .map(({ from, to }) => ({ from, to: to === rename.from ? rename.to : to })),
  );
}

/** Returns the rewrite that removes `formerName` from the record of `scope`, if the record has it. */
export function createRenameRemoval(
  project: Project,
  scope: SharedScope,
  formerName: string,
): [string, { content: string }][] {
  const path = getRecordPath(project, scope);
  const renames = readRecord(path);
  const remainingRenames = renames.filter(({ from }) => from !== formerName);
  return remainingRenames.length < renames.length ? [createRecordRewrite(path, remainingRenames)] : [];
}

function createRecordRewrite(path: string, renames: ProfileRename[]): [string, { content: string }] {
  const record = Object.fromEntries(renames.map(({ from, to }) => [from, to]));
  return [resolveRealPath(path), { content: `${JSON.stringify(record, null, 2)}\n` }];
}

/**
 * If the `rewrites` of an undo restore a record, makes them record the reverse rename instead, so that the checkouts
 * that have applied the rename revert it too. Without a rename, the record stays: every checkout has applied the entry
 * that `profile new` removed, and would apply it again to the new profile's notes.
 */
export function reverseRenameRecord(rewrites: FileRewrites, [rename]: ProfileRename[]): FileRewrites {
  const userRecordPath = resolveRealPath(getUserRecordPath());
  const isRecordPath = (path: string): boolean => path === userRecordPath || path.endsWith(sep + PERSONAL_RECORD_PATH);
  if (!rename) return new Map(rewrites.entries().filter(([path]) => !isRecordPath(path)));
  const recordPaths = rewrites.keys().filter(isRecordPath);
  return new Map([...rewrites, ...recordPaths.map((path) => addToRecord(path, { from: rename.to, to: rename.from }))]);
}

/** A project whose own source defines the former name retains that profile. */
export function definesOnlyNewName({ profiles }: Source, { from, to }: ProfileRename): boolean {
  return profiles.has(to) && !profiles.has(from);
}

/** Returns a rename that `profile`, which may be a comma-separated list, has not followed yet. */
export function findProfileRename(project: Project, source: Source, profile = ''): ProfileRename | undefined {
  return readProfileRenames(project).find(
    (rename) => profile.split(',').includes(rename.from) && definesOnlyNewName(source, rename),
  );
}

/** Applies `rename` to `profile`, which may be a comma-separated list. */
export function renameInProfileList(profile: string, { from, to }: ProfileRename): string {
  return [...new Set(profile.split(',').map((name) => (name === from ? to : name)))].join();
}
