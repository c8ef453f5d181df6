// The local-scope copy of a guard's server applies in every checkout, and takes precedence over that checkout's `.mcp.json`.
import { isServerEntry } from '../claude/project-paths.ts';
import type { AppliedRecord } from '../ownership/entries.ts';
import { readManifest } from '../project/manifest.ts';
import { createProject } from '../project/open-project.ts';
import type { GuardViolation } from '../session/guard-violations.ts';
import { findRepository, listLinkedWorktrees } from '../system/repository.ts';
import { quoteShellWord } from '../util/text.ts';
import { listEnclosingRoots } from '../worktrees/inherited-items.ts';
import type { GuardCheck } from './guard-check.ts';

/** Lists the servers of one checkout's profile that such a copy from the main checkout would replace. */
export function checkSharedServers({ workspace, plan }: GuardCheck): GuardViolation[] {
  const { repository, clientProjectPath, root } = workspace.project;
  if (!repository || indexServerHashes(plan.records, 'personal').size === 0) return [];
  if (root !== clientProjectPath)
    return listEnclosingRoots(workspace).flatMap((main) => listReplacedServers(main, plan));
  // An edit of a server that both checkouts have must reach one of them first.
  if (plan.profile === plan.previousProfile || indexServerHashes(plan.records, 'local').size === 0) return [];
  return listLinkedWorktrees(repository).flatMap((worktreeRoot) => {
    const { entries } = readManifest(createProject(worktreeRoot, findRepository(worktreeRoot)));
    return listReplacedServers(plan, { root: worktreeRoot, records: entries });
  });
}

interface DeployedRoot {
  root: string;
  records: AppliedRecord[];
}

function listReplacedServers(main: DeployedRoot, other: DeployedRoot): GuardViolation[] {
  const copies = indexServerHashes(main.records, 'local');
  const originals = indexServerHashes(main.records, 'personal');
  return [...indexServerHashes(other.records, 'personal')]
    .filter(([name, hashes]) => copies.has(name) && originals.get(name)?.every((hash) => !hashes.includes(hash)))
    .map(([name]) => ({
      message: `A guard in ${main.root} calls a server that would replace the server ${name} of the profile in ${other.root}.`,
      hints: [
        'Use hatrack run, or rename one of the servers. If they are two versions of one server, update the main checkout first:',
        `hatrack deploy --root ${quoteShellWord(main.root)}`,
      ],
    }));
}

function indexServerHashes(records: AppliedRecord[], serverLayer: AppliedRecord['layer']): Map<unknown, string[]> {
  return new Map(
    records.flatMap(({ layer, selector, hashes }) =>
      layer === serverLayer && isServerEntry(selector) ? [[selector.keys.at(-1), hashes] as const] : [],
    ),
  );
}
