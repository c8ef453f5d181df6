import { vi } from 'vitest';
import { parseCommandLine } from '../../src/cli/parse.ts';
import { COMMANDS } from '../../src/cli/table.ts';
import { planClean } from '../../src/commands/clean/clean.ts';
import { planUndo } from '../../src/commands/undo/undo.ts';
import { openProjectContext, planDeploy } from '../../src/deploy/plan-deploy.ts';
import { openProject } from '../../src/project/open-project.ts';
import { applyPlan } from '../../src/reconcile/execute.ts';
import { Refusal, UsageError } from '../../src/util/errors.ts';

/** Runs a command line in a sandbox without starting a process. Returns its `data` or the `refusal`, and throws other errors. */
export async function runInProcess(sandbox, ...args) {
  stubEnvironment(sandbox);
  try {
    const { command, invocation } = parseCommandLine([...args, '--root', sandbox.root]);
    return { data: (await (await command.load()).run(invocation, COMMANDS)).data };
  } catch (error) {
    if (error instanceof Refusal || error instanceof UsageError || error.name === 'SourceError')
      return { refusal: error };
    throw error;
  } finally {
    vi.unstubAllEnvs();
  }
}

/** `deploy`, `undo` and `clean` without starting a process, for tests that run hundreds. Each returns its plan. */
export function createInProcessCommands(sandbox) {
  const run = (planner) => {
    stubEnvironment(sandbox);
    try {
      const plan = planner(openProject(sandbox.root));
      applyPlan(plan);
      return plan;
    } finally {
      vi.unstubAllEnvs();
    }
  };
  return {
    deploy: (profile, choices) => run((project) => planDeploy(openProjectContext(project), { profile, ...choices })),
    undo: (choices = {}) => run((project) => planUndo(project, choices)),
    clean: (choices = {}) => run((project) => planClean(project, choices)),
  };
}

function stubEnvironment(sandbox) {
  sandbox.recordTrust();
  vi.stubEnv('HOME', sandbox.home);
  vi.stubEnv('USERPROFILE', sandbox.home);
  vi.stubEnv('XDG_STATE_HOME', sandbox.env.XDG_STATE_HOME);
}
