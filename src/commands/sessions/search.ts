import { type ConversationEntry, readConversation } from '../../claude/transcripts/conversation.ts';
import { findTranscripts, isProjectDirectory, listProjectDirectories } from '../../claude/transcripts/locate.ts';
import { type SessionSummary, summarizeTranscript } from '../../claude/transcripts/summary.ts';
import type { ProgressCallback } from '../../reconcile/apply.ts';
import type { Project } from '../../state/project.ts';
import { UsageError } from '../../util/errors.ts';

/** `isExpanded` is false only for a thought. */
export type ConversationRow = ConversationEntry & { isMatch: boolean; isExpanded: boolean };

const MAX_CANDIDATE_HINTS = 10;

/** Returns sessions newest first. `profileFilter` is case-insensitive, and `a` also matches the sessions of `a,b`. */
export function listSessions(
  project: Project,
  profileFilter?: string,
  onProgress?: ProgressCallback,
): SessionSummary[] {
  const sessions = findSessionsByPrefix(project, '', onProgress);
  if (profileFilter === undefined) return sessions;
  const requiredNames = parseProfileNames(profileFilter);
  return sessions.filter(({ profile }) => profile !== null && requiredNames.isSubsetOf(parseProfileNames(profile)));
}

/** Throws `UsageError` unless `idPrefix` identifies exactly one session. */
export function resolveSession(project: Project, idPrefix: string): SessionSummary {
  const sessions = findSessionsByPrefix(project, idPrefix.toLowerCase());
  const [newest] = sessions;
  if (!newest) throw new UsageError(`This project has no session ${idPrefix}.`, ['hatrack sessions    lists them']);
  // One transcript may have several copies.
  if (sessions.every(({ id }) => id === newest.id)) return newest;
  const hints = sessions.slice(0, MAX_CANDIDATE_HINTS).map(({ id }) => `hatrack sessions show ${id}`);
  throw new UsageError(`${sessions.length} sessions start with ${idPrefix}. Give more of the id.`, hints);
}

/** Matches `query` regardless of case and line breaks. A thought that matches is always expanded. */
export function readConversationRows(session: SessionSummary, query: string, isExpandAll: boolean): ConversationRow[] {
  const normalizedQuery = normalizeSearchText(query).trim();
  return readConversation(session.path).map((entry) => {
    const text = entry.kind === 'tool' ? `${entry.name} ${entry.text}` : entry.text;
    const isMatch = normalizedQuery !== '' && normalizeSearchText(text).includes(normalizedQuery);
    return { ...entry, isMatch, isExpanded: entry.kind !== 'thought' || isExpandAll || isMatch };
  });
}

function findSessionsByPrefix(
  { root, repository }: Project,
  idPrefix: string,
  onProgress?: ProgressCallback,
): SessionSummary[] {
  const directories = listProjectDirectories(root, repository);
  return findTranscripts(directories)
    .filter(({ id }) => id.toLowerCase().startsWith(idPrefix))
    .flatMap((transcript, index, transcripts) => {
      onProgress?.(index + 1, transcripts.length);
      return summarizeTranscript(transcript, (cwd) => isProjectDirectory(cwd, directories, repository)) ?? [];
    })
    .sort((a, b) => getUpdateTime(b) - getUpdateTime(a));
}

function getUpdateTime({ updatedAt }: SessionSummary): number {
  return updatedAt ? Date.parse(updatedAt) : 0;
}

function parseProfileNames(profile: string): Set<string> {
  return new Set(profile.split(',').map((name) => name.trim().toLowerCase()));
}

function normalizeSearchText(text: string): string {
  return text.replace(/\s+/g, ' ').toLowerCase();
}
