import { suggestName } from '../util/suggestions.ts';
import { checkDuplicateNames } from './duplicate-names.ts';
import { checkExpectedProfiles } from './expectations.ts';
import { isInstructionKind } from './kinds.ts';
import { MAX_SUGGESTIONS } from './limits.ts';
import { BASE_PROFILE, type Problem, type Profile, type Section, type Source } from './model.ts';
import { collectOwnDirectives } from './own-directives.ts';
import { createErrorAt, createWarningAt } from './problems.ts';
import { checkProfileTypos } from './profile-typos.ts';
import { checkProfiles } from './profiles.ts';
import { matchesExclusion } from './resolve.ts';
import type { ParsedSource } from './syntax/parse.ts';

/** Each array contains a source's includes, followed by the source itself. */
export interface ParsedLayers {
  user: ParsedSource[];
  root: ParsedSource[];
  scopes: Map<string, ParsedSource[]>;
  personal: ParsedSource[];
  /** The project root is the directory of the user source, which is read as `root`. */
  isUserSourceRoot?: boolean;
}

/** Merges the parsed files into one source, and runs the checks that involve several sections. */
export function assembleSource(layers: ParsedLayers, files: string[], problems: Problem[]): Source {
  const unscopedFiles = [...layers.user, ...layers.root, ...layers.personal];
  const { sections, dormant } = collectSections(layers);
  const source: Source = {
    sections,
    dormant,
    scopes: [...layers.scopes.keys()],
    profiles: mergeProfiles(unscopedFiles, [...sections, ...dormant]),
    options: Object.assign({}, ...unscopedFiles.map((parsed) => parsed.options)),
    own: collectOwnDirectives(unscopedFiles, !!layers.isUserSourceRoot, problems),
    exclusions: unscopedFiles.flatMap((parsed) => parsed.exclusions),
    expectations: unscopedFiles.flatMap((parsed) => parsed.expectations),
    problems,
    files,
    mentionedFiles: new Map(),
  };
  checkDuplicateNames(source.sections, problems);
  checkExclusions(source);
  checkWorkspaces(source);
  checkProfiles(source);
  checkExpectedProfiles(source);
  const declaredProfiles = unscopedFiles.flatMap((parsed) => parsed.profiles.map(([name]) => name));
  checkProfileTypos(source, declaredProfiles);
  return source;
}

/** Lists the sections in application order. An item of a scope is dormant unless `[inherit]` names its kind. */
function collectSections(layers: ParsedLayers): Pick<Source, 'sections' | 'dormant'> {
  const recursiveKinds = layers.root.flatMap((parsed) => parsed.inheritance.recursive);
  const sections = [...layers.user, ...layers.root].flatMap((parsed) => parsed.sections);
  const dormant: Section[] = [];
  for (const scopeFiles of layers.scopes.values()) {
    const inheritedKinds = [...recursiveKinds, ...scopeFiles.flatMap((parsed) => parsed.inheritance.parent)];
    const exclusions = scopeFiles.flatMap((parsed) => parsed.exclusions);
    for (const section of scopeFiles.flatMap((parsed) => parsed.sections)) {
      const profiles = section.profiles.filter(
        (profile) => !exclusions.some((exclusion) => matchesExclusion(exclusion, section, profile)),
      );
      const isActive = isInstructionKind(section.kind) || inheritedKinds.includes(section.kind);
      (isActive ? sections : dormant).push(exclusions.length > 0 ? { ...section, profiles } : section);
    }
  }
  for (const parsed of layers.personal) for (const section of parsed.sections) sections.push(section);
  return { sections, dormant };
}

function mergeProfiles(files: ParsedSource[], sections: Section[]): Map<string, Profile> {
  const profiles = new Map<string, Profile>();
  const ensureProfile = (name: string): Profile =>
    profiles.getOrInsertComputed(name, () => ({ extends: [], exclude: [] }));
  ensureProfile(BASE_PROFILE);
  for (const section of sections) section.profiles.forEach(ensureProfile);
  for (const [name, declaration] of files.flatMap((parsed) => parsed.profiles)) {
    const profile = ensureProfile(name);
    const { extends: parents, exclude, only, when, args, ...values } = declaration;
    Object.assign(profile, values);
    for (const parent of parents) profile.extends.push(parent);
    for (const pattern of exclude) profile.exclude.push(pattern);
    if (only)
      profile.only = { ...(profile.only ?? only), patterns: [...(profile.only?.patterns ?? []), ...only.patterns] };
  }
  return profiles;
}

function checkWorkspaces({ options: { workspaces, commitsSettings }, problems }: Source): void {
  if (workspaces && !commitsSettings)
    problems.push(createErrorAt(workspaces, 'workspaces needs commit = all.', 'Add that option, or remove this line.'));
}

function checkExclusions({ exclusions, sections, dormant, problems }: Source): void {
  if (exclusions.length === 0) return;
  const formatName = (kind: string, profile: string, name: string): string =>
    [kind, profile, name].filter(Boolean).join(':');
  const sectionNames = [...sections, ...dormant].flatMap(({ kind, profiles, name }) =>
    profiles.map((profile) => formatName(kind, profile, name)),
  );
  const lowercaseNames = new Set(sectionNames.map((name) => name.toLowerCase()));
  for (const exclusion of exclusions) {
    const name = formatName(exclusion.kind, exclusion.profile, exclusion.name);
    if (lowercaseNames.has(name.toLowerCase())) continue;
    const hint = suggestName(name, problems.length < MAX_SUGGESTIONS ? sectionNames : [], 'Remove this line.');
    problems.push(createWarningAt(exclusion, `There is no section ${name} to exclude.`, hint));
  }
}
