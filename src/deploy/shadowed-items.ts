import { join } from 'node:path';
import { getConfigDirectory } from '../claude/user-paths.ts';
import type { CompiledProfile } from '../compile/compile-profile.ts';
import { getMainPath } from '../compile/outputs.ts';
import { createDefaultLaunch } from '../session/launch-options.ts';
import { overlayEntries } from '../session/overlay-entries.ts';
import { resolveSession } from '../session/resolve-session.ts';
import { resolveWorkspaceSession } from '../session/workspace-session.ts';
import type { Section } from '../source/model.ts';
import { abbreviateHome } from '../system/locations.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** Maps each skill or command of the profile that one of the user's shadows to the file that loads instead. */
export function findShadowedSections(
  workspace: Workspace,
  { resolved, entries }: CompiledProfile,
): Map<Section, string> {
  const sections = resolved.sections.filter(
    ({ kind, plugin, isCompanion }) => (kind === 'skill' || kind === 'command') && !plugin && !isCompanion,
  );
  if (sections.length === 0) return new Map();
  // Two directory listings rule out a collision, so that an ordinary switch resolves no session.
  const { files } = resolveWorkspaceSession(workspace).context;
  const getStem = (name: string): string => name.replace(/(\.md$|[/:].*)/s, '');
  const userStems = new Set(
    ['skills', 'commands']
      .flatMap((name) => files.list(join(getConfigDirectory(), name)))
      .map(({ name }) => getStem(name)),
  );
  const candidates = sections.filter(({ name }) => userStems.has(getStem(name)));
  if (candidates.length === 0) return new Map();

  const session = resolveSession(overlayEntries(workspace, entries), createDefaultLaunch(workspace.project));
  const causes = new Map(session.listItems(['skill', 'command']).map(({ file, cause }) => [file, cause]));
  return new Map(
    candidates.flatMap((section) => {
      const cause = causes.get(join(workspace.project.root, '.claude', getMainPath(section)));
      const winnerPath = cause?.type === 'shadowed' && cause.origin?.owner === 'user' && cause.origin.file;
      return winnerPath ? [[section, abbreviateHome(winnerPath)] as const] : [];
    }),
  );
}

export function buildShadowingNotices(workspace: Workspace, compiled: CompiledProfile): string[] {
  return [...findShadowedSections(workspace, compiled)].map(
    ([{ header }, path]) => `Your own ${path} loads instead of [${header}]. Rename one of the two.`,
  );
}
