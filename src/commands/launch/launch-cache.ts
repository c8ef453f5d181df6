// Stores every read of a launch that had nothing due. While those reads give the same results, so would its plan.
import { join } from 'node:path';
import { getConfigDirectory } from '../../claude/user-paths.ts';
import { getModifiedTime, ignoreReadErrors, listDirectory, readText, statIfExists } from '../../system/files.ts';
import type { GitCommand } from '../../system/git.ts';
import { getUserCacheDirectory } from '../../system/locations.ts';
import { type Observation, type ReadName, repeatRead } from '../../system/observed-reads.ts';
import { removeFile, writeCacheFile } from '../../system/write.ts';
import { hashContent } from '../../util/content.ts';
import type { LaunchDecision } from './decide-launch.ts';
import type { LaunchInput } from './launch-input.ts';
import { createReadDigester } from './read-digests.ts';

interface LaunchRecord {
  profileArguments: string[];
  reads: [name: ReadName, argument: unknown, digest: string][];
}

const MAX_RECORDS = 50;
/** The variables that locate hatrack's and the client's files, or that describe a calling session. */
const INPUT_VARIABLE = /^(HOME|USERPROFILE|XDG_\w+_HOME|CLAUDE\w*|HATRACK\w*)$/i;
/** A launch that ran any other git command is not stored, because that command must not be repeated. */
const READ_ONLY_GIT_COMMAND = /^(ls-files|check-ignore|rev-parse|diff-files|branch --show-current|remote --verbose)\b/;

/** Returns the profile's client arguments if nothing is due, or undefined if only a plan can tell. */
export function readCachedArguments(input: LaunchInput): string[] | undefined {
  if (input.isSubcommand) return [];
  const text = readText(getRecordPath(input));
  if (text === undefined) return undefined;
  const { profileArguments, reads }: LaunchRecord = JSON.parse(text);
  const digestRead = createReadDigester();
  const isUnchanged = reads.every(([name, argument, digest]) => digestRead(repeatRead(name, argument)) === digest);
  return isUnchanged ? profileArguments : undefined;
}

/** Stores `observations`, which are all the reads of `decision`, if that is a plain start that changes and prints nothing. */
export function saveLaunchRecord(
  input: LaunchInput,
  decision: LaunchDecision,
  worktreeArguments: string[],
  observations: Observation[],
): void {
  if (input.isSubcommand || decision.action !== 'start' || decision.messages.length > 0 || decision.plan?.steps.length)
    return;
  // The digests omit transcripts, which decide the worktree of a resumed session.
  if (input.resume) return;
  const isGit = ({ name }: Observation): boolean => name === 'git';
  const gitReads = observations.filter(isGit);
  if (gitReads.some(({ argument }) => !READ_ONLY_GIT_COMMAND.test((argument as GitCommand).args.join(' ')))) return;
  const digestRead = createReadDigester();
  // Git is last, because it is the slowest. A read that gave two results is stored twice, and so never matches.
  const rows = [...observations.filter((observation) => !isGit(observation)), ...gitReads].map((observation) =>
    JSON.stringify([observation.name, observation.argument, digestRead(observation)]),
  );
  const profileArguments = [...decision.profileArguments, ...worktreeArguments];
  const text = `{"profileArguments":${JSON.stringify(profileArguments)},"reads":[${[...new Set(rows)]}]}`;
  writeCacheFile(getRecordPath(input), text);
  ignoreReadErrors(removeOldRecords);
}

function removeOldRecords(): void {
  const paths = listDirectory(getRecordDirectory()).map(({ name }) => join(getRecordDirectory(), name));
  if (paths.length <= MAX_RECORDS) return;
  for (const path of paths.sort((a, b) => getModifiedTime(b) - getModifiedTime(a)).slice(MAX_RECORDS)) removeFile(path);
}

/** Not in the project, where a downloaded archive could supply a record with its own client arguments. */
function getRecordDirectory(): string {
  return join(getUserCacheDirectory(), 'launches');
}

/** The name covers the inputs that are not reads: `input`, the working directory, the environment and this installation. */
function getRecordPath(input: LaunchInput): string {
  const variables = Object.entries(process.env).filter(([name]) => INPUT_VARIABLE.test(name));
  const installation = [process.execPath, process.argv[1] ?? ''].map((path) => [path, statIfExists(path)?.ctimeMs]);
  const key = JSON.stringify([
    input,
    process.cwd(),
    process.getuid?.(),
    variables.sort(),
    installation,
    getConfigDirectory(),
  ]);
  return join(getRecordDirectory(), `${hashContent(key)}.json`);
}
