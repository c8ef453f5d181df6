import { type DeployPlan, openProjectContext, planDeploy } from '../../deploy/plan-deploy.ts';
import { TrustRequiredError } from '../../deploy/trust-notices.ts';
import { openProject } from '../../project/open-project.ts';
import { createReport } from '../../reconcile/report.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import {
  createJsonOutput,
  type ProblemJson,
  type ReportJson,
  toProblemJson,
  toReportJson,
} from '../../terminal/json.ts';
import { formatProblems } from '../../terminal/problems.ts';
import { isEmptyReport } from '../../terminal/report.ts';
import { canPrompt, runChange } from '../../terminal/run-change.ts';
import { formatSessionReport } from '../../terminal/session-report.ts';
import { UsageError } from '../../util/errors.ts';

interface DeployJson extends ReportJson {
  dryRun: boolean;
  problems: ProblemJson[];
}

export async function run(invocation: Invocation): Promise<CommandResult> {
  const target = invocation.getValue('emit') ?? 'claude';
  if (target.toLowerCase() !== 'claude')
    throw new UsageError(`--emit ${target}: the only supported target is Claude Code.`, [
      'Use --emit claude, or omit the option.',
    ]);
  if (invocation.hasFlag('auto') && invocation.profile !== undefined)
    throw new UsageError(`--auto selects the profile, so it cannot be combined with "${invocation.profile}".`, [
      'Pass only one of them.',
    ]);
  if (!invocation.hasFlag('watch')) return deployProfile(invocation);
  return (await import('./watch.ts')).watchAndDeploy(invocation, deployProfile);
}

export async function deployProfile(invocation: Invocation): Promise<CommandResult> {
  const plan = await deployWithTrustPrompt(invocation);
  const report = createReport(plan);
  const dryRun = invocation.hasFlag('dryRun');
  return {
    data: createJsonOutput<DeployJson>({ dryRun, ...toReportJson(report), problems: plan.warnings.map(toProblemJson) }),
    lines: formatSessionReport(formatHeading(plan, isEmptyReport(report), dryRun), plan, report, invocation),
    errorLines: formatProblems(plan.warnings),
  };
}

/** On a terminal, asks for trust before a deploy that would withhold something. */
async function deployWithTrustPrompt(invocation: Invocation): Promise<DeployPlan> {
  const deploy = (trust: boolean, requiresTrust: boolean): Promise<DeployPlan> =>
    runChange(invocation, (project, choices) => {
      const plan = planDeploy(openProjectContext(project), {
        profile: invocation.profile,
        auto: invocation.hasFlag('auto'),
        trust,
        ...choices,
      });
      if (requiresTrust && plan.withheld.length > 0) throw new TrustRequiredError('The project is not trusted.');
      return plan;
    });
  const shouldPrompt = canPrompt(invocation) && !invocation.hasFlag('dryRun') && !invocation.hasFlag('watch');
  try {
    return await deploy(invocation.hasFlag('trust'), shouldPrompt);
  } catch (error) {
    if (!shouldPrompt || !(error instanceof TrustRequiredError)) throw error;
    const { promptForTrust } = await import('../../terminal/trust-prompt.ts');
    return deploy(await promptForTrust(openProject(invocation.root)), false);
  }
}

function formatHeading({ profile, previousProfile }: DeployPlan, isUnchanged: boolean, isDryRun: boolean): string {
  if (previousProfile !== undefined && previousProfile !== profile)
    return `${isDryRun ? 'Would switch' : 'Switched'} from ${previousProfile} to ${profile}`;
  if (isUnchanged && previousProfile) return `${profile} is up to date`;
  return `${isDryRun ? 'Would deploy' : 'Deployed'} ${profile}`;
}
