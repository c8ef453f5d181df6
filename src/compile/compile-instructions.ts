import { join, posix } from 'node:path';
import {
  getPersonalVariantPath,
  isScopeRule,
  PERSONAL_INSTRUCTIONS_PATH,
  ROOT_RULE_PATH,
  TITLE_BLOCK_ID,
  TITLE_PREFIX,
} from '../claude/project-paths.ts';
import { getFileLayer } from '../ownership/audience.ts';
import type { DesiredEntry } from '../ownership/entries.ts';
import type { LayerName } from '../ownership/layers.ts';
import { mapImports, rebaseImport } from '../source/imports.ts';
import { BASE_PROFILE, type Section, type Source } from '../source/model.ts';
import { getBlockId } from '../source/section-identity.ts';
import { AGENTS_FILE_NAME } from '../util/file-names.ts';
import { toRelativePath } from '../util/paths.ts';
import type { CompileContext } from './context.ts';
import { getSectionOrigin } from './origins.ts';
import { assignScopeRulePaths, formatScopeFrontmatter, getScopeTextPath } from './scopes.ts';

/**
 * Returns the instruction blocks of `profile`. `teamSections` is the text of the team's base profile, and
 * `personalSections` is all other text.
 */
export function compileInstructions(
  source: Source,
  profile: string,
  teamSections: Section[],
  personalSections: Section[],
  compileContext: CompileContext,
): DesiredEntry[] {
  const rulePaths = assignScopeRulePaths(source);
  const getTeamPath = (section: Section): string =>
    getScopeTextPath(source, section, rulePaths) ?? compileContext.instructionsPath;
  const pathsWithTeamText = new Set(teamSections.map(getTeamPath));
  const getLayer = (path: string): LayerName =>
    getFileLayer(path, compileContext.teamFiles, !!source.options.commit && pathsWithTeamText.has(path));
  const isTeamFileMasked = compileContext.masksTeamInstructions && !compileContext.isEjecting;
  const personalRootPath =
    [ROOT_RULE_PATH, AGENTS_FILE_NAME].includes(compileContext.instructionsPath) || isTeamFileMasked
      ? getPersonalVariantPath(ROOT_RULE_PATH)
      : PERSONAL_INSTRUCTIONS_PATH;
  const getPersonalPath = (section: Section): string => {
    if (!section.scope) return personalRootPath;
    const path = getTeamPath(section);
    return getLayer(path) === 'project' ? getPersonalVariantPath(path) : path;
  };

  const entries: DesiredEntry[] = [];
  const visitedPaths = new Set<string>();
  const occurrenceCounts = new Map<string, number>();
  const addBlock = (section: Section, path: string, layer: LayerName): void => {
    const origin = { ...getSectionOrigin(section), name: section.scope };
    if (section.scope && !isScopeRule(path) && !visitedPaths.has(path))
      entries.push({ path, selector: { type: 'head' }, body: formatScopeFrontmatter(section.scope), layer, origin });
    visitedPaths.add(path);
    const id = getBlockId(section);
    const occurrence = (occurrenceCounts.get(path + id) ?? 0) + 1;
    occurrenceCounts.set(path + id, occurrence);
    const body = mapImports(section.body, (importPath) =>
      rebaseImport(
        importPath,
        layer === 'project' ? getTeamImportDirectory(section, compileContext) : section.file.directory,
        posix.dirname(path),
        (file) => !!source.mentionedFiles.get(section)?.includes(file),
      ),
    );
    const uniqueId = occurrence === 1 ? id : `${id} ${occurrence}`;
    entries.push({ path, selector: { type: 'block', id: uniqueId }, body, layer, origin });
  };

  const { agentsFileHiddenBy, isForSession } = compileContext;
  // `run` masks CLAUDE.local.md, which then hides nothing.
  const isAgentsFileHidden = !!agentsFileHiddenBy && !(isForSession && agentsFileHiddenBy === 'personal-instructions');
  // A session would get an undeployed block of AGENTS.md in addition to the rule that repeats it.
  for (const section of teamSections.filter(({ scope }) => scope || !(isForSession && isAgentsFileHidden)))
    addBlock(section, getTeamPath(section), getLayer(getTeamPath(section)));
  for (const section of teamSections.filter(({ scope }) => !scope)) {
    if (agentsFileHiddenBy === 'team-file') addBlock(section, ROOT_RULE_PATH, getLayer(getTeamPath(section)));
    else if (isTeamFileMasked || isAgentsFileHidden) addBlock(section, personalRootPath, 'personal');
  }
  if (profile !== BASE_PROFILE)
    entries.push({
      path: personalRootPath,
      selector: { type: 'block', id: TITLE_BLOCK_ID },
      body: TITLE_PREFIX + profile,
      layer: 'personal',
    });
  for (const section of personalSections) addBlock(section, getPersonalPath(section), 'personal');
  return entries;
}

/**
 * A team file has the same bytes in every checkout. It therefore names a package in the checkout's own `node_modules`,
 * even if a worktree resolves the package in that of the main checkout.
 */
function getTeamImportDirectory({ file }: Section, { root, worktreeRoot }: CompileContext): string {
  if (!file.isPackaged || !file.directory.startsWith('../')) return file.directory;
  const pathInWorktree = toRelativePath(worktreeRoot, join(root, file.directory));
  const [, packagePath] = /^\.\.\/(?:.*?\/)??(node_modules\/.*)/.exec(pathInWorktree) ?? [];
  return packagePath ? toRelativePath(root, join(worktreeRoot, packagePath)) : file.directory;
}
