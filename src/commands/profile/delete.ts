import { createProjectContext, planDeploy } from '../../deploy/plan-deploy.ts';
import { buildSourceRewrites } from '../../deploy/source-writes.ts';
import { draftIncludeCleanup } from '../../deploy/unused-includes.ts';
import { loadValidSource } from '../../load/load-valid-source.ts';
import { listMemory } from '../../memory/list.ts';
import { parseSourceScope, type SourceScope } from '../../project/source-locations.ts';
import { createRetainingRequest, type Plan } from '../../reconcile/plan/request.ts';
import { planChange } from '../../reconcile/plan-change.ts';
import { removeProfileSections } from '../../source/edit/profile-references.ts';
import type { Source } from '../../source/model.ts';
import { normalizeProfileName } from '../../source/names.ts';
import { formatPosition } from '../../source/problems.ts';
import type { ConflictChoices } from '../../state/change-request.ts';
import type { Project } from '../../state/project.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { runChange } from '../../terminal/run-change.ts';
import { openProjectOrUserSource } from '../../terminal/user-root.ts';
import { Refusal, UsageError } from '../../util/errors.ts';
import { openWorkspace } from '../../workspace/workspace.ts';
import { findProfileDirectories, readEditableSources } from './definitions.ts';
import { assertNotBase, parseExistingProfileName } from './names.ts';
import {
  buildSourceChange,
  createChangeResult,
  createPackagedProfileError,
  editSources,
  isStillDefined,
} from './source-change.ts';

export async function runDelete(invocation: Invocation, nameArgument: string): Promise<CommandResult> {
  const name = normalizeProfileName(nameArgument);
  assertNotBase(name);
  const scope = parseSourceScope(invocation.hasFlag);
  const plan = await runChange(
    invocation,
    (project, choices) => planDelete(project, name, scope, choices),
    openProjectOrUserSource(invocation.root),
  );
  return createChangeResult(`${invocation.hasFlag('dryRun') ? 'Would delete' : 'Deleted'} ${name}`, plan, invocation);
}

function planDelete(project: Project, name: string, scope: SourceScope | undefined, choices: ConflictChoices): Plan {
  const workspace = openWorkspace(project);
  const source = loadValidSource(project, workspace.discovery);
  parseExistingProfileName(source, name);
  const allSources = editSources(readEditableSources(project, source), ({ rawText, file }) =>
    removeProfileSections(rawText, file, name),
  );
  const allDirectories = findProfileDirectories(project, source, name);
  const scopes = new Set([...allSources, ...allDirectories].map((definition) => definition.scope));
  assertScopeSelected(name, scopes, scope);
  const isSelected = (definition: { scope: SourceScope }): boolean => !scope || definition.scope === scope;
  const isPartial = ![...allSources, ...allDirectories].every(isSelected);
  if (!isPartial) assertUnreferenced(source, name);
  const directories = allDirectories.filter(isSelected);
  const { rewrites, drafts, pruneSteps } = buildSourceChange(
    source,
    allSources.filter(isSelected),
    directories,
    undefined,
  );
  const cleanupDrafts = draftIncludeCleanup(workspace, drafts).drafts;
  for (const [path, draft] of cleanupDrafts) drafts.set(path, draft);
  for (const [path, rewrite] of buildSourceRewrites(project.worktreeRoot, cleanupDrafts)) rewrites.set(path, rewrite);
  const remainingSource = loadValidSource(project, workspace.discovery, { drafts });
  const isRemaining = isStillDefined(remainingSource, name, directories.length > 0);
  if (isRemaining && !isPartial && !scope) throw createPackagedProfileError(name);

  const context = createProjectContext(workspace, source);
  const deployedNames = context.currentProfile?.split(',') ?? [];
  const request = { label: `profile delete ${name}`, rewrites, notices: buildNotices(project, name, isRemaining) };
  const profile = deployedNames.filter((deployedName) => isRemaining || deployedName !== name).join() || undefined;
  const plan = deployedNames.includes(name)
    ? planDeploy({ ...context, source: remainingSource }, { ...choices, profile, auto: !profile }, request)
    : planChange(workspace, { ...createRetainingRequest(workspace.state, ''), ...request, choices });
  return { ...plan, steps: [...plan.steps, ...pruneSteps] };
}

/** A project's profile and a user profile may share a name, and the user's applies in every other project too. */
function assertScopeSelected(name: string, scopes: Set<SourceScope>, scope: SourceScope | undefined): void {
  const hints = [...scopes].map((candidate) => `hatrack profile delete ${name} --${candidate}`);
  if (scope && !scopes.has(scope)) throw new UsageError(`The source of --${scope} has no profile "${name}".`, hints);
  if (!scope && scopes.has('user') && scopes.size > 1)
    throw new UsageError(`Both the user source and this project name the profile "${name}".`, hints);
}

/** Removing the reference instead would remove the deleted profile's guards from the profile that extends it. */
function assertUnreferenced({ profiles }: Source, name: string): void {
  for (const [otherName, profile] of profiles) {
    const reference = [...profile.extends, profile.memory].find((candidate) => candidate?.name === name);
    if (reference && otherName !== name)
      throw new Refusal(`The profile "${otherName}" refers to "${name}", at ${formatPosition(reference)}.`, [
        `hatrack profile edit ${otherName}    to remove that reference first`,
      ]);
  }
}

function buildNotices(project: Project, name: string, isRemaining: boolean): string[] {
  if (isRemaining) return [`Another source or an include still defines ${name}.`];
  const hasNotes = listMemory(project).memories.some(({ profile, notes }) => profile === name && notes.length > 0);
  return hasNotes ? [`The notes of ${name} are kept. To delete them:\nhatrack memory forget ${name}`] : [];
}
