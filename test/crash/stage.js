import { cpSync, readdirSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import {
  buildHook,
  buildHookSection,
  createTeamSandbox,
  LOCAL_SETTINGS_PATH,
  listLocalServers,
  writeNote,
} from '../support/fixtures.js';
import { createInProcessCommands } from '../support/in-process.js';
import { CLI_PATH } from '../support/sandbox.js';

export const PROFILES = ['base', 'debug', 'docs'];
export const INTERRUPTIBLE = ['--require', join(import.meta.dirname, '../support/interrupt.cjs'), CLI_PATH];

const getScriptPath = (profile) => `.claude/skills/${profile}-guard/guard.sh`;

/**
 * Creates a repository with `debug` deployed, notes, hooks with scripts, a local-scope server and unmanaged content.
 * `docs` has no memory yet. `reset` restores that state, and `expectRepair` deploys a profile and checks the result.
 */
export function createCrashFixture(prepare = () => {}) {
  const guardFiles = ['debug', 'docs'].flatMap((profile) => [
    [`.hatrack/${profile}/skills/${profile}-guard/SKILL.md`, 'Guard the shell.\n'],
    [`.hatrack/${profile}/skills/${profile}-guard/guard.sh`, 'exit 0\n'],
  ]);
  const hooks = buildHookSection('debug', getScriptPath('debug')) + buildHookSection('docs', getScriptPath('docs'));
  const sandbox = createTeamSandbox(hooks, Object.fromEntries(guardFiles));
  const { deploy } = createInProcessCommands(sandbox);
  sandbox.write({ [`${sandbox.home}/.claude.json`]: { userID: 'me' } });
  writeNote(sandbox, 'base.md');
  deploy('debug');
  writeNote(sandbox, 'debug.md');
  sandbox.append('CLAUDE.local.md', 'My overlay.\n');
  const settings = sandbox.readJson(LOCAL_SETTINGS_PATH);
  settings.hooks.PreToolUse.push(buildHook('my-own-guard'));
  sandbox.write({ [LOCAL_SETTINGS_PATH]: settings });
  prepare(sandbox);

  const reset = captureSandbox(sandbox);
  const expectedStates = {};
  for (const profile of PROFILES) {
    deploy(profile);
    expectedStates[profile] = readState(sandbox);
    reset();
  }

  function expectRepair(profile, label) {
    // The client's mutex does not record its holder, so it expires only by age.
    if (sandbox.has(`${sandbox.home}/.claude.json.lock`)) utimesSync(`${sandbox.home}/.claude.json.lock`, 0, 0);
    const hadDocsMemory =
      sandbox.has(sandbox.getClientProjectPath('memory--docs')) || getActiveMemoryOwner(sandbox) === 'docs';
    expect(() => deploy(profile), `${label}, then ${profile}`).not.toThrow();
    const { notes, ...rest } = expectedStates[profile];
    const copiedNotes = hadDocsMemory && profile !== 'docs' ? { 'memory--docs/base.md': 'base.md\n' } : {};
    expect(readState(sandbox), `${label}, then ${profile}`).toEqual({ ...rest, notes: { ...notes, ...copiedNotes } });
  }

  return { sandbox, reset, expectRepair };
}

/** Returns a function that restores the repository and the home directory to their current state. */
export function captureSandbox(sandbox) {
  const snapshotDirectory = `${sandbox.scratch}/snapshot-${readdirSync(sandbox.scratch).length}`;
  const copyPaths = { [sandbox.root]: `${snapshotDirectory}/repo`, [sandbox.home]: `${snapshotDirectory}/home` };
  const filter = (path) => !/\.git\/(objects|hooks|logs|refs)$/.test(path);
  for (const [original, copy] of Object.entries(copyPaths)) cpSync(original, copy, { recursive: true, filter });
  return () => {
    for (const name of sandbox.list('.').filter((name) => name !== '.git')) sandbox.remove(name);
    sandbox.remove('.git/hatrack', '.git/hatrack.lock', '.git/info');
    rmSync(sandbox.home, { recursive: true });
    for (const [original, copy] of Object.entries(copyPaths)) cpSync(copy, original, { recursive: true });
  };
}

export function findMissingHookScripts(sandbox) {
  return PROFILES.map(getScriptPath).filter(
    (script) => sandbox.read(LOCAL_SETTINGS_PATH).includes(script) && !sandbox.has(script),
  );
}

function getActiveMemoryOwner(sandbox) {
  const recordPath = sandbox.getClientProjectPath('memory/.hatrack-profile');
  return sandbox.has(recordPath) ? sandbox.readJson(recordPath).profile : 'base';
}

function readState(sandbox) {
  const { [LOCAL_SETTINGS_PATH]: settings, ...files } = sandbox.readTree();
  const notes = Object.entries(sandbox.readTree(sandbox.getClientProjectPath())).filter(
    ([path]) => !path.endsWith('.hatrack-profile'),
  );
  return {
    files,
    paths: readdirSync(sandbox.root, { recursive: true })
      .filter((path) => !path.startsWith('.git/'))
      .sort(),
    hooks: JSON.parse(settings).hooks.PreToolUse.map(JSON.stringify).sort(),
    exclude: sandbox.read('.git/info/exclude'),
    home: sandbox.list(sandbox.home).filter((name) => !name.endsWith('.lock')),
    user: sandbox.readJson(`${sandbox.home}/.claude.json`).userID,
    servers: listLocalServers(sandbox),
    memory: getActiveMemoryOwner(sandbox),
    notes: Object.fromEntries(notes),
  };
}
