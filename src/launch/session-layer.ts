import { isAbsolute } from 'node:path';
import { anchorRule } from '../claude/file-rules.ts';
import { MARKETPLACE_MANIFEST_PATH } from '../claude/marketplace-catalog.ts';
import {
  getPersonalVariantPath,
  INCLUDED_PLUGINS_DIRECTORY,
  INSTRUCTIONS_PATH,
  isIncludedMarketplaceEntry,
  isServerEntry,
  LANGUAGE_SERVERS_PATH,
  PERSONAL_SETTINGS_PATH,
  PLUGIN_MANIFEST_PATH,
  ROOT_RULE_PATH,
  TEAM_SETTINGS_PATH,
} from '../claude/project-paths.ts';
import { mergeSettings } from '../claude/settings-merge.ts';
import { formatPluginManifest } from '../compile/compile-profile.ts';
import { assembleJsonDocument } from '../compile/compile-settings.ts';
import { formatPrompt, type InstructionFragment, isInstructionEntry } from '../compile/instruction-fragments.ts';
import {
  assertGuardPathsRewritable,
  createPathRewriter,
  type ItemPath,
  rewriteContentPaths,
  rewriteValuePaths,
} from '../compile/item-paths.ts';
import { createJsonFile, type PluginFile } from '../compile/plugin-files.ts';
import { hasRootExport } from '../compile/relocate-command.ts';
import { readFrontmatterField, splitFrontmatter } from '../documents/frontmatter.ts';
import { WHOLE_FILE } from '../documents/selector.ts';
import type { DesiredEntry } from '../ownership/entries.ts';
import { mapImports } from '../source/imports.ts';
import { KINDS } from '../source/kinds.ts';
import { toText } from '../util/content.ts';
import { Refusal } from '../util/errors.ts';
import { toRelativePath } from '../util/paths.ts';
import { buildScopedInstructionHooks } from './scoped-instructions.ts';

/** Candidate paths for the instructions that load at the start, in order of preference. */
export const SESSION_INSTRUCTION_PATHS = [getPersonalVariantPath(ROOT_RULE_PATH), INSTRUCTIONS_PATH];
const STYLES_DIRECTORY = `.claude/${KINDS['output-style'].directory}/`;
const STYLE_PLUGIN = 'hatrack';

export interface SessionLocation {
  root: string;
  worktreeRoot: string;
  directory: string;
  /** The client's `CLAUDE_PROJECT_DIR`. */
  clientProjectDirectory: string;
  /** One of `SESSION_INSTRUCTION_PATHS`. */
  instructionsPath: string;
  /** Whether hooks run, so that one can add scoped instructions on demand. */
  hasHooks: boolean;
  /** The main files of skills that the project has with identical content. A copy would be listed twice. */
  identicalSkillPaths: ReadonlySet<string>;
}

export interface SessionLayer {
  entries: DesiredEntry[];
  /** The `--plugin-dir` values, relative to the session directory. */
  plugins: string[];
  servers: Record<string, unknown>;
  settings: Record<string, unknown>;
  /** Maps each output style's name to its plugin-qualified name. */
  styles: Map<string, string>;
}

/** Converts `entries` to files of a session directory and client flags. `fragments` are their instructions, imports inlined. */
export function buildSessionLayer(
  entries: DesiredEntry[],
  fragments: InstructionFragment[],
  location: SessionLocation,
): SessionLayer {
  const items = entries.filter((entry) => entry.selector.type === 'file' && !isInstructionEntry(entry));
  const rewritePaths = createSessionPathRewriter(entries, location);

  const styles = items.filter(({ path }) => path.startsWith(STYLES_DIRECTORY));
  // The imports are already inlined, and the client would prompt before following one from this directory.
  const rewrittenFragments = fragments.map((fragment) => ({
    ...fragment,
    text: rewritePaths(disableExternalImports(fragment.text)),
  }));
  const isOnDemand = ({ pathPatterns }: InstructionFragment): boolean => !!pathPatterns && location.hasHooks;
  const onDemand = buildScopedInstructionHooks(
    rewrittenFragments.filter(isOnDemand),
    location.root,
    location.directory,
  );
  const files: PluginFile[] = [
    {
      path: location.instructionsPath,
      content: formatPrompt(rewrittenFragments.filter((fragment) => !isOnDemand(fragment))),
    },
    ...onDemand.files,
    ...buildStylePlugin(styles),
  ];
  if (entries.some(({ path }) => path === LANGUAGE_SERVERS_PATH)) {
    const languageServers = assembleJsonDocument(entries, LANGUAGE_SERVERS_PATH);
    files.push(createJsonFile(LANGUAGE_SERVERS_PATH, rewriteValuePaths(languageServers, rewritePaths)));
  }
  const servers = entries.flatMap(({ selector, body }) =>
    isServerEntry(selector) ? [[selector.keys.at(-1), JSON.parse(toText(body))]] : [],
  );
  return {
    entries: [
      ...items
        .filter(({ path }) => !path.startsWith(STYLES_DIRECTORY) && !location.identicalSkillPaths.has(path))
        .map(
          (entry): DesiredEntry => ({
            ...entry,
            layer: 'session',
            body: rewriteContentPaths(entry.body, rewritePaths),
          }),
        ),
      ...files.map(
        ({ path, content }): DesiredEntry => ({ layer: 'session', path, selector: WHOLE_FILE, body: content }),
      ),
    ],
    plugins: [
      ...(styles.length > 0 ? ['styles'] : []),
      ...new Set(items.flatMap(({ path }) => getPluginDirectory(path) ?? [])),
    ],
    servers: rewriteValuePaths(Object.fromEntries(servers), rewritePaths),
    settings: mergeSettings([
      { value: rewriteSettingsPaths(entries, location) },
      { value: onDemand.hooks ? { hooks: onDemand.hooks } : {} },
    ]),
    styles: new Map(styles.map(getStyleName).map((name) => [name, `${STYLE_PLUGIN}:${name}`])),
  };
}

/** Output styles do not load from an `--add-dir` directory, so they are passed as a plugin. */
function buildStylePlugin(styles: DesiredEntry[]): PluginFile[] {
  if (styles.length === 0) return [];
  const manifest = formatPluginManifest(STYLE_PLUGIN, 'The output styles of a hatrack profile');
  return [
    ...styles.map(({ path, body }) => ({ path: path.replace('.claude', 'styles'), content: body })),
    { path: `styles/${PLUGIN_MANIFEST_PATH}`, content: manifest },
  ];
}

/** Returns the plugin directory of `path`, if `path` is in the language server plugin or is the manifest of a plugin under `skills/`. */
export function getPluginDirectory(path: string): string | undefined {
  const directory = path.split('/').slice(0, 3).join('/');
  const isIncluded =
    path.startsWith(`${INCLUDED_PLUGINS_DIRECTORY}/`) &&
    path !== `${INCLUDED_PLUGINS_DIRECTORY}/${MARKETPLACE_MANIFEST_PATH}`;
  return isIncluded || path === `${directory}/${PLUGIN_MANIFEST_PATH}` ? directory : undefined;
}

/** A permission rule also keeps its original form, since the project may have the same script. */
export function rewriteSettingsPaths(entries: DesiredEntry[], location: SessionLocation): Record<string, unknown> {
  // A session gets included plugins by flag, because the deployed copies are masked by id.
  const settings = entries.filter(({ selector }) => !isIncludedMarketplaceEntry(selector));
  const { permissions, ...rest } = assembleJsonDocument(settings, TEAM_SETTINGS_PATH, PERSONAL_SETTINGS_PATH);
  const rewritePaths = createSessionPathRewriter(entries, location);
  assertGuardPathsRewritable(rest.hooks, listRelocatedFiles(entries), rewritePaths);
  // In a rule for files, an absolute path starts with two slashes.
  const rewriteRule = (rule: string): string =>
    rule.includes('(/') ? rewritePaths(rule) : anchorRule(rewritePaths(rule), '');
  const rules = permissions ? [permissions, rewriteValuePaths(permissions, rewriteRule)] : [];
  return mergeSettings([
    { value: rewriteValuePaths(rest, rewritePaths) },
    ...rules.map((lists) => ({ value: { permissions: lists } })),
  ]);
}

export function createSessionPathRewriter(
  entries: DesiredEntry[],
  location: SessionLocation,
): (text: string) => string {
  const files = listRelocatedFiles(entries);
  const createRewriter = (clientProjectDirectory: string): ((text: string) => string) =>
    createPathRewriter(files, (reference) => formatSessionPath({ ...location, clientProjectDirectory }, reference));
  const rewriteFromStart = createRewriter(location.clientProjectDirectory);
  const rewriteFromRoot = createRewriter(location.root);
  return (text) => (hasRootExport(text) ? rewriteFromRoot : rewriteFromStart)(text);
}

/** Returns paths relative to `.claude/`. */
function listRelocatedFiles(entries: DesiredEntry[]): string[] {
  return entries
    .filter(
      (entry) =>
        entry.selector.type === 'file' && !isInstructionEntry(entry) && !entry.path.startsWith(STYLES_DIRECTORY),
    )
    .map(({ path }) => path.slice('.claude/'.length));
}

/** Returns a path to `directory` that is valid in any quoting context: absolute if possible, else relative to `start`. */
export function findUnquotedPath(start: string, directory: string): string | undefined {
  const absolute = process.platform === 'win32' ? directory.replaceAll('\\', '/') : directory;
  // A path of these characters needs no quotes in a shell, in YAML or in a permission rule. The second pattern is slow to compile.
  return [absolute, toRelativePath(start, directory)].find(
    (path) => /^[\w./:+-]+$/.test(path) || /^[\p{L}\p{M}\p{N}_./:+-]+$/u.test(path),
  );
}

function formatSessionPath(
  { directory, clientProjectDirectory, worktreeRoot }: SessionLocation,
  { prefix, path }: ItemPath,
): string {
  const sessionPath = findUnquotedPath(
    prefix.includes('--show-toplevel') ? worktreeRoot : clientProjectDirectory,
    directory,
  );
  const closingQuote = prefix.includes('"') ? '"' : '';
  if (sessionPath)
    return `${isAbsolute(sessionPath) ? sessionPath + closingQuote : prefix + sessionPath}/.claude/${path}`;
  throw new Refusal(
    `Cannot rewrite .claude/${path} for the session, because the path to ${directory} would need quotes.`,
    ['hatrack run <profile> -- --worktree <name>    starts in a worktree, from which the path needs no quotes'],
  );
}

function disableExternalImports(text: string): string {
  return mapImports(text, (importPath) =>
    /^(~\/|\/|\.\.\/|[A-Za-z]:)/.test(importPath) ? `\0${importPath}` : importPath,
  ).replaceAll('@\0', '');
}

function getStyleName({ path, body }: DesiredEntry): string {
  return (
    readFrontmatterField(splitFrontmatter(toText(body)).fields, 'name') ??
    path.slice(STYLES_DIRECTORY.length, -'.md'.length)
  );
}
