import { SERVERS_PATH } from '../../claude/project-paths.ts';
import { isJsonSelector } from '../../documents/selector.ts';
import { toRootRelativePath } from '../../state/project.ts';
import type { Content } from '../../util/content.ts';
import type { IgnoreRule } from '../../util/git-types.ts';
import { asObject, getValueAt, tryParseJson } from '../../util/json.ts';
import { quoteShellWord } from '../../util/text.ts';
import type { ObservedState } from './inputs.ts';
import type { PlannedFile } from './plan-files.ts';

/** Returns a notice if git ignores team files, which teammates would then never receive. */
export function buildIgnoredTeamFileNotices({ project, git }: ObservedState): string[] {
  if (!git?.teamIgnoreRules.length) return [];
  const lines = (git.excludeList.content?.toString() ?? '').split(/\r?\n/);
  const excludedPaths = new Set(git.excludedPaths);
  // This change removes the project's own line. An identical line of another worktree remains.
  const isRemovedByChange = ({ path, file, pattern }: IgnoreRule): boolean =>
    file.endsWith('info/exclude') && excludedPaths.has(path) && lines.indexOf(pattern) === lines.lastIndexOf(pattern);
  const [firstRule, ...otherRules] = git.teamIgnoreRules.filter((rule) => !isRemovedByChange(rule));
  if (!firstRule) return [];
  const path = toRootRelativePath(project, firstRule.path);
  const suffix = otherRules.length > 0 ? ` and ${otherRules.length} more of the team's files` : '';
  return [
    `Git ignores ${path}${suffix}, because of ${firstRule.file} (${firstRule.pattern}). Teammates get only what you add with git add --force.`,
  ];
}

/** Returns a notice for unmanaged servers in a git-excluded `.mcp.json`, which appear to be shared but are not. */
export function buildHiddenServerNotices(
  { project, records }: ObservedState,
  unmanagedContents: ReadonlyMap<string, Content>,
): string[] {
  const servers = getValueAt(tryParseJson(unmanagedContents.get(project.prefix + SERVERS_PATH)), ['mcpServers']);
  const recordedNames = new Set(
    records
      .filter(({ path }) => path === SERVERS_PATH)
      .map(({ selector }) => isJsonSelector(selector) && selector.keys.at(-1)),
  );
  const names = Object.keys(asObject(servers)).filter((name) => !recordedNames.has(name));
  if (names.length === 0) return [];
  return [
    `Git cannot see ${names.join(', ')} in ${SERVERS_PATH}, which is hidden for a profile's servers. To share through the source:\nhatrack import ${SERVERS_PATH}`,
  ];
}

/** Returns a notice if git tracks personal files, which a switch then cannot remove. */
export function buildTrackedPersonalFileNotices(files: PlannedFile[]): string[] {
  const paths = files.filter((file) => file.trackedPersonalRecords.length > 0).map(({ path }) => quoteShellWord(path));
  if (paths.length === 0) return [];
  const summary = paths.length === 1 ? 'a personal file, so it stays' : `${paths.length} personal files, so they stay`;
  return [`Git tracks ${summary} under every profile. To stop tracking:\ngit rm --cached ${paths.join(' ')}`];
}
