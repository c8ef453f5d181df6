import { BASE_PROFILE, type Source } from '../../source/model.ts';
import { findProfileNameError, normalizeProfileName } from '../../source/names.ts';
import { formatUnknownProfileHint } from '../../source/profiles.ts';
import { parseHeader } from '../../source/syntax/header.ts';
import { Refusal, UsageError } from '../../util/errors.ts';

/** Returns the canonical form of `argument`. Throws `UsageError` unless `[name]` is the header of that profile's text. */
export function parseNewProfileName(argument: string): string {
  const name = normalizeProfileName(argument);
  const nameError = findProfileNameError(name);
  if (nameError) throw new UsageError(`The profile name "${argument}" ${nameError}.`);
  const header = parseHeader(name);
  if (name === BASE_PROFILE || header?.type !== 'section' || header.kind !== 'text')
    throw new UsageError(`The profile name "${argument}" is reserved in the source format.`, ['Choose another name.']);
  return name;
}

export function assertNameUnused({ profiles }: Source, name: string): void {
  if (profiles.has(name))
    throw new Refusal(`There is a profile "${name}" already.`, [`hatrack profile edit ${name}    opens it`]);
}

/** Returns the canonical form of `argument`. Throws `UsageError` if `source` has no such profile. */
export function parseExistingProfileName(source: Source, argument: string): string {
  const name = normalizeProfileName(argument);
  if (source.profiles.has(name)) return name;
  throw new UsageError(`There is no profile "${argument}".`, [formatUnknownProfileHint(source, name)]);
}

export function assertNotBase(name: string): void {
  if (name === BASE_PROFILE) throw new UsageError('base is part of every profile, and cannot be renamed or deleted.');
}
