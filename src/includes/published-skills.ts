import { dirname, join, posix } from 'node:path';
import type { OmittedFile } from '../reader/cached-include.ts';
import { readStoredBytes } from '../reader/file-contents.ts';
import type { LoadContext, SourceLocation } from '../reader/read-source.ts';
import { buildStoredSections } from '../reader/stored-items.ts';
import { isJunkFile, listNames } from '../reader/walk.ts';
import { BASE_PROFILE, type Section, type StoredFile } from '../source/model.ts';
import { DEVELOPMENT_REASON, findOmissionReason, listStoredFiles } from './published-files.ts';

/** Lists the names in a directory, given relative to the included directory. */
type ChildLister = (directory: string) => string[];

/** Returns the directories directly in `parent` that contain a skill. */
export function findSkillDirectories(listChildren: ChildLister, parent: string): string[] {
  return listChildren(parent)
    .filter((name) => !name.startsWith('.'))
    .map((name) => posix.join(parent, name))
    .filter((directory) => listChildren(directory).includes('SKILL.md'));
}

/** Returns the skill directories in the subdirectories of `parent`, such as `.curated/` or `engineering/`. */
export function findGroupedSkillDirectories(listChildren: ChildLister, parent: string): string[] {
  return listChildren(parent)
    .filter((name) => !findOmissionReason(name))
    .flatMap((name) => findSkillDirectories(listChildren, posix.join(parent, name)));
}

/**
 * Reads the skill in each of `directories`, and the files beside them that they share. The skill in "." is named
 * `rootName`. Of two directories with one name, the first is read.
 */
export function readPublishedSkills(
  loadContext: LoadContext,
  location: SourceLocation,
  directories: string[],
  rootName: string,
): { sections: Section[]; listOmitted: () => OmittedFile[] } {
  const listChildren: ChildLister = (directory) =>
    listNames(location, join(dirname(location.path), directory)).filter((name) => name !== '.git' && !isJunkFile(name));
  const pathsByName = new Map<string, string>();
  for (const directory of directories)
    pathsByName.getOrInsert(directory === '.' ? rootName : posix.basename(directory), directory);
  const omittedInstructions: OmittedFile[] = [];
  const fileGroups = [...pathsByName].map(([name, directory]) => {
    const files = listStoredFiles(loadContext, location, directory, (child) => !findOmissionReason(child), `${name}/`);
    const unusedFile = findUnusedAgentsFile(files, name);
    if (unusedFile) omittedInstructions.push({ path: posix.join(directory, 'AGENTS.md'), reason: DEVELOPMENT_REASON });
    return files.filter((file) => file !== unusedFile);
  });

  const parents = new Set(directories.filter((path) => path !== '.').map((path) => posix.dirname(path)));
  const siblings = [...parents].flatMap((parent) =>
    listChildren(parent)
      .filter((name) => !name.startsWith('.') && !pathsByName.has(name) && !findOmissionReason(name))
      .map((name) => posix.join(parent, name)),
  );
  for (const path of selectSharedPaths(siblings, fileGroups.flat(), listChildren)) {
    const name = posix.basename(path);
    if (pathsByName.getOrInsert(name, path) === path)
      fileGroups.push(listStoredFiles(loadContext, location, posix.dirname(path), (child) => child === name));
  }

  const readPaths = new Set(pathsByName.values());
  const listOmitted = (directory: string): OmittedFile[] =>
    listChildren(directory).flatMap((name) => {
      const path = posix.join(directory, name);
      if (directories.includes(path) && !readPaths.has(path))
        return { path, reason: `has the same name as ${pathsByName.get(name)}` };
      if (directories.some((skill) => `${skill}/`.startsWith(`${path}/`))) return listOmitted(path);
      if (readPaths.has(path)) return [];
      const isInSkill = readPaths.has(directory) || readPaths.has('.');
      const reason = isInSkill ? findOmissionReason(name) : 'is outside every skill';
      return reason ? { path, reason } : [];
    });
  return {
    sections: fileGroups.flatMap((files) => buildStoredSections('skill', BASE_PROFILE, files)),
    listOmitted: () => [...listOmitted('.'), ...omittedInstructions],
  };
}

/** The client can load a nested `AGENTS.md` as instructions. Returns the skill's own, unless its `SKILL.md` refers to it. */
function findUnusedAgentsFile(files: StoredFile[], skillName: string): StoredFile | undefined {
  const findFile = (name: string): StoredFile | undefined => files.find(({ path }) => path === `${skillName}/${name}`);
  const agentsFile = findFile('AGENTS.md');
  const mainFile = agentsFile && findFile('SKILL.md');
  return mainFile && !readStoredBytes(mainFile).includes('AGENTS.md') ? agentsFile : undefined;
}

/** Returns the `siblings` of skills whose name starts with "_", or that `skillFiles` refer to as `../<name>`. */
function selectSharedPaths(siblings: string[], skillFiles: StoredFile[], listChildren: ChildLister): string[] {
  // Every switch runs this, and most siblings are files such as a README, for which the main files suffice.
  const suffix = siblings.some((path) => listChildren(path).length > 0) ? '.md' : '/SKILL.md';
  let referencedNames: Set<string> | undefined;
  const listReferencedNames = (file: StoredFile): string[] =>
    `${readStoredBytes(file)}`.match(/(?<=\.\.\/)[\w.-]*\w/g) ?? [];
  return siblings.filter((path) => {
    const name = posix.basename(path);
    if (name.startsWith('_')) return true;
    referencedNames ??= new Set(skillFiles.filter((file) => file.path.endsWith(suffix)).flatMap(listReferencedNames));
    return referencedNames.has(name);
  });
}
