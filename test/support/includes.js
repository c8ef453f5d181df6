// Fixtures for includes from git, npm and plugins.
import { join } from 'node:path';
import { createRemote, startGitServer } from './remote.js';
import { createSandbox, SOURCE_PATH } from './sandbox.js';

export const TEAM_SOURCE = '[options]\ncommit = true\n\n[base]\nOurs.\n';
export const PINS_PATH = '.hatrack/pins.json';
export const USER_DIRECTORY = '../home/.config/hatrack';
export const PLUGIN_STORE_DIRECTORY = '../home/.local/share/hatrack/plugins';
export const POLICY_FILES = {
  [SOURCE_PATH]: '[base]\nPolicy one.\n',
  '.hatrack/base/skills/ui/SKILL.md': buildSkill('ui'),
};

/** Returns the absolute path of `path` in the deployed plugin `name`, or undefined if no such plugin is registered. */
export function findDeployedPluginPath(sandbox, path = '', name = 'kit') {
  const settings = sandbox.has('.claude/settings.local.json') ? sandbox.readJson('.claude/settings.local.json') : {};
  const id = Object.keys(settings.enabledPlugins ?? {}).find((key) => key.startsWith(`${name}@hatrack-`));
  if (!id) return undefined;
  const directory = settings.extraKnownMarketplaces[id.split('@')[1]].source.path;
  return join(directory, sandbox.readJson(`${directory}/.claude-plugin/marketplace.json`).plugins[0].source, path);
}

export function buildSkill(name, extraFrontmatter = '') {
  return `---\nname: ${name}\ndescription: Does ${name}.\n${extraFrontmatter}---\nBody.\n`;
}

/** Returns the content of a plugin's hooks.json with one PreToolUse hook that runs `command`. */
export function buildGuardHooks(command) {
  return { hooks: { PreToolUse: [{ hooks: [{ type: 'command', command }] }] } };
}

/** Creates a deployed and committed project whose team source includes tag `v1` of a loopback remote with `files`. */
export async function createProjectWithGitInclude(files = POLICY_FILES) {
  const sandbox = createSandbox({ [SOURCE_PATH]: TEAM_SOURCE });
  const remote = createRemote(sandbox, files);
  const address = `git://${(await startGitServer(sandbox, 'git')).host}/policy#v1`;
  sandbox.runCliChecked('add', address);
  sandbox.runCliChecked('deploy');
  sandbox.commit();
  return { sandbox, remote, address };
}

/** Commits `files` to `remote` and points `tag` at the new commit. */
export function commitAndTag(remote, files, tag = 'v1') {
  remote.write(files);
  remote.commit();
  remote.runGit('tag', '-f', tag);
}
