import { resolve } from 'node:path';
import { getSessionId, type LiveSession, listLiveSessions } from '../claude/live-sessions.ts';
import {
  findTranscripts,
  hasSessionName,
  isProjectDirectory,
  listProjectDirectories,
} from '../claude/transcripts/locate.ts';
import { type SessionSummary, summarizeTranscript } from '../claude/transcripts/summary.ts';
import type { Source } from '../source/model.ts';
import type { Project } from '../state/project.ts';
import { getModifiedTime } from '../system/files.ts';
import { UsageError } from '../util/errors.ts';
import { quoteShellWord } from '../util/text.ts';
import type { ClientArguments } from './client-arguments.ts';
import { getWorktreeDirectory } from './worktree.ts';

const POLL_INTERVAL_MS = 100;

/** Returns the session that `--resume` or `--continue` selects, or undefined if the client's picker selects it. */
export function findResumedSession(
  project: Project,
  startDirectory: string,
  args: Pick<ClientArguments, 'resume' | 'worktree' | 'isContinuing'>,
): SessionSummary | undefined {
  const { root, repository, prefix } = project;
  const { resume, worktree } = args;
  if (resume) {
    const directories = listProjectDirectories(root, repository);
    const transcripts = findTranscripts(directories);
    const byId = transcripts.find(({ id }) => id === resume);
    if (byId) return summarizeTranscript(byId, () => true);
    const named = transcripts
      .filter((transcript) => hasSessionName(transcript, resume))
      .flatMap(
        (transcript) =>
          summarizeTranscript(transcript, (directory) => isProjectDirectory(directory, directories, repository)) ?? [],
      );
    return named.length === 1 ? named[0] : undefined;
  }
  // A worktree without a name is a new one.
  if (!args.isContinuing || worktree === '') return undefined;
  const cwd = worktree ? resolve(getWorktreeDirectory(project, worktree), prefix) : startDirectory;
  for (const transcript of findTranscripts([cwd]).sort((a, b) => getModifiedTime(b.path) - getModifiedTime(a.path))) {
    const session = summarizeTranscript(transcript, (directory) => directory === cwd);
    if (session) return session;
  }
  return undefined;
}

/** Returns the profile that `session` started in. Throws if the source no longer has it. */
export function getSessionProfile(session: SessionSummary | undefined, source: Source): string | undefined {
  if (!session?.profile) return undefined;
  const missing = session.profile.split(',').find((name) => !source.profiles.has(name));
  if (missing === undefined) return session.profile;
  throw new UsageError(`This session started in profile "${missing}", which is no longer in the source.`, [
    `hatrack run <profile> -- --resume ${quoteShellWord(session.id)}    resumes it in another profile`,
  ]);
}

/** Returns a notice if the session may resume in a profile other than its original one. */
export function buildResumeNotices(
  session: SessionSummary | undefined,
  args: ClientArguments,
  profile: string,
  isExplicit: boolean,
): string[] {
  if (session?.profile) {
    const notice = `This session started in profile "${session.profile}", and keeps those instructions in addition to those of "${profile}".`;
    return session.profile === profile ? [] : [notice];
  }
  if (isExplicit || !(session || args.resume !== undefined)) return [];
  return [
    `Cannot determine this session's profile, so it resumes in "${profile}". To select another: hatrack run <profile> -- --resume`,
  ];
}

/** Polls the session id of client `pid`, which `/clear` changes. The returned function stops polling and returns the resumable id. */
export function trackSessionId(
  { clientProjectPath }: Project,
  cwd: string,
  pid: number | undefined,
): () => string | undefined {
  const startTime = Date.now();
  let liveSession: LiveSession | undefined;
  const timer = setInterval(() => {
    liveSession ??= listLiveSessions(clientProjectPath).find(
      (session) => session.pid === pid || session.parent === pid,
    );
    if (liveSession) liveSession.id = getSessionId(liveSession.pid) ?? liveSession.id;
  }, POLL_INTERVAL_MS).unref();
  return () => {
    clearInterval(timer);
    return liveSession
      ? findTranscripts([cwd]).find(({ id }) => id === liveSession?.id)?.id
      : findEndedSession(startTime, clientProjectPath, cwd);
  };
}

/** Finds a session that ended between two polls: the only ended one in `cwd` whose transcript changed since `startTime`. */
function findEndedSession(startTime: number, clientProjectPath: string, cwd: string): string | undefined {
  const modified = findTranscripts([cwd]).filter((transcript) => getModifiedTime(transcript.path) >= startTime);
  const liveIds = modified.length > 0 ? listLiveSessions(clientProjectPath).map(({ id }) => id) : [];
  const ended = modified.filter(
    (transcript) =>
      !liveIds.includes(transcript.id) && summarizeTranscript(transcript, (directory) => directory === cwd),
  );
  return ended.length === 1 ? ended[0]?.id : undefined;
}
