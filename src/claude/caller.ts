/** Returns the version of the client that started this process, if `AI_AGENT` contains it. */
export function getCallerVersion(): string | undefined {
  return /^claude-code_(\d+-\d+-\d+)(_|$)/.exec(process.env.AI_AGENT ?? '')?.[1]?.replaceAll('-', '.');
}

/** Returns the id of the session that started this process. */
export function getCallerSessionId(): string | undefined {
  return process.env.CLAUDE_CODE_SESSION_ID;
}

/**
 * Parses the stdin of a `SessionStart` hook. `start` identifies this start of the session. Returns {} for invalid
 * `input`.
 */
export function parseSessionStart(input: string): { cwd?: string; start?: string } {
  try {
    const { cwd, session_id, source } = JSON.parse(input);
    return {
      cwd: typeof cwd === 'string' ? cwd : undefined,
      start: typeof session_id === 'string' ? `${session_id}-${source}` : undefined,
    };
  } catch {
    return {};
  }
}

/** The environment variables that identify a `hatrack run` session to its hooks and commands. */
export const RUN_VARIABLES = { profile: 'HATRACK_RUN_PROFILE', root: 'HATRACK_RUN_ROOT' } as const;

/** Returns the profile of the enclosing `hatrack run` session, if that session's project root is `root`. */
export function getRunProfile(root: string): string | undefined {
  return process.env[RUN_VARIABLES.root] === root ? process.env[RUN_VARIABLES.profile] : undefined;
}

/** Makes the client load the instructions and rules of a directory passed to `--add-dir`. */
export const ADDITIONAL_INSTRUCTIONS_VARIABLE = 'CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD';
