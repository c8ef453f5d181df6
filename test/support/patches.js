// Fixtures for patches of git includes.
import { buildGuardHooks, buildSkill, TEAM_SOURCE } from './includes.js';
import { createRemote } from './remote.js';
import { createSandbox, SOURCE_PATH } from './sandbox.js';

export const UPSTREAM_SKILL_PATH = 'skills/ui/SKILL.md';
export const DEPLOYED_SKILL_PATH = '.claude/skills/ui/SKILL.md';
export const TEAM_PATCHES_DIRECTORY = '.hatrack/.patches';
export const SKILL_TEXT = `${buildSkill('ui')}One.\nTwo.\nThree.\nFour.\nFive.\n`;

export const GUARD_PLUGIN_FILES = {
  [UPSTREAM_SKILL_PATH]: SKILL_TEXT,
  '.claude-plugin/plugin.json': { name: 'kit' },
  'hooks/hooks.json': buildGuardHooks('sh ${CLAUDE_PLUGIN_ROOT}/guard.sh'),
  'guard.sh': 'exit 2\n',
};

/** Creates a deployed and committed project that includes a remote with `files`, through `hatrack add` with `flags`. */
export function createIncludingProject({ files = { [UPSTREAM_SKILL_PATH]: SKILL_TEXT }, ref = '', flags = [] } = {}) {
  const sandbox = createSandbox({ [SOURCE_PATH]: TEAM_SOURCE });
  sandbox.runGit('config', '--global', 'protocol.file.allow', 'always');
  const remote = createRemote(sandbox, files);
  const address = remote.address + ref;
  sandbox.runCliChecked('add', address, ...flags);
  sandbox.runCliChecked('deploy');
  sandbox.commit();
  return { sandbox, remote, address };
}

/** Edits the deployed file `path` and absorbs the edit. Returns the path of the patch. */
export function absorbEdit(sandbox, before, after, path = DEPLOYED_SKILL_PATH) {
  sandbox.replace(path, before, after);
  return JSON.parse(sandbox.runCliChecked('absorb', '--json').stdout).absorbed[0].patch;
}

export function commitUpstreamEdit(remote, before, after, path = UPSTREAM_SKILL_PATH) {
  remote.replace(path, before, after);
  remote.commit();
}
