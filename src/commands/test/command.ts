import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findClient } from '../../claude/executable.ts';
import { assertManagedSettingsSafe } from '../../claude/probe/managed-settings.ts';
import { compileWorkspaceProfile } from '../../compile/read-context.ts';
import { selectProfile } from '../../deploy/select-profile.ts';
import { TrustRequiredError } from '../../deploy/trust-notices.ts';
import { loadValidSource } from '../../load/load-valid-source.ts';
import { isTeamLayer } from '../../ownership/layers.ts';
import { discoverFiles } from '../../project/discover.ts';
import { openProject } from '../../project/open-project.ts';
import { isProjectTrusted } from '../../project/trust.ts';
import { listWorkspaceDirectories } from '../../project/workspace-directories.ts';
import { BASE_PROFILE, type Source } from '../../source/model.ts';
import { formatPosition, SourceError } from '../../source/problems.ts';
import type { Project } from '../../state/project.ts';
import { createTemporaryDirectory } from '../../system/temporary-directory.ts';
import { createErrorResult } from '../../terminal/errors.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { createJsonOutput, type ProblemJson, toProblemJson } from '../../terminal/json.ts';
import { formatAnnotations, formatProblems } from '../../terminal/problems.ts';
import { formatNotices } from '../../terminal/report.ts';
import { color, escapeControlCharacters, formatCount } from '../../terminal/style.ts';
import { UsageError } from '../../util/errors.ts';
import { openWorkspace } from '../../workspace/workspace.ts';
import { listSkippedSources } from '../check/check-project.ts';
import { isPolicyRepository } from '../check/policy-repository.ts';
import { runSuite, type SuiteResult } from './run-suite.ts';
import { createScratchProject, deployScratchProfile } from './scratch-project.ts';
import { createFileSelector } from './select-files.ts';
import { formatSuiteName, listSuites, type Suite } from './suites.ts';

interface SuiteJson {
  profile: string;
  plainClone: boolean;
  directory: string;
  results: {
    subject: string;
    expected: string;
    actual: string | null;
    cause: string | null;
    hookFailures: string[];
    passed: boolean;
    source: string;
  }[];
}

interface TestJson {
  suites: SuiteJson[];
  problems: ProblemJson[];
  skipped: ('personal' | 'user')[];
}

export async function run(invocation: Invocation): Promise<CommandResult> {
  const project = openProject(invocation.root);
  try {
    const discovery = discoverFiles(project);
    const source = loadValidSource(project, discovery, { isTeamOnly: true });
    const { profile } = invocation;
    const profiles = profile === undefined ? [...source.profiles.keys()] : [selectProfile(source, profile)];
    const workspace = openWorkspace(project, discovery, true);
    const teamEntries = compileWorkspaceProfile(workspace, source, BASE_PROFILE).entries.filter(isTeamLayer);
    // The team files of such a policy exist only in the repositories that include it.
    const isPolicy = source.options.commitsSettings && isPolicyRepository(workspace, source, teamEntries);
    const suites = listSuites(source, profiles, listWorkspaceDirectories(project, discovery, source.options)).filter(
      ({ isPlainClone }) => !(isPlainClone && isPolicy),
    );
    if (suites.length > 0 && !invocation.hasFlag('trust') && !isProjectTrusted(project))
      throw new TrustRequiredError("test runs this project's hooks and servers, but you have not trusted it.", [
        'hatrack test --trust    trusts it for one run',
      ]);
    return formatResult(project, suites.length > 0 ? await runSuites(project, source, suites) : []);
  } catch (error) {
    if (!(error instanceof SourceError)) throw error;
    return { ...createErrorResult(error, invocation), annotations: formatAnnotations(error.problems, project.root) };
  }
}

/** All suites share one copy of the project, in which each profile is deployed in turn. */
async function runSuites(project: Project, source: Source, suites: Suite[]): Promise<SuiteResult[]> {
  const { repository, prefix } = project;
  if (!repository) throw new UsageError('test copies the files that git lists, but this is not a git repository.');
  const executable = findClient();
  assertManagedSettingsSafe();
  using temporaryDirectory = createTemporaryDirectory(join(tmpdir(), 'hatrack-test-'));
  const scratch = await createScratchProject(
    repository,
    prefix,
    temporaryDirectory.path,
    createFileSelector(project, source, suites),
  );
  const suiteResults: SuiteResult[] = [];
  let deployedProfile: string | undefined;
  for (const suite of suites) {
    if (!suite.isPlainClone && suite.profile !== deployedProfile) {
      await deployScratchProfile(scratch, suite.profile, project, source);
      deployedProfile = suite.profile;
    }
    suiteResults.push(await runSuite(executable, source, scratch, suite));
  }
  return suiteResults;
}

function formatResult(project: Project, suiteResults: SuiteResult[]): CommandResult {
  const problems = suiteResults.flatMap((suiteResult) => suiteResult.problems);
  const skipped = listSkippedSources(project);
  const resultCount = suiteResults.flatMap(({ results }) => results).length;
  const summary =
    resultCount > 0
      ? `Test passed: ${formatCount(resultCount, 'expectation')}`
      : 'Nothing to test: no [expect] section of the team source applies';
  const notices = skipped.length > 0 ? [`Skipped the ${skipped.join(' and the ')} source, which a clone lacks.`] : [];
  return {
    data: createJsonOutput<TestJson>({
      suites: suiteResults.map(toSuiteJson),
      problems: problems.map(toProblemJson),
      skipped,
    }),
    annotations: formatAnnotations(problems, project.root),
    lines: [
      ...suiteResults.map(formatSuiteLine),
      ...(problems.length > 0 ? [] : [color.bold(summary)]),
      ...formatNotices(notices),
    ],
    errorLines:
      problems.length > 0
        ? [...formatProblems(problems), `Test failed: ${formatCount(problems.length, 'problem')}.`]
        : [],
    exitCode: problems.length > 0 ? 1 : 0,
  };
}

function formatSuiteLine({ suite, results, problems }: SuiteResult): string {
  const status = problems.length > 0 ? color.red('fail') : color.green('pass');
  const passedCount = results.filter(({ hasPassed }) => hasPassed).length;
  return `${status}  ${escapeControlCharacters(formatSuiteName(suite))}: ${passedCount} of ${results.length}`;
}

function toSuiteJson({ suite, results }: SuiteResult): SuiteJson {
  return {
    profile: suite.profile,
    plainClone: suite.isPlainClone,
    directory: suite.directory,
    results: results.map(({ expectation, actual, cause, hookFailures, hasPassed }) => ({
      subject: expectation.text,
      expected: expectation.outcome,
      actual: actual ?? null,
      cause: cause || null,
      hookFailures,
      passed: hasPassed,
      source: formatPosition(expectation),
    })),
  };
}
