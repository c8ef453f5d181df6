// Times the read-only commands relative to Node's startup, and the other commands relative to a switch.
import { basename, join } from 'node:path';
import { assertContains, assertMarkers } from './assertions.js';
import { generateUnmanagedFiles, SOURCE_PATH } from './layouts.js';
import { Project } from './project.js';
import { printRelativeTable } from './report.js';
import { Sandbox } from './sandbox.js';
import { installStubClient, measureRun } from './stub-client.js';
import { measureInterleaved } from './timing.js';
import { buildExecutableCommand, buildHatrackCommand, EMPTY_NODE_COMMAND, HATRACK, LIBRARY_PATH } from './tools.js';
import { createWorkload, getProfileMarkers, SIZES } from './workload.js';

const LIBRARY_SCRIPT = `const { load, plan, apply } = require(${JSON.stringify(LIBRARY_PATH)});
apply(plan(load({ root: process.cwd() }), { profile: process.argv[1] }));`;

export async function runCommandsSuite({ size, runCount }) {
  const project = new Project(HATRACK, createWorkload(SIZES[size]));
  if (size === 'small') {
    await benchmarkInteractiveCommands(project, runCount);
    await benchmarkClientStartup(project, runCount);
  }
  await benchmarkProjectCommands(project, size, runCount);
}

/** Returns a case that runs hatrack with `debug` deployed, and asserts that stdout contains `expectedText`. */
function createOutputCase(project, args, expectedText, { buildCommand = buildHatrackCommand, ...options } = {}) {
  return () => {
    project.ensureDeployed('debug');
    const { ms, stdout } = project.sandbox.runCommand(buildCommand(...args), options);
    assertContains(`The output of hatrack ${args.join(' ')}`, stdout, expectedText);
    return ms;
  };
}

async function benchmarkInteractiveCommands(project, runCount) {
  const { root } = project.sandbox;
  const hookArgs = ['hook', '--event', 'SessionStart', '--source', `${basename(root)}.claude-project`];
  let sessionCount = 0;
  // The hook reports once per session, so each run has a new session ID.
  const createHookInput = () =>
    JSON.stringify({ session_id: `session-${sessionCount++}`, cwd: root, source: 'startup' });
  const cases = {
    'node -e 0': () => project.sandbox.runCommand(EMPTY_NODE_COMMAND).ms,
    '--version': createOutputCase(project, ['--version'], '.'),
    'status --short': createOutputCase(project, ['status', '--short'], 'debug'),
    'status --short, executable': createOutputCase(project, ['status', '--short'], 'debug', {
      buildCommand: buildExecutableCommand,
    }),
    hook: () => createOutputCase(project, hookArgs, '', { input: createHookInput() })(),
    status: createOutputCase(project, ['status'], 'debug'),
    list: createOutputCase(project, ['list'], 'docs'),
    completion: createOutputCase(project, ['completion', '--words', 'deploy', ''], 'docs'),
  };
  printRelativeTable('Interactive commands, small', await measureInterleaved(cases, runCount), 'node -e 0');
}

async function benchmarkClientStartup(project, runCount) {
  const clientPath = installStubClient(project.sandbox);
  const cases = {
    redeploy: () => project.measureRedeploy(),
    'stub client': async () => (await project.sandbox.measureFirstOutput([clientPath])).ms,
    'run docs': () => measureRun(project, 'docs'),
  };
  const medians = await measureInterleaved(cases, runCount);
  medians['overhead of run'] = medians['run docs'] - medians['stub client'];
  printRelativeTable('Client startup, small', medians, 'redeploy');
}

async function benchmarkProjectCommands(project, size, runCount) {
  const { workload } = project;
  const commandName = workload.profiles.debug.commands[0].name;
  const unmanagedSandbox = Sandbox.fromWorkload(workload, generateUnmanagedFiles(workload));
  const cases = {
    switch: () => project.measureSwitch(),
    check: createOutputCase(project, ['check'], ''),
    'diff docs': createOutputCase(project, ['diff', 'docs'], 'MARK-root-docs-END'),
    undo: () => measureUndo(project),
    absorb: () => measureAbsorb(project, commandName),
    import: () => measureImport(unmanagedSandbox, workload),
    explain: createOutputCase(project, ['explain', commandName], SOURCE_PATH),
    library: () =>
      project.deployProfile(project.nextProfile, [process.execPath, '-e', LIBRARY_SCRIPT, project.nextProfile]),
  };
  printRelativeTable(`Commands, ${size}`, await measureInterleaved(cases, runCount), 'switch');
}

function measureUndo(project) {
  project.measureSwitch();
  return project.deployProfile(project.nextProfile, buildHatrackCommand('undo'));
}

let editCount = 0;

function measureAbsorb(project, commandName) {
  const { sandbox } = project;
  project.ensureDeployed('debug');
  const edit = `- Manual edit ${++editCount}.\n`;
  sandbox.appendFile(`.claude/commands/${commandName}.md`, edit);
  const { ms } = sandbox.runCommand(buildHatrackCommand('absorb'));
  assertContains('The source after absorb', sandbox.readFile(SOURCE_PATH), edit);
  return ms;
}

function measureImport(sandbox, workload) {
  const { ms } = sandbox.runCommand(buildHatrackCommand('import', 'CLAUDE.md', '.mcp.json', '.claude'));
  assertMarkers('the imported source', sandbox, [SOURCE_PATH, '.hatrack'], [...getProfileMarkers(workload, 'debug')]);
  sandbox.moveToTrash(SOURCE_PATH, '.hatrack', '.git/hatrack', join(sandbox.home, '.claude/projects'));
  sandbox.runGit('checkout', '-q', '--', '.');
  return ms;
}
