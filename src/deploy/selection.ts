import { mergeSettings, type SettingsLayer, toSettingsLayer } from '../claude/settings-merge.ts';
import { listGrants } from '../compile/grants.ts';
import { compileWorkspaceProfile } from '../compile/read-context.ts';
import { listRestrictions } from '../guards/restricting-settings.ts';
import { listWeakenings } from '../guards/weakening.ts';
import { isProjectTrusted } from '../project/trust.ts';
import { readUnmanagedGuards } from '../session/guards/unmanaged-guards.ts';
import { createGuardDependencyTest, hasGuard, isUserOwned } from '../source/guards.ts';
import { BASE_PROFILE, type Section, type Source, type SourceFile } from '../source/model.ts';
import { createOwnSectionTest, isOwnFile, listOwnLayers } from '../source/own-directives.ts';
import { formatPosition } from '../source/problems.ts';
import { hasProfile } from '../source/profiles.ts';
import { resolveProfile } from '../source/resolve.ts';
import type { Project } from '../state/project.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { matchesCondition } from './match-condition.ts';

/** The profile that applies if a command names none, and why. */
export interface Selection {
  profile: string;
  reason: 'named' | 'when' | 'default' | 'project-default' | 'fallback';
  /** The directive that selects the profile, with its position. */
  directive?: string;
  /** The file that contains `directive`. */
  file?: SourceFile;
}

interface SelectionContext {
  workspace: Workspace;
  source: Source;
  currentProfile: string | undefined;
}

/** A deployed profile remains selected unless it was selected automatically, or `isAutomatic` (`--auto`) is set. */
export function resolveSelection(
  { workspace, source, currentProfile }: SelectionContext,
  isAutomatic = !!workspace.state.manifest.isAutomatic,
): Selection {
  if (!isAutomatic && currentProfile !== undefined) return { profile: currentProfile, reason: 'named' };
  const selection = selectAutomatically(workspace.project, source);
  const { default: reference } = source.options;
  // The project's default applies once, to a first deploy, so that a pull never switches the profile.
  if (isAutomatic || selection.reason === 'when' || !reference || reference === source.own.default) return selection;
  if (hasOwnPrivileges(source, reference.name) && !workspace.assumesTrust && !isProjectTrusted(workspace.project))
    return selection;
  if (losesOwnGuard(workspace, source, selection.profile, reference.name)) return selection;
  return { profile: reference.name, reason: 'project-default' };
}

/** Whether `replacement` lacks or waives a guard or restriction of the user's that `profile` has. */
function losesOwnGuard(workspace: Workspace, source: Source, profile: string, replacement: string): boolean {
  const listOwnSections = (name: string): Section[] =>
    resolveProfile(
      source,
      name.split(',').map((part) => part.trim()),
    ).sections.filter(isUserOwned);
  const sections = listOwnSections(profile);
  const nextSections = listOwnSections(replacement).filter(createOwnSectionTest(source, replacement));
  const isGuardDependency = createGuardDependencyTest(sections, [], source.readProjectFile);
  const isProtected = (section: Section): boolean =>
    hasGuard(section) ||
    isGuardDependency(section) ||
    (section.kind === 'settings' && listRestrictions(section.data).length > 0);
  if (sections.some((section) => !nextSections.includes(section) && isProtected(section))) return true;

  const addedSections = nextSections.filter((section) => !sections.includes(section));
  const hasOwnExclusion = listOwnLayers(source, replacement).some((layer) =>
    source.profiles.get(layer)?.exclude.some(({ file }) => isOwnFile(file)),
  );
  if (addedSections.length === 0 && !hasOwnExclusion) return false;
  const listWaivers = (name: string): string[] =>
    compileWorkspaceProfile(workspace, source, name).waivers.flatMap(({ isPersonal, position }) =>
      isPersonal ? position : [],
    );
  if (!new Set(listWaivers(replacement)).isSubsetOf(new Set(listWaivers(profile)))) return true;

  // A looser restriction has no waiver.
  const toSettings = (list: Section[]): SettingsLayer[] =>
    list.filter(({ kind }) => kind === 'settings').map(toSettingsLayer);
  const { userSettings } = readUnmanagedGuards(workspace, {}, addedSections);
  const settings = mergeSettings([...userSettings.map((value) => ({ value })), ...toSettings(sections)]);
  const protection = { guards: listRestrictions(settings), getOwnerSettings: () => settings, isUserOwned: true };
  return listWeakenings(mergeSettings(toSettings(addedSections)), protection, () => settings).length > 0;
}

/** Whether the user's own sources give `profile` any `args` or grants that base lacks. */
function hasOwnPrivileges(source: Source, profile: string): boolean {
  const layers = listOwnLayers(source, profile).filter((layer) => layer !== BASE_PROFILE);
  const sections = source.sections.filter(
    ({ file, profiles }) => isOwnFile(file) && profiles.some((name) => layers.includes(name)),
  );
  return source.own.args.some((line) => layers.includes(line.profile)) || listGrants(sections, () => false).length > 0;
}

/** Returns the profile that the user's own sources select in `project`. */
export function selectAutomatically(project: Project, source: Source): Selection {
  const { conditions, default: reference } = source.own;
  const match = conditions.findLast((condition) => matchesCondition(project, condition));
  if (match) {
    const directive = `when = ${match.subject}:${match.pattern}, at ${formatPosition(match)}`;
    return { profile: match.profile, reason: 'when', directive, file: match.file };
  }
  if (!reference?.name.split(',').every((name) => hasProfile(source, name.trim())))
    return { profile: BASE_PROFILE, reason: 'fallback' };
  const directive = `default = ${reference.name}, at ${formatPosition(reference)}`;
  return { profile: reference.name, reason: 'default', directive, file: reference.file };
}

/** Whether later deploys select the profile again. */
export function isAutomaticSelection({ reason }: Selection): boolean {
  return reason !== 'named' && reason !== 'project-default';
}
