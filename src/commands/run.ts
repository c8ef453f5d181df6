import { formatResumeCommand } from '../claude/transcripts/resume.ts';
import { type RunOptions, runProfile } from '../launch/run-session.ts';
import { openProject } from '../project/open-project.ts';
import { isProjectTrusted, planTrustRecord } from '../project/trust.ts';
import { applySteps } from '../reconcile/apply.ts';
import type { Project } from '../state/project.ts';
import type { Step } from '../state/steps.ts';
import { realPathIfExists } from '../system/files.ts';
import type { CommandResult, Invocation } from '../terminal/invocation.ts';
import { printLines } from '../terminal/print.ts';
import { formatProblems } from '../terminal/problems.ts';
import { formatCommands, formatNotices } from '../terminal/report.ts';
import { canPrompt } from '../terminal/run-change.ts';
import { escapeControlCharacters } from '../terminal/style.ts';
import { UsageError } from '../util/errors.ts';
import { isInside } from '../util/paths.ts';

export async function run(invocation: Invocation): Promise<CommandResult> {
  const project = openProject(invocation.root);
  const env = Object.fromEntries(invocation.getValues('env').map(parseVariableAssignment));
  const trustSteps = (await requestTrust(invocation, project)) ? planTrustRecord(project) : [];
  applySteps(trustSteps);
  // A refused command changes nothing, so a new trust record stays only if the client starts.
  let revertSteps = trustSteps.map(({ path }): Step => ({ type: 'discard', path }));
  const onStart = (): void => {
    revertSteps = [];
  };
  try {
    const { profile, passThroughArguments: args } = invocation;
    return await runInProfile(project, { profile, args, env, onStart });
  } finally {
    applySteps(revertSteps);
  }
}

export async function runInProfile(project: Project, options: Omit<RunOptions, 'announce'>): Promise<CommandResult> {
  const shellDirectory = realPathIfExists('.') ?? project.root;
  const { exitCode, session } = await runProfile(project, {
    ...options,
    announce: ({ commands, warnings, notices }) => {
      printLines(2, [...formatProblems(warnings), ...formatCommands(commands), ...formatNotices(notices)]);
    },
  });
  if (session) {
    const command = formatResumeCommand(session, isInside(project.root, shellDirectory) ? undefined : project.root);
    printLines(2, ['To resume this session in its profile:', escapeControlCharacters(command)]);
  }
  // Only the client writes to stdout.
  return { data: {}, lines: [], isRaw: true, exitCode };
}

/** Returns whether the user trusts `project` from now on, by `--trust` or by an answer on a terminal. */
async function requestTrust(invocation: Invocation, project: Project): Promise<boolean> {
  if (invocation.hasFlag('trust')) return true;
  if (!canPrompt(invocation) || isProjectTrusted(project)) return false;
  return (await import('../terminal/trust-prompt.ts')).promptForTrust(project);
}

function parseVariableAssignment(assignment: string): [string, string] {
  const [, name, value = ''] = /^([A-Za-z_]\w*)=(.*)$/s.exec(assignment) ?? [];
  if (name) return [name, value];
  throw new UsageError(`--env needs NAME=value, but got "${assignment.split('=')[0]}".`, [
    'NAME consists of letters, digits and underscores, and must not start with a digit.',
  ]);
}
