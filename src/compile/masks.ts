import { type ItemIdentity, parseAgentIdentity } from '../claude/aliases.ts';
import type { InventoryItem } from '../claude/items.ts';
import { RULES_DIRECTORY } from '../claude/project-paths.ts';
import type { FileContents, Section } from '../source/model.ts';
import { toText } from '../util/content.ts';
import { listItemFiles } from './outputs.ts';

/** Returns the settings that hide an item whose file remains. With `isUnlisting`, the user can still invoke a skill. */
export function buildItemMask(
  { kind, name, owner, file }: Omit<InventoryItem, 'enabled'>,
  isUnlisting = false,
): object {
  switch (kind) {
    case 'command':
    case 'skill':
      return buildSkillMask([[name, isUnlisting]]);
    case 'agent':
      return { permissions: { deny: [`Agent(${name})`] } };
    case 'tool':
      return { permissions: { deny: [name] } };
    case 'plugin':
      return { enabledPlugins: { [name]: false } };
    case 'mcp':
      // `deniedMcpServers` applies to every settings scope, but only `disabledMcpjsonServers` suppresses the approval
      // prompt.
      return {
        ...(owner === 'project' && { disabledMcpjsonServers: [name] }),
        deniedMcpServers: [{ serverName: name }],
      };
    default:
      // A project rule has a copy in every worktree, so it is matched by a glob.
      return owner === 'user' && file
        ? buildFileMask([file])
        : { claudeMdExcludes: [`**/${escapeGlob(`${RULES_DIRECTORY}/${name}.md`)}`] };
  }
}

/** Returns a single mask for all `skills` (or commands), because a wildcard can match hundreds. */
export function buildSkillMask(skills: [name: string, isUnlisting: boolean | undefined][]): object {
  const overrides = skills.map(([name, isUnlisting]) => [
    name.replaceAll('/', ':'),
    isUnlisting ? 'user-invocable-only' : 'off',
  ]);
  return skills.length > 0 ? { skillOverrides: Object.fromEntries(overrides) } : {};
}

function escapeGlob(path: string): string {
  return path.replace(/[[\](){}*?|]/g, '[$&]');
}

/**
 * Returns the mask for instruction files at the absolute `paths`. The client parses each as a glob without backslash
 * escapes.
 */
export function buildFileMask(paths: string[], platform: string = process.platform): object {
  const posixPaths = paths.map((path) => (platform === 'win32' ? path.replaceAll('\\', '/') : path));
  return paths.length > 0 ? { claudeMdExcludes: posixPaths.map(escapeGlob) } : {};
}

/** Returns the kind and name by which the client identifies `section`. An agent's name comes from its frontmatter. */
export function getClientIdentity(section: Section, contents: FileContents): ItemIdentity {
  return section.kind === 'agent'
    ? parseAgentIdentity(toText(listItemFiles(section, contents)[0]?.body ?? ''), section.name)
    : section;
}
