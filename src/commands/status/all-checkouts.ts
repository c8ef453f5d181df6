import { abbreviateHome } from '../../system/locations.ts';
import type { CommandResult } from '../../terminal/invocation.ts';
import { createJsonOutput } from '../../terminal/json.ts';
import { escapeControlCharacters } from '../../terminal/style.ts';
import { listDeployedCheckouts } from '../../workspace/deployed-checkouts.ts';

interface AllStatusJson {
  checkouts: { root: string; profile: string | null; automatic: boolean; error: string | null }[];
}

export function listAllCheckouts(): CommandResult {
  const { checkouts } = listDeployedCheckouts();
  const profileWidth = Math.max(0, ...checkouts.map(({ profile = '?' }) => profile.length));
  const lines = checkouts.map(({ root, profile = '?', isAutomatic, error }) => {
    const note = error ?? (isAutomatic ? '(automatic)' : '');
    return escapeControlCharacters(`${profile.padEnd(profileWidth)}  ${abbreviateHome(root)}  ${note}`.trimEnd());
  });
  return {
    data: createJsonOutput<AllStatusJson>({
      checkouts: checkouts.map(({ root, profile, isAutomatic, error }) => ({
        root,
        profile: profile ?? null,
        automatic: !!isAutomatic,
        error: error ?? null,
      })),
    }),
    lines: lines.length > 0 ? lines : ['No checkout has a deployed profile.'],
  };
}
