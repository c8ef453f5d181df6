import { basename, dirname, join, resolve } from 'node:path';
import { anchorSettings } from '../../claude/flag-settings.ts';
import { mergeSettings } from '../../claude/settings-merge.ts';
import { inlineImports } from '../../compile/inline-imports.ts';
import {
  createRuleFragment,
  createTextFragment,
  formatPrompt,
  splitHookOutput,
} from '../../compile/instruction-fragments.ts';
import {
  assertGuardPathsRewritable,
  createPathRewriter,
  findWrappedFile,
  rewriteContentPaths,
  rewriteValuePaths,
} from '../../compile/item-paths.ts';
import { collectOutputs } from '../../compile/outputs.ts';
import {
  buildPluginFiles,
  createJsonFile,
  formatPluginPath,
  indexDataByName,
  listUnsupportedFeatures,
  type PluginFile,
  quotePluginRoot,
  toPluginName,
} from '../../compile/plugin-files.ts';
import { selectProfile } from '../../deploy/select-profile.ts';
import { WHOLE_FILE } from '../../documents/selector.ts';
import { getHookValues, listFrontmatterGuards, listHookGuards } from '../../guards/guards.ts';
import { HOOKS_PATH } from '../../includes/plugin-sections.ts';
import { loadValidSource } from '../../load/load-valid-source.ts';
import type { DesiredEntry } from '../../ownership/entries.ts';
import { discoverFiles } from '../../project/discover.ts';
import { readFileContents } from '../../reader/file-contents.ts';
import { applySteps } from '../../reconcile/apply.ts';
import { planDirectory } from '../../reconcile/plan-directory.ts';
import { createDiskTree } from '../../session/file-tree.ts';
import { createDefaultLaunch } from '../../session/launch-options.ts';
import { resolveSession } from '../../session/resolve-session.ts';
import type { Source } from '../../source/model.ts';
import { formatPattern } from '../../source/patterns.ts';
import { resolveProfile } from '../../source/resolve.ts';
import type { Project } from '../../state/project.ts';
import type { Step } from '../../state/steps.ts';
import { listTree, resolveRealPath, statIfExists } from '../../system/files.ts';
import { withMutex } from '../../system/mutex.ts';
import { Refusal } from '../../util/errors.ts';
import { HATRACK_DIRECTORY, PERSONAL_DIRECTORY, TEMPORARY_FILE_NAME } from '../../util/file-names.ts';
import { isInside } from '../../util/paths.ts';
import { quoteShellWord } from '../../util/text.ts';
import { createServerRenamer } from './rename-servers.ts';

export interface BuiltPlugin {
  profile: string;
  name: string;
  path: string;
  files: string[];
  /** Features that a plugin does not support, and imports of files that are personal, denied or outside the repository. */
  omitted: string[];
}

interface BuildOptions {
  outputDirectory: string | undefined;
  /** Whether unsupported features are omitted. Otherwise they fail the build. */
  canOmitUnsupported: boolean;
}

type Outputs = ReturnType<typeof collectOutputs>;
type PathRewriter = ReturnType<typeof createPathRewriter>;

/** The files in which the client expands `${CLAUDE_PLUGIN_ROOT}`. */
const INTERPOLATED_PATH = /^(commands|skills|agents)\/.*\.md$|^\.lsp\.json$/;

/** Builds `requestedProfile` as a plugin. A plugin is distributed, so it includes no personal content. */
export function buildPlugin(project: Project, requestedProfile: string, options: BuildOptions): BuiltPlugin {
  const discovery = discoverFiles(project);
  const source = loadValidSource(project, discovery, { isTeamOnly: true });
  const profile = selectProfile(source, requestedProfile);
  const resolved = resolveProfile(source, profile.split(','));
  const sections = resolved.sections.filter(({ file }) => !file.personal);
  const outputs = collectOutputs(sections, readFileContents(sections));
  const { hooks: profileHooks, ...settings } = mergeSettings(outputs.settings);
  const { supportedFiles, unsupportedFeatures } = filterSupportedFiles(outputs);

  const name = toPluginName(profile);
  const description = source.profiles.get(profile)?.description ?? `The hatrack profile ${profile}`;
  const itemFiles = buildPluginFiles(name, description, supportedFiles, outputs.languageServers);
  const itemPaths = itemFiles.map(({ path }) => path);
  const rewritePaths = createPathRewriter(itemPaths, formatPluginPath);
  assertGuardPathsRewritable(profileHooks, itemPaths, rewritePaths);
  assertWrappersNeedNoFile(source, profileHooks, itemFiles);
  const { renameInFile, renameInHooks, renameTools } = createServerRenamer(name, outputs.servers);
  const { files, unsupportedPaths } = rewriteItemFiles(itemFiles.map(renameInFile), rewritePaths);
  const unsupported = [
    ...Object.keys(settings),
    ...unsupportedFeatures,
    ...sections
      .filter(({ kind, skillPlugin }) => kind === 'plugin' || skillPlugin)
      .map((section) => `plugin:${section.name}`),
    ...new Set(
      resolved.maskPatterns.map((pattern) => (pattern.isFromOnly ? 'only' : `exclude ${formatPattern(pattern)}`)),
    ),
    ...unsupportedPaths,
  ];
  if (unsupported.length > 0 && !options.canOmitUnsupported)
    throw createUnsupportedError(unsupported, profile, options.outputDirectory);

  const rules = outputs.files.filter(({ section, path }) => section.kind === 'rule' && path.endsWith('.md'));
  const fragments = [...outputs.texts.map(createTextFragment), ...rules.map(createRuleFragment)];
  const settingsLayers = [
    anchorSettings(project.root, settings),
    ...resolveSession(createDiskTree(), createDefaultLaunch(project)).settingsFiles.map(
      ({ owner, file = '', values }) => anchorSettings(owner === 'user' ? dirname(file) : project.root, values),
    ),
  ];
  const inlined = inlineImports({ ...project, git: discovery.git }, fragments, {
    isShared: true,
    settingsLayers,
    cwd: project.root,
  });
  const instructions = buildInstructionHooks(name, renameTools(formatPrompt(inlined.fragments)), itemPaths);
  const { hooks } = mergeSettings([
    { value: instructions.settings },
    { value: profileHooks ? { hooks: renameInHooks(profileHooks) } : {} },
  ]);
  if (hooks) {
    if (itemPaths.includes(HOOKS_PATH))
      throw new Refusal(`A plugin defines its hooks in ${HOOKS_PATH}, and a script has that name.`, [
        'Rename the script.',
      ]);
    const pluginHooks = quotePluginRoot(rewriteValuePaths(hooks, rewritePaths));
    files.push(...instructions.files, createJsonFile(HOOKS_PATH, { hooks: pluginHooks }));
  }
  if (outputs.servers.length > 0) {
    const mcpServers = rewriteValuePaths(indexDataByName(outputs.servers), rewritePaths);
    files.push(createJsonFile('.mcp.json', { mcpServers }));
  }

  const path = resolveOutputDirectory(project, options.outputDirectory ?? `${name}-plugin`);
  withMutex(project.mutexPath, () => applySteps(planPluginDirectory(project, path, files)));
  return {
    profile,
    name,
    path,
    files: files.map((file) => file.path),
    omitted: [...unsupported, ...inlined.omitted, ...inlined.denied],
  };
}

/** A wrapper stays in the project, so its paths are not rewritten to the plugin's `itemFiles`. */
function assertWrappersNeedNoFile({ readProjectFile }: Source, hooks: unknown, itemFiles: PluginFile[]): void {
  const itemGuards = itemFiles.flatMap(({ path, content }) =>
    path.endsWith('.md') ? listFrontmatterGuards(content) : [],
  );
  const guardHooks = getHookValues([...listHookGuards(hooks), ...itemGuards]);
  const file = findWrappedFile(
    guardHooks,
    itemFiles.map(({ path }) => path),
    readProjectFile,
  );
  if (!file) return;
  throw new Refusal(
    `A guard hook runs a wrapper script or task that would not find .claude/${file}, so the hook would allow every call.`,
    ['Run that file from the hook itself.'],
  );
}

/** Removes the files of each item that a plugin does not support at all, and names every unsupported feature. */
function filterSupportedFiles({ files }: Outputs): { supportedFiles: Outputs['files']; unsupportedFeatures: string[] } {
  const features = files.flatMap((file) =>
    listUnsupportedFeatures(file).map((feature) => ({ ...feature, section: file.section })),
  );
  const unsupportedSections = new Set(features.filter(({ isWhole }) => isWhole).map(({ section }) => section));
  return {
    supportedFiles: files.filter(({ section }) => !unsupportedSections.has(section)),
    unsupportedFeatures: features.map(({ name }) => name),
  };
}

/** Rewrites `.claude/` paths in `itemFiles` to plugin paths, and reports those that cannot be rewritten. */
function rewriteItemFiles(
  itemFiles: PluginFile[],
  rewritePaths: PathRewriter,
): { files: PluginFile[]; unsupportedPaths: string[] } {
  const itemPaths = itemFiles.map(({ path }) => path);
  const unsupportedPaths: string[] = [];
  const files = itemFiles.map((file) => {
    if (INTERPOLATED_PATH.test(file.path)) return { ...file, content: rewriteContentPaths(file.content, rewritePaths) };
    if (!file.path.startsWith('hooks/')) return file;
    // CLAUDE_PLUGIN_ROOT is in a hook script's environment, so it can replace another shell variable, but not a literal.
    const rewriteScriptPaths = createPathRewriter(itemPaths, (reference, itemPath) => {
      if (reference.prefix.startsWith('$')) return formatPluginPath(reference);
      if (itemPath !== file.path) unsupportedPaths.push(`the path .claude/${itemPath} in ${file.path}`);
      return `${reference.prefix}.claude/${reference.path}`;
    });
    return { ...file, content: rewriteContentPaths(file.content, rewriteScriptPaths) };
  });
  return { files, unsupportedPaths };
}

function createUnsupportedError(unsupported: string[], profile: string, outputDirectory: string | undefined): Refusal {
  const outputOption = outputDirectory ? ` --out ${quoteShellWord(outputDirectory)}` : '';
  return new Refusal(`A plugin does not support these, so nothing was built: ${unsupported.join(', ')}.`, [
    `hatrack plugin build ${quoteShellWord(profile)}${outputOption} --leave-out    builds it without them`,
  ]);
}

/** A plugin cannot contain instructions, so SessionStart hooks print `prompt`: their output reaches the model. */
function buildInstructionHooks(
  pluginName: string,
  prompt: string,
  itemPaths: string[],
): { files: PluginFile[]; settings: Record<string, unknown> } {
  // The client does not expand variables in hook output, so paths use a placeholder that one more hook defines.
  const placeholder = `<plugin ${pluginName}>`;
  const insertPlaceholders = createPathRewriter(
    itemPaths,
    ({ prefix, path }) => `${placeholder}${prefix.includes('"') ? '"' : ''}/${path}`,
  );
  const text = insertPlaceholders(prompt);
  const files = splitHookOutput(text).map((content, index) => ({ path: `instructions/${index + 1}.md`, content }));
  if (files.length === 0) return { files, settings: {} };
  const commands = files.map(({ path }) => `cat "${formatPluginPath({ prefix: '', path })}"`);
  if (text !== prompt) commands.push(`echo "${placeholder} is the folder \${CLAUDE_PLUGIN_ROOT}"`);
  const hookGroups = commands.map((command) => ({ hooks: [{ type: 'command', command }] }));
  return { files, settings: { hooks: { SessionStart: hookGroups } } };
}

function resolveOutputDirectory(project: Project, directory: string): string {
  const path = resolveRealPath(resolve(directory));
  if ([HATRACK_DIRECTORY, PERSONAL_DIRECTORY].some((name) => isInside(resolveRealPath(join(project.root, name)), path)))
    throw new Refusal(`${path} would be read as a part of the source.`, ['Pass another directory to --out.']);
  return path;
}

/** `directory` must be missing, empty, or an earlier build in which no edited or added file would be overwritten. */
function planPluginDirectory(project: Project, directory: string, files: PluginFile[]): Step[] {
  const entries = files.map(
    ({ path, content, executable }): DesiredEntry => ({
      layer: 'plugin',
      path,
      selector: WHOLE_FILE,
      body: content,
      executable: !!executable,
    }),
  );
  const isFile = statIfExists(directory)?.isDirectory() === false;
  const plan = isFile ? undefined : planDirectory(project, 'plugin', directory, entries);
  if (!plan || (!plan.hasRecordFile && listTree(directory).some((path) => basename(path) !== TEMPORARY_FILE_NAME))) {
    throw new Refusal(`${directory} is not empty, and contains no plugin that hatrack built.`, [
      'Pass an empty or new directory to --out.',
    ]);
  }
  if (plan.editedPaths[0]) {
    throw new Refusal(`${plan.editedPaths[0]} has a manual edit, so nothing was built.`, [
      'Move that file, or pass another directory to --out.',
    ]);
  }
  return plan.steps;
}
