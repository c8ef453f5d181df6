import { basename, dirname, join } from 'node:path';
import {
  INSTRUCTIONS_PATH,
  NESTED_INSTRUCTIONS_PATH,
  PERSONAL_SETTINGS_PATH,
  SERVERS_PATH,
} from '../../claude/project-paths.ts';
import { listBuiltInProfiles } from '../../includes/locate.ts';
import { loadSource } from '../../load/load-source.ts';
import { hasAnySource } from '../../project/open-project.ts';
import { getProjectSourceLocation } from '../../project/source-locations.ts';
import { planTrustRecord } from '../../project/trust.ts';
import { createRetainingRequest, type Plan } from '../../reconcile/plan/request.ts';
import { planChange } from '../../reconcile/plan-change.ts';
import { KINDS, type Kind } from '../../source/kinds.ts';
import type { Source } from '../../source/model.ts';
import type { FileRewrite } from '../../state/change-request.ts';
import type { Project } from '../../state/project.ts';
import { listDirectory, lstatIfExists, statIfExists } from '../../system/files.ts';
import { Refusal } from '../../util/errors.ts';
import { AGENTS_FILE_NAME, AICTL_SOURCE_FILE_NAME, SOURCE_FILE_NAME } from '../../util/file-names.ts';
import { filterTeamFiles, openWorkspace, type Workspace } from '../../workspace/workspace.ts';
import { detectProject, type ProjectInfo } from './detect.ts';
import { renderPersonalSource, renderTeamSource } from './template.ts';

export interface InitSummary extends ProjectInfo {
  path: string;
  team: boolean;
  profiles: string[];
  /** The unmanaged configuration that `import` can adopt. */
  existing: string[];
  /** The built-in items whose names the project already uses, as `kind:profile:name`. */
  excluded: string[];
  notices: string[];
}

const INSTRUCTION_PATHS = [INSTRUCTIONS_PATH, NESTED_INSTRUCTIONS_PATH, AGENTS_FILE_NAME, AICTL_SOURCE_FILE_NAME];
const IMPORTABLE_PATHS = [INSTRUCTIONS_PATH, '.claude/', SERVERS_PATH, AICTL_SOURCE_FILE_NAME];

/** Plans the creation of the team source, or of the personal source if `scope` is `local`. */
export function planInit(project: Project, scope: 'team' | 'local' | undefined): Plan & { summary: InitSummary } {
  const team = scope === 'team';
  const isLocal = scope === 'local';
  const { path, label } = getProjectSourceLocation(project, isLocal ? 'local' : 'team');
  if (lstatIfExists(path)) {
    throw new Refusal(`${basename(path)} already exists in ${dirname(path)}.`, [
      team ? `To share its base, set commit = all under [options] in ${label}.` : 'hatrack list    shows its profiles',
    ]);
  }
  const workspace = openWorkspace(project);
  const projectInfo = detectProject(project);
  // A personal source extends the existing profiles, and a team chooses its own.
  const builtInProfiles = team || (isLocal && hasAnySource(project)) ? [] : listBuiltInProfiles();
  const source = loadBuiltInSource(workspace, builtInProfiles);
  const builtInSections = source.sections.filter(({ file }) => file.label.startsWith('builtin:'));
  const hasSettings = (name: string): boolean =>
    !!source.profiles.get(name)?.exclude.length ||
    builtInSections.some(({ kind, profiles }) => kind === 'settings' && profiles.includes(name));
  // A profile's settings and masks cannot be deployed if git tracks the personal settings file.
  const omittedProfiles =
    filterTeamFiles(workspace, {}, [PERSONAL_SETTINGS_PATH]).size > 0 ? builtInProfiles.filter(hasSettings) : [];
  const profiles = builtInProfiles.filter((name) => !omittedProfiles.includes(name));
  const excluded = builtInSections
    .filter(
      ({ kind, name, profiles }) =>
        !omittedProfiles.includes(profiles[0] as string) && isNameInUse(workspace, kind, name),
    )
    .map(({ header }) => header);
  const hasInstructions = INSTRUCTION_PATHS.some((path) => isUnmanagedPath(workspace, path));
  const content = isLocal
    ? renderPersonalSource('local', profiles, excluded)
    : renderTeamSource({
        team,
        builtInProfiles: profiles,
        excluded,
        base: hasInstructions ? undefined : projectInfo,
        hasPreflight: !isNameInUse(workspace, 'command', 'preflight'),
      });

  const rewrite: FileRewrite = { content, expectedHash: null };
  const plan = planChange(workspace, {
    ...createRetainingRequest(workspace.state, 'init'),
    rewrites: new Map([[path, rewrite]]),
  });
  const notices = [
    ...(hasInstructions && !isLocal ? ['[base] is empty, because this project has instructions already.'] : []),
    ...omittedProfiles.map(
      (name) => `builtin:${name} is omitted: it needs ${PERSONAL_SETTINGS_PATH}, which git tracks.`,
    ),
    ...plan.notices,
  ];
  const existing = isLocal ? [] : IMPORTABLE_PATHS.filter((path) => isUnmanagedPath(workspace, path));
  const commands = hasInstructions || isLocal ? [] : projectInfo.commands;
  return {
    ...plan,
    // A personal source may extend a team source that someone else wrote.
    steps: [...(isLocal ? [] : planTrustRecord(project)), ...plan.steps],
    summary: { path: label, ...projectInfo, commands, team, profiles, existing, excluded, notices },
  };
}

function loadBuiltInSource({ project, discovery }: Workspace, names: string[]): Source {
  const content = ['[include]', ...names.map((name) => `builtin:${name}`)].join('\n');
  const drafts = new Map([[join(project.root, SOURCE_FILE_NAME), { content }]]);
  return loadSource(project, discovery, { drafts, isTeamOnly: true });
}

/** Whether `path` exists, and no record covers it or a path inside it. */
function isUnmanagedPath({ project, state }: Workspace, path: string): boolean {
  const isRecorded = state.records.some(
    (record) => record.path === path || record.path.startsWith(path.replace(/\/?$/, '/')),
  );
  return !isRecorded && !!lstatIfExists(join(project.root, path));
}

/** Whether an unmanaged item uses `name`. Commands and skills share a namespace, and letter case is ignored. */
function isNameInUse(workspace: Workspace, kind: Kind, name: string): boolean {
  const namespaceKinds: Kind[] = kind === 'command' || kind === 'skill' ? ['command', 'skill'] : [kind];
  return namespaceKinds.some((otherKind) => {
    const directory = `.claude/${KINDS[otherKind].directory}`;
    const path = join(workspace.project.root, directory);
    const fileName = otherKind === 'skill' ? name : `${name}.md`;
    const entries = KINDS[otherKind].directory && statIfExists(path)?.isDirectory() ? listDirectory(path) : [];
    return entries.some(
      (entry) => entry.name.toLowerCase() === fileName && isUnmanagedPath(workspace, `${directory}/${entry.name}`),
    );
  });
}
