import { suggestName } from '../util/suggestions.ts';
import { MAX_CHAIN_DEPTH, MAX_SUGGESTIONS } from './limits.ts';
import { BASE_PROFILE, type NameReference, type Problem, type Profile, type Section, type Source } from './model.ts';
import { createErrorAt, SourceError } from './problems.ts';

const UNKNOWN_PROFILE_HINT = 'Use a profile that a header or a .hatrack/ directory defines.';

/** Lists the layers of the profiles `names`, lowest first: base, then each profile after those that it extends. */
export function listProfileLayers(
  source: Source,
  names: string[],
  isFollowed: (parent: NameReference) => boolean = () => true,
): string[] {
  const layers = new Set([BASE_PROFILE]);
  // Validation calls this on sources with a cycle or an overlong chain, so both must terminate.
  const visited = new Set(layers);
  const addLayer = (name: string, depth: number): void => {
    if (visited.has(name) || depth > MAX_CHAIN_DEPTH) return;
    visited.add(name);
    for (const parent of source.profiles.get(name)?.extends.filter(isFollowed) ?? []) addLayer(parent.name, depth + 1);
    layers.add(name);
  };
  for (const name of names) addLayer(name, 0);
  return [...layers];
}

/** Returns the profile whose memory the profile `name` uses. */
export function getMemoryOwner(source: Source, name: string): string {
  if (source.options.memory === 'shared') return BASE_PROFILE;
  const owner = source.profiles.get(name)?.memory?.name;
  return owner && owner !== name ? getMemoryOwner(source, owner) : name;
}

export function formatUnknownProfileHint(source: Source, name: string): string {
  const names = [...source.profiles.keys()];
  return suggestName(name, names, names.length > 20 ? UNKNOWN_PROFILE_HINT : `The profiles are ${names.join(', ')}.`);
}

export function checkProfiles(source: Source): void {
  const { profiles, options, problems } = source;
  for (const profile of profiles.values()) {
    for (const reference of [...profile.extends, profile.memory ?? []].flat()) {
      const problem = findUnknownProfileError(source, reference, reference.name);
      if (problem) reportProblem(problems, problem, reference.file.isUserSource ? profile : undefined);
    }
  }
  if (options.default) checkDefaultProfile(source, options.default);
  for (const parent of profiles.get(BASE_PROFILE)?.extends ?? []) {
    problems.push(
      createErrorAt(parent, 'base cannot extend a profile, because every profile extends base.', 'Remove this line.'),
    );
  }
  checkChains(source, 'extends', getParents);
  checkChains(source, 'memory', ({ memory }, name) => (memory && memory.name !== name ? [memory] : []));
}

/** An unknown default profile in the user source is a warning, and the option is ignored. */
function checkDefaultProfile(source: Source, reference: NameReference): void {
  for (const name of reference.name.split(',')) {
    const problem = findUnknownProfileError(source, reference, name.trim());
    if (!problem) continue;
    source.problems.push(reference.file.isUserSource ? { ...problem, severity: 'warning' } : problem);
    if (reference.file.isUserSource) source.options.default = undefined;
  }
}

/** Returns the error for an `extends` chain within `profiles` that exceeds the depth limit, or undefined. */
export function findOverlongChain(profiles: [name: string, Profile][]): Problem | undefined {
  const problems: Problem[] = [];
  return checkChains({ profiles: new Map(profiles), problems }, 'extends', getParents) ? problems.at(-1) : undefined;
}

function getParents(profile: Profile, name: string): NameReference[] {
  return name === BASE_PROFILE ? [] : profile.extends;
}

export function findUnknownProfileError(source: Source, reference: NameReference, name: string): Problem | undefined {
  if (source.profiles.has(name)) return undefined;
  const hint = source.problems.length < MAX_SUGGESTIONS ? formatUnknownProfileHint(source, name) : UNKNOWN_PROFILE_HINT;
  return createErrorAt(reference, `There is no profile "${name}".`, hint);
}

/**
 * Adds `problem` to `problems`. The user source applies to every project, so an invalid reference in it is a warning
 * and disables only `affectedProfile`.
 */
function reportProblem(problems: Problem[], problem: Problem, affectedProfile: Profile | undefined): void {
  if (affectedProfile) affectedProfile.error ??= problem;
  problems.push(affectedProfile ? { ...problem, severity: 'warning' } : problem);
}

/** Throws `SourceError` if one of the profiles `names`, or a profile that they extend, is invalid in this project. */
export function assertProfilesUsable(source: Source, names: string[]): void {
  const errors = listProfileLayers(source, names).flatMap((name) => source.profiles.get(name)?.error ?? []);
  if (errors.length > 0) throw new SourceError(errors);
}

/** Reports each cycle of `option`, and the first chain that exceeds the depth limit. Returns whether such a chain exists. */
function checkChains(
  source: Pick<Source, 'profiles' | 'problems'>,
  option: 'extends' | 'memory',
  getReferences: (profile: Profile, name: string) => NameReference[],
): boolean {
  const depths = new Map<string, number>();
  let isTooDeep = false;
  const computeDepth = (name: string, path: string[]): number => {
    const profile = source.profiles.get(name);
    if (!profile || depths.has(name)) return depths.get(name) ?? 0;
    const chain = [...path, name];
    let depth = 0;
    for (const reference of getReferences(profile, name)) {
      if (isTooDeep) break;
      if (chain.includes(reference.name)) {
        const cycle = [...chain.slice(chain.indexOf(reference.name)), reference.name];
        const message = `"${option}" forms a cycle: ${cycle.join(' → ')}.`;
        const affectedProfile = option === 'extends' ? findUserProfileInCycle(source.profiles, cycle) : undefined;
        reportProblem(
          source.problems,
          createErrorAt(reference, message, 'Remove one of these references.'),
          affectedProfile,
        );
        continue;
      }
      depth = Math.max(depth, 1 + (chain.length > MAX_CHAIN_DEPTH ? 0 : computeDepth(reference.name, chain)));
      if (isTooDeep || path.length + depth <= MAX_CHAIN_DEPTH) continue;
      isTooDeep = true;
      const message = `"${option}" goes deeper than the limit of ${MAX_CHAIN_DEPTH} levels.`;
      source.problems.push(createErrorAt(reference, message, 'Shorten the chain.'));
    }
    depths.set(name, depth);
    return depth;
  };
  for (const name of source.profiles.keys()) computeDepth(name, []);
  return isTooDeep;
}

/** Returns the first profile of `cycle` whose `extends` reference to the next one is in the user source. */
function findUserProfileInCycle(profiles: Source['profiles'], cycle: string[]): Profile | undefined {
  return cycle
    .map((name) => profiles.get(name))
    .find((profile, index) =>
      profile?.extends.some((parent) => parent.name === cycle[index + 1] && parent.file.isUserSource),
    );
}

export function isInBase({ profiles }: Section): boolean {
  return profiles.includes(BASE_PROFILE);
}

/** Whether the source defines `profile`, which may be a comma-separated list of names. */
export function hasProfile({ profiles }: Source, profile: string): boolean {
  return profile.split(',').every((name) => profiles.has(name));
}
