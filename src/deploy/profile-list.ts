import { estimateProfileTokens } from '../compile/profile-cost.ts';
import { loadSource } from '../load/load-source.ts';
import { discoverFiles } from '../project/discover.ts';
import { readFileContents } from '../reader/file-contents.ts';
import { isInstructionKind, type Kind } from '../source/kinds.ts';
import { BASE_PROFILE, type Problem, type Section } from '../source/model.ts';
import { formatPattern } from '../source/patterns.ts';
import { resolveProfile } from '../source/resolve.ts';
import type { Project } from '../state/project.ts';
import { SOURCE_FILE_NAME } from '../util/file-names.ts';
import { openProjectContext } from './plan-deploy.ts';
import { resolveProfileSession } from './profile-session.ts';

export interface ListedProfile {
  name: string;
  description: string | null;
  extends: string[];
  /** The user's items that load, or null if the profile has no `only`. */
  only: string[] | null;
  /** The `kind:name` patterns that it removes from lower layers or masks. */
  excludes: string[];
  /** The patterns of items that are hidden from the model but that the user can still invoke. */
  unlists: string[];
  isActive: boolean;
  /** The estimated tokens that the profile, including base, adds to the start of a session. */
  tokens: number;
  /** The estimated tokens that a session starts with on this machine. */
  sessionTokens: number;
  /** Base's total minus this profile's total. */
  savedTokens: number;
  budget: number | null;
  items: { kind: Kind; name: string; fromBase: boolean }[];
}

export function listProfiles(project: Project): { profiles: ListedProfile[]; problems: Problem[] } {
  const context = openProjectContext(project);
  const { source, currentProfile } = context;
  const activeNames = currentProfile?.split(',') ?? [];
  const estimateSessionTokens = (profile: string): number => resolveProfileSession(context, profile).session.tokenCount;
  const baseTokens = estimateSessionTokens(BASE_PROFILE);
  const profiles = [...source.profiles].map(([name, profile]): ListedProfile => {
    const { sections } = resolveProfile(source, [name]);
    const items = sections.filter(({ kind, isCompanion }) => !isInstructionKind(kind) && !isCompanion);
    const sessionTokens = name === BASE_PROFILE ? baseTokens : estimateSessionTokens(name);
    return {
      name,
      description: profile.description ?? null,
      extends: profile.extends.map((parent) => parent.name),
      only: profile.only?.patterns.map(formatPattern) ?? null,
      excludes: profile.exclude.filter(({ isUnlisting }) => !isUnlisting).map(formatPattern),
      unlists: profile.exclude.filter(({ isUnlisting }) => isUnlisting).map(formatPattern),
      isActive: activeNames.includes(name),
      tokens: estimateSectionTokens(sections),
      sessionTokens,
      savedTokens: baseTokens - sessionTokens,
      budget: (profile.budget ?? source.options.budget)?.tokens ?? null,
      items: items.map(({ kind, name, profiles }) => ({ kind, name, fromBase: profiles.includes(BASE_PROFILE) })),
    };
  });
  return { profiles, problems: source.problems };
}

export function estimateSectionTokens(sections: Section[]): number {
  return estimateProfileTokens(sections, readFileContents(sections, true));
}

/** Lists the profile names for shell completion, ignoring problems in the source. */
export function listProfileNames(project: Project): string[] {
  return [...loadSource(project, discoverFiles(project, [SOURCE_FILE_NAME])).profiles.keys()];
}
