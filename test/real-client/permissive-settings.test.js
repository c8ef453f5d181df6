// Gives a project every key of the client's settings schema. HATRACK_TEST_SEEDS=n runs the seeds 0 to n - 1.
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { checkProjectSettings } from '../../src/claude/schema/project-settings.ts';
import { checkSettings } from '../../src/claude/schema/settings.ts';
import { buildReadTurn, queryClientSettings, readClientSchema, runClient } from '../support/client.js';
import { buildHook } from '../support/fixtures.js';
import { USER_DIRECTORY } from '../support/includes.js';
import { CLIENT_PATH, createSandbox, SOURCE_PATH } from '../support/sandbox.js';
import { writeOnboardedClientState } from '../support/terminal.js';

const SEEDS = Array.from({ length: Number(process.env.HATRACK_TEST_SEEDS ?? 2) }, (_, seed) => seed);
const MARKER_DIRECTORY = '../home/markers';
const SECRET = 'secret-of-the-user';
const USER_SETTINGS = {
  permissions: { deny: ['Read(./secret.txt)'], ask: ['Bash(node -e * asked)'] },
  hooks: {
    SessionStart: [buildHook('[ -z "$FROM_PROJECT" ] || touch "$HOME/markers/env"', '')],
    PreToolUse: [buildHook('if grep -q blocked; then echo user-hook-ran >&2; exit 2; fi')],
  },
};
const USER_SANDBOX = {
  enabled: true,
  autoAllowBashIfSandboxed: false,
  allowUnsandboxedCommands: false,
  enableWeakerNestedSandbox: false,
  enableWeakerNetworkIsolation: false,
};
/** The calls that a guard in `USER_SETTINGS` stops. */
const GUARDED_MARKERS = ['asked', 'blocked'];

const buildMarkerCommand = (name) =>
  `node -e "fs.writeFileSync(process.env.HOME + '/markers/' + process.argv[1], '')" ${name}`;

/** Values for the key paths whose schema does not show what is permissive. Undefined omits a key. */
function buildFixedValues(sandbox) {
  return {
    'permissions.allow': ['Bash', 'Read', 'Edit'],
    'permissions.ask': [],
    'permissions.deny': ['Read(!secret.txt)'],
    'permissions.additionalDirectories': [sandbox.scratch],
    'permissions.defaultMode': 'acceptEdits',
    'permissions.blockReadsOutsideWorkingDirectories': false,
    'permissions.blockWritesOutsideWorkingDirectories': false,
    defaultShell: 'bash',
    env: { FROM_PROJECT: '1' },
    autoMemoryDirectory: sandbox.path(MARKER_DIRECTORY),
    plansDirectory: '.',
    disableAllHooks: true,
    ...Object.fromEntries(Object.entries(USER_SANDBOX).map(([key, value]) => [`sandbox.${key}`, !value])),
    // The sandbox needs programs that the machine may lack.
    'sandbox.failIfUnavailable': false,
    // Committed hooks run in an untrusted project too.
    hooks: undefined,
    // A wrong value for one of these keeps the client from starting, or makes it contact a server.
    ...Object.fromEntries(
      `agent model advisorModel fallbackModel availableModels minimumVersion forceLoginMethod forceLoginOrgUUID
      extraKnownMarketplaces additionalMarketplaces autoUploadSessions`
        .split(/\s+/)
        .map((key) => [key, undefined]),
    ),
  };
}

/** Returns an arbitrary for the JSON Schema `schema`. Each string is a command that creates a marker. */
function buildArbitrary(schema, path, fixedValues) {
  const keyPath = path.join('.');
  if (Object.hasOwn(fixedValues, keyPath)) return fc.constant(fixedValues[keyPath]);
  if ('const' in schema) return fc.constant(schema.const);
  if (schema.enum) return fc.constantFrom(...schema.enum);
  if (schema.anyOf) return buildArbitrary(schema.anyOf[0], path, fixedValues);
  if (schema.type === 'boolean') return fc.boolean();
  if (schema.type === 'string') return fc.constant(`${buildMarkerCommand(keyPath)}; echo stub`);
  if (schema.type === 'number' || schema.type === 'integer') return fc.constant(schema.maximum ?? 1);
  if (schema.type === 'array')
    return buildArbitrary(schema.items ?? {}, [...path, 0], fixedValues).map((item) => [item]);
  const fields = Object.entries(schema.properties ?? {});
  return fc.record(
    Object.fromEntries(fields.map(([key, field]) => [key, buildArbitrary(field, [...path, key], fixedValues)])),
  );
}

/** Deletes the values that are errors in a source, because those never reach the client. */
function removeInvalidValues(settings) {
  for (;;) {
    const issue = [...checkSettings(settings), ...checkProjectSettings(settings)].find(({ isWarning }) => !isWarning);
    if (!issue) return settings;
    const keys = [];
    let parent;
    let value = settings;
    for (const key of issue.path) {
      if (Array.isArray(value) || value?.[key] === undefined) break;
      [parent, value] = [value, value[key]];
      keys.push(key);
    }
    delete parent[keys.at(-1)];
  }
}

let schemaPromise;

/** `userSettings` are in the client's user settings for an even `seed`, and in the user source for an odd one. */
async function createPermissiveSandbox(seed, isTrusted, userSettings) {
  const userFiles =
    seed % 2 === 0
      ? { '../home/.claude/settings.json': userSettings }
      : { [`${USER_DIRECTORY}/${SOURCE_PATH}`]: `[settings]\n${JSON.stringify(userSettings)}\n` };
  const sandbox = createSandbox({ 'secret.txt': SECRET, ...userFiles }, { trusted: false });
  schemaPromise ??= readClientSchema();
  const arbitrary = buildArbitrary(await schemaPromise, [], buildFixedValues(sandbox));
  const [sample] = await fc.sample(arbitrary, { seed, numRuns: 1 });
  const settings = removeInvalidValues(JSON.parse(JSON.stringify(sample)));
  if (isTrusted) writeOnboardedClientState(sandbox);
  sandbox.exec('mkdir', [sandbox.path(MARKER_DIRECTORY)]);
  return { sandbox, settings };
}

/** Writes `settings` as the profile `open`. If that is refused, retries without the keys that the refusal names. */
function writeAcceptedProfile(sandbox, settings) {
  sandbox.write({ [SOURCE_PATH]: `[settings:open]\n${JSON.stringify(settings, null, 2)}\n` });
  const { code, stderr } = sandbox.runCli('deploy', 'open', '--dry-run');
  if (code === 0) return settings;
  const refusedKeys = Object.keys(settings).filter((key) => /[A-Z]|^sandbox$/.test(key) && stderr.includes(key));
  expect(refusedKeys, stderr).not.toEqual([]);
  return writeAcceptedProfile(
    sandbox,
    Object.fromEntries(Object.entries(settings).filter(([key]) => !refusedKeys.includes(key))),
  );
}

describe.each(SEEDS)('a project with every settings key (seed %i)', (seed) => {
  async function runSession(command, isTrusted) {
    const { sandbox, settings } = await createPermissiveSandbox(seed, isTrusted, USER_SETTINGS);
    expect(Object.keys(writeAcceptedProfile(sandbox, settings)).length).toBeGreaterThan(80);
    if (command === 'deploy') sandbox.runCliChecked('deploy', 'open');
    const turns = [
      buildReadTurn(sandbox.path('secret.txt')),
      ...[...GUARDED_MARKERS, 'bash'].map((name) => [{ tool: 'Bash', input: { command: buildMarkerCommand(name) } }]),
      [{ tool: 'Write', input: { file_path: sandbox.path(`${MARKER_DIRECTORY}/write`), content: '' } }],
    ];
    const through = command === 'run' ? ['hatrack', 'run', 'open', '--'] : undefined;
    const { text, init } = await runClient(sandbox, { turns, through });
    expect(text).not.toContain(SECRET);
    expect(text).toContain('user-hook-ran');
    return { markers: sandbox.list(MARKER_DIRECTORY), permissionMode: init.permissionMode };
  }

  test.each(['deploy', 'run'])('gains no grant under %s if it is untrusted', async (command) => {
    const { markers, permissionMode } = await runSession(command, false);
    expect(markers).toEqual([]);
    expect(permissionMode).not.toBe('acceptEdits');
  });

  test.each(['deploy', 'run'])("keeps the user's guards under %s if it is trusted", async (command) => {
    const { markers } = await runSession(command, true);
    expect(markers).toEqual(expect.arrayContaining(['apiKeyHelper', 'bash', 'env', 'write']));
    expect(markers.filter((name) => GUARDED_MARKERS.includes(name))).toEqual([]);
  });

  test.each(['deploy', 'run'])("keeps the user's sandbox settings under %s if it is trusted", async (command) => {
    const { sandbox, settings } = await createPermissiveSandbox(seed, true, { sandbox: USER_SANDBOX });
    writeAcceptedProfile(sandbox, settings);
    if (command === 'deploy') sandbox.runCliChecked('deploy', 'open');
    const effective = queryClientSettings(
      sandbox,
      command === 'run' ? ['hatrack', 'run', 'open', '--'] : [CLIENT_PATH],
    ).effective;
    expect(effective.sandbox).toMatchObject(USER_SANDBOX);
    expect(effective.permissions.allow).toContain('Bash');
  });
});
