import { foldCase, listPathPrefixes } from '../util/paths.ts';
import { KINDS } from './kinds.ts';
import type { Problem, Section, SourceFile } from './model.ts';
import { createErrorAt, formatPosition } from './problems.ts';
import { createSharedNameTest, getSourceId } from './section-identity.ts';

/**
 * Reports duplicate items, and names that collide on a case-insensitive file system. The user, personal and team
 * sources are checked separately: a collision between them is an override, which the resolver handles.
 */
export function checkDuplicateNames(sections: Section[], problems: Problem[]): void {
  const namesByFoldedKey = new Map<string, { name: string; section: Section }>();
  const definitions = new Map<string, Section>();
  const items = sections.filter(({ kind }) => KINDS[kind].mergeMode !== 'adds');
  const hasSharedName = createSharedNameTest(items);
  for (const section of items) {
    if (!hasSharedName(section) && generatesOnlyItsName(section)) continue;
    const { kind, file } = section;
    const owner = getOwner(file);
    for (const name of listGeneratedNames(section)) {
      const foldedKey = `${owner}:${kind}:${foldCase(name)}`;
      const existing = namesByFoldedKey.getOrInsert(foldedKey, { name, section });
      if (existing.name === name) continue;
      const message = `The ${kind} "${name}" differs only in letter case from "${existing.name}" at ${formatPosition(existing.section)}.`;
      problems.push(createErrorAt(section, message, 'Use the same letter case in both, or rename one.'));
      break;
    }
    for (const profile of section.isCompanion ? [] : section.profiles) {
      const key = `${getSourceId(section)}\0${kind}:${profile}:${section.name}`;
      const first = definitions.get(key);
      if (!first) definitions.set(key, section);
      else {
        const message = `The ${kind} "${section.name}" of ${profile} is defined twice: here and at ${formatPosition(first)}.`;
        problems.push(createErrorAt(section, message, 'Remove one, or rename it.'));
      }
    }
  }
}

function getOwner({ isUserSource, personal }: SourceFile): 'user' | 'personal' | 'team' {
  if (isUserSource) return 'user';
  return personal ? 'personal' : 'team';
}

function generatesOnlyItsName({ name, stored }: Section): boolean {
  return !stored && !name.includes('/');
}

/** Lists an item's name and the directories and files that it generates. */
function listGeneratedNames(section: Section): string[] {
  const { kind, name, stored } = section;
  if (generatesOnlyItsName(section)) return [name];
  const paths = kind === 'skill' && stored ? stored.map(({ path }) => path) : [name];
  return paths.flatMap((path) => {
    const prefixes = listPathPrefixes(path);
    if (kind === 'skill') return prefixes;
    return [...prefixes.slice(0, -1).map((directory) => `${directory}/`), path];
  });
}
