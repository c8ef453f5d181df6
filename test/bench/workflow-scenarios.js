// Scenarios of the workflows suite: launching, managing profiles and enforcing a team policy.
import { join } from 'node:path';
import { assertContains, assertDeployed, assertEqual, assertNames } from './assertions.js';
import { measureListing } from './command-scenarios.js';
import { formatSkillFile, SOURCE_PATH } from './layouts.js';
import { allowFileProtocol, Remote } from './remote.js';
import { installStubClient } from './stub-client.js';
import { buildExecutableCommand, buildHatrackCommand } from './tools.js';
import { createArray, createItem, formatIndexedName } from './workload.js';

const PERSONAL_SOURCE_PATH = '.context.local.aictx';
const POLICY_SOURCE = `[settings]
{"permissions": {"deny": ["Read(./.env*)"]}}

[hook:PreToolUse]
{"matcher": "Bash", "hooks": [{"type": "command", "command": "true"}]}
`;

export const WORKFLOW_SCENARIOS = {
  'launch, no deploy due': (project) => prepareLaunch(project, buildHatrackCommand),
  'launch, no deploy due, executable': (project) => prepareLaunch(project, buildExecutableCommand),
  'profile show': prepareProfileShow,
  'profile rename': prepareProfileRename,
  'diff --base': prepareDiffBase,
  'check --require': prepareCheckRequire,
  'profile new --only': prepareProfileNew,
  outdated: prepareOutdated,
};

/** Times the interval until the client starts. */
function prepareLaunch(project, buildCommand) {
  project.ensureDeployed('debug');
  installStubClient(project.sandbox);
  return async () => {
    const { ms, stdout, stderr } = await project.sandbox.measureFirstOutput(buildCommand('launch', '--', 'hello'));
    // `launch` reports a deploy, a fallback to `run` and an error on stderr.
    assertEqual('The stderr of launch', stderr, '');
    assertEqual('The stdout of launch', stdout, 'started\nhello\n');
    return ms;
  };
}

function prepareProfileShow({ sandbox, workload }) {
  const { commands, skills, servers } = workload.profiles.debug;
  return () => measureListing(sandbox, ['profile', 'show', 'debug'], [...commands, ...skills, ...servers]);
}

/** Renames the deployed profile, which every scope's source names. The reverse rename is not timed. */
function prepareProfileRename({ tool, sandbox, workload }) {
  return () => {
    const { ms } = sandbox.runCommand(buildHatrackCommand('profile', 'rename', 'debug', 'triage'));
    for (const { path } of workload.scopes) {
      assertContains(`The source of ${path}`, sandbox.readFile(join(path, SOURCE_PATH)), '[triage]');
    }
    assertEqual(
      'The deployed profile',
      sandbox.runCommand(buildHatrackCommand('status', '--short')).stdout,
      'triage\n',
    );
    assertDeployed(tool, sandbox, workload, 'debug');
    sandbox.runCommand(buildHatrackCommand('profile', 'rename', 'triage', 'debug'));
    return ms;
  };
}

/** The uncommitted change adds one allow rule to one profile. */
function prepareDiffBase({ sandbox }) {
  sandbox.commitAll();
  sandbox.appendFile(SOURCE_PATH, '\n[settings:docs]\n{"permissions": {"allow": ["Bash(npm test)"]}}\n');
  return () => {
    const { ms, stdout } = sandbox.runCommand(buildHatrackCommand('diff', '--base', 'HEAD'));
    assertContains('The output of diff --base', stdout, 'added allow rule Bash(npm test) in docs');
    return ms;
  };
}

/** The required include has a deny rule and a hook. */
function prepareCheckRequire(project) {
  const { sandbox } = project;
  const command = buildHatrackCommand('check', '--require', './policy');
  sandbox.writeFiles([[join('policy', SOURCE_PATH), POLICY_SOURCE]]);
  sandbox.runCommand(command, { expectedStatus: 1 });
  sandbox.appendFile(SOURCE_PATH, '\n[include]\n./policy\n');
  project.deployProfile('debug');
  sandbox.commitAll();
  return () => {
    const { ms, stdout } = sandbox.runCommand(command);
    assertContains('The output of check --require', stdout, '3 profiles');
    return ms;
  };
}

/** Installs as many user skills as one profile has, and selects every second one. The `undo` is not timed. */
function prepareProfileNew({ sandbox, workload }) {
  const skills = createArray(workload.counts.skills, (index) => createItem(formatIndexedName('user', index), 40));
  sandbox.writeFiles(
    skills.map((skill) => [join(sandbox.home, '.claude/skills', skill.name, 'SKILL.md'), formatSkillFile(skill)]),
  );
  const selectedSkills = skills.filter((_, index) => index % 2 === 0);
  const onlyList = selectedSkills.map(({ name }) => `skill:${name}`).join(',');
  return () => {
    const { ms } = sandbox.runCommand(buildHatrackCommand('profile', 'new', 'focus', '--only', onlyList));
    assertNames('the personal source', sandbox.readFile(PERSONAL_SOURCE_PATH), [{ name: 'focus' }, ...selectedSkills]);
    sandbox.runCommand(buildHatrackCommand('undo'));
    return ms;
  };
}

/** The project has one git include, whose branch has moved since it was pinned. */
function prepareOutdated({ sandbox, workload }) {
  const remote = Remote.createSkillCollection(workload.counts.skills);
  allowFileProtocol(sandbox);
  sandbox.runCommand(buildHatrackCommand('add', remote.includeSpecifier, '-p', 'extra'));
  remote.writeFiles([['README.md', 'Shared skills.\n']]);
  remote.commitAll();
  const abbreviatedCommit = remote.headCommit.slice(0, 7);
  return () => {
    const { ms, stdout } = sandbox.runCommand(buildHatrackCommand('outdated'), { expectedStatus: 1 });
    assertContains('The output of outdated', stdout, abbreviatedCommit);
    return ms;
  };
}
