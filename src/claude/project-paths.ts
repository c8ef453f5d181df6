import type { Selector } from '../documents/selector.ts';
import { DIRECTORY_KINDS, KINDS } from '../source/kinds.ts';
import { hashContent } from '../util/content.ts';
import { foldCase } from '../util/paths.ts';

export const INSTRUCTIONS_PATH = 'CLAUDE.md';
export const NESTED_INSTRUCTIONS_PATH = '.claude/CLAUDE.md';
export const PERSONAL_INSTRUCTIONS_PATH = 'CLAUDE.local.md';
export const RULES_DIRECTORY = '.claude/rules';
/** The output for root instructions if an instruction file would stop `AGENTS.md` from loading. */
export const ROOT_RULE_PATH = `${RULES_DIRECTORY}/hatrack.md`;
/**
 * The output, relative to a scope's directory, for instructions that contain imports. In a rule with `paths`, the
 * imports would load at session start.
 */
export const SCOPE_RULE_PATH = `${RULES_DIRECTORY}/hatrack-scope.md`;
const SCOPE_RULE_SUFFIXES = [`/${SCOPE_RULE_PATH}`, `/${getPersonalVariantPath(SCOPE_RULE_PATH)}`];
export const SERVERS_PATH = '.mcp.json';
export const TEAM_SETTINGS_PATH = '.claude/settings.json';
export const PERSONAL_SETTINGS_PATH = '.claude/settings.local.json';
/** The repository path under which `claude --worktree` and the desktop app create worktrees. */
export const CLIENT_WORKTREES_DIRECTORY = '.claude/worktrees';
/** Lists the ignored files that the client copies into a new worktree. */
export const WORKTREE_INCLUDE_PATH = '.worktreeinclude';
/** The marketplace of the language server plugin. 0.2.0 also copied included plugins to it. */
export const INCLUDED_PLUGINS_DIRECTORY = '.claude/hatrack-plugins';
export const PLUGIN_MANIFEST_PATH = '.claude-plugin/plugin.json';
export const LSP_PLUGIN = 'hatrack-lsp';
export const LSP_DIRECTORY = `${INCLUDED_PLUGINS_DIRECTORY}/${LSP_PLUGIN}`;
/** The LSP plugin's directory in 0.1.0. The client loads it only in sessions that start at the project root. */
const LEGACY_LSP_DIRECTORY = `.claude/skills/${LSP_PLUGIN}`;
export const LANGUAGE_SERVERS_PATH = `${LSP_DIRECTORY}/.lsp.json`;

const ITEM_DIRECTORIES = [
  ...DIRECTORY_KINDS.map((kind) => `.claude/${KINDS[kind].directory}/`),
  `${INCLUDED_PLUGINS_DIRECTORY}/`,
];

export function getPersonalVariantPath(rule: string): string {
  return rule.replace(/\.md$/, '.local.md');
}

export function isInItemDirectory(path: string): boolean {
  return ITEM_DIRECTORIES.some((directory) => path.startsWith(directory));
}

export function isScopeRule(path: string): boolean {
  return SCOPE_RULE_SUFFIXES.some((suffix) => path.endsWith(suffix));
}

/** Whether `path` is a personal file by naming convention. It is a team file only if git tracks it. */
export function isPersonalByName(path: string): boolean {
  return (
    /\.local\.[^/]*$/.test(path) ||
    [LEGACY_LSP_DIRECTORY, INCLUDED_PLUGINS_DIRECTORY].some((directory) => path.startsWith(`${directory}/`))
  );
}

export function isLanguageServersFile(path: string): boolean {
  return path === LANGUAGE_SERVERS_PATH || path === `${LEGACY_LSP_DIRECTORY}/.lsp.json`;
}

export function isServerEntry(selector: Selector): selector is Selector & { type: 'entry' } {
  return (
    selector.type === 'entry' &&
    selector.keys.at(-2) === 'mcpServers' &&
    (selector.keys.length === 2 || selector.keys[0] === 'projects')
  );
}

export const TITLE_BLOCK_ID = 'active profile';

/** The prefix of the heading that names the active profile. */
export const TITLE_PREFIX = '# Active profile: ';

/** Whether `path` is only ever managed as a whole file, so that its content can be streamed. */
export function isWholeFileOnly(path: string): boolean {
  return isInItemDirectory(path) && !path.startsWith(RULES_DIRECTORY) && !isLanguageServersFile(path);
}

export function isSkillDirectory(path: string | undefined): boolean {
  return /^\.claude\/skills\/[^/]+$/.test(path ?? '');
}

/**
 * Returns a marketplace name unique to `root`. The client's marketplace list is global, so a shared name would run
 * another project's hooks.
 */
export function getMarketplaceName(root: string): string {
  return `hatrack-${hashContent(root).slice(0, 12)}`;
}

/** Whether `pluginId`, as `<name>@<marketplace>`, is in a marketplace that hatrack generates. */
export function isIncludedPlugin(pluginId: string): boolean {
  return /@hatrack-[0-9a-f]{12}$/.test(pluginId);
}

/** Whether `selector` is the setting that registers a marketplace that hatrack generates, or enables its plugin. */
export function isIncludedMarketplaceEntry(selector: Selector): boolean {
  if (selector.type !== 'entry') return false;
  const [key, name = ''] = selector.keys;
  return (key === 'extraKnownMarketplaces' || key === 'enabledPlugins') && isIncludedPlugin(`@${name}`);
}

/** Whether `file`, a file of a skill, makes that skill's directory a plugin. */
export function isPluginManifest({ path }: { path: string }): boolean {
  return foldCase(path.slice(path.indexOf('/') + 1)) === PLUGIN_MANIFEST_PATH;
}
