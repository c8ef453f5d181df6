import { join } from 'node:path';
import type { LoadedSettings, ProbeResult } from '../../claude/probe/result.ts';
import { PERSONAL_SETTINGS_PATH } from '../../claude/project-paths.ts';
import { mergeSettings } from '../../claude/settings-merge.ts';
import { getProjectSettingsPath, getUserSettingsPath } from '../../claude/user-paths.ts';
import { isHookSelector } from '../../documents/selector.ts';
import type { DesiredEntry } from '../../ownership/entries.ts';
import type { Project } from '../../state/project.ts';
import { toText } from '../../util/content.ts';
import { getValueAt } from '../../util/json.ts';
import { isInside, toRelativePath } from '../../util/paths.ts';
import {
  type Check,
  checkEachItem,
  createError,
  createSkippedCheck,
  createWarning,
  type Finding,
  hasError,
} from './checks.ts';
import type { ExpectedState } from './expected-state.ts';

interface SettingsFileResult {
  scope: string | undefined;
  isIgnored: boolean;
  findings: Finding[];
}

const FILE_NOT_LOADED_ERROR = createError(`Claude Code did not load ${PERSONAL_SETTINGS_PATH}.`);

/** Returns the display path of the highest-precedence settings file whose value at `keys` satisfies `predicate`. */
export function findSettingsFile(
  project: Project,
  probe: ProbeResult,
  keys: string[],
  predicate: (value: unknown) => boolean = () => true,
): string | undefined {
  const layer = probe.settings?.layers.findLast(({ settings }) => {
    const value = getValueAt(settings, keys);
    return value !== undefined && predicate(value);
  });
  return layer && formatSettingsPath(project, getSettingsPaths(project)[layer.scope] ?? 'the managed settings');
}

export function checkSettingsAndHooks(expected: ExpectedState, probe: ProbeResult): Check[] {
  const fileResults = checkSettingsFiles(expected, probe.settings);
  const fileFindings = fileResults.flatMap(({ findings }) => findings);
  if (!probe.settings) return [createSkippedCheck('settings', fileFindings), createSkippedCheck('hooks')];
  const { settingEntries = [], hookEntries = [] } = Object.groupBy(
    expected.entries.filter(({ path }) => path === PERSONAL_SETTINGS_PATH),
    ({ selector }) => (isHookSelector(selector) ? 'hookEntries' : 'settingEntries'),
  );
  const isFileIgnored = fileResults.some(({ scope, isIgnored }) => scope === 'local' && isIgnored);
  const checkEntry = (entry: DesiredEntry): Finding[] => {
    const findings = checkSettingsEntry(entry, expected, probe);
    // An ignored file is one cause, so it is reported once and not for each entry.
    return isFileIgnored && hasError(findings) ? [FILE_NOT_LOADED_ERROR] : findings;
  };
  const settingsCheck = checkEachItem('settings', settingEntries, checkEntry);
  const status = hasError(fileFindings) ? 'failed' : settingsCheck.status;
  const findings = [...fileFindings, ...settingsCheck.findings];
  return [{ ...settingsCheck, status, findings }, checkEachItem('hooks', hookEntries, checkEntry)];
}

function checkSettingsEntry({ selector, body }: DesiredEntry, expected: ExpectedState, probe: ProbeResult): Finding[] {
  if (selector.type !== 'entry' && selector.type !== 'element') return [];
  const personalSettings = probe.settings?.layers.find(({ scope }) => scope === 'local')?.settings;
  if (!personalSettings) return [FILE_NOT_LOADED_ERROR];
  const keyPath = selector.keys.join('.');
  const isElement = selector.type === 'element';
  const expectedValue: unknown = JSON.parse(toText(body));
  const actualValue = getValueAt(personalSettings, selector.keys);
  const isElementMissing =
    isElement && selector.id && ![actualValue].flat().some((element) => isEquivalentValue(element, expectedValue));
  if (actualValue === undefined || isElementMissing)
    return [createError(`Claude Code dropped ${isElement ? 'an entry of ' : ''}${keyPath}.`)];
  if (isHookSelector(selector) && !expected.settings.disableAllHooks) {
    const disablingKey = ['disableAllHooks', 'allowManagedHooksOnly'].find(
      (key) => getEffectiveValue(probe, [key]) === true,
    );
    if (disablingKey)
      return [
        createError(`No hook runs: ${findSettingsFile(expected.project, probe, [disablingKey])} sets ${disablingKey}.`),
      ];
  }
  if (isElement || isEquivalentValue(getEffectiveValue(probe, selector.keys), expectedValue)) return [];
  const overridingFile = findSettingsFile(expected.project, probe, selector.keys);
  return [createWarning(`Claude Code uses another value for ${keyPath}, from ${overridingFile}.`)];
}

function getEffectiveValue(probe: ProbeResult, keys: string[]): unknown {
  return getValueAt(mergeSettings((probe.settings?.layers ?? []).map(({ settings }) => ({ value: settings }))), keys);
}

/** Keyed by settings scope. */
function getSettingsPaths({ root }: Project): Record<string, string> {
  return {
    user: getUserSettingsPath(),
    project: getProjectSettingsPath(root),
    local: join(root, PERSONAL_SETTINGS_PATH),
  };
}

/** Validates each settings file. `isIgnored` is true if an invalid value makes the client ignore the file. */
function checkSettingsFiles(
  { project, session }: ExpectedState,
  loaded: LoadedSettings | undefined,
): SettingsFileResult[] {
  const scopeByFile = new Map(Object.entries(getSettingsPaths(project)).map(([scope, file]) => [file, scope]));
  const errorsByFile = Map.groupBy(loaded?.errors ?? [], ({ file }) => file);
  const issuesByFile = new Map(
    session.settingsFiles.flatMap(({ file, fatalIssue }) => (file && fatalIssue ? [[file, fatalIssue]] : [])),
  );
  return [...new Set([...scopeByFile.keys(), ...issuesByFile.keys(), ...errorsByFile.keys()])].map((file) => {
    const scope = scopeByFile.get(file);
    const issue = issuesByFile.get(file);
    const errors = (errorsByFile.get(file) ?? []).map(({ path, message }) => (path ? `${path}: ${message}` : message));
    const layer = loaded?.layers.find((candidate) => candidate.scope === scope);
    // The probe passes only a part of the user's settings to the client, so only `issue` applies to that file.
    const isValidatedByClient = loaded && scope && scope !== 'user';
    const isIgnored = isValidatedByClient ? errors.length > 0 && (!layer || !!issue) : !!issue;
    const displayPath = formatSettingsPath(project, file);
    if (!isIgnored)
      return { scope, isIgnored, findings: errors.map((error) => createWarning(`${displayPath}: ${error}`)) };
    // Claude Code 2.1.361 still loads the deny and ask rules of a file that it otherwise ignores.
    const exception = isValidatedByClient && layer?.settings.permissions ? ', except its deny and ask rules' : '';
    const message = `Claude Code ignores all of ${displayPath}${exception}. ${issue?.fileIgnoredCause ?? errors[0]}`;
    return { scope, isIgnored, findings: [createError(message, ...(issue ? [issue.hint] : []))] };
  });
}

/** The client adds defaults, drops unknown keys, converts some numbers to strings, and reports `manual` as `default`. */
function isEquivalentValue(actual: unknown, expected: unknown): boolean {
  if (typeof actual !== 'object' || !actual || typeof expected !== 'object' || !expected)
    return String(actual) === String(expected) || (expected === 'manual' && actual === 'default');
  if (Array.isArray(actual) && Array.isArray(expected) && actual.length !== expected.length) return false;
  return Object.entries(expected).every(
    ([key, value]) => !(key in actual) || isEquivalentValue(getValueAt(actual, [key]), value),
  );
}

function formatSettingsPath({ root }: Project, file: string): string {
  return file.endsWith('.json') && isInside(root, file) ? toRelativePath(root, file) : file;
}
