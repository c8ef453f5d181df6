import { getRunProfile } from '../../claude/caller.ts';
import { getInheritedProfile } from '../../project/client-worktrees.ts';
import { readManifest } from '../../project/manifest.ts';
import { isProjectInUse, openProject } from '../../project/open-project.ts';
import { BASE_PROFILE } from '../../source/model.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { createJsonOutput } from '../../terminal/json.ts';
import { escapeControlCharacters } from '../../terminal/style.ts';
import { Refusal, UsageError } from '../../util/errors.ts';

interface ShortStatusJson {
  profile: string | null;
}

export async function run(invocation: Invocation): Promise<CommandResult> {
  if (invocation.hasFlag('all')) return (await import('./all-checkouts.ts')).listAllCheckouts();
  if (!invocation.hasFlag('short'))
    return (await import('./full-status.ts')).runFullStatus(openProject(invocation.root), invocation);
  const profile = readCurrentProfile(invocation.root);
  return {
    data: createJsonOutput<ShortStatusJson>({ profile: profile ?? null }),
    lines: profile ? [escapeControlCharacters(profile)] : [],
  };
}

/** Loads no source, to be fast enough for a shell prompt. Returns undefined if hatrack is not usable or not in use. */
function readCurrentProfile(root: string | undefined): string | undefined {
  try {
    const project = openProject(root);
    return (
      getRunProfile(project.root) ??
      readManifest(project).profile ??
      getInheritedProfile(project) ??
      (isProjectInUse(project) ? BASE_PROFILE : undefined)
    );
  } catch (error) {
    if (error instanceof Refusal && !(error instanceof UsageError)) return undefined;
    throw error;
  }
}
