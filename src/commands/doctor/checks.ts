export interface Finding {
  /** A warning does not fail its check. */
  severity: 'error' | 'warning';
  message: string;
  hints: string[];
}

export interface Check {
  name: string;
  /** `skipped` if the client did not report the data that the check needs. */
  status: 'passed' | 'failed' | 'skipped';
  summary: string;
  findings: Finding[];
}

export function createError(message: string, ...hints: string[]): Finding {
  return { severity: 'error', message, hints };
}

export function createWarning(message: string, ...hints: string[]): Finding {
  return { severity: 'warning', message, hints };
}

export function hasError(findings: Finding[]): boolean {
  return findings.some(({ severity }) => severity === 'error');
}

export function createCheck(name: string, summary: string, findings: Finding[]): Check {
  return { name, status: hasError(findings) ? 'failed' : 'passed', summary, findings };
}

/** An error in `findings` still fails the check. */
export function createSkippedCheck(name: string, findings: Finding[] = []): Check {
  return { name, status: hasError(findings) ? 'failed' : 'skipped', summary: 'not checked', findings };
}

/** Calls `checkItem` for each of `items`, and counts an item as loaded if it has no error. */
export function checkEachItem<T>(name: string, items: T[], checkItem: (item: T) => Finding[]): Check {
  const findingsByItem = items.map(checkItem);
  const loadedCount = findingsByItem.filter((findings) => !hasError(findings)).length;
  const summary = items.length > 0 ? `${loadedCount} of ${items.length} loaded` : 'none deployed';
  return createCheck(name, summary, findingsByItem.flat());
}
