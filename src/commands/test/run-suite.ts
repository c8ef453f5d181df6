import { join } from 'node:path';
import { type CallVerdict, queryVerdicts, type VerdictResult } from '../../claude/probe/verdicts.ts';
import { createGuardDependencyTest } from '../../source/guards.ts';
import type { Expectation, Outcome, Problem, Source, Subject } from '../../source/model.ts';
import { createErrorAt } from '../../source/problems.ts';
import { asArray, asObject, asString, type JsonObject } from '../../util/json.ts';
import { toRelativePath } from '../../util/paths.ts';
import { createFileError } from '../check/drift.ts';
import { completeCall } from './calls.ts';
import type { ScratchProject } from './scratch-project.ts';
import { formatSuiteName, type Suite } from './suites.ts';

export interface ExpectationResult {
  expectation: Expectation;
  /** Undefined if the client reached no verdict. */
  actual: Outcome | undefined;
  cause: string;
  hookFailures: string[];
  hasPassed: boolean;
}

export interface SuiteResult {
  suite: Suite;
  results: ExpectationResult[];
  problems: Problem[];
}

type Item = Subject & { type: 'item' };

/** The list in the client's `init` event that names the items of each kind. */
const INIT_KEYS: Record<Item['kind'], string> = {
  skill: 'skills',
  command: 'slash_commands',
  agent: 'agents',
  mcp: 'mcp_servers',
  plugin: 'plugins',
  tool: 'tools',
};
const UNCOMMITTED_SETTINGS_HINT =
  'A plain clone has only the team files. Set commit = all under [options], run hatrack deploy, and commit the result.';
const COMMITTED_SETTINGS_HINT =
  'Correct the policy, or run hatrack check: it names each team file that is out of date or that git ignores.';

/** Tests `suite` on what is deployed in `scratch`, with one start of the client. */
export async function runSuite(
  executable: string,
  source: Source,
  scratch: ScratchProject,
  suite: Suite,
): Promise<SuiteResult> {
  const { root, worktreeRoot, homeDirectory } = scratch;
  const callSubjects = suite.expectations.map(({ subject }) => subject).filter((subject) => subject.type === 'call');
  const verdictResult = await queryVerdicts(executable, {
    homeDirectory,
    worktreeRoot,
    directories: [join(root, suite.directory), root, worktreeRoot],
    calls: callSubjects.map((call) => completeCall(call, root, homeDirectory)),
    disabledServers: listUnusedServers(source, callSubjects),
  });
  const { session } = verdictResult;
  const removeScratchPaths = (text: string): string => text.replaceAll(root, '.').replaceAll(homeDirectory, '~');
  const verdicts = new Map<Subject, CallVerdict | undefined>(
    callSubjects.map((subject, index) => [subject, session?.verdicts[index]]),
  );
  // After a deploy, a subdirectory also has the root's form of each hook, which fails there while its fallback runs.
  const hasFallbackHooks = !suite.isPlainClone && suite.directory !== '.';
  const results = suite.expectations.map((expectation): ExpectationResult => {
    const { subject } = expectation;
    const verdict = verdicts.get(subject);
    const actual = session && subject.type === 'item' ? getItemState(subject, session.init) : verdict?.decision;
    const hookFailures = hasFallbackHooks ? [] : (verdict?.hookFailures.map(removeScratchPaths) ?? []);
    const hasPassed = actual === expectation.outcome && hookFailures.length === 0;
    return { expectation, actual, cause: removeScratchPaths(verdict?.cause ?? ''), hookFailures, hasPassed };
  });
  const problems = [
    ...listSettingsProblems(suite, verdictResult, root),
    ...(session
      ? results.flatMap((result) => listFailures(source, suite, result, scratch.omittedFileCount))
      : [createHandshakeError(suite, verdictResult)]),
  ];
  return { suite, results, problems };
}

/** A server starts only if a call or a guard uses it. */
function listUnusedServers({ sections }: Source, calls: { tool: string }[]): string[] {
  const isGuardDependency = createGuardDependencyTest(sections);
  const isCalled = (name: string): boolean =>
    calls.some(({ tool }) => tool.startsWith(`mcp__${name.replace(/[^\w-]/g, '_')}__`));
  return sections
    .filter((section) => section.kind === 'mcp' && !isGuardDependency(section))
    .map(({ name, plugin }) => (plugin ? `plugin:${name}` : name))
    .filter((name) => !isCalled(name));
}

function getItemState({ kind, name }: Item, init: JsonObject): Outcome {
  const names = asArray(init[INIT_KEYS[kind]]).map((item) =>
    asString(asObject(item).name ?? item).replace(/^plugin:/, ''),
  );
  // The event lists the Agent tool under its former name.
  return names.includes(kind === 'tool' && name === 'Agent' ? 'Task' : name) ? 'loaded' : 'hidden';
}

function listSettingsProblems(suite: Suite, { settingsErrors }: VerdictResult, root: string): Problem[] {
  return settingsErrors.map(({ file, path, message }) =>
    createFileError(
      toRelativePath(root, file),
      `In ${formatSuiteName(suite)}, Claude Code rejects ${path ? `${path} in ` : ''}this file: ${message}`,
      'Correct the value. One invalid value can void the whole file, including its guards.',
    ),
  );
}

function createHandshakeError(suite: Suite, { disablesHooks }: VerdictResult): Problem {
  const [cause, hint] = disablesHooks
    ? ['disableAllHooks is set', 'Remove that setting. It also disables every guard hook.']
    : ["Claude Code did not load hatrack's test plugin", 'Update Claude Code: the plugin needs hooks modules.'];
  const message = `In ${formatSuiteName(suite)}, nothing was tested, because ${cause}.`;
  return createErrorAt(suite.expectations[0] as Expectation, message, hint);
}

function listFailures(
  { options }: Source,
  suite: Suite,
  { expectation, actual, cause, hookFailures }: ExpectationResult,
  omittedFileCount: number,
): Problem[] {
  const { text, outcome } = expectation;
  const prefix = `In ${formatSuiteName(suite)}, ${text}:`;
  const copyHint =
    omittedFileCount > 0
      ? ` The test's copy omits ${omittedFileCount} files. If the hook needs one, name it in the hook.`
      : '';
  const problems = hookFailures.map((failure) =>
    createErrorAt(
      expectation,
      `${prefix} the hook ${failure}`,
      `Correct the hook. A hook that fails blocks no call.${copyHint}`,
    ),
  );
  if (actual === outcome) return problems;
  const message = `${prefix} expected ${outcome}, got ${actual ?? 'no verdict'}${cause ? `; ${cause}` : '.'}`;
  const profileHint = `Correct the policy, or state another outcome under [expect:${suite.profile}].`;
  const plainCloneHint = options.commitsSettings ? COMMITTED_SETTINGS_HINT : UNCOMMITTED_SETTINGS_HINT;
  const mismatchHint = suite.isPlainClone ? plainCloneHint : profileHint;
  const hint = actual ? mismatchHint : "Check the tool's name and input, and that its server starts offline.";
  return [...problems, createErrorAt(expectation, message, hint)];
}
