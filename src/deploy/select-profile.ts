import { listBuiltInProfiles } from '../includes/locate.ts';
import { BASE_PROFILE, type Source } from '../source/model.ts';
import { normalizeProfileName } from '../source/names.ts';
import { assertProfilesUsable, formatUnknownProfileHint } from '../source/profiles.ts';
import { UsageError } from '../util/errors.ts';

/**
 * Validates and normalizes `requestedProfile`, which may be a comma-separated list. If it is undefined, selects
 * `deployedProfile`, then the source's default, then base.
 */
export function selectProfile(source: Source, requestedProfile: string | undefined, deployedProfile?: string): string {
  if (requestedProfile?.replaceAll(',', '').trim() === '')
    throw new UsageError('The profile name is empty.', [formatUnknownProfileHint(source, '')]);
  const selection = requestedProfile ?? deployedProfile ?? source.options.default?.name ?? BASE_PROFILE;
  const rawNames = selection.split(',').filter((name) => name.trim());
  const names = [...new Set(rawNames.map(normalizeProfileName))];
  const unknownName = names.find((name) => !source.profiles.has(name));
  if (unknownName === undefined) {
    assertProfilesUsable(source, names);
    return names.filter((name) => name !== BASE_PROFILE).join(',') || BASE_PROFILE;
  }
  if (requestedProfile !== undefined) {
    const hints = [formatUnknownProfileHint(source, unknownName)];
    if (listBuiltInProfiles().includes(unknownName))
      hints.push(`For the built-in one, add builtin:${unknownName} under [include].`);
    throw new UsageError(`There is no profile "${unknownName}".`, hints);
  }
  const canSelect = source.own.default || source.own.conditions.length > 0;
  throw new UsageError(`The deployed profile "${unknownName}" is not in the source any more, or not on this branch.`, [
    ...(canSelect ? ['hatrack deploy --auto    switches to the automatic profile'] : []),
    'hatrack deploy base    removes its files and keeps its memory',
  ]);
}
