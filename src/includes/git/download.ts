import { devNull } from 'node:os';
import { join } from 'node:path';
import { type GitAddress, redactCredentials } from '../../source/syntax/git-address.ts';
import { lstatIfExists, readText } from '../../system/files.ts';
import { Refusal } from '../../util/errors.ts';
import { isCommitId } from '../../util/text.ts';
import { measureDirectory } from './cache.ts';
import { type FetchLimits, formatMebibytes, MAX_REF_LIST_BYTES } from './limits.ts';
import { runMonitoredProcess } from './monitored-process.ts';
import {
  createBareRepository,
  createMissingGitError,
  getFetchSpawnOptions,
  queryGit,
  resolveCommit,
} from './objects.ts';

export interface RemoteOptions {
  /** A team source names the address, so git restricts its transport as it does for a submodule URL. */
  isFromTeam: boolean;
  /** Set in an interactive session. It receives git's progress, and git may prompt for credentials. */
  terminal?: { write(text: string): unknown };
}

/** The remote has no branch, tag or commit with the name that the address gives. */
export class MissingRefError extends Refusal {}

const FETCHED_REF = 'refs/fetched';
/** Git stores only a commit in a branch, so its id needs no further process. A tag cannot be fetched there. */
const FETCHED_BRANCH = 'refs/heads/fetched';
const ALL_REFSPECS = ['+refs/heads/*:refs/all/heads/*', '+refs/tags/*:refs/all/tags/*'];
const FETCH_FLAGS = ['--progress', '--no-tags', '--no-recurse-submodules', '--update-shallow'];
const MISSING_REF_PATTERN = /couldn't find remote ref|no such remote ref/i;
const UNADVERTISED_OBJECT_PATTERN = /unadvertised object|not our ref/i;
const AUTHENTICATION_ERROR_PATTERN =
  /could not read (Username|Password)|Authentication failed|Permission denied|Host key/i;
const PROGRESS_LINE_PATTERN = /\d+% \(|^remote: (Enumerating|Total)/;
/** Extends the idle timeout in an interactive session, where the user may be typing a password. */
const INTERACTIVE_TIMEOUT_FACTOR = 4;
const SIZE_CHECK_INTERVAL_MS = 100;
const NO_PROMPT_ENVIRONMENT = {
  GIT_TERMINAL_PROMPT: '0',
  GCM_INTERACTIVE: 'never',
  SSH_ASKPASS: '',
  SSH_ASKPASS_REQUIRE: 'never',
};

/** Fetches `pinnedCommit`, or else the ref of `address`, into a new repository at `gitDirectory`. Returns the commit id. */
export async function downloadCommit(
  gitDirectory: string,
  address: GitAddress,
  pinnedCommit: string | undefined,
  options: RemoteOptions,
  limits: FetchLimits,
): Promise<string> {
  const ref = address.ref ?? 'HEAD';
  const revision = pinnedCommit ?? ref;
  let isSha256 = isCommitId(revision) && revision.length === 64;
  let canBeShallow = true;
  // Returns false if the remote lacks a ref. Retries if the remote needs a full fetch or the SHA-256 object format.
  const fetchRefspecs = async (refspecs: string[], depthFlags: string[]): Promise<boolean> => {
    createBareRepository(gitDirectory, isSha256);
    const args = ['fetch', ...FETCH_FLAGS, ...(canBeShallow ? depthFlags : []), 'include', ...refspecs];
    const { errorOutput } = await runRemoteCommand(gitDirectory, address, args, options, limits);
    if (errorOutput === undefined) return true;
    if (canBeShallow && /does not support shallow/.test(errorOutput)) canBeShallow = false;
    else if (!isSha256 && /mismatched algorithms/.test(errorOutput)) isSha256 = true;
    else if (MISSING_REF_PATTERN.test(errorOutput) || UNADVERTISED_OBJECT_PATTERN.test(errorOutput)) return false;
    else throw createGitFailureError(address, errorOutput);
    return fetchRefspecs(refspecs, depthFlags);
  };
  const fetchTip = async (remoteName: string, localName: string): Promise<string | undefined> =>
    (await fetchRefspecs([`+${remoteName}:${FETCHED_REF}`], ['--depth=1']))
      ? resolveCommit(gitDirectory, localName)
      : undefined;
  const fetchDefaultBranch = async (): Promise<string | undefined> =>
    (await fetchRefspecs([`+HEAD:${FETCHED_BRANCH}`], ['--depth=1']))
      ? readText(join(gitDirectory, FETCHED_BRANCH))?.trim()
      : undefined;
  const fetchHistory = async (): Promise<string | undefined> => {
    const depthFlags = lstatIfExists(join(gitDirectory, 'shallow')) ? ['--unshallow'] : [];
    return (await fetchRefspecs(ALL_REFSPECS, depthFlags)) ? resolveCommit(gitDirectory, revision) : undefined;
  };

  // Some servers reject a fetch by commit id, and all reject an abbreviated id. The ref may still point to the commit.
  let commit = await (revision === 'HEAD' ? fetchDefaultBranch() : fetchTip(revision, FETCHED_REF));
  if (!commit && revision !== ref) commit = await fetchTip(ref, revision);
  if (!commit && /^[\da-f]{7,64}$/i.test(revision)) commit = await fetchHistory();
  if (commit && (!pinnedCommit || commit === pinnedCommit)) return commit;
  throw createMissingRevisionError(address, pinnedCommit);
}

/** Runs the git command `args`, in which the remote "include" is `address`. `errorOutput` is set only if it fails. */
export async function runRemoteCommand(
  gitDirectory: string,
  address: GitAddress,
  args: string[],
  { isFromTeam, terminal }: RemoteOptions,
  limits: FetchLimits,
): Promise<{ stdout: string; errorOutput: string | undefined }> {
  const idleTimeoutMs = limits.idleTimeoutMs * (terminal ? INTERACTIVE_TIMEOUT_FACTOR : 1);
  const configArgs = buildConfigArgs(gitDirectory, address, isFromTeam, idleTimeoutMs);
  const { cwd, env } = getFetchSpawnOptions();
  if (isFromTeam) env.GIT_PROTOCOL_FROM_USER = '0';
  if (!terminal) Object.assign(env, NO_PROMPT_ENVIRONMENT);
  // A detached process has no controlling terminal, so ssh cannot prompt, whichever ssh command is configured.
  const spawnOptions = { cwd, env, detached: !terminal && process.platform !== 'win32', windowsHide: !terminal };

  const objectsDirectory = join(gitDirectory, 'objects');
  let downloadedBytes = 0;
  let lastActivityTime = performance.now();
  let lastSizeCheckTime = lastActivityTime;
  const checkDownloadSize = (): void => {
    lastSizeCheckTime = performance.now();
    const previousBytes = downloadedBytes;
    downloadedBytes = measureDirectory(objectsDirectory);
    if (downloadedBytes !== previousBytes) lastActivityTime = performance.now();
    if (downloadedBytes <= limits.maxDownloadBytes) return;
    const cause = `the download is larger than the limit of ${formatMebibytes(limits.maxDownloadBytes)}.`;
    throw createFetchError(address, cause, ['Publish the shared files in a smaller repository.']);
  };
  const printProgress = terminal && createProgressPrinter(terminal);
  const handleProgress = (text: string): void => {
    if (text) lastActivityTime = performance.now();
    printProgress?.(text);
    if (performance.now() - lastSizeCheckTime > SIZE_CHECK_INTERVAL_MS) checkDownloadSize();
    if (performance.now() - lastActivityTime < idleTimeoutMs) return;
    throw createFetchError(address, `${address.host} sent nothing for ${idleTimeoutMs / 1000} seconds.`, [
      'Check the network, then try again.',
    ]);
  };
  let stdout = '';
  const handleOutput = (text: string): void => {
    lastActivityTime = performance.now();
    stdout += text;
    if (stdout.length <= MAX_REF_LIST_BYTES) return;
    const cause = `its list of refs is larger than the limit of ${formatMebibytes(MAX_REF_LIST_BYTES)}.`;
    throw createFetchError(address, cause, ['Publish the shared files in a smaller repository.']);
  };
  try {
    const gitArgs = [`--git-dir=${gitDirectory}`, ...configArgs, ...args];
    const { status, stderr } = await runMonitoredProcess('git', gitArgs, spawnOptions, handleProgress, handleOutput);
    if (status === 'ENOENT') throw createMissingGitError();
    checkDownloadSize();
    return { stdout, errorOutput: status === 0 ? undefined : stderr || `git exited with ${status}` };
  } finally {
    terminal?.write('\r\x1b[K');
  }
}

function buildConfigArgs(
  gitDirectory: string,
  address: GitAddress,
  isFromTeam: boolean,
  idleTimeoutMs: number,
): string[] {
  return [
    `remote.include.url=${address.url}`,
    `core.hooksPath=${devNull}`,
    ...(isFromTeam ? getFileProtocolDefault(gitDirectory) : []),
    // The repository is a cache, and its content is verified against a pin.
    'core.fsync=none',
    'gc.auto=0',
    'maintenance.auto=false',
    'fetch.writeCommitGraph=false',
    'fetch.unpackLimit=1',
    // Makes git's HTTP helper time out by itself if hatrack is killed first.
    'http.lowSpeedLimit=1',
    `http.lowSpeedTime=${Math.ceil(idleTimeoutMs / 500) + 1}`,
  ].flatMap((setting) => ['-c', setting]);
}

/** Git before 2.38.1 allows the file transport for submodules by default. The user's configuration takes precedence. */
function getFileProtocolDefault(gitDirectory: string): string[] {
  const configKeys = String(queryGit(gitDirectory, ['config', '--list', '--name-only'], []));
  return /^protocol\.(file\.)?allow$/m.test(configKeys) ? [] : ['protocol.file.allow=user'];
}

/** Returns a function that writes git's latest complete line to `terminal`, overwriting the previous one. */
function createProgressPrinter(terminal: NonNullable<RemoteOptions['terminal']>): (text: string) => void {
  let partialLine = '';
  return (text) => {
    const lines = (partialLine + text).split(/[\r\n]/);
    partialLine = lines.pop() as string;
    const line = lines.map(sanitizeLine).findLast(Boolean);
    if (line) terminal.write(`\r${line.slice(0, 79)}\x1b[K`);
  };
}

/** Removes control characters, which the remote can send, and credentials, which `url.<base>.insteadOf` can insert. */
function sanitizeLine(line: string): string {
  return redactCredentials(line.slice(0, 1000).replace(/[^ -~\u00a0-\uffff]/g, '')).trim();
}

function createMissingRevisionError(address: GitAddress, pinnedCommit: string | undefined): Refusal {
  if (pinnedCommit) {
    return createFetchError(address, `${address.host} does not have the pinned commit ${pinnedCommit}.`, [
      'hatrack update    pins the current commit',
    ]);
  }
  if (!address.ref)
    return createFetchError(address, 'the repository has no default branch.', ['Name a branch after "#".']);
  const cause = `the repository has no branch, tag or commit "${address.ref}".`;
  return createFetchError(address, cause, ['Check the ref after "#".'], MissingRefError);
}

export function createGitFailureError(address: GitAddress, errorOutput: string): Refusal {
  const protocol = /transport '([\w+.-]+)' not allowed/.exec(errorOutput)?.[1];
  if (protocol) {
    return createFetchError(address, `your git does not allow the "${protocol}" transport for this source.`, [
      `git config --global protocol.${protocol}.allow always    allows it, for submodules too`,
      'Or include it from your personal or user source.',
    ]);
  }
  const lines = errorOutput.split(/[\r\n]/).map(sanitizeLine);
  const errorLines = lines.filter((line) => line && !PROGRESS_LINE_PATTERN.test(line)).slice(-6);
  const hints = ['Check the address and the network, then try again.'];
  if (AUTHENTICATION_ERROR_PATTERN.test(errorOutput))
    hints.unshift(
      "If the repository is private, set up git's credential helper, or use a git+ssh:// address with your key.",
    );
  return createFetchError(address, `git reports: ${errorLines.join(' ').replaceAll('fatal: ', '')}`, hints);
}

function createFetchError(address: GitAddress, cause: string, hints: string[], ErrorClass = Refusal): Refusal {
  return new ErrorClass(`Cannot fetch ${address.canonical}: ${cause}`, hints);
}
