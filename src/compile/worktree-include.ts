import { SCOPE_RULE_PATH, WORKTREE_INCLUDE_PATH } from '../claude/project-paths.ts';
import { isCopiedToWorktrees } from '../ownership/audience.ts';
import type { DesiredEntry } from '../ownership/entries.ts';
import { DIRECTORY_KINDS, KINDS } from '../source/kinds.ts';
import type { CompileContext } from './context.ts';

/** The client copies only git-ignored matches, so the same patterns work for every profile. */
export const WORKTREE_INCLUDE_PATTERNS = [
  ...DIRECTORY_KINDS.map((kind) => `/.claude/${KINDS[kind].directory}/`),
  `**/${SCOPE_RULE_PATH.replace(/\.md$/, '*')}`,
];

/**
 * Returns the `.worktreeinclude` block that makes the client copy the profile's files into each worktree that it
 * creates. The client reads the remaining outputs from the main checkout.
 */
export function compileWorktreeInclude(
  entries: DesiredEntry[],
  { canWriteWorktreeInclude }: CompileContext,
): DesiredEntry[] {
  if (!canWriteWorktreeInclude || !entries.some(isCopiedToWorktrees)) return [];
  return [
    {
      layer: 'personal',
      path: WORKTREE_INCLUDE_PATH,
      selector: { type: 'block', id: 'profile' },
      body: WORKTREE_INCLUDE_PATTERNS.join('\n'),
    },
  ];
}
