import { join, resolve } from 'node:path';
import { parseAgentIdentity } from '../claude/aliases.ts';
import type { InventoryItem } from '../claude/items.ts';
import { isServerEntry } from '../claude/project-paths.ts';
import { SWITCH_COMMAND } from '../claude/switch-command.ts';
import type { AppliedRecord } from '../ownership/entries.ts';
import { isTeamLayer } from '../ownership/layers.ts';
import { readManifest } from '../project/manifest.ts';
import { createProject, listOuterRoots } from '../project/open-project.ts';
import { KINDS, parseItemPath } from '../source/kinds.ts';
import { readText } from '../system/files.ts';
import { findRepository } from '../system/repository.ts';
import { isBareRepository } from '../util/git-types.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** A project root whose personal files the client also loads when it starts in another root. */
export interface EnclosingRoot {
  root: string;
  profile: string | undefined;
  /** The records of its personal and local-scope layers. */
  records: AppliedRecord[];
}

/** Returns the same project root in the main checkout, and the project roots above this one. */
export function listEnclosingRoots({ project, primaryRoot }: Workspace): EnclosingRoot[] {
  if (!primaryRoot || primaryRoot.relation === 'sibling') return [];
  const { repository, prefix } = project;
  const isLinked = primaryRoot.relation === 'main checkout' && repository && !isBareRepository(repository);
  return [...new Set([...(isLinked ? [resolve(repository.mainRoot, prefix)] : []), ...listOuterRoots(project)])].map(
    (root) => {
      const { profile, entries } = readManifest(createProject(root, findRepository(root)));
      return { root, profile, records: entries.filter((record) => !isTeamLayer(record)) };
    },
  );
}

/** Returns the commands, skills, agents and servers that are deployed in the enclosing roots. */
export function listInheritedItems(workspace: Workspace): InventoryItem[] {
  return listEnclosingRoots(workspace).flatMap(({ root, records }) =>
    records.flatMap(({ layer, path, selector }): InventoryItem | [] => {
      const item = { owner: layer === 'local' ? 'local' : 'project', enabled: true } as const;
      if (isServerEntry(selector)) return { ...item, kind: 'mcp', name: selector.keys.at(-1) as string };
      const readContent = (): string => readText(join(root, path)) ?? '';
      // `/profile` belongs to no profile, so no root masks it.
      if (path === `.claude/${SWITCH_COMMAND.path}` && readContent() === SWITCH_COMMAND.text) return [];
      const identity = identifyItemFile(path, readContent);
      return identity ? { ...item, ...identity } : [];
    }),
  );
}

/** Returns the command, skill or agent whose main file is `path`. `readContent` is called only for an agent. */
export function identifyItemFile(
  path: string,
  readContent: () => string,
): { kind: 'command' | 'skill' | 'agent'; name: string } | undefined {
  const [firstSegment, directory, ...segments] = path.split('/');
  const kind = (['command', 'skill', 'agent'] as const).find(
    (candidate) => firstSegment === '.claude' && KINDS[candidate].directory === directory,
  );
  const item = kind && parseItemPath(kind, segments.join('/'));
  if (!kind || !item?.isMain) return undefined;
  return { kind, name: kind === 'agent' ? parseAgentIdentity(readContent(), item.name).name : item.name };
}
