import { BASE_PROFILE, type Profile } from '../source/model.ts';
import { formatHeader } from '../source/syntax/header.ts';
import type { ParsedSource } from '../source/syntax/parse.ts';

/**
 * Reassigns the base content of `parsed` to `profiles`, as `[include:P]` requires. With `isRepeat`, the file has
 * already been loaded, so its content for other profiles is dropped.
 */
export function assignToProfiles(parsed: ParsedSource, profiles: string[], isRepeat: boolean): ParsedSource {
  if (!isRepeat && profiles.join() === BASE_PROFILE) return parsed;
  const getTargetProfiles = (name: string): string[] => {
    if (name === BASE_PROFILE) return profiles;
    return isRepeat ? [] : [name];
  };
  return {
    ...parsed,
    sections: parsed.sections
      .map((section) => ({ ...section, profiles: [...new Set(section.profiles.flatMap(getTargetProfiles))] }))
      .filter((section) => section.profiles.length > 0)
      .map((section) => ({ ...section, header: formatHeader(section) })),
    profiles: parsed.profiles.flatMap(([name, profile]) =>
      getTargetProfiles(name).map((targetName): [string, Profile] => [targetName, profile]),
    ),
    exclusions: parsed.exclusions.flatMap((exclusion) =>
      getTargetProfiles(exclusion.profile).map((profile) => ({ ...exclusion, profile })),
    ),
    expectations: parsed.expectations.flatMap((expectation) =>
      getTargetProfiles(expectation.profile).map((profile) => ({ ...expectation, profile })),
    ),
    // Options affect every profile and the team files, so only an include into base may set them.
    options: profiles.includes(BASE_PROFILE) ? parsed.options : {},
  };
}
