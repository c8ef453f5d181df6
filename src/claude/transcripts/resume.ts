import { asObject, asString } from '../../util/json.ts';
import { quoteShellWord } from '../../util/text.ts';
import { readLines } from './lines.ts';
import type { Transcript } from './locate.ts';
import { parseRecord } from './records.ts';
import { summarizeTranscript } from './summary.ts';

const WORKTREE_STATE_MARKER = Buffer.from('"worktree-state"');

/** `root` is the session's project, if the command would otherwise open another one. */
export function formatResumeCommand(id: string, root?: string): string {
  return `hatrack run${root ? ` --root ${quoteShellWord(root)}` : ''} -- --resume ${quoteShellWord(id)}`;
}

/** Returns the name of the worktree that the session has entered and not left. The client reopens it on `--resume`. */
export function readWorktreeName({ path }: Transcript): string | undefined {
  let name = '';
  for (const line of readLines(path)) {
    const record = line.includes(WORKTREE_STATE_MARKER) ? parseRecord(line) : undefined;
    if (record?.type === 'worktree-state') name = asString(asObject(record.worktreeSession).worktreeName);
  }
  return name || undefined;
}

/** Returns a notice if the `SessionStart` hook `input` resumes a session that did not start in `profile`. */
export function buildResumeMismatchNotices(input: string, profile: string): string[] {
  const { source, session_id: id, transcript_path: path } = JSON.parse(input);
  if (source !== 'resume' || typeof id !== 'string' || typeof path !== 'string') return [];
  const originalProfile = summarizeTranscript({ id, path }, () => true)?.profile;
  if (!originalProfile || originalProfile === profile) return [];
  return [
    `This session started in ${originalProfile}, and now has the tools and memory of ${profile}. To continue in ${originalProfile}, exit and run: ${formatResumeCommand(id)}`,
  ];
}
