import { openProject } from '../project/open-project.ts';
import { ConflictError, executeChange, previewChange } from '../reconcile/execute.ts';
import type { Plan } from '../reconcile/plan/request.ts';
import type { ConflictChoices } from '../state/change-request.ts';
import type { Project } from '../state/project.ts';
import { Refusal } from '../util/errors.ts';
import { withAutomaticFetch } from './fetching.ts';
import type { Invocation } from './invocation.ts';
import { createProgressReporter } from './print.ts';
import { escapeControlCharacters, isTerminal } from './style.ts';

export function canPrompt(invocation: Invocation): boolean {
  return isTerminal(0) && isTerminal(1) && !invocation.hasFlag('json');
}

/** Runs `planner` and applies the plan, except in a dry run. On a terminal, prompts if a live session blocks it. */
export async function runChange<P extends Plan>(
  invocation: Invocation,
  planner: (project: Project, choices: ConflictChoices) => P,
  project = openProject(invocation.root),
  expectedRewrites: string[] = [],
): Promise<P> {
  const choices = { force: invocation.hasFlag('force'), keepMemory: invocation.hasFlag('keepMemory') };
  if (invocation.hasFlag('dryRun'))
    return withAutomaticFetch(() => previewChange(project, (currentProject) => planner(currentProject, choices)));
  const executeWithChoices = (extraChoices: ConflictChoices): Promise<P> =>
    withAutomaticFetch(() =>
      executeChange(project, (currentProject) => planner(currentProject, { ...choices, ...extraChoices }), {
        progress: createProgressReporter('Writing'),
        expectedRewrites,
      }),
    );
  try {
    return await executeWithChoices({});
  } catch (error) {
    const [firstConflict, ...otherConflicts] = error instanceof ConflictError ? error.conflicts : [];
    if (
      firstConflict?.cause !== 'live-session' ||
      otherConflicts.length > 0 ||
      !canPrompt(invocation) ||
      invocation.hasFlag('watch')
    )
      throw error;
    return executeWithChoices(await promptForMemoryChoice(firstConflict.detail ?? '', invocation.profile));
  }
}

async function promptForMemoryChoice(sessions: string, profile = '<profile>'): Promise<ConflictChoices> {
  const { select } = await import('@clack/prompts');
  const answer = await select({
    message: escapeControlCharacters(`Claude Code is running with this memory: ${sessions}.`),
    options: [
      { value: 'keep', label: 'Change the files now, and memory at the next deploy' },
      { value: 'move', label: 'Move the memory anyway', hint: 'its next notes go to the new profile' },
      { value: 'stop', label: 'Change nothing', hint: `hatrack run ${profile} starts a separate session` },
    ],
  });
  if (answer !== 'keep' && answer !== 'move') throw new Refusal('Nothing was changed.');
  return answer === 'keep' ? { keepMemory: true } : { moveMemory: true };
}
