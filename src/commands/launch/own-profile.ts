// A profile as the user's own sources define it, which an error in the project's source cannot change.
import { mergeSettings, type SettingsLayer, toSettingsLayer } from '../../claude/settings-merge.ts';
import { listDeployedProfileRenames } from '../../deploy/follow-renames.ts';
import { addProfileArguments } from '../../deploy/profile-arguments.ts';
import { selectAutomatically } from '../../deploy/selection.ts';
import { type Guard, listGuards } from '../../guards/guards.ts';
import { listRestrictions } from '../../guards/restricting-settings.ts';
import type { LoadedSource } from '../../load/load-source.ts';
import { validateSource } from '../../load/validate.ts';
import { findFollowedProject, getInheritedProfile } from '../../project/client-worktrees.ts';
import { readManifest } from '../../project/manifest.ts';
import { findClientConfiguration } from '../../project/open-project.ts';
import { renameInProfileList } from '../../project/profile-renames.ts';
import { createGuardDependencyTest, listSectionGuards } from '../../source/guards.ts';
import { BASE_PROFILE, type Problem, type Section, type Source } from '../../source/model.ts';
import { listOwnLayers } from '../../source/own-directives.ts';
import { getItemKey, resolveProfile } from '../../source/resolve.ts';
import type { Project } from '../../state/project.ts';

export interface OwnProfile {
  layerNames: string[];
  sections: Section[];
  settingsLayers: SettingsLayer[];
  /** Includes the restrictions. */
  guards: Guard[];
}

export function selectOwnProfile(project: Project, source: Source): string {
  const deployedProject = findFollowedProject(project) ?? project;
  const { isAutomatic, profile } = readManifest(deployedProject);
  if (isAutomatic || !profile) return selectAutomatically(deployedProject, source).profile;
  // A live session may have blocked a rename, and `source` has only the new name.
  return listDeployedProfileRenames(deployedProject).reduce(renameInProfileList, profile);
}

/** An error in `source` may have changed the selection, so the deployed profile's `args` then apply instead. */
export function getOwnArguments(project: Project, source: LoadedSource): ReturnType<typeof addProfileArguments> {
  const hasError = source.problems.some(({ severity }) => severity === 'error');
  const profile = hasError
    ? (readManifest(project).profile ?? getInheritedProfile(project))
    : selectOwnProfile(project, source);
  return profile === undefined || findClientConfiguration(project)
    ? { args: [], notices: [] }
    : addProfileArguments(project, source, profile, []);
}

/** Lists the errors because of which `source` may lack some of its guards. */
export function listGuardReadErrors(source: LoadedSource): Problem[] {
  const sections = source.sections.filter(({ kind }) => kind === 'settings' || kind === 'hook');
  const problems = source.hasUnknownGuards ? source.problems : validateSource({ ...source, sections });
  return problems.filter(({ severity }) => severity === 'error');
}

/** Returns a key for each of the user's guards in `source`, each item that they need, and each error that may hide one. */
export function listGuardKeys(project: Project, source: LoadedSource): Set<string> {
  const { guards, sections } = resolveOwnProfile(source, selectOwnProfile(project, source));
  const dependencies = sections.filter(createGuardDependencyTest(sections));
  return new Set([
    ...guards.map(({ id }) => id),
    ...dependencies.map(getItemKey),
    ...listGuardReadErrors(source).map(({ file, line }) => `${file}:${line}`),
  ]);
}

export function resolveOwnProfile(source: Source, profile: string): OwnProfile {
  const layerNames = [...new Set([BASE_PROFILE, ...listOwnLayers(source, profile)])];
  const { sections } = resolveProfile(source, layerNames);
  const settingsLayers = sections.filter(({ kind }) => kind === 'settings').map(toSettingsLayer);
  const settings = mergeSettings(settingsLayers);
  const guards = [
    ...listGuards(settings),
    ...sections.filter(({ kind }) => kind !== 'settings').flatMap(listSectionGuards),
    ...listRestrictions(settings),
  ];
  return { layerNames, sections, settingsLayers, guards };
}
