import { compileWorkspaceProfile } from '../../compile/read-context.ts';
import { type DeployOptions, type DeployPlan, type ProjectContext, planDeploy } from '../../deploy/plan-deploy.ts';
import { selectProfile } from '../../deploy/select-profile.ts';
import { resolveSelection } from '../../deploy/selection.ts';
import { loadValidSource } from '../../load/load-valid-source.ts';
import { type DesiredState, retainEntry } from '../../ownership/entries.ts';
import { DISCOVERED_FILE_NAMES, discoverFiles } from '../../project/discover.ts';
import type { SourceScope } from '../../project/source-locations.ts';
import { createEmptyPlan } from '../../reconcile/plan/request.ts';
import { appendSections } from '../../source/edit/sections.ts';
import { BASE_PROFILE } from '../../source/model.ts';
import { normalizeProfileName } from '../../source/names.ts';
import { parseHeader } from '../../source/syntax/header.ts';
import type { FileRewrites, PlanOverrides } from '../../state/change-request.ts';
import type { Project } from '../../state/project.ts';
import { lstatIfExists, readText } from '../../system/files.ts';
import { toText } from '../../util/content.ts';
import { UsageError } from '../../util/errors.ts';
import { AICTL_SOURCE_FILE_NAME } from '../../util/file-names.ts';
import { openWorkspace, type Workspace } from '../../workspace/workspace.ts';
import { adoptAictlOutputs, convertAictlSources } from './aictl.ts';
import { withHookDependencyCheck } from './hook-dependencies.ts';
import { addSection, type ImportContext, type ImportResult, mergeResults } from './import-result.ts';
import { importInstructions } from './instructions.ts';
import { importItems } from './items.ts';
import { moveItems } from './move-items.ts';
import { parseSelection } from './selection.ts';
import { importServers } from './servers.ts';
import { importSettings } from './settings.ts';
import { assertNotGitIgnored } from './stored-files.ts';
import { createSymlinkResolver, isUnderSymlink } from './symlinks.ts';
import {
  hasOnlyPersonalSources,
  isPersonalProfile,
  locateTargetSource,
  locateTargetSources,
  type TargetSource,
} from './target-sources.ts';
import { listUnsupportedPaths } from './unsupported-paths.ts';
import { copyUserItems } from './user-items.ts';

export type ImportPlan = DeployPlan &
  Pick<ImportResult, 'adopted' | 'skipped' | 'changedSources'> & { hasRemovedSymlinks?: boolean };

export interface ImportOptions extends DeployOptions {
  /** The source to import into. By default, personal content goes to the personal source. */
  scope?: SourceScope;
}

interface PreparedImport {
  context: ImportContext;
  /** The result of converting aictl's sources and adopting its outputs. */
  aictlResult: ImportResult;
  hasAictlOutputs: boolean;
  /** Whether the default target is a team source that does not exist yet. */
  isNewTeamSource: boolean;
  profileToDeploy: string | undefined;
}

const PREAMBLES: Record<SourceScope, string> = {
  team: `# The source of this project's Claude Code config. After a change, run: hatrack deploy
# A profile can leave out the items in .claude/, which stay where they are:
#
#     [profile:docs]
#     exclude = skill:*, !skill:diagrams, agent:reviewer
`,
  local: '# Your own part of this project, which git never sees. After a change, run: hatrack deploy\n',
  user: '# Your own profiles, for every project. After a change, run: hatrack deploy\n',
};

/** Drafts the sources, then plans a deploy of the drafts, so that an import is a single change that `undo` reverts. */
export function planImport(project: Project, args: string[], options: ImportOptions): ImportPlan {
  const workspace = openWorkspace(project, discoverFiles(project, DISCOVERED_FILE_NAMES));
  const current = workspace.state.manifest.profile;
  const { context, aictlResult, hasAictlOutputs, isNewTeamSource, profileToDeploy } = prepareImport(
    workspace,
    args,
    options,
  );
  let result = mergeResults([aictlResult, runImportSteps(context, options)]);
  assertNotGitIgnored(project, context.targets.team, result);

  const { adopted, adoptedRecords, removedSymlinks, notices } = result;
  const skipped = [...result.skipped, ...listUnsupportedPaths(context, result)];
  // Skipped committed items need a source too, for the profiles that will exclude them.
  if (isNewTeamSource && result.hasSkippedCommittedItem && adopted.length === 0)
    result = mergeResults([result, addSection(context.targets.team, context.profile, '', [])]);
  const changedSources = [...new Set(result.changedSources)];
  if (adopted.length + changedSources.length === 0 && !hasAictlOutputs)
    return { ...createEmptyPlan(project, current), warnings: [], withheld: [], adopted, skipped, changedSources };

  const rewrites = buildRewrites(context, result);
  const source = loadValidSource(project, workspace.discovery, { drafts: rewrites });
  const trust = isNewTeamSource && changedSources.includes(context.targets.team);
  const projectContext = {
    workspace: { ...workspace, assumesTrust: trust },
    adoptedRecords,
    currentProfile: current,
    source,
  };
  const overrides = { label: 'import', rewrites, notices, ...(hasAictlOutputs && { memory: undefined }) };
  const hasRemovedSymlinks = removedSymlinks.length > 0;
  const symlinkOverrides = hasRemovedSymlinks && {
    desired: compileOutsideSymlinks(projectContext, profileToDeploy, overrides, removedSymlinks),
  };
  const plan = planDeploy(
    projectContext,
    { ...options, profile: profileToDeploy, trust },
    // An import into a deployed profile does not count as a deploy by name.
    { ...overrides, ...symlinkOverrides, ...(profileToDeploy !== undefined && { isAutomatic: undefined }) },
  );
  return { ...plan, adopted, skipped, changedSources, hasRemovedSymlinks };
}

/** Parses `args`, migrates aictl's files, loads the source and selects the target sources. */
function prepareImport(workspace: Workspace, args: string[], options: ImportOptions): PreparedImport {
  const { project, discovery, state } = workspace;
  const profile = parseTargetProfile(options.profile);
  const selection = parseSelection(project, args);
  const isPersonal = options.scope ? options.scope !== 'team' : hasOnlyPersonalSources(project);

  const isAictlSelected = !isPersonal && selection.includes(AICTL_SOURCE_FILE_NAME);
  const conversion = mergeResults(isPersonal ? [] : [convertAictlSources(workspace, selection)]);
  const drafts = new Map(conversion.rewrites);
  const teamSourcePath = locateTargetSource(project, 'team').path;
  const isTeamSourceMissing = !lstatIfExists(teamSourcePath) && !drafts.has(teamSourcePath);
  if (isTeamSourceMissing) drafts.set(teamSourcePath, { content: '' });
  const source = loadValidSource(project, discovery, { drafts });
  const aictlOutputs = isAictlSelected && !isTeamSourceMissing ? adoptAictlOutputs(workspace, source) : undefined;
  const aictlResult = mergeResults([conversion, aictlOutputs ?? {}]);

  const targets = locateTargetSources(
    project,
    options.scope,
    isPersonal || isPersonalProfile(workspace, source, profile),
  );
  const isNewTeamSource = isTeamSourceMissing && targets.default === targets.team;
  // The first import deploys its profile, so that the client loads the same configuration as before.
  const initialProfile = isNewTeamSource && profile !== BASE_PROFILE ? profile : undefined;
  const profileToDeploy = aictlOutputs?.profile ?? state.manifest.profile ?? initialProfile;
  const context: ImportContext = {
    workspace,
    source,
    profile,
    selection,
    targets,
    deployedProfiles: (
      profileToDeploy ?? resolveSelection({ workspace, source, currentProfile: undefined }).profile
    ).split(','),
    records: [...state.records, ...aictlResult.adoptedRecords],
    rewrites: new Map(aictlResult.rewrites),
  };
  return { context, aictlResult, hasAictlOutputs: !!aictlOutputs, isNewTeamSource, profileToDeploy };
}

function runImportSteps(context: ImportContext, options: ImportOptions): ImportResult {
  const symlinks = createSymlinkResolver(context.workspace.project);
  const canMoveItems = !context.selection.isImplicit && options.profile !== undefined;
  return mergeResults([
    importInstructions(context),
    withHookDependencyCheck(context, (stepContext) =>
      mergeResults([
        importServers(stepContext),
        importSettings(stepContext),
        importItems(stepContext, symlinks),
        copyUserItems(stepContext),
        canMoveItems ? moveItems(stepContext, symlinks) : {},
      ]),
    ),
  ]);
}

/** Returns `result.rewrites`, plus the new text of each changed source. */
function buildRewrites(context: ImportContext, result: ImportResult): FileRewrites {
  const rewrites = new Map(result.rewrites);
  for (const target of new Set(result.changedSources)) {
    const text = toText(
      rewrites.get(target.path)?.content ?? readText(target.path) ?? createSourceText(context, target),
    );
    const sections = result.sections
      .filter((section) => section.target === target)
      .map(({ header, body }): [string, string] => [header, body]);
    rewrites.set(target.path, { content: appendSections(text, sections) });
  }
  return rewrites;
}

function createSourceText({ workspace, profile }: ImportContext, { scope }: TargetSource): string {
  const optionLines: string[] = [];
  // Imported files that git does not ignore are team files, and `commit = all` preserves that.
  if (workspace.project.isInGit) optionLines.push('commit = all');
  if (profile !== BASE_PROFILE) optionLines.push(`default = ${profile}`);
  const hasOptions = scope === 'team' && optionLines.length > 0;
  return appendSections(PREAMBLES[scope], hasOptions ? [['options', optionLines.join('\n')]] : []);
}

/**
 * Compiles the desired state without the paths under `symlinks`. A symlink still exists while its removal is planned,
 * so the records under it are dropped, and those files are written by the next deploy.
 */
function compileOutsideSymlinks(
  projectContext: ProjectContext,
  requestedProfile: string | undefined,
  overrides: PlanOverrides,
  symlinks: string[],
): DesiredState[] {
  const { workspace, source, adoptedRecords } = projectContext;
  const profile = selectProfile(source, requestedProfile, resolveSelection(projectContext).profile);
  const { entries } = compileWorkspaceProfile(workspace, source, profile, { ...overrides, adoptedRecords });
  const droppedRecords = workspace.state.records.filter(({ path }) => isUnderSymlink(symlinks, path));
  return [
    ...entries.filter(({ path }) => !isUnderSymlink(symlinks, path)),
    ...droppedRecords.map((record) => ({ ...retainEntry(record), record: undefined })),
  ];
}

function parseTargetProfile(name = BASE_PROFILE): string {
  const header = parseHeader(name);
  if (header?.type === 'section' && header.kind === 'text' && header.profiles.length === 1)
    return normalizeProfileName(name);
  throw new UsageError(`"${name}" is not a valid profile name to import into.`, [
    'Specify one name that consists of letters, digits, "_", "-" and ".".',
  ]);
}
