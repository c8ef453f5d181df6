import {
  addFrontmatterFields,
  buildMissingFields,
  readFrontmatterField,
  splitFrontmatter,
} from '../documents/frontmatter.ts';
import type { Section } from '../source/model.ts';
import { type Content, toText } from '../util/content.ts';
import { formatPluginManifest } from './compile-profile.ts';
import type { ItemPath } from './item-paths.ts';
import { getMainPath, type ItemFile } from './outputs.ts';

export interface PluginFile {
  path: string;
  content: Content;
  executable?: boolean;
}

/** Converts `profile` to a plugin name, which the client uses as the prefix of each item, as in `/docs:gen-adr`. */
export function toPluginName(profile: string): string {
  return (
    profile
      .normalize('NFD')
      .replace(/[\u0300-\u036f]/g, '')
      .replace(/[^a-z0-9]+/g, '-')
      .replace(/^-|-$/g, '') || 'profile'
  );
}

/** Returns a plugin's manifest, commands, skills, agents and language servers. Plugins do not support rules. */
export function buildPluginFiles(
  name: string,
  description: string,
  files: ItemFile[],
  languageServers: Section[],
): PluginFile[] {
  const items = files.filter(({ section }) => section.kind !== 'rule');
  return [
    { path: '.claude-plugin/plugin.json', content: formatPluginManifest(name, description) },
    ...items.map((file) => ({
      path: file.path,
      content: addMissingDescription(file),
      executable: file.executable,
    })),
    ...(languageServers.length > 0 ? [createJsonFile('.lsp.json', indexDataByName(languageServers))] : []),
  ];
}

export function indexDataByName(servers: Section[]): Record<string, unknown> {
  return Object.fromEntries(servers.map(({ name, data }) => [name, data]));
}

export function createJsonFile(path: string, value: unknown): PluginFile {
  return { path, content: `${JSON.stringify(value, null, 2)}\n` };
}

/** Formats a path under `.claude/` as a plugin path. The client expands the variable everywhere except in scripts. */
export function formatPluginPath({ prefix, path }: ItemPath): string {
  return `\${CLAUDE_PLUGIN_ROOT}${prefix.includes('"') ? '"' : ''}/${path}`;
}

/** Quotes each unquoted `${CLAUDE_PLUGIN_ROOT}` in the commands of `hooks`, because a shell expands it there. */
export function quotePluginRoot(hooks: unknown): unknown {
  const quoteVariable = (command: string): string =>
    command.replace(/"[^"]*"|\$\{CLAUDE_PLUGIN_ROOT\}/g, (match) => (match.startsWith('"') ? match : `"${match}"`));
  return JSON.parse(JSON.stringify(hooks), (_, value) =>
    typeof value?.command === 'string' && !value.args ? { ...value, command: quoteVariable(value.command) } : value,
  );
}

/** Frontmatter fields that the client ignores in a plugin's agent. */
const UNSUPPORTED_AGENT_FIELDS = ['hooks', 'mcpServers', 'permissionMode'];

/** Lists the features of an item that a plugin would silently drop. `isWhole` is true if that is the item itself. */
export function listUnsupportedFeatures({
  section: { kind, name },
  path,
  body,
}: ItemFile): { name: string; isWhole: boolean }[] {
  if (path !== getMainPath({ kind, name })) return [];
  // The client replaces other characters in a skill name with `-`, so two names can collide.
  if (kind === 'skill' && /[^\w-]/.test(name)) return [{ name: `skill:${name}`, isWhole: true }];
  const fields = kind === 'agent' ? splitFrontmatter(toText(body)).fields : undefined;
  return UNSUPPORTED_AGENT_FIELDS.filter((key) => readFrontmatterField(fields, key)).map((key) => ({
    name: `${key} of agent:${name}`,
    isWhole: false,
  }));
}

/** Adds missing frontmatter, because the client does not list a plugin item without a description. */
function addMissingDescription({ section, path, body }: ItemFile): Content {
  const { kind, name } = section;
  if (!['command', 'skill', 'agent'].includes(kind) || path !== getMainPath(section)) return body;
  const text = toText(body).replace(/^\uFEFF/, '');
  const lines = buildMissingFields(text, name).filter((line) => kind === 'agent' || line.startsWith('description'));
  return lines.length > 0 ? addFrontmatterFields(text, lines) : body;
}
