import { TEAM_SETTINGS_PATH } from '../../claude/project-paths.ts';
import { flattenSettings } from '../../claude/settings-merge.ts';
import { isGrantSetting } from '../../compile/grants.ts';
import { canAcceptEdits, formatOriginPosition } from '../../compile/origins.ts';
import { isJsonSelector } from '../../documents/selector.ts';
import { toSourceContent } from '../../documents/source-comment.ts';
import { type Address, type DesiredEntry, type EntryOrigin, getAddressKey } from '../../ownership/entries.ts';
import { readExcludedPaths } from '../../project/git-excludes.ts';
import { planChange } from '../../reconcile/plan-change.ts';
import { describeEntry } from '../../reconcile/report.ts';
import type { Problem, Section, Source } from '../../source/model.ts';
import { createErrorAt, listSectionPositions } from '../../source/problems.ts';
import { type DataPath, findValuePosition } from '../../source/syntax/data.ts';
import type { ChangeRequest } from '../../state/change-request.ts';
import { STAMPS_DIRECTORY } from '../../state/lock.ts';
import { type Content, isLargeContent, toText } from '../../util/content.ts';
import { getValueAt, hashJson, isObject, parseJson, tryParseJson } from '../../util/json.ts';
import { quoteShellWord } from '../../util/text.ts';
import { createEntryReader } from '../../workspace/snapshot.ts';
import type { Workspace } from '../../workspace/workspace.ts';

/** A team entry whose content on disk differs from the source. */
type DriftedEntry = Omit<Address, 'layer'> & { origin?: EntryOrigin; body?: Content };

const DEPLOY_HINT = 'Run hatrack deploy, and commit the result.';
const ACTION_DESCRIPTIONS = {
  create: 'is missing',
  update: 'is behind the source',
  remove: 'is no longer in the source',
};

/** Creates an error at line 1 of the file `label`, without an excerpt. */
export function createFileError(label: string, message: string, hint: string): Problem {
  return createErrorAt({ file: { label, text: '' }, line: 1 }, message, hint);
}

/** Reports differences between `teamEntries` and the team files that a clone gets. */
export function findDrift(workspace: Workspace, source: Source, teamEntries: DesiredEntry[]): Problem[] {
  const { project, discovery } = workspace;
  const commits = source.options.commit === true;
  const request: ChangeRequest = {
    label: '',
    profile: undefined,
    desired: teamEntries,
    commitsTeamFiles: commits,
    retainsSourceComments: true,
  };
  const { files, edits, conflicts, retainedSettings = [] } = planChange(workspace, request, source);
  const createDriftError = createDriftErrorFactory(workspace, source, teamEntries);
  const fileErrors = files
    .filter(({ layer }) => layer)
    .map(({ path, action }) => {
      if (action !== 'create' || !discovery.git?.skippedBlobs.has(project.prefix + path))
        return createFileError(path, `This file ${ACTION_DESCRIPTIONS[action]}.`, DEPLOY_HINT);
      const hint = `Run git sparse-checkout add ${quoteShellWord(`${project.prefix}.claude`)}.`;
      return createFileError(path, 'This file is not checked out.', hint);
    });
  const editErrors = edits.map((edit) => {
    const commandHint = `hatrack absorb ${quoteShellWord(edit.path)} to keep the file's text, or hatrack deploy --force to drop it`;
    return createDriftError(
      edit,
      edit.isUnproven ? 'differs from' : 'was edited manually, and no longer matches',
      commandHint,
    );
  });
  const conflictErrors = conflicts
    .filter(({ cause }) => cause !== 'exposed')
    .map((conflict) =>
      conflict.detail
        ? createFileError(conflict.path, `${conflict.detail}.`, 'Run hatrack deploy to see how to resolve it.')
        : createDriftError(conflict, 'differs from', 'hatrack deploy to see how to resolve it'),
    );
  const retainedErrors = retainedSettings.map((name) =>
    createFileError(
      TEAM_SETTINGS_PATH,
      `This file keeps ${name}, which was removed from the source.`,
      'Remove it from this file too. If it should still apply, commit the source.',
    ),
  );
  return [
    ...fileErrors,
    ...retainedErrors,
    ...findUnrecordedGrants(workspace, teamEntries),
    ...(source.options.commitsSettings ? findUnmanagedGrants(workspace, teamEntries, retainedSettings) : []),
    ...editErrors,
    ...conflictErrors,
    ...(commits ? findIgnoredTeamFiles(workspace, teamEntries) : []),
  ];
}

/**
 * Reports each grant that both the source and the team settings file have, but the lock lacks. Once its removal from the
 * source is committed, such a grant is indistinguishable from an unmanaged one, and stays in force.
 */
function findUnrecordedGrants({ snapshot, state }: Workspace, teamEntries: DesiredEntry[]): Problem[] {
  const recordedKeys = new Set(state.lock.records.map(getAddressKey));
  const readEntry = createEntryReader(snapshot);
  return teamEntries.flatMap((entry) => {
    const { path, selector, body } = entry;
    if (path !== TEAM_SETTINGS_PATH || !isJsonSelector(selector) || recordedKeys.has(getAddressKey(entry))) return [];
    const value = parseJson(body);
    const actualBody = readEntry(entry);
    if (!actualBody || hashJson(parseJson(actualBody)) !== hashJson(value) || !isGrantSetting({ selector, value }))
      return [];
    return createFileError(
      path,
      `The lock has no record of ${describeEntry(entry, body).entry}, so removing it from the source would not revoke it.`,
      `Run git add ${STAMPS_DIRECTORY} where it was deployed. Or remove it from this file, run hatrack deploy, and commit the result.`,
    );
  });
}

/**
 * Warns about the grants in the team settings file that neither the source nor the lock has. One that the source revoked
 * without a record gives the same tree as one that was added manually, so this cannot be an error.
 */
function findUnmanagedGrants(
  { snapshot, state }: Workspace,
  teamEntries: DesiredEntry[],
  reportedNames: string[],
): Problem[] {
  const path = TEAM_SETTINGS_PATH;
  const settings = tryParseJson(toText(snapshot.getProjectFile(path).content ?? ''));
  const managedKeys = new Set([...teamEntries, ...state.lock.records].map(getAddressKey));
  const names = flattenSettings(isObject(settings) ? [{ value: settings }] : [])
    .filter(
      (setting) => isGrantSetting(setting) && !managedKeys.has(getAddressKey({ path, selector: setting.selector })),
    )
    .flatMap(({ selector, value }) => describeEntry({ path, selector }, JSON.stringify(value)).entry ?? [])
    .filter((name) => !reportedNames.includes(name));
  if (names.length === 0) return [];
  const message = `This file has grants that the source lacks, and so cannot revoke: ${[...new Set(names)].join(', ')}.`;
  const hint =
    'Remove each from this file. Add those that should apply to the source, run hatrack deploy, and commit the result.';
  return [{ ...createFileError(path, message, hint), severity: 'warning' }];
}

/** Returns a function that creates the error for a drifted entry, with the source line that corresponds to the edit. */
function createDriftErrorFactory(
  { snapshot }: Workspace,
  source: Source,
  teamEntries: DesiredEntry[],
): (drifted: DriftedEntry, description: string, commandHint: string) => Problem {
  const entriesByKey = new Map(teamEntries.map((entry) => [getAddressKey(entry), entry]));
  const sectionsByPosition = new Map(
    source.sections.flatMap((section) => listSectionPositions(section).map((position) => [position, section])),
  );
  const readEntry = createEntryReader(snapshot);
  return (drifted, description, commandHint) => {
    const entry = entriesByKey.get(getAddressKey(drifted));
    const section = sectionsByPosition.get(formatOriginPosition(entry?.origin));
    const position =
      entry &&
      section &&
      `${entry.origin?.file}:${findSourceLine(section, entry, drifted.body ?? readEntry(entry) ?? entry.body)}`;
    const subject = drifted.origin ? `[${drifted.origin.header}]` : 'the source';
    const message = `This file ${description} ${subject}${position ? ` at ${position}` : ''}.`;
    return createFileError(drifted.path, message, formatDriftHint(section, position, commandHint));
  };
}

function formatDriftHint(section: Section | undefined, position: string | undefined, commandHint: string): string {
  if (section?.file.isPackaged) {
    const command = canAcceptEdits(section) ? commandHint : 'hatrack deploy --force to drop it';
    return `It comes from an include, so make the edit upstream. Or run ${command}.`;
  }
  return position ? `Make the same edit at ${position}. Or run ${commandHint}.` : `Remove it, or run ${commandHint}.`;
}

/** Returns the source line that corresponds to the first difference between the entry's `body` and `editedBody`. */
function findSourceLine(section: Section, { path, selector, body }: DesiredEntry, editedBody: Content): number {
  if (isLargeContent(body) || isLargeContent(editedBody) || selector.type === 'head') return section.line;
  if (isJsonSelector(selector)) {
    const entryPath: DataPath = section.kind === 'settings' ? [...selector.keys] : [];
    const value = getValueAt(section.data, entryPath);
    if (selector.type === 'element' && Array.isArray(value))
      entryPath.push(value.findIndex((element) => hashJson(element) === selector.id));
    return findValuePosition(section, [...entryPath, ...findFirstDifference(parseJson(body), parseJson(editedBody))])
      .line;
  }
  const splitLines = (content: Content): string[] => toText(content).trimEnd().split(/\r?\n/);
  const expectedLines = splitLines(body);
  const actualLines = splitLines(toSourceContent(path, editedBody));
  const changedIndex = expectedLines.findIndex((line, index) => line !== actualLines[index]);
  const lineIndex = changedIndex < 0 ? expectedLines.length - 1 : changedIndex;
  // Generated frontmatter precedes the lines of the section.
  const generatedLineCount = section.stored ? 0 : expectedLines.length - section.body.split('\n').length;
  return section.bodyLine + Math.max(lineIndex - generatedLineCount, 0);
}

function findFirstDifference(expected: unknown, actual: unknown): DataPath {
  if (typeof expected !== 'object' || expected === null) return [];
  for (const key of Array.isArray(expected) ? expected.keys() : Object.keys(expected)) {
    const expectedValue = getValueAt(expected, [key]);
    const actualValue = getValueAt(actual, [key]);
    if (JSON.stringify(expectedValue) !== JSON.stringify(actualValue))
      return [key, ...findFirstDifference(expectedValue, actualValue)];
  }
  return [];
}

/** Reports the existing team files that git ignores, because a clone would not contain them. */
function findIgnoredTeamFiles({ project, snapshot }: Workspace, teamEntries: DesiredEntry[]): Problem[] {
  if (!project.isInGit) return [];
  const ignoredPaths = [...new Set(teamEntries.map(({ path }) => path))].filter((path) => {
    const { content, gitStatus } = snapshot.getProjectFile(path);
    return content !== undefined && !gitStatus;
  });
  if (ignoredPaths.length === 0) return [];
  const excludedPaths = new Set(readExcludedPaths(project));
  return ignoredPaths.map((path) => {
    // A file that hatrack excludes from git may contain personal text, which only a deploy removes.
    const hint = excludedPaths.has(snapshot.getProjectFile(path).repositoryPath ?? '')
      ? DEPLOY_HINT
      : `Run git add --force ${quoteShellWord(path)}, or narrow the line that ignores it.`;
    return createFileError(path, 'Git ignores this team file, so a clone would lack it.', hint);
  });
}
