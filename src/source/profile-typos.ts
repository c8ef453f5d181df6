import { getEditDistance } from '../util/suggestions.ts';
import { MAX_SUGGESTIONS } from './limits.ts';
import { BASE_PROFILE, type Source } from './model.ts';
import { createWarningAt } from './problems.ts';
import { getProfileSections } from './resolve.ts';

/**
 * Warns about a profile name that occurs once and is close to an established name. Any header creates a profile, so a
 * typo would otherwise go unnoticed.
 */
export function checkProfileTypos(source: Source, declaredProfiles: string[]): void {
  const { profiles, problems, options, exclusions } = source;
  if (profiles.size > MAX_SUGGESTIONS) return;
  const references = [
    options.default,
    ...[...profiles.values()].flatMap((profile) => [profile.memory, ...profile.extends]),
  ];
  const mentions = [
    ...declaredProfiles,
    ...references.map((reference) => reference?.name),
    ...exclusions.map(({ profile }) => profile),
  ];
  const isEstablished = (name: string): boolean => {
    const sections = getProfileSections(source, name);
    // The directory of a stored item also declares its profile, which does not count as a second mention.
    const otherMentionCount = mentions.filter((mention) => mention === name).length - (sections[0]?.stored ? 1 : 0);
    return name === BASE_PROFILE || sections.length !== 1 || otherMentionCount > 0;
  };
  const establishedNames = [...profiles.keys()].filter(isEstablished);
  for (const name of profiles.keys()) {
    const [section] = getProfileSections(source, name);
    const intendedName = section && !isEstablished(name) && establishedNames.find((other) => isLikelyTypo(name, other));
    if (!intendedName) continue;
    const hint = `Did you mean "${intendedName}"? If not, add a [profile:${name}] section.`;
    problems.push(createWarningAt(section, `The profile "${name}" is used only here.`, hint));
  }
}

/**
 * Whether `name` is a likely typo of `other`. Short names (`ui`, `ux`) and numbered names differ by one character on
 * purpose.
 */
function isLikelyTypo(name: string, other: string): boolean {
  if (name.replace(/\d/g, '') === other.replace(/\d/g, '') || getEditDistance(name, other) !== 1) return false;
  return name.length > 3 || [...name].sort().join() === [...other].sort().join();
}
