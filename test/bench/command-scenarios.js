// Scenarios of the scaling suite: commands that need their own setup.
import { join } from 'node:path';
import { assertContains, assertMarkers, assertNames } from './assertions.js';
import { PINS_PATH, SOURCE_PATH } from './layouts.js';
import { allowFileProtocol, Remote } from './remote.js';
import { installStubClient, measureRun } from './stub-client.js';
import { buildHatrackCommand } from './tools.js';
import { generateText } from './workload.js';

export const COMMAND_SCENARIOS = {
  list: prepareList,
  'first run': prepareFirstRun,
  'repeated run': (project) => () => measureRun(project, 'docs'),
  'check --staged': prepareCheckStaged,
  add: prepareAdd,
  update: prepareUpdate,
  'recover, listing': prepareBackupListing,
  'recover, restoring': prepareBackupRestore,
};

/** Times hatrack with `args`, and asserts that stdout names each of `expectedItems`. */
export function measureListing(sandbox, args, expectedItems) {
  const { ms, stdout } = sandbox.runCommand(buildHatrackCommand(...args));
  assertNames(`the output of hatrack ${args.join(' ')}`, stdout, expectedItems);
  return ms;
}

function prepareList({ sandbox, workload }) {
  const items = Object.values(workload.profiles).flatMap(({ commands, skills }) => [...commands, ...skills]);
  return () => measureListing(sandbox, ['list', '--verbose'], items);
}

function prepareFirstRun(project) {
  project.ensureDeployed('debug');
  installStubClient(project.sandbox);
  return () => {
    project.sandbox.moveToTrash('.git/hatrack/sessions');
    return measureRun(project, 'docs');
  };
}

/** Stages the first commit of the team's base, which has one file per scope. */
function prepareCheckStaged(project) {
  const { sandbox } = project;
  sandbox.writeFiles([[SOURCE_PATH, `[options]\ncommit = true\n\n${sandbox.readFile(SOURCE_PATH)}`]]);
  project.deployProfile('debug');
  sandbox.runGit('add', '-A');
  return () => {
    const { ms, stdout } = sandbox.runCommand(buildHatrackCommand('check', '--staged'));
    assertContains('The output of check --staged', stdout, '3 profiles, and the team files match the source');
    return ms;
  };
}

/** Adds as many skills as one profile has, with an empty cache. */
function prepareAdd(project) {
  const { sandbox, workload } = project;
  const remote = Remote.createSkillCollection(workload.counts.skills);
  project.remote = remote;
  allowFileProtocol(sandbox);
  const originalSource = sandbox.readFile(SOURCE_PATH);
  return () => {
    sandbox.writeFiles([[SOURCE_PATH, originalSource]]);
    sandbox.moveToTrash(PINS_PATH, join(sandbox.home, '.cache'));
    const ms = measureListing(sandbox, ['add', remote.includeSpecifier, '-p', 'extra'], remote.skills);
    assertContains('The pins after add', sandbox.readFile(PINS_PATH), remote.headCommit);
    return ms;
  };
}

/** Each run follows an upstream commit that changes every tenth skill. */
function prepareUpdate({ sandbox, remote }) {
  const changedSkills = remote.skills.filter((_, index) => index % 10 === 0);
  return () => {
    for (const { name } of changedSkills) remote.appendFile(`skills/${name}/SKILL.md`, '- One more note.\n');
    remote.commitAll();
    const ms = measureListing(sandbox, ['update'], changedSkills);
    assertContains('The pins after update', sandbox.readFile(PINS_PATH), remote.headCommit);
    return ms;
  };
}

const generateEdit = ({ name }) => generateText(`${name}-edit`, 1);

/** Creates a backup of every command, by forcing a switch over a manual edit in each. */
function prepareBackupListing(project) {
  const { sandbox, workload } = project;
  const { commands } = workload.profiles.debug;
  for (const command of commands) sandbox.appendFile(`.claude/commands/${command.name}.md`, generateEdit(command));
  project.deployProfile('docs', buildHatrackCommand('deploy', 'docs', '--force'));
  return () => measureListing(sandbox, ['recover'], commands);
}

/** Restores every backup of `prepareBackupListing`, by directory. */
function prepareBackupRestore({ sandbox, workload }) {
  const { commands } = workload.profiles.debug;
  const paths = commands.map(({ name }) => `.claude/commands/${name}.md`);
  return () => {
    const { ms } = sandbox.runCommand(buildHatrackCommand('recover', '.claude/commands'));
    assertMarkers('the recovered files', sandbox, paths, commands.map(generateEdit));
    sandbox.moveToTrash(...paths);
    return ms;
  };
}
