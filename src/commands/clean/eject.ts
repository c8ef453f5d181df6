import {
  isPersonalByName,
  PERSONAL_SETTINGS_PATH,
  TEAM_SETTINGS_PATH,
  WORKTREE_INCLUDE_PATH,
} from '../../claude/project-paths.ts';
import { compileProfile } from '../../compile/compile-profile.ts';
import { formatOriginPosition } from '../../compile/origins.ts';
import { readCompileContext } from '../../compile/read-context.ts';
import { assertNothingWithheld } from '../../deploy/trust-notices.ts';
import { refuseMalformedDocument } from '../../documents/document.ts';
import { getCommentSyntax, stripMarkers } from '../../documents/markers.ts';
import { openDocument } from '../../documents/open.ts';
import { getSelectorKey, isJsonSelector } from '../../documents/selector.ts';
import { canHaveSourceComment, stripSourceComment } from '../../documents/source-comment.ts';
import { loadValidSource } from '../../load/load-valid-source.ts';
import {
  type Address,
  type DesiredEntry,
  type DesiredState,
  getAddressKey,
  isDesiredEntry,
  type RetainedEntry,
} from '../../ownership/entries.ts';
import { isTeamLayer } from '../../ownership/layers.ts';
import { readExcludedPaths } from '../../project/git-excludes.ts';
import { hasAnySource } from '../../project/open-project.ts';
import type { Plan } from '../../reconcile/plan/request.ts';
import { planChange } from '../../reconcile/plan-change.ts';
import { BASE_PROFILE, type Source } from '../../source/model.ts';
import { listSectionPositions } from '../../source/problems.ts';
import { resolveProfile, resolveTeamBase } from '../../source/resolve.ts';
import type { ChangeRequest, FileRewrite, PlanOverrides } from '../../state/change-request.ts';
import { EJECT_LABEL } from '../../state/history.ts';
import { toRootRelativePath } from '../../state/project.ts';
import { type Content, toText } from '../../util/content.ts';
import { HATRACK_DIRECTORY, isInPersonalDirectory, PERSONAL_DIRECTORY } from '../../util/file-names.ts';
import { createEntryReader } from '../../workspace/snapshot.ts';
import { getEffectiveRecords, type Workspace } from '../../workspace/workspace.ts';

/** Drops the record at an address and leaves its content as unmanaged. */
export function releaseEntry({ layer, path, selector }: Address): RetainedEntry {
  return { layer, path, selector, record: undefined };
}

/** Deploys base and releases all of its entries. `cleanRequest` is the request of `clean` without `--eject`. */
export function planEject(workspace: Workspace, cleanRequest: ChangeRequest): Plan {
  const request = buildEjectRequest(workspace, cleanRequest);
  const planWithMarkers = planChange(workspace, request);
  if (planWithMarkers.conflicts.some(({ cause }) => cause !== 'live-session')) return planWithMarkers;

  // Markers and source comments are stripped from the content that `planWithMarkers` would write.
  const hasSourceComment = (entry: DesiredState): boolean => {
    if (isDesiredEntry(entry) || !canHaveSourceComment(entry.path)) return false;
    const { content } = workspace.snapshot.getProjectFile(entry.path);
    return content !== undefined && stripSourceComment(content) !== content;
  };
  const markedEntries = request.desired.filter(
    (entry) => entry.selector.type === 'block' || (entry.selector.type === 'file' && hasSourceComment(entry)),
  );
  const markedPaths = new Set(markedEntries.map(({ path }) => path));
  const rewrites = new Map<string, FileRewrite>();
  for (const [path, { selector }] of new Map(markedEntries.map((entry) => [entry.path, entry]))) {
    const { realPath, content } = workspace.snapshot.getProjectFile(path);
    const plannedContent = planWithMarkers.files.find((file) => file.path === path)?.after ?? content;
    const backUp = planWithMarkers.changes.some((change) => change.path === path && change.isForced);
    if (!plannedContent) continue;
    const strippedContent =
      selector.type === 'file' ? stripSourceComment(plannedContent) : validateAndStripMarkers(path, plannedContent);
    rewrites.set(realPath, { content: strippedContent, backUp });
  }
  const isRewritten = ({ path }: Address): boolean => markedPaths.has(path);
  return planChange(workspace, {
    ...request,
    rewrites,
    desired: [
      ...request.desired.filter((entry) => !isRewritten(entry)),
      ...[...getEffectiveRecords(workspace, request), ...request.desired].filter(isRewritten).map(releaseEntry),
    ],
  });
}

function buildEjectRequest(workspace: Workspace, cleanRequest: ChangeRequest): ChangeRequest {
  const { project, snapshot } = workspace;
  const source = hasAnySource(project) ? loadValidSource(project, workspace.discovery) : undefined;
  const baseEntries = source ? compileBaseEntries(workspace, source, cleanRequest) : [];
  const personalPositions = new Set(source?.sections.filter(({ file }) => file.personal).flatMap(listSectionPositions));
  const personalPaths = new Set(
    baseEntries.filter(({ origin }) => personalPositions.has(formatOriginPosition(origin))).map(({ path }) => path),
  );
  const isPersonalPath = (path: string): boolean => personalPaths.has(path) || isPersonalByName(path);
  const readEntry = createEntryReader(snapshot);
  const excludedPaths = new Set(readExcludedPaths(project));
  // Text without markers is not an entry, so a personal file that is not git-excluded yet would never become so.
  const isExposedToGit = ({ layer, path, selector }: DesiredEntry): boolean =>
    project.isInGit &&
    layer === 'personal' &&
    selector.type !== 'file' &&
    !isJsonSelector(selector) &&
    isPersonalPath(path) &&
    !excludedPaths.has(project.prefix + path);
  const ejectedEntries = baseEntries
    .filter((entry) => !isExposedToGit(entry))
    .map((entry): DesiredState => {
      if (isTeamLayer(entry) && readEntry(entry) !== undefined) return releaseEntry(entry);
      const isShared = entry.layer === 'personal' && !isPersonalPath(entry.path);
      return { ...entry, layer: isShared ? 'project' : entry.layer, recordAs: null };
    });
  const desired = new Map(
    [...cleanRequest.desired.map(releaseEntry), ...ejectedEntries].map((entry) => [getAddressKey(entry), entry]),
  );
  return {
    ...cleanRequest,
    label: EJECT_LABEL,
    desired: [...desired.values()],
    revealedPaths: cleanRequest.revealedPaths?.filter((path) => !personalPaths.has(toRootRelativePath(project, path))),
    retainedPaths: [...personalPaths].filter((path) => !isPersonalByName(path)).map((path) => project.prefix + path),
    notices: [...(source ? buildEjectNotices(source) : []), ...(cleanRequest.notices ?? [])],
  };
}

/** Omits personal copies of team settings, which would become stale when the team changes the setting. */
function compileBaseEntries(workspace: Workspace, source: Source, overrides: PlanOverrides): DesiredEntry[] {
  const { entries, untrustedGrants } = compileProfile(source, BASE_PROFILE, {
    ...readCompileContext(workspace, source, BASE_PROFILE, overrides),
    isEjecting: true,
  });
  assertNothingWithheld(workspace.project, untrustedGrants.withheld);
  const teamSettings = new Map(
    entries
      .filter(({ path }) => path === TEAM_SETTINGS_PATH)
      .map(({ selector, body }) => [getSelectorKey(selector), body]),
  );
  const isCopy = ({ path, selector, body }: DesiredEntry): boolean =>
    path === PERSONAL_SETTINGS_PATH && teamSettings.get(getSelectorKey(selector)) === body;
  return entries.filter((entry) => !isCopy(entry) && entry.path !== WORKTREE_INCLUDE_PATH);
}

function validateAndStripMarkers(path: string, content: Content): string {
  return refuseMalformedDocument(path, () => {
    // `openDocument` throws if `content` is malformed or is not UTF-8.
    openDocument({ path, selector: { type: 'head' } }, content);
    return stripMarkers(toText(content), getCommentSyntax(path));
  });
}

/** Builds notices about the parts of `source` that the ejected files do not contain. */
function buildEjectNotices(source: Source): string[] {
  const baseSections = new Set(resolveProfile(source, [BASE_PROFILE]).sections);
  const profileSections = source.sections.filter(
    (section) => !baseSections.has(section) && !section.file.isPackaged && !section.file.isUserSource,
  );
  const storedLabels = profileSections
    .filter(({ stored }) => stored)
    .map(({ file }) => file.label.replace(/SKILL\.md$/, ''));
  const labelsByDirectory = Map.groupBy(storedLabels, (label) =>
    isInPersonalDirectory(label) ? PERSONAL_DIRECTORY : HATRACK_DIRECTORY,
  );
  const notices = [...labelsByDirectory].map(
    ([directory, labels]) =>
      `These exist only in ${directory}/, so copy them before you delete it: ${labels.join(', ')}.`,
  );
  const sourceLabels = [...new Set(profileSections.filter(({ stored }) => !stored).map(({ file }) => file.label))];
  if (sourceLabels.length > 0) notices.push(`The profiles' sections exist only in ${sourceLabels.join(', ')}.`);
  const hasBaseSettings = resolveTeamBase(source).sections.some(({ kind }) => kind === 'hook' || kind === 'settings');
  if (hasBaseSettings && !source.options.commitsSettings) {
    notices.push(
      `Base's hooks and settings stay in ${PERSONAL_SETTINGS_PATH}, which is personal. To share them with the team, undo, set commit = all, and eject again.`,
    );
  }
  return notices;
}
