import { basename } from 'node:path';
import { followRenameInAllCheckouts } from '../../deploy/follow-renames.ts';
import { createProjectContext } from '../../deploy/plan-deploy.ts';
import { resolveProfileSession } from '../../deploy/profile-session.ts';
import { planSourceWrites, type SourceDrafts } from '../../deploy/source-writes.ts';
import { locateUserSource } from '../../load/load-source.ts';
import { loadValidSource } from '../../load/load-valid-source.ts';
import { hasProjectSource } from '../../project/open-project.ts';
import { createRenameRemoval } from '../../project/profile-renames.ts';
import { getProjectSourceLocation, parseSourceScope, type SourceScope } from '../../project/source-locations.ts';
import { createSourceFile } from '../../reader/read-source.ts';
import type { Plan } from '../../reconcile/plan/request.ts';
import type { EffectiveSession } from '../../session/model.ts';
import { appendProfile, setDefaultProfile } from '../../source/edit/profile-sections.ts';
import { BASE_PROFILE, type Problem, type Source } from '../../source/model.ts';
import type { Project } from '../../state/project.ts';
import { readText, resolveRealPath } from '../../system/files.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { createJsonOutput, type ProblemJson, toProblemJson } from '../../terminal/json.ts';
import { formatProblems } from '../../terminal/problems.ts';
import { formatProfileCommand } from '../../terminal/profile-command.ts';
import { DRY_RUN_LINE, formatNotices, formatTruncatedList } from '../../terminal/report.ts';
import { canPrompt, runChange } from '../../terminal/run-change.ts';
import {
  color,
  escapeControlCharacters,
  formatCount,
  formatRow,
  formatTokenCount,
  wrapText,
} from '../../terminal/style.ts';
import { isUserRoot, openProjectOrUserRoot } from '../../terminal/user-root.ts';
import { Refusal, UsageError } from '../../util/errors.ts';
import { openWorkspace } from '../../workspace/workspace.ts';
import { type InstalledItem, listInstalledItems, parseOnlyArgument } from './installed-items.ts';
import { assertNameUnused, parseNewProfileName } from './names.ts';
import { readUseCounts } from './usage.ts';

interface ProfileNewJson {
  dryRun: boolean;
  profile: string;
  source: string;
  only: string[] | null;
  default: boolean;
  total: number;
  saves: number;
  notices: string[];
  problems: ProblemJson[];
}

interface NewProfile {
  name: string;
  scope: SourceScope;
  only: string[] | undefined;
  isDefault: boolean;
}

interface NewProfilePlan extends Plan {
  sourceLabel: string;
  source: Source;
  tokenCount: number;
  problems: Problem[];
}

export async function runNew(invocation: Invocation, nameArgument: string): Promise<CommandResult> {
  if (invocation.hasFlag('fromUsage') && invocation.getValues('only').length > 0)
    throw new UsageError('--only and --from-usage both select the items.', ['Pass only one of them.']);
  const name = parseNewProfileName(nameArgument);
  const project = openProjectOrUserRoot(invocation.root);
  const scope = selectScope(invocation, project);
  const { path, text } = readTargetSource(project, scope);
  const workspace = openWorkspace(project);
  // The draft stands in for a source that does not exist yet.
  const source = loadValidSource(project, workspace.discovery, {
    drafts: new Map([[resolveRealPath(path), { content: text }]]),
  });
  assertNameUnused(source, name);
  const { session: baseSession, compiled } = resolveProfileSession(
    createProjectContext(workspace, source),
    BASE_PROFILE,
  );
  const items = listInstalledItems(baseSession, compiled.resolved.sections);
  const only = await selectItems(invocation, name, items, baseSession, isUserRoot(project) ? undefined : project);
  const isDefault = await decideDefault(invocation, name, scope, !text.trim());
  const profile = { name, scope, only, isDefault };
  const baseTokenCount = baseSession.tokenCount;
  if (!invocation.hasFlag('dryRun')) await followRenameInAllCheckouts(project, name);
  const plan = await runChange(invocation, (currentProject) => planNewProfile(currentProject, profile), project);
  return createResult(profile, plan, baseTokenCount, invocation.hasFlag('dryRun'));
}

/** The list names the user's own items, so it goes into the team's source only on request. */
function selectScope(invocation: Invocation, project: Project): SourceScope {
  const scope = parseSourceScope(invocation.hasFlag);
  if (!isUserRoot(project)) return scope ?? (hasProjectSource(project) ? 'local' : 'user');
  if (scope === undefined || scope === 'user') return 'user';
  throw new UsageError(`--${scope} needs a project, and this directory is none.`, [
    'Run the command in a project, or name one with --root.',
  ]);
}

function readTargetSource(project: Project, scope: SourceScope): { path: string; label: string; text: string } {
  const { path, label } = scope === 'user' ? locateUserSource(project) : getProjectSourceLocation(project, scope);
  return { path, label, text: readText(path) ?? '' };
}

/** Returns the `only` list, or undefined for a profile that hides nothing. */
async function selectItems(
  invocation: Invocation,
  name: string,
  items: InstalledItem[],
  session: EffectiveSession,
  usageProject: Project | undefined,
): Promise<string[] | undefined> {
  const lists = invocation.getValues('only');
  if (lists.length > 0) return parseOnlyArgument(lists.join(), items);
  if (invocation.hasFlag('fromUsage')) return selectUsedItems(items, usageProject);
  if (!canPrompt(invocation) || items.length === 0) return undefined;
  return (await import('./checklist.ts')).promptForItems(name, items, session, usageProject);
}

function selectUsedItems(items: InstalledItem[], usageProject: Project | undefined): string[] {
  const countUses = readUseCounts(usageProject);
  const patterns = items.filter(({ parts }) => countUses(parts) > 0).map(({ pattern }) => pattern);
  if (patterns.length > 0) return patterns;
  throw new Refusal(
    `No transcript${usageProject ? ' of this project' : ''} shows a use of your installed items. Nothing was written.`,
    ['Omit --from-usage to select from a checklist, or name the items with --only.'],
  );
}

async function decideDefault(
  invocation: Invocation,
  name: string,
  scope: SourceScope,
  isNewSource: boolean,
): Promise<boolean> {
  if (invocation.hasFlag('default')) return true;
  if (scope !== 'user') return false;
  const isInteractive = canPrompt(invocation) && invocation.getValues('only').length === 0;
  return isInteractive ? (await import('./checklist.ts')).promptForDefault(name, isNewSource) : isNewSource;
}

function planNewProfile(project: Project, { name, scope, only, isDefault }: NewProfile): NewProfilePlan {
  const workspace = openWorkspace(project);
  const { path, label, text } = readTargetSource(project, scope);
  const loadDraft = (content: string) =>
    loadValidSource(project, workspace.discovery, { drafts: new Map([[resolveRealPath(path), { content }]]) });
  // Another process may have added the name while the checklist was open.
  assertNameUnused(loadDraft(text), name);
  const textWithDefault = isDefault ? setDefaultProfile(text, createSourceFile(path, text), name) : text;
  const content = appendProfile(textWithDefault, name, only);
  const source = loadDraft(content);
  if (!source.profiles.has(name))
    throw new Refusal(`Cannot append a section to ${path}.`, ['Close its last code fence.']);
  const drafts: SourceDrafts = new Map([
    [path, { content }],
    ...(scope === 'team' ? [] : createRenameRemoval(project, scope, name)),
  ]);
  const plan = planSourceWrites(workspace, `profile new ${name}`, drafts);
  const { session, compiled } = resolveProfileSession(createProjectContext(workspace, source), name);
  const effectiveDefault = source.options.default;
  const defaultNotices =
    isDefault && effectiveDefault && effectiveDefault.name !== name
      ? [`In this project the default remains ${effectiveDefault.name}, which ${effectiveDefault.file.label} sets.`]
      : [];
  return {
    ...plan,
    notices: [...plan.notices, ...defaultNotices],
    sourceLabel: label,
    source,
    tokenCount: session.tokenCount,
    problems: [...source.problems, ...compiled.warnings],
  };
}

function createResult(
  profile: NewProfile,
  plan: NewProfilePlan,
  baseTokenCount: number,
  dryRun: boolean,
): CommandResult {
  const { name, scope, only, isDefault } = profile;
  const { sourceLabel, tokenCount, notices, problems } = plan;
  const savedTokens = baseTokenCount - tokenCount;
  const cost = `about ${formatTokenCount(baseTokenCount)} → ${formatTokenCount(tokenCount)} tokens, which saves ${formatCount(savedTokens, 'token')}`;
  return {
    data: createJsonOutput<ProfileNewJson>({
      dryRun,
      profile: name,
      source: sourceLabel,
      only: only ?? null,
      default: isDefault,
      total: tokenCount,
      saves: savedTokens,
      notices,
      problems: problems.map(toProblemJson),
    }),
    lines: [
      color.bold(escapeControlCharacters(`${dryRun ? 'Would create' : 'Created'} ${name} in ${sourceLabel}`)),
      ...formatRow(
        'loads',
        only ? formatTruncatedList(only) || 'none of your installed items' : 'all of your installed items',
      ),
      ...(savedTokens > 0 ? formatRow('session', cost) : []),
      ...(isDefault ? formatRow('default', scope === 'user' ? 'in every repository' : 'in this project') : []),
      ...formatNotices(notices),
      ...(dryRun ? [DRY_RUN_LINE] : formatNextSteps(profile, plan.source)),
    ],
    errorLines: formatProblems(problems),
  };
}

function formatNextSteps({ name, scope, only, isDefault }: NewProfile, source: Source): string[] {
  if (!only) return wrapText(`Next: hatrack profile edit ${name}`);
  if (isDefault)
    return [
      ...wrapText(
        `Next: to deploy ${name} whenever claude starts, run this line and add it to your shell's startup file:`,
      ),
      `  ${color.cyan(formatActivationLine())}`,
      ...wrapText(`Or, in ${scope === 'user' ? 'any' : 'this'} project: hatrack deploy --auto`),
    ];
  return wrapText(`Next${scope === 'user' ? ', in any project' : ''}: ${formatProfileCommand(source, name)}`);
}

function formatActivationLine(): string {
  const shell = basename(process.env.SHELL ?? '');
  if (shell === 'fish') return 'hatrack activate fish | source';
  if (!shell && process.platform === 'win32') return 'hatrack activate powershell | Out-String | Invoke-Expression';
  return `eval "$(hatrack activate ${shell === 'zsh' ? 'zsh' : 'bash'})"`;
}
