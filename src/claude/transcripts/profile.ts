import { TITLE_PREFIX } from '../project-paths.ts';
import type { InitialContext, LoadedFile } from './initial-context.ts';

const PROFILE_FILE_PATTERN =
  /[\\/](CLAUDE\.local\.md|\.claude[\\/]rules[\\/]hatrack\.local\.md|sessions[\\/][\w-]+-[0-9a-f]{14}[\\/]CLAUDE\.md)$/;
const TITLE_PATTERN = new RegExp(`^${TITLE_PREFIX}(\\S+)[ \\t]*$`, 'm');
const CODE_FENCE_PATTERN = /^ {0,3}(`{3,}|~{3,})[\s\S]*?^ {0,3}\1/gm;

/** Returns the profile that a session started in, or null if the transcript is inconclusive. */
export function detectProfile({ files, appended, hasUnexpectedTitle }: InitialContext): string | null {
  if (appended) return parseProfileName(appended.split('\n', 1).join('')) ?? null;
  if (files === 'unreadable' || (!files && hasUnexpectedTitle)) return null;
  // Without a recorded system prompt, a `hatrack run` session cannot be distinguished from base.
  return findDeployedProfile(files ?? []) ?? (appended === undefined ? null : 'base');
}

/** Every loaded project root is an ancestor of the start directory, so the longest path is the innermost root. */
function findDeployedProfile(files: LoadedFile[]): string | undefined {
  return files
    .map(({ path, content }) => ({ rootLength: path.search(PROFILE_FILE_PATTERN), content }))
    .filter(({ rootLength }) => rootLength >= 0)
    .sort((a, b) => b.rootLength - a.rootLength)
    .map(({ content }) => parseProfileName(content.replace(CODE_FENCE_PATTERN, '')))
    .find((name) => name !== undefined);
}

function parseProfileName(text: string): string | undefined {
  return TITLE_PATTERN.exec(text)?.[1];
}
