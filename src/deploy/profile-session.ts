import { type CompiledProfile, compileProfile } from '../compile/compile-profile.ts';
import { readCompileContext } from '../compile/read-context.ts';
import { createDefaultLaunch } from '../session/launch-options.ts';
import type { EffectiveSession } from '../session/model.ts';
import { overlayEntries } from '../session/overlay-entries.ts';
import { resolveSession } from '../session/resolve-session.ts';
import { getEffectiveRecords } from '../workspace/workspace.ts';
import type { ProjectContext } from './plan-deploy.ts';

/** Returns the session of a plain `claude` after a deploy of `profile`. Reads only the main file of each item. */
export function resolveProfileSession(
  { workspace, source, adoptedRecords }: ProjectContext,
  profile: string,
): { session: EffectiveSession; compiled: CompiledProfile } {
  const context = readCompileContext(workspace, source, profile, { adoptedRecords }, true);
  const compiled = compileProfile(source, profile, context);
  const files = overlayEntries(workspace, compiled.entries, getEffectiveRecords(workspace, { adoptedRecords }));
  // An interactive session starts only after the client's trust dialog is accepted.
  return { session: resolveSession(files, { ...createDefaultLaunch(workspace.project), isTrusted: true }), compiled };
}
