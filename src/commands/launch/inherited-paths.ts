import { join, resolve } from 'node:path';
import { toRuleAnchor } from '../../claude/file-rules.ts';
import { anchorSettings } from '../../claude/flag-settings.ts';
import { PERSONAL_SETTINGS_PATH } from '../../claude/project-paths.ts';
import { listGuards } from '../../guards/guards.ts';
import { listRestrictions } from '../../guards/restricting-settings.ts';
import { resolvePlainLaunch } from '../../launch/worktree.ts';
import { findFollowedProject } from '../../project/client-worktrees.ts';
import { readManifest } from '../../project/manifest.ts';
import { createProject } from '../../project/open-project.ts';
import { createDiskTree } from '../../session/file-tree.ts';
import { listMissedPluginGuards } from '../../session/missed-plugin-guards.ts';
import { resolveSession } from '../../session/resolve-session.ts';
import { isMainCheckout, type Project } from '../../state/project.ts';
import { readText, statIfExists } from '../../system/files.ts';
import { findRepository } from '../../system/repository.ts';
import { getValueAt, hashJson, tryParseJson } from '../../util/json.ts';

/**
 * Returns the main checkout's profile if a plain session inherits its guards, but not for this worktree's files. In a
 * subdirectory, their relative paths start there, and their absolute forms cover only the client's own worktrees.
 */
export function findMisresolvedProfile(project: Project): string | undefined {
  const { clientProjectPath: mainRoot, root } = project;
  if (isMainCheckout(project) || resolvePlainLaunch(project).cwd === root) return undefined;
  const text = readText(join(mainRoot, PERSONAL_SETTINGS_PATH)) ?? '';
  const settings = { sandbox: getValueAt(tryParseJson(text), ['sandbox']) ?? {} };
  const hasSandboxPath = hashJson(anchorSettings(root, settings)) !== hashJson(settings);
  const hasRulePath = text.includes(`(/${toRuleAnchor(mainRoot)}/`) && !findFollowedProject(project);
  return hasSandboxPath || hasRulePath
    ? readManifest(createProject(mainRoot, findRepository(mainRoot))).profile
    : undefined;
}

/**
 * Returns the main checkout's profile if a plain session in `project`, which has no deploy, lacks one of its guards. A
 * worktree inherits neither skills nor the local settings of a nested root, and plugins only after the trust dialog.
 */
export function findUninheritedProfile(project: Project): string | undefined {
  const mainRoot = resolve(project.clientProjectPath, project.prefix);
  if (isMainCheckout(project) || !statIfExists(join(mainRoot, '.claude'))) return undefined;
  const { profile } = readManifest(createProject(mainRoot, findRepository(mainRoot)));
  if (profile === undefined) return undefined;
  const session = resolveSession(createDiskTree(), resolvePlainLaunch(project));
  const settingsPath = join(mainRoot, PERSONAL_SETTINGS_PATH);
  const isInherited = session.settingsFiles.some(({ file }) => file === settingsPath);
  const settings = isInherited ? {} : tryParseJson(readText(settingsPath));
  const guards = [...listGuards(settings), ...listRestrictions(settings), ...listMissedPluginGuards(session, mainRoot)];
  return guards.length > 0 ? profile : undefined;
}
