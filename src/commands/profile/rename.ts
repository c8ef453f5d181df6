import { dirname, join } from 'node:path';
import { assertNoOrphanedNotes, followRenameInAllCheckouts } from '../../deploy/follow-renames.ts';
import { createProjectContext, planDeploy } from '../../deploy/plan-deploy.ts';
import { loadValidSource } from '../../load/load-valid-source.ts';
import { findPreviousLocations, summarizeMemories } from '../../memory/list.ts';
import { readMemoryLayout } from '../../memory/read-layout.ts';
import { createRenameRecordRewrite, type ProfileRename, renameInProfileList } from '../../project/profile-renames.ts';
import { findMainCheckoutPersonalSource } from '../../project/source-locations.ts';
import { createRetainingRequest, type Plan } from '../../reconcile/plan/request.ts';
import { planChange } from '../../reconcile/plan-change.ts';
import { renameProfileReferences } from '../../source/edit/profile-references.ts';
import { normalizeProfileName } from '../../source/names.ts';
import { hasProfile, listProfileLayers } from '../../source/profiles.ts';
import type { ConflictChoices } from '../../state/change-request.ts';
import { isMainCheckout, type Project } from '../../state/project.ts';
import { listTree, lstatIfExists } from '../../system/files.ts';
import { findIgnoreRules } from '../../system/git.ts';
import { listWorktreeRecords } from '../../system/repository.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { runChange } from '../../terminal/run-change.ts';
import { openProjectOrUserSource } from '../../terminal/user-root.ts';
import { Refusal } from '../../util/errors.ts';
import { isInside, toRelativePath } from '../../util/paths.ts';
import { quoteShellWord } from '../../util/text.ts';
import { openWorkspace } from '../../workspace/workspace.ts';
import { findProfileDirectories, type ProfileDirectory, readEditableSources } from './definitions.ts';
import { assertNameUnused, assertNotBase, parseExistingProfileName, parseNewProfileName } from './names.ts';
import {
  buildSourceChange,
  createChangeResult,
  createPackagedProfileError,
  editSources,
  isStillDefined,
} from './source-change.ts';

export async function runRename(invocation: Invocation, oldName: string, newName: string): Promise<CommandResult> {
  const rename = { from: normalizeProfileName(oldName), to: parseNewProfileName(newName) };
  assertNotBase(rename.from);
  const project = openProjectOrUserSource(invocation.root);
  if (!invocation.hasFlag('dryRun')) await followRenameInAllCheckouts(project, rename.to);
  const plan = await runChange(
    invocation,
    (currentProject, choices) => planRename(currentProject, rename, choices),
    project,
  );
  const verb = invocation.hasFlag('dryRun') ? 'Would rename' : 'Renamed';
  return createChangeResult(`${verb} ${rename.from} to ${rename.to}`, plan, invocation);
}

function planRename(project: Project, rename: ProfileRename, choices: ConflictChoices): Plan {
  const { from, to } = rename;
  const workspace = openWorkspace(project);
  const source = loadValidSource(project, workspace.discovery);
  parseExistingProfileName(source, from);
  assertNameUnused(source, to);
  const editedSources = editSources(readEditableSources(project, source), ({ rawText, file }) =>
    renameProfileReferences(rawText, file, from, to),
  );
  const directories = findProfileDirectories(project, source, from);
  for (const directory of directories) assertIgnoredFilesStayIgnored(project, directory, to);
  const { rewrites, drafts, pruneSteps } = buildSourceChange(source, editedSources, directories, to);
  const renamedSource = loadValidSource(project, workspace.discovery, { drafts });
  if (isStillDefined(renamedSource, from, directories.length > 0)) throw createPackagedProfileError(from);
  if (!renamedSource.profiles.has(to)) throw new Refusal(`The profile "${from}" has no content to rename.`);
  const scopes = new Set([...editedSources, ...directories].map(({ scope }) => scope));
  if (scopes.has('user')) assertNoOrphanedNotes(rename);
  else assertNotesRelinked(project, from);
  if (scopes.has('user')) rewrites.set(...createRenameRecordRewrite(project, 'user', rename));
  else if (scopes.has('local') && isPersonalSourceShared(project))
    rewrites.set(...createRenameRecordRewrite(project, 'local', rename));

  const context = createProjectContext(workspace, source);
  const { currentProfile = '' } = context;
  const request = { label: `profile rename ${from} ${to}`, rewrites, renames: [rename] };
  const isDeployed =
    hasProfile(source, currentProfile) && listProfileLayers(source, currentProfile.split(',')).includes(from);
  const plan = isDeployed
    ? planDeploy(
        { ...context, source: renamedSource },
        { ...choices, profile: renameInProfileList(currentProfile, rename) },
        { ...request, isAutomatic: workspace.state.manifest.isAutomatic },
      )
    : planChange(workspace, { ...createRetainingRequest(workspace.state, ''), ...request, choices });
  return { ...plan, steps: [...plan.steps, ...pruneSteps] };
}

/** No record of the rename would tell a later `memory relink` which profile owns the notes. */
function assertNotesRelinked(project: Project, profile: string): void {
  const location = findPreviousLocations(project).find(
    ({ path }) =>
      !lstatIfExists(path) &&
      summarizeMemories(readMemoryLayout(project, path)).some(
        (memory) => memory.profile === profile && memory.notes.length > 0,
      ),
  );
  if (location)
    throw new Refusal(`${profile} still has notes at this repository's former path, ${location.path}.`, [
      `hatrack memory relink ${quoteShellWord(location.path)}    moves them here`,
    ]);
}

/** Whether `project` reads the main checkout's personal source, which linked worktrees inherit. */
function isPersonalSourceShared(project: Project): boolean {
  if (!isMainCheckout(project)) return !!findMainCheckoutPersonalSource(project);
  return !!project.repository && listWorktreeRecords(project.repository).length > 0;
}

/** An ignore rule that contains the profile's name would no longer hide its files from git. */
function assertIgnoredFilesStayIgnored(project: Project, { scope, path }: ProfileDirectory, newName: string): void {
  const { worktreeRoot, isInGit } = project;
  if (!isInGit || scope === 'local' || !isInside(worktreeRoot, path)) return;
  const files = lstatIfExists(path)?.isDirectory() ? listTree(path) : [''];
  const findRules = (directory: string) => {
    const paths = files.map((file) => toRelativePath(worktreeRoot, join(directory, file)));
    const rules = findIgnoreRules(worktreeRoot, paths).filter(({ pattern }) => !pattern.startsWith('!'));
    const rulesByPath = new Map(rules.map((rule) => [rule.path, rule]));
    return paths.map((repositoryPath) => rulesByPath.get(repositoryPath));
  };
  const newRules = findRules(join(dirname(path), newName));
  // An ignore file inside the directory moves with it.
  const lostRule = findRules(path).find(
    (rule, index) => rule && !newRules[index] && !isInside(path, join(worktreeRoot, rule.file)),
  );
  if (lostRule)
    throw new Refusal(`git ignores ${lostRule.path}, and would not ignore it after the rename.`, [
      `Add a rule for the new path beside ${lostRule.pattern}, at ${lostRule.file}:${lostRule.line}.`,
    ]);
}
