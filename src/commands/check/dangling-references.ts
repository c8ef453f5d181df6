import { join, posix } from 'node:path';
import { CLIENT_WORKTREES_DIRECTORY, isPersonalByName, TEAM_SETTINGS_PATH } from '../../claude/project-paths.ts';
import { toSettingsLayer } from '../../claude/settings-merge.ts';
import { isHookSelector } from '../../documents/selector.ts';
import { listExecutedFiles } from '../../guards/executed-files.ts';
import { listWrappers } from '../../guards/wrappers.ts';
import { createFileExistenceTest } from '../../load/mentions.ts';
import type { DesiredEntry } from '../../ownership/entries.ts';
import { readFileContents } from '../../reader/file-contents.ts';
import { tryRealPath } from '../../reader/read-policy.ts';
import { isFilePath, listImports } from '../../source/imports.ts';
import { isInstructionKind } from '../../source/kinds.ts';
import type { Problem, Section, Source } from '../../source/model.ts';
import { createErrorAt, createPositionLookup, createWarningAt } from '../../source/problems.ts';
import { resolveProfile } from '../../source/resolve.ts';
import { statIfExists } from '../../system/files.ts';
import { toText } from '../../util/content.ts';
import { HATRACK_DIRECTORY } from '../../util/file-names.ts';
import { isTracked } from '../../util/git-types.ts';
import { getValueAt, tryParseJson } from '../../util/json.ts';
import { listPathPrefixes } from '../../util/paths.ts';
import type { Workspace } from '../../workspace/workspace.ts';

/** A path, relative to the project root, that a section depends on. */
interface Reference {
  path: string;
  position: Parameters<typeof createErrorAt>[0];
  type: 'script' | 'import' | 'mention';
}

const PROJECT_ROOT_PREFIX = String.raw`(?:\./|\$CLAUDE_PROJECT_DIR/|\$\{CLAUDE_PROJECT_DIR(?::-[^}]*)?\}/)?`;
const MENTIONED_PATH = new RegExp(
  String.raw`(?<![\w~/.@}-])${PROJECT_ROOT_PREFIX}(\.claude/[\p{L}\w./-]*[\p{L}\w/])(?![\p{L}\w/.-]*[<*{$[…])`,
  'gu',
);

/** Reports the references of each profile to paths that neither a clone nor that profile's entries provide. */
export function findDanglingReferences(
  workspace: Workspace,
  source: Source,
  entriesByProfile: Map<string, DesiredEntry[]>,
): Problem[] {
  const isInClone = createCloneExistenceTest(workspace);
  const isAbsentFromClone = ({ path }: Reference): boolean => !isInClone(path);
  const referencesBySection = new Map<Section, Reference[]>();
  const profilesByReference = new Map<Reference, string[]>();
  const teamReferences = listTeamHookReferences(workspace, source, entriesByProfile).filter(isAbsentFromClone);
  for (const [profile, entries] of entriesByProfile) {
    const deployedPaths = new Set(entries.flatMap(({ path }) => listPathPrefixes(path)));
    const sections = resolveProfile(source, [profile]).sections.filter(({ plugin }) => !plugin);
    const sectionReferences = sections.flatMap((section) =>
      referencesBySection.getOrInsertComputed(section, () => listReferences(section, source).filter(isAbsentFromClone)),
    );
    for (const reference of [...teamReferences, ...sectionReferences]) {
      if (!deployedPaths.has(reference.path)) profilesByReference.getOrInsert(reference, []).push(profile);
    }
  }
  return [...profilesByReference].map(([reference, profiles]) =>
    createReferenceProblem(reference, profiles.length === entriesByProfile.size ? '' : ` in ${profiles.join(', ')}`),
  );
}

function createReferenceProblem({ path, position, type }: Reference, profileSuffix: string): Problem {
  if (type === 'script') {
    const hint = `Commit the script, or store it in ${HATRACK_DIRECTORY}/<profile>/hooks/.`;
    return {
      ...createErrorAt(position, `This hook runs ${path}, which is missing${profileSuffix}.`, hint),
      excerpt: '',
    };
  }
  const subject = type === 'import' ? `The import ${path}` : path;
  return createWarningAt(
    position,
    `${subject} does not exist${profileSuffix}.`,
    'Add the file, or move this text to a profile that has it.',
  );
}

/** Lists the managed scripts that unmanaged team hooks run. Other scripts may be built or installed, so they are ignored. */
function listTeamHookReferences(
  { snapshot }: Workspace,
  source: Source,
  entriesByProfile: Map<string, DesiredEntry[]>,
): Reference[] {
  const settings = snapshot.getProjectFile(TEAM_SETTINGS_PATH);
  const entries = [...entriesByProfile.values()].flat();
  const managedHooks = entries.filter(({ path, selector }) => path === TEAM_SETTINGS_PATH && isHookSelector(selector));
  const managedHookScripts = new Set(managedHooks.flatMap(({ body }) => listHookScripts(tryParseJson(body), source)));
  const managedPaths = new Set(entries.map(({ path }) => path));
  const position = { file: { label: TEAM_SETTINGS_PATH, text: '' }, line: 1 };
  return listSettingsScripts(isTracked(settings) ? tryParseJson(settings.content) : {}, source)
    .filter((path) => managedPaths.has(path) && !managedHookScripts.has(path))
    .map((path) => ({ path, position, type: 'script' }));
}

function createCloneExistenceTest({ project, discovery: { git } }: Workspace): (path: string) => boolean {
  const repositoryPaths = new Set(git?.paths.flatMap(listPathPrefixes));
  const hasFile = createFileExistenceTest({ ...project, git }, false);
  return (path) => {
    if (hasFile(path)) return true;
    const realPath = tryRealPath(join(project.root, path));
    // A clone gets these files from its package manager.
    if (realPath && path.split('/').includes('node_modules')) return true;
    const isDirectory = !!realPath && !!statIfExists(realPath)?.isDirectory();
    return isDirectory && (!git || realPath !== join(project.root, path) || repositoryPaths.has(project.prefix + path));
  };
}

function listReferences(section: Section, source: Source): Reference[] {
  const { kind, file, data } = section;
  if (kind === 'hook' || kind === 'settings')
    return listSettingsScripts(toSettingsLayer(section).value, source).map((path) => ({
      path,
      position: section,
      type: 'script',
    }));
  if (data !== undefined) return [];
  const [storedContent] = section.stored ? readFileContents([section], true).values() : [];
  const body = storedContent === undefined ? section.body : toText(storedContent);
  const getPosition = createPositionLookup({
    ...section,
    body,
    file: storedContent === undefined ? file : { ...file, text: body },
  });
  const imports = (isInstructionKind(kind) ? listImports(body) : [])
    .filter((path) => isFilePath(path) && !/^(\/|~\/|[A-Za-z]:)/.test(path))
    .map(
      (path): Reference => ({
        path: posix.join(file.directory, path),
        position: getPosition(Math.max(body.indexOf(`@${path}`), 0)),
        type: 'import',
      }),
    );
  const mentions = [...body.matchAll(MENTIONED_PATH)].map(
    ({ 1: path = '', index }): Reference => ({
      path: path.replace(/\/$/, ''),
      position: getPosition(index),
      type: 'mention',
    }),
  );
  const references = [...mentions, ...imports].filter(
    ({ path }) => !isPersonalByName(path) && !path.startsWith(CLIENT_WORKTREES_DIRECTORY),
  );
  return [...new Map(references.map((reference) => [reference.path, reference])).values()];
}

function listSettingsScripts(settings: unknown, source: Source): string[] {
  return listHookScripts(getValueAt(settings, ['hooks']), source);
}

/** Lists the files under `.claude/` that `hooks` and their wrappers run. A file that a hook only writes, or tests for, is optional. */
function listHookScripts(hooks: unknown, { readProjectFile }: Source): string[] {
  const wrappedFiles = listWrappers([hooks], readProjectFile).flatMap(({ executedFiles }) => executedFiles);
  const files = [...listExecutedFiles(hooks), ...wrappedFiles].filter(
    ({ path, isOptional }) => path.startsWith('.claude/') && !isOptional,
  );
  return [...new Set(files.map(({ path }) => path))];
}
