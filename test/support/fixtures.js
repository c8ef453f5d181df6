import { createSandbox, SOURCE_PATH } from './sandbox.js';

export const LOCAL_SETTINGS_PATH = '.claude/settings.local.json';
export const TRACE_COMMAND_PATH = '.claude/commands/trace.md';
export const HEALTH_COMMAND_PATH = '.claude/commands/health.md';
export const LOCK_PATH = '.hatrack/lock.json';
export const MANIFEST_PATH = '.git/hatrack/state/manifest.json';
export const COMMIT_OPTION = '[options]\ncommit = true\n';

export const PROFILES_SOURCE = `[base]
Build with make.

[command:health]
Run the tests.

[mcp:tracker]
{"command": "tracker-mcp"}

[debug]
Reproduce first.

[command:debug:trace]
Follow the request.

[skill:debug:flame]
Read a flame graph.

[mcp:debug:monitor]
{"command": "monitor-mcp"}

[docs]
Write for a newcomer.

[command:docs:diagram]
Draw it.
`;

/** A repository with a base and the profiles `debug` and `docs`. `extraSource` is appended to its source. */
export function createProfilesSandbox(extraSource = '', files = {}, options = {}) {
  return createSandbox({ [SOURCE_PATH]: `${PROFILES_SOURCE}\n${extraSource}`, ...files }, options);
}

/** A profiles sandbox with `commit = true`, with the base deployed and committed. */
export function createTeamSandbox(extraSource = '', files = {}) {
  const sandbox = createProfilesSandbox(COMMIT_OPTION + extraSource, files);
  sandbox.runCliChecked('deploy');
  sandbox.commit();
  return sandbox;
}

export function buildHook(command, matcher = 'Bash') {
  return { matcher, hooks: [{ type: 'command', command }] };
}

export function buildHookSection(profile, command) {
  return `[hook:${profile}:PreToolUse]\n${JSON.stringify(buildHook(command))}\n`;
}

/** Writes a note as the client would, into the active memory. */
export function writeNote(sandbox, name) {
  sandbox.write({ [sandbox.getClientProjectPath(`memory/${name}`)]: `${name}\n` });
}

/** Every note of the project, as `directory/name`. */
export function listAllNotes(sandbox) {
  return Object.keys(sandbox.readTree(sandbox.getClientProjectPath())).filter(
    (path) => !path.endsWith('.hatrack-profile'),
  );
}

export function listLocalServers(sandbox) {
  const file = `${sandbox.home}/.claude.json`;
  return Object.keys((sandbox.has(file) && sandbox.readJson(file).projects?.[sandbox.root]?.mcpServers) || {});
}
