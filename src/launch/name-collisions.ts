import { join } from 'node:path';
import type { InventoryItem } from '../claude/items.ts';
import { createEnablementTest, getPrecedenceRank } from '../claude/precedence.ts';
import { isInstructionEntry } from '../compile/instruction-fragments.ts';
import { createFileReferenceFinder } from '../compile/item-paths.ts';
import { toPluginName } from '../compile/plugin-files.ts';
import { computeDigest } from '../documents/digest.ts';
import { readItemField } from '../guards/hooks.ts';
import type { DesiredEntry } from '../ownership/entries.ts';
import {
  findDifferingField,
  hashScript,
  readRestrictions,
  type StoredRestrictedItem,
} from '../reconcile/check-live-runs.ts';
import type { EffectiveSession } from '../session/model.ts';
import { readBytes } from '../system/files.ts';
import { toText } from '../util/content.ts';
import { Refusal } from '../util/errors.ts';
import type { JsonObject } from '../util/json.ts';
import { toRelativePath } from '../util/paths.ts';
import { quoteShellWord } from '../util/text.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { identifyItemFile } from '../worktrees/inherited-items.ts';
import { createWinnerLookup, formatItemName } from './shared-names.ts';
import { isTrackedFile } from './undeployed-files.ts';

const WORKTREE_ADVICE = ' A session in a worktree avoids this collision.';

export interface CollisionResult {
  /** The main files of skills that the project already has with identical content. */
  identicalSkillPaths: Set<string>;
  notices: string[];
  /** The items that a later deploy must not replace while the session lasts. */
  restrictedItems: StoredRestrictedItem[];
}

/**
 * Finds the profile's items that a project item of `session` shadows. The client prefers the project's item, and a
 * mask would hide both. Throws if the shadowing item has different restrictions or hook scripts.
 */
export function checkNameCollisions(
  workspace: Workspace,
  profile: string,
  entries: DesiredEntry[],
  sessionEntries: DesiredEntry[],
  session: EffectiveSession,
): CollisionResult {
  const { project } = workspace;
  const result: CollisionResult = { identicalSkillPaths: new Set(), notices: [], restrictedItems: [] };
  const findWinner = createWinnerLookup(session);
  const inSession = new Set(sessionEntries);
  const files = sessionEntries.filter((entry) => entry.selector.type === 'file' && !isInstructionEntry(entry));
  const findReferences = createFileReferenceFinder(files.map(({ path }) => path));
  const filesByPath = new Map(files.map((entry) => [entry.path, entry]));
  const pathsBySkill = Map.groupBy(filesByPath.keys(), (path) =>
    path.replace(/^(\.claude\/skills\/[^/]+\/).*/s, '$1SKILL.md'),
  );
  const differsInProject = (path: string): boolean => {
    const entry = filesByPath.get(path) as DesiredEntry;
    const content = readBytes(join(project.root, path));
    return content === undefined || computeDigest(entry, content) !== computeDigest(entry, entry.body);
  };

  for (const entry of entries) {
    const item = identifyItemFile(entry.path, () => toText(entry.body));
    if (!item || !(inSession.has(entry) || findReferences(toText(entry.body)).length > 0)) continue;
    const restrictions = readRestrictions(entry.body);
    const scripts = findReferences(restrictions.hooks ?? '').map((path) => [
      path,
      hashScript(filesByPath.get(path)?.body),
    ]);
    const restricted = {
      ...item,
      restrictions,
      scripts: Object.fromEntries(scripts),
      isFromProject: !inSession.has(entry),
    };
    if (Object.keys(restrictions).length > 0) result.restrictedItems.push(restricted);
    const other = findWinner(item);
    if (other?.owner !== 'project' || getPrecedenceRank(other) > getPrecedenceRank({ ...item, owner: 'flag' }))
      continue;
    const { file: path = '' } = other;
    const winner = { path, text: session.context.files.read(path) ?? '' };
    // A tracked file is in every worktree too.
    const canUseWorktree = project.isInGit && inSession.has(entry) && !isTrackedFile(workspace, winner.path);
    const hints = buildCollisionHints(profile, canUseWorktree);
    const subject = `Claude Code loads ${formatItemName(item)} from ${toRelativePath(project.root, winner.path)}`;
    if (computeDigest(entry, winner.text) !== computeDigest(entry, entry.body)) {
      const message = `${subject}, not from profile "${profile}"`;
      const field = findDifferingField(readRestrictions(entry.body), readRestrictions(winner.text));
      if (field) throw new Refusal(`${message}, and its "${field}" differs.`, hints);
      result.notices.push(`${message}.${canUseWorktree ? WORKTREE_ADVICE : ''}`);
      continue;
    }
    if (item.kind === 'skill' && inSession.has(entry)) {
      result.identicalSkillPaths.add(entry.path);
      restricted.isFromProject = true;
    }
    // The project's copy refers to the project's files, not to those in the session directory.
    const describeFile = (path: string): string =>
      `${subject}, and the ${path} that it uses differs from that of profile "${profile}".`;
    const hookScript = findReferences(readItemField(winner.text, 'hooks') ?? '').find(differsInProject);
    if (hookScript) throw new Refusal(describeFile(hookScript), hints);
    const skillFiles = (pathsBySkill.get(entry.path) ?? []).filter((path) => path !== entry.path);
    const differingFile = [...findReferences(winner.text), ...skillFiles].find(differsInProject);
    if (differingFile) result.notices.push(describeFile(differingFile));
  }
  return result;
}

/** Returns a notice for those of `hiddenItems`, which a mask for a deployed item also hides, that `settings` enable. */
export function buildHiddenItemNotices(hiddenItems: InventoryItem[], settings: JsonObject, isInGit: boolean): string[] {
  const isEnabled = createEnablementTest(settings);
  const missing = hiddenItems.filter((item) => item.enabled && isEnabled(item) !== false);
  if (missing.length === 0) return [];
  // A deployed server also loads in worktrees.
  const advice = isInGit && !missing.some(({ kind }) => kind === 'mcp') ? WORKTREE_ADVICE : '';
  return [
    `The session lacks ${missing.map(formatItemName).join(', ')}, because an item of the deployed profile with the same name shadows it.${advice}`,
  ];
}

export function buildCollisionHints(profile: string, canUseWorktree: boolean): string[] {
  const argument = quoteShellWord(profile);
  const deployHint = `hatrack deploy ${argument}    switches this directory to the profile`;
  if (!canUseWorktree) return [deployHint];
  return [
    `hatrack run ${argument} -- --worktree ${toPluginName(profile)}    runs the profile in its own worktree`,
    deployHint,
  ];
}
