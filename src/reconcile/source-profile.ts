import type { CompiledProfile } from '../compile/compile-profile.ts';
import { compileWorkspaceProfile } from '../compile/read-context.ts';
import { loadValidSource } from '../load/load-valid-source.ts';
import { hasAnySource } from '../project/open-project.ts';
import { BASE_PROFILE, type Source } from '../source/model.ts';
import { ignoreSourceErrors } from '../source/problems.ts';
import { hasProfile } from '../source/profiles.ts';
import type { FileRewrites } from '../state/change-request.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** Returns the source, or undefined if it is missing or invalid. */
export function loadSourceIfValid({ project, discovery }: Workspace, drafts?: FileRewrites): Source | undefined {
  if (!drafts?.size && !hasAnySource(project)) return undefined;
  return ignoreSourceErrors(() => loadValidSource(project, discovery, { drafts }));
}

/** Compiles `profile` from the source after `rewrites`. Returns undefined if that source is invalid or lacks the profile. */
export function compileSourceProfile(
  workspace: Workspace,
  profile = BASE_PROFILE,
  rewrites?: FileRewrites,
): CompiledProfile | undefined {
  const source = loadSourceIfValid(workspace, rewrites);
  if (!source || !hasProfile(source, profile)) return undefined;
  return ignoreSourceErrors(() => compileWorkspaceProfile(workspace, source, profile, { rewrites }));
}
