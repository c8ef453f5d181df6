import type { Problem, Profile, Section, Source, SourceFile } from './model.ts';
import { createWarningAt } from './problems.ts';
import { listProfileLayers } from './profiles.ts';
import type { ParsedSource } from './syntax/parse.ts';

/** Whether the user source or the personal source is or includes `file`. */
export function isOwnFile(file: SourceFile): boolean {
  return file.personal || !!file.isAlsoUserSource;
}

/** Whether the user source is or includes `file`. Unlike a personal source, it cannot be part of a downloaded archive. */
export function isUserSourceFile(file: SourceFile): boolean {
  return !!file.isUserSource || !!file.isAlsoUserSource;
}

/** Lists the layers of `profile`, a comma-separated list, following only the `extends` in files that `isOwn` accepts. */
export function listOwnLayers(source: Source, profile: string, isOwn = isOwnFile): string[] {
  const names = profile.split(',').map((name) => name.trim());
  return listProfileLayers(source, names, ({ file }) => isOwn(file));
}

/** Returns a predicate for the user's sections that `profile` has without a project's `extends`. */
export function createOwnSectionTest(source: Source, profile: string): (section: Section) => boolean {
  const layers = listOwnLayers(source, profile);
  return ({ file, profiles }) => isOwnFile(file) && profiles.some((name) => layers.includes(name));
}

/**
 * Collects the directives that only the user's own sources may set, and warns about `when` and `args` elsewhere. With
 * `isUserSourceRoot`, the project's source is the user source.
 */
export function collectOwnDirectives(
  files: ParsedSource[],
  isUserSourceRoot: boolean,
  problems: Problem[],
): Source['own'] {
  const isOwn = ({ file }: { file: SourceFile }): boolean => isUserSourceRoot || isOwnFile(file);
  const own: Source['own'] = { conditions: [], args: [], default: undefined };
  const collect = (profile: string, { when = [], args = [] }: Profile): void => {
    for (const condition of when.filter(isOwn)) own.conditions.push({ ...condition, profile });
    for (const line of args.filter(isOwn)) own.args.push({ ...line, profile });
    for (const [key, [first]] of Object.entries({ when, args })) {
      if (!first || isOwn(first)) continue;
      const hint = 'Move it to your user source or to .context.local.aictx.';
      problems.push(createWarningAt(first, `${key} has no effect in a project's source or its includes.`, hint));
    }
  };
  for (const { profiles, options } of files) {
    for (const [name, declaration] of profiles) collect(name, declaration);
    if (options.default && isOwn(options.default)) own.default = options.default;
  }
  return own;
}
