// Reduces each read to a digest of the part of its result that a plan can depend on.
import { type Dirent, Stats } from 'node:fs';
import { dirname, join } from 'node:path';
import { getClientStatePath, getConfigDirectory } from '../../claude/user-paths.ts';
import { getFingerprintFields, resolveRealPath } from '../../system/files.ts';
import type { Observation } from '../../system/observed-reads.ts';
import { hashContent } from '../../util/content.ts';
import { getErrorCode } from '../../util/errors.ts';
import { asObject, parseSharedJson, tryParseJson } from '../../util/json.ts';

/** The keys of `.claude.json` that hatrack reads, at the top level or in a project's entry. */
const CLIENT_STATE_KEY = /mcp(json)?servers$|^hasTrustDialogAccepted$/i;
/** A session's transcript or directory. */
const SESSION_FILE_NAME = /^[\da-f]{8}-[\da-f-]{27}(\.jsonl)?$/;

/** The digests omit what every session of the client changes: its statistics, transcripts and marker files. */
export function createReadDigester(): (observation: Observation) => string {
  const clientStatePaths: unknown[] = [getClientStatePath(), resolveRealPath(getClientStatePath())];
  const projectsDirectory = join(getConfigDirectory(), 'projects');
  return ({ name, argument, result }) => {
    if (result instanceof Error) return `error ${getErrorCode(result)}`;
    const isClientState = clientStatePaths.includes(argument);
    if (result instanceof Stats) return result.isFile() && !isClientState ? describeFile(result) : `${result.mode}`;
    if (name === 'directory')
      return hashContent(describeEntries(result as Dirent[], dirname(argument as string) === projectsDirectory));
    if (name === 'file' && isClientState) return hashContent(describeClientState(result as Buffer));
    return hashContent(result instanceof Uint8Array ? result : String(result));
  };
}

/** A plan identifies a streamed file, or one whose hash is cached, by these fields alone. */
function describeFile(stats: Stats): string {
  // An empty file has no content to identify, and each session rewrites the empty markers in its memory directory.
  return stats.size === 0 ? `${stats.mode} 0` : getFingerprintFields(stats).join();
}

function describeEntries(entries: Dirent[], hasTranscripts: boolean): string {
  return entries
    .filter(({ name }) => !hasTranscripts || !SESSION_FILE_NAME.test(name))
    .map((entry) => `${entry.name}/${entry.isFile()}/${entry.isDirectory()}`)
    .sort()
    .join('\0');
}

function describeClientState(bytes: Buffer): string | Buffer {
  const state = tryParseJson(bytes, parseSharedJson);
  if (state === undefined) return bytes;
  const selectKeys = (value: unknown): unknown[] =>
    Object.entries(asObject(value)).filter(([key]) => CLIENT_STATE_KEY.test(key));
  const projects = Object.entries(asObject(asObject(state).projects));
  return JSON.stringify([selectKeys(state), projects.map(([path, entry]) => [path, selectKeys(entry)])]);
}
