import type { KeyPath } from '../../util/json.ts';

/** A part of a value that the client would drop, ignore or reject. */
export interface ValidationIssue {
  /** The key path within the checked value. For a missing key, the path of its parent object. */
  path: KeyPath;
  /** The cause, and its effect in the client. */
  message: string;
  /** What to write instead. */
  hint: string;
  /** The key path of a missing key. */
  missingPath?: KeyPath;
  /** True if the client may accept the value, so the issue is not an error. */
  isWarning?: boolean;
  /** The cause without its effect. Set only if the issue makes the client ignore the whole settings file. */
  fileIgnoredCause?: string;
}

/** The client retains the deny and ask rules of most invalid files, but not of all. It never runs their hooks. */
export const IGNORE_FILE_OUTCOME = 'ignore the whole settings file, including its hooks and possibly its deny rules';

/** Creates an issue. `outcome` completes the sentence "Claude Code would …". */
export function createIssue(path: KeyPath, cause: string, outcome: string, hint: string): ValidationIssue {
  return {
    path,
    message: `${cause} Claude Code would ${outcome}.`,
    hint,
    ...(outcome === IGNORE_FILE_OUTCOME && { fileIgnoredCause: cause }),
  };
}

/** Prepends `path` to the key paths of `issues`. */
export function prefixIssuePaths(path: KeyPath, issues: ValidationIssue[]): ValidationIssue[] {
  return issues.map((issue) => ({
    ...issue,
    path: [...path, ...issue.path],
    missingPath: issue.missingPath && [...path, ...issue.missingPath],
  }));
}
