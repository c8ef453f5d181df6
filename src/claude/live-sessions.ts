import { join } from 'node:path';
import { ignoreReadErrors, listDirectory, readJsonObject, statIfExists } from '../system/files.ts';
import { getParentPid, isProcessRunning } from '../system/processes.ts';
import { findRepository } from '../system/repository.ts';
import { listAncestorDirectories } from '../util/paths.ts';
import { readMemoryProjectKeys } from './transcripts/memory-keys.ts';
import { getClientProjectDirectory, getConfigDirectory, getProjectKey } from './user-paths.ts';

export interface LiveSession {
  pid: number;
  startTime: string | undefined;
  parent: number | undefined;
  id: string;
  cwd: string;
  /** Set for a background session. */
  job: string | undefined;
  /** Whether this session started the current process. */
  isCaller: boolean;
  /** False if `cwd` is unknown, removed or no longer part of the project, so that its settings are unknown. */
  isCwdInProject: boolean;
}

/** Lists the running sessions whose memory is stored under the project key of `project`. */
export function listLiveSessions(project: string): LiveSession[] {
  const directory = join(getConfigDirectory(), 'sessions');
  const key = getProjectKey(project);
  const { CLAUDE_PID, CLAUDE_CODE_SESSION_ID } = process.env;
  return listDirectory(directory).flatMap(({ name }) => {
    if (!/^\d+\.json$/.test(name)) return [];
    const { cwd, sessionId, procStart, jobId } = readJsonObject(join(directory, name)) ?? {};
    const pid = Number.parseInt(name, 10);
    const startTime = /^\d+$/.test(String(procStart)) ? String(procStart) : undefined;
    if (!isProcessRunning(pid, startTime)) return [];
    const id = typeof sessionId === 'string' ? sessionId : '';
    const { keys, cwdKey } = typeof cwd === 'string' ? findSessionProjects(cwd, id) : { keys: [] };
    // A session of an unknown project may belong to this one. Include it: a refusal is safer than moving its memory.
    if (keys.length > 0 && !keys.includes(key)) return [];
    const isCaller = CLAUDE_PID === String(pid) || (id !== '' && CLAUDE_CODE_SESSION_ID === id);
    const job = typeof jobId === 'string' ? jobId : undefined;
    const sessionDirectory = typeof cwd === 'string' ? cwd : 'an unknown directory';
    return {
      pid,
      startTime,
      parent: getParentPid(pid),
      id,
      cwd: sessionDirectory,
      job,
      isCaller,
      isCwdInProject: cwdKey === key,
    };
  });
}

/**
 * Returns the keys of the projects whose memory the session `id` may use, or none if they are unknown. `cwdKey` is the key
 * of `cwd` today, if `cwd` exists. A removed worktree no longer identifies its repository, but the transcript does.
 */
function findSessionProjects(cwd: string, id: string): { keys: string[]; cwdKey?: string } {
  const missingPaths = listAncestorDirectories(cwd).filter((path) => ignoreReadErrors(() => !statIfExists(path)));
  const mainRoot = findRepository(cwd)?.mainRoot;
  const cwdKey = missingPaths.length === 0 ? getProjectKey(mainRoot ?? cwd) : undefined;
  if (cwdKey && mainRoot) return { keys: [cwdKey], cwdKey };
  const keys = readMemoryProjectKeys(join(getClientProjectDirectory(cwd), `${id}.jsonl`));
  // A removed or moved project still has its memory directory, unlike a worktree.
  const projectPath =
    mainRoot ??
    (cwdKey ? cwd : missingPaths.find((path) => statIfExists(join(getClientProjectDirectory(path), 'memory'))));
  return { keys: projectPath ? [...keys, getProjectKey(projectPath)] : keys, cwdKey };
}

export function getSessionId(pid: number): string | undefined {
  const id = readJsonObject(join(getConfigDirectory(), 'sessions', `${pid}.json`))?.sessionId;
  return typeof id === 'string' ? id : undefined;
}
