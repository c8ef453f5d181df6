import { posix } from 'node:path';
import { type Content, isLargeContent, toText } from '../util/content.ts';
import { listExecutedFiles } from './executed-files.ts';
import { listHookFieldValues } from './hooks.ts';
import { listWrappers, type ProjectFileReader, toCommandHook } from './wrappers.ts';

/** An item that a hook may need. A script's `name` is its path under `.claude/hooks/`. */
export interface HookDependency {
  kind: string;
  name: string;
}

export interface HookScript {
  /** The path under `.claude/hooks/`. */
  name: string;
  /** If it is absent or returns undefined, the script's own dependencies are unknown. */
  read?: () => Content | undefined;
}

/** The arguments of a command that compares text, in which `.claude` is a pattern and not a path. */
const TEXT_PATTERN = /(?:\b(?:e?grep|rg|jq)\b|=~|[=!]=)[^|;&\n]*|\*\/?\.claude\b/g;
/** A comment line, or a constant message to stderr, in which a directory name is prose. */
const PROSE = /^[ \t]*(?:#(?!!)|\/\/).*|\b(?:echo|printf) [^|;&\n$`]*>&2/gm;
/** A path in the user's home or in a plugin, which is never one of the project's items. */
const EXTERNAL_PATH = /(?:~|\$\{?(?:HOME|CLAUDE_CONFIG_DIR|CLAUDE_PLUGIN_(?:ROOT|DATA))\}?"?)\/[^\s"';&|]*/g;
/** `.claude`, `.claude/hooks` or `.claude/skills` as a whole, or a computed path in `.claude` or `.claude/hooks`. */
const COMPUTED_PATH = /\.claude(?:(?:\/hooks|\/skills)?\/?(?![\p{L}\p{N}_./-])|\/hooks\/[\p{L}\p{N}_./-]*[$*?{[%])/u;
/** Code that lists a directory, or appends a glob or a variable to the script's own directory. */
const COMPUTED_SIBLING_PATH =
  /\b(?:readdir|listdir|scandir|iterdir|run-parts|r?glob\()|(?:dirname[^\n)]*\)|\$\{0%\/\*\}|\$\{?\w*(?:dir|DIR)\}?)"?\/[\w./-]*[$*]/;
/** A module name without its extension, as in `import rules` or `require('./rules')`. */
const IMPORTED_MODULE = /(?:\b(?:import|from|require_relative)\s+["'.]*|["']\.\.?\/)([\w./-]+)/g;

/**
 * Returns a predicate for the scripts, skills, servers and plugins that `hooks` need. A hook without its dependency
 * allows every call, so a hook whose scripts cannot be determined needs all scripts.
 *
 * Each of `hooks` is a JSON value that contains handlers, or the text of a `hooks` frontmatter field. `scripts` are
 * read only if a hook needs them, and only when a script or skill is tested. With `readProjectFile`, the wrappers
 * that a hook or script runs are searched too.
 */
export function createHookDependencyTest(
  hooks: unknown[],
  scripts: HookScript[] = [],
  readProjectFile?: ProjectFileReader,
): (item: HookDependency) => boolean {
  const servers = listCalledServers(hooks).map(removePluginPrefix);
  let references: FileReferences | undefined;
  return ({ kind, name }) => {
    if (kind === 'mcp') return servers.includes(removePluginPrefix(name));
    if (kind === 'plugin') return servers.some((server) => server.startsWith(`${name.replace(/@[^@]*$/, '')}:`));
    if (kind !== 'script' && kind !== 'skill') return false;
    references ??= findFileReferences(hooks, scripts, readProjectFile);
    const { texts, isUnknown } = references;
    if (kind === 'skill') return texts.some((text) => mentionsSkill(text, name));
    return isUnknown || texts.some((text) => mentionsScript(text, name));
  };
}

/** Lists the `server` of each `mcp_tool` handler in `hooks`. */
export function listCalledServers(hooks: unknown[]): string[] {
  return hooks.flatMap((hook) => listHookFieldValues(hook, 'server'));
}

export function canBeHookDependency({ kind }: Pick<HookDependency, 'kind'>): boolean {
  return kind === 'script' || kind === 'skill' || kind === 'mcp';
}

interface FileReferences {
  /** The text of the hooks, and of each script that they need. */
  texts: string[];
  isUnknown: boolean;
}

function findFileReferences(
  hooks: unknown[],
  scripts: HookScript[],
  readProjectFile: ProjectFileReader | undefined,
): FileReferences {
  const hookText = hooks.flatMap(listStrings).join('\n');
  const listWrapperTexts = (callers: unknown[]): string[] =>
    listWrappers(callers, readProjectFile).flatMap(({ text, executedFiles }) => [
      text,
      ...executedFiles.map(({ path }) => path),
    ]);
  const programPaths = hooks.flatMap((hook) => listExecutedFiles(hook)).map(({ path }) => path);
  const texts = [hookText, ...programPaths, ...listWrapperTexts(hooks)].map(normalizePaths);
  const unreadScripts = new Set(scripts);
  let isUnknown = false;
  for (const text of texts) {
    isUnknown ||= COMPUTED_PATH.test(text.replace(PROSE, '').replace(TEXT_PATTERN, ''));
    for (const script of unreadScripts) {
      if (!mentionsScript(text, script.name)) continue;
      unreadScripts.delete(script);
      const scriptText = toScriptText(script.read?.());
      isUnknown ||= scriptText === undefined || COMPUTED_SIBLING_PATH.test(scriptText);
      if (scriptText) texts.push(...[scriptText, ...listWrapperTexts([toCommandHook(scriptText)])].map(normalizePaths));
    }
  }
  return { texts, isUnknown };
}

function toScriptText(content: Content | undefined): string | undefined {
  return content === undefined || isLargeContent(content) ? undefined : toText(content);
}

function listStrings(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(listStrings) : [];
}

/** Removes external paths, quotes and escapes, and converts Windows separators. */
function normalizePaths(text: string): string {
  return text
    .replace(/\\(?=[ "'()&$])/g, '')
    .replace(/\\+/g, '/')
    .replace(EXTERNAL_PATH, '')
    .replace(/["'](?=\/)|(?<=\/)["']/g, '');
}

/** Whether `text` contains the script's file name, imports it as a module, or names one of its parent directories. */
function mentionsScript(text: string, name: string): boolean {
  const { dir, base, name: stem } = posix.parse(name);
  const topDirectory = dir.split('/')[0];
  if (containsPath(text, base) || (topDirectory && containsPath(text, `hooks/${topDirectory}`))) return true;
  return text
    .matchAll(IMPORTED_MODULE)
    .some(([, module = '']) => module.split(/[./]/).some((part) => part === stem || (!!dir && part === topDirectory)));
}

function mentionsSkill(text: string, name: string): boolean {
  return containsPath(text, `skills/${name}`) || (/\bskills\/?(?![\w./-])/.test(text) && containsPath(text, name));
}

/** Whether `text` contains `path` as whole path segments. */
function containsPath(text: string, path: string): boolean {
  if (!text.includes(path)) return false;
  return new RegExp(String.raw`(?<![\p{L}\p{N}_.-])${RegExp.escape(path)}(?!\.?[\p{L}\p{N}_-])`, 'u').test(text);
}

function removePluginPrefix(server: string): string {
  return server.replace(/^plugin:/, '');
}
