import { join } from 'node:path';
import { getNamespaceKey } from '../claude/aliases.ts';
import { getPrecedenceRank } from '../claude/precedence.ts';
import { isInItemDirectory } from '../claude/project-paths.ts';
import { readItemField } from '../guards/hooks.ts';
import { listActiveRunSettings } from '../memory/active-sessions.ts';
import type { GuardViolation } from '../session/guard-violations.ts';
import type { EffectiveSession } from '../session/model.ts';
import { readJsonObject } from '../system/files.ts';
import { type Content, hashContent, toText } from '../util/content.ts';
import type { Plan } from './plan/request.ts';

/** An item of a `run` session whose frontmatter restricts it. Stored beside the session's `--settings` file. */
export interface StoredRestrictedItem {
  kind: 'command' | 'skill' | 'agent';
  name: string;
  /** The result of `readRestrictions`. */
  restrictions: Record<string, string>;
  /** The `hashScript` of each file that the item's hooks name, by root-relative path. */
  scripts: Record<string, string>;
  /** The session has no copy of the item, so its hooks always run the project's scripts. */
  isFromProject: boolean;
}

export interface StoredRunRestrictions {
  root: string;
  profile: string;
  items: StoredRestrictedItem[];
}

/** Frontmatter fields that restrict what an item may do. */
const RESTRICTING_FIELDS =
  'tools disallowedTools disallowed-tools allowed-tools hooks permissionMode mcpServers isolation disable-model-invocation'.split(
    ' ',
  );

export function readRestrictions(content: Content | undefined): Record<string, string> {
  return Object.fromEntries(
    RESTRICTING_FIELDS.map((key) => [key, readItemField(content, key)]).filter(([, value]) => value !== undefined),
  );
}

/** Returns the first field that differs between two results of `readRestrictions`. */
export function findDifferingField(first: Record<string, string>, second: Record<string, string>): string | undefined {
  return RESTRICTING_FIELDS.find((key) => first[key] !== second[key]);
}

export function hashScript(content: Content | undefined): string {
  return hashContent(toText(content ?? '').replaceAll('\r\n', '\n'));
}

export function getRunRestrictionsPath(settingsPath: string): string {
  return settingsPath.replace(/settings\.json$/, 'restrictions.json');
}

/**
 * Lists the restricted items of live `run` sessions that `plan` would alter. The client reloads the project's items,
 * and prefers them to those of a session directory. `session` is a plain session after `plan`.
 */
export function checkLiveRuns({ root, changes }: Plan, session: EffectiveSession): GuardViolation[] {
  const { files, clientProjectPath } = session.context;
  const itemChanges = changes.filter(({ path }) => isInItemDirectory(path));
  const settingsPaths = itemChanges.length > 0 ? listActiveRunSettings(clientProjectPath) : [];
  if (settingsPaths.length === 0) return [];
  const changedPaths = new Set(itemChanges.map(({ path }) => join(root, path)));
  const describeChange = (item: StoredRestrictedItem): string | undefined => {
    const winner = session
      .listInventory(item.kind === 'agent' ? ['agent'] : ['skill', 'command'], [])
      .find(
        (other) =>
          other.owner === 'project' &&
          getNamespaceKey(other) === getNamespaceKey(item) &&
          getPrecedenceRank(other) < getPrecedenceRank({ kind: item.kind, owner: 'flag' }),
      )?.file;
    if (!winner && !item.isFromProject) return undefined;
    const isReplaced = !!winner && changedPaths.has(winner);
    const field = isReplaced && findDifferingField(item.restrictions, readRestrictions(files.read(winner)));
    if (field) return `the "${field}" field`;
    const script = Object.entries(item.scripts).find(
      ([path, hash]) =>
        (isReplaced || changedPaths.has(join(root, path))) && hashScript(files.read(join(root, path))) !== hash,
    );
    return script && `the hook script ${script[0]}`;
  };
  return settingsPaths.flatMap((settingsPath) => {
    const run = readJsonObject(getRunRestrictionsPath(settingsPath)) as StoredRunRestrictions | undefined;
    return (run?.root === root ? run.items : []).flatMap((item) => {
      const change = describeChange(item);
      if (!change) return [];
      return {
        message: `This would change ${change} of ${item.kind} "${item.name}" in a running session of profile "${run?.profile}".`,
        hints: [
          'End that session first. To use another profile meanwhile:',
          'hatrack run <profile> -- --worktree <name>',
        ],
      };
    });
  });
}
