import { join } from 'node:path';
import { compileWorkspaceProfile } from '../../compile/read-context.ts';
import { createClone } from '../../deploy/clone-sessions.ts';
import { findDormantGuards } from '../../deploy/dormant-guards.ts';
import { estimateSectionTokens } from '../../deploy/profile-list.ts';
import { computeDigest } from '../../documents/digest.ts';
import type { Waiver } from '../../guards/waivers.ts';
import { loadValidSource } from '../../load/load-valid-source.ts';
import type { DesiredEntry } from '../../ownership/entries.ts';
import { isTeamLayer } from '../../ownership/layers.ts';
import { discoverFiles } from '../../project/discover.ts';
import { findMainCheckoutPersonalSource, hasPersonalSource, hasUserSource } from '../../project/source-locations.ts';
import { BASE_PROFILE, type Problem, type Source } from '../../source/model.ts';
import { createErrorAt } from '../../source/problems.ts';
import { resolveProfile } from '../../source/resolve.ts';
import { findValuePosition } from '../../source/syntax/data.ts';
import type { Project } from '../../state/project.ts';
import { lstatIfExists } from '../../system/files.ts';
import { SOURCE_FILE_NAME } from '../../util/file-names.ts';
import { isTracked } from '../../util/git-types.ts';
import { findSecrets } from '../../util/secrets.ts';
import { openWorkspace, type Workspace } from '../../workspace/workspace.ts';
import { findDanglingReferences } from './dangling-references.ts';
import { createFileError, findDrift } from './drift.ts';
import { findWeakenedGuards } from './guard-invariant.ts';
import { findUnrunnableGuardScripts } from './guard-scripts.ts';
import { findDisabledHooks, findUncommittedGuards, findVoidedTeamSettings } from './guards.ts';
import { isPolicyRepository } from './policy-repository.ts';
import { findUnmetRequirements } from './required-includes.ts';

export interface CheckResult {
  profiles: { name: string; tokens: number; budget: number | null }[];
  problems: Problem[];
  /** The existing sources that were not checked because they are not part of a clone. */
  skipped: ('personal' | 'user')[];
  hasTeamSource: boolean;
  waivers: { guard: string; position: string; profiles: string[] }[];
}

/** Checks only the team source and team files, so that the result is the same on every machine. */
export function checkProject(project: Project, requiredIncludes: string[] = []): CheckResult {
  const workspace = openWorkspace(project, discoverFiles(project), true);
  const loadedSource = loadValidSource(project, workspace.discovery, { isTeamOnly: true });
  const source = { ...loadedSource, sections: loadedSource.sections.filter(({ file }) => !file.personal) };
  const hasTeamSource = source.sections.length > 0 || !!lstatIfExists(join(project.root, SOURCE_FILE_NAME));
  // Without a team source, errors in the personal and user sources are reported instead.
  if (!hasTeamSource) loadValidSource(project, workspace.discovery);
  const compiledProfiles = new Map(
    [...source.profiles.keys()].map((name) => [name, compileWorkspaceProfile(workspace, source, name)]),
  );
  const entriesByProfile = new Map([...compiledProfiles].map(([name, { entries }]) => [name, entries]));
  const teamEntries = compileWorkspaceProfile(workspace, source, BASE_PROFILE).entries.filter(isTeamLayer);
  const isPolicy = requiredIncludes.length === 0 && isPolicyRepository(workspace, source, teamEntries);
  const clone = createClone(workspace);
  const problems = [
    ...source.problems,
    ...findLiteralSecrets(source),
    ...findDormantGuards(project.root, source, 'error'),
    ...(isPolicy ? [] : findDrift(workspace, source, teamEntries)),
    ...findDanglingReferences(workspace, source, entriesByProfile),
    ...findUnrunnableGuardScripts(clone, source, entriesByProfile),
    ...findUncommittedGuards(workspace, source),
    ...findVoidedTeamSettings(workspace, teamEntries),
    ...findWeakenedGuards(clone, compiledProfiles),
    ...findDisabledHooks(clone, source, entriesByProfile),
    ...findUnmetRequirements(clone, source, requiredIncludes),
  ];

  const { profiles, problems: budgetProblems } = checkBudgets(source);
  problems.push(...budgetProblems);
  for (const [name, entries] of entriesByProfile)
    problems.push(...findTeamFileConflicts(workspace, name, entries, teamEntries));
  return {
    profiles,
    problems,
    skipped: listSkippedSources(project),
    hasTeamSource,
    waivers: mergeWaivers([...compiledProfiles.values()].flatMap(({ waivers }) => waivers)),
  };
}

/** Checks the user source, whose directory is the root of `project`. It has no team files. */
export function checkUserSource(project: Project): CheckResult {
  const workspace = openWorkspace(project, discoverFiles(project), true);
  const source = loadValidSource(project, workspace.discovery);
  const compiledProfiles = [...source.profiles.keys()].map((name) => compileWorkspaceProfile(workspace, source, name));
  const { profiles, problems } = checkBudgets(source);
  return {
    profiles,
    problems: [...source.problems, ...problems],
    skipped: [],
    hasTeamSource: false,
    waivers: mergeWaivers(compiledProfiles.flatMap(({ waivers }) => waivers)),
  };
}

function checkBudgets(source: Source): Pick<CheckResult, 'profiles' | 'problems'> {
  const problems: Problem[] = [];
  const profiles: CheckResult['profiles'] = [];
  for (const [name, profile] of source.profiles) {
    const tokens = estimateSectionTokens(resolveProfile(source, [name]).sections);
    const budget = profile.budget ?? source.options.budget;
    if (budget && tokens > budget.tokens) {
      const message = `${name} adds about ${tokens} tokens to each session's start, over its budget of ${budget.tokens}.`;
      const hint = 'Move text into a skill or a scope, which load only when needed, or raise the budget.';
      problems.push(createErrorAt(budget, message, hint));
    }
    profiles.push({ name, tokens, budget: budget?.tokens ?? null });
  }
  return { profiles, problems };
}

/** Profiles that extend one profile share its waivers. */
function mergeWaivers(waivers: Waiver[]): CheckResult['waivers'] {
  const groups = Map.groupBy(waivers, ({ guard, position }) => `${position} ${guard}`);
  return [...groups.values()].map((group) => {
    const { guard, position } = group[0] as Waiver;
    return { guard, position, profiles: [...new Set(group.map(({ profile }) => profile))] };
  });
}

export function listSkippedSources(project: Project): CheckResult['skipped'] {
  const skipped: CheckResult['skipped'] = [];
  if (hasPersonalSource(project.root) || findMainCheckoutPersonalSource(project)) skipped.push('personal');
  if (hasUserSource()) skipped.push('user');
  return skipped;
}

function findLiteralSecrets({ sections, dormant }: Source): Problem[] {
  const dataSections = [...sections, ...dormant].filter(({ data }) => data !== undefined);
  return dataSections.flatMap((section) =>
    findSecrets(section.data).map(({ path, kind }) => {
      const message = `[${section.header}] contains a literal secret (${kind}) at ${path.join('.')}.`;
      const hint = 'Replace it with ${NAME}, and set NAME in the environment.';
      // An excerpt would write the secret to the CI log.
      return { ...createErrorAt(findValuePosition(section, path), message, hint), excerpt: '' };
    }),
  );
}

/** Reports each team file that the personal-layer `entries` of `profile` would modify. */
function findTeamFileConflicts(
  workspace: Workspace,
  profile: string,
  entries: DesiredEntry[],
  teamEntries: DesiredEntry[],
): Problem[] {
  const teamBodies = new Map(teamEntries.map((entry) => [entry.path, entry.body]));
  const isCommitted = (path: string): boolean =>
    isTracked({ gitStatus: workspace.discovery.git?.getStatus(workspace.project.prefix + path) });
  const conflictingEntries = entries.filter((entry) => {
    if (entry.layer !== 'personal' || !(teamBodies.has(entry.path) || isCommitted(entry.path))) return false;
    const teamBody = teamBodies.get(entry.path) ?? workspace.snapshot.getProjectFile(entry.path).content ?? '';
    return entry.selector.type !== 'file' || computeDigest(entry, teamBody) !== computeDigest(entry, entry.body);
  });
  const message = `${profile} cannot be deployed, because it would change this team file.`;
  const paths = new Set(conflictingEntries.map(({ path }) => path));
  return [...paths].map((path) => createFileError(path, message, "Rename the profile's item, or untrack the file."));
}
