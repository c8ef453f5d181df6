import { globSync, readFileSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CHUNK_BYTES } from '../../src/system/large-files.ts';
import { installFakeClient } from '../support/fake-client.js';
import { CLI_PATH, createSandbox, PROJECT_ROOT, SOURCE_PATH } from '../support/sandbox.js';

const USER_SOURCE_PATH = '../home/.config/hatrack/.context.aictx';
const CLIENT_STATE_PATH = '../home/.claude.json';
const RECORD_DIRECTORY = '../home/.cache/hatrack/launches';
const USER_SOURCE = `[include]
parts/*.aictx
[lean]
Lean.
[profile:lean]
when = branch:main
exclude = user:skill:*, user:mcp:*
args = --model small
[profile:docs]
when = branch:docs
`;

const launch = (sandbox, ...args) => sandbox.runCli('launch', '--', ...args);

/** Returns a project whose last launch had nothing due. */
function createRecordedProject() {
  const sandbox = installFakeClient(createSandbox({ 'api/index.js': '' }));
  sandbox.write({
    [USER_SOURCE_PATH]: USER_SOURCE,
    [`${USER_SOURCE_PATH}/../parts/first.aictx`]: '[lean]\nFirst.\n',
    [CLIENT_STATE_PATH]: { numStartups: 1, projects: { [sandbox.root]: { lastCost: 1 } } },
  });
  expect(launch(sandbox).stderr).toContain('deployed lean');
  expect(launch(sandbox).stderr).toBe('');
  return sandbox;
}

/** Planning needs the mutex, so with a file at its path only a launch from the record prints nothing. */
function isLaunchedFromRecord(sandbox, options) {
  sandbox.write({ '.git/hatrack.lock': '' });
  const { stderr } = sandbox.exec(process.execPath, [CLI_PATH, 'launch', '--'], options);
  sandbox.remove('.git/hatrack.lock');
  return stderr === '';
}

describe('a launch with nothing due', () => {
  test("starts the client without a plan, with the profile's and the user's arguments", () => {
    const sandbox = createRecordedProject();
    sandbox.write({ '.git/hatrack.lock': '' });
    expect(launch(sandbox, 'a prompt', '-c')).toMatchObject({ stdout: 'a prompt\n--model\nsmall\n-c\n', stderr: '' });
  });

  test('needs no plan after the changes that every session makes', () => {
    const sandbox = createRecordedProject();
    const markerPath = sandbox.getClientProjectPath('memory/.ask-before-move');
    sandbox.write({ [markerPath]: '' });
    launch(sandbox);
    sandbox.remove(markerPath);
    sandbox.write({
      [markerPath]: '',
      [CLIENT_STATE_PATH]: { numStartups: 200, projects: { [sandbox.root]: { lastCost: 2.5 } } },
      [sandbox.getClientProjectPath('0b5e1c52-6d0f-4b8e-9a55-0d4c3f6f7a10.jsonl')]: '{}\n',
      '../home/.claude/sessions/1.json': {},
      'api/added.js': '',
    });
    sandbox.commit();
    expect(isLaunchedFromRecord(sandbox)).toBe(true);
  });

  test('needs a plan after a change to any of its inputs', () => {
    const sandbox = createRecordedProject();
    const changes = {
      'a source with the same size and time': () => {
        const { mtimeMs } = statSync(sandbox.path(USER_SOURCE_PATH));
        sandbox.replace(USER_SOURCE_PATH, 'Lean.', 'Mean.');
        utimesSync(sandbox.path(USER_SOURCE_PATH), mtimeMs / 1000, mtimeMs / 1000);
      },
      'a file that a glob includes': () =>
        sandbox.write({ [`${USER_SOURCE_PATH}/../parts/new.aictx`]: '[lean]\nNew.\n' }),
      'a removed output': () => sandbox.remove('CLAUDE.local.md'),
      'an installed skill': () => sandbox.write({ '../home/.claude/skills/late/SKILL.md': 'Late.\n' }),
      'an installed server': () =>
        sandbox.write({ [CLIENT_STATE_PATH]: { mcpServers: { wiki: { command: 'wiki' } } } }),
      'an untracked source': () => sandbox.write({ [`api/${SOURCE_PATH}`]: '[lean]\nScoped.\n' }),
      'another branch': () => sandbox.runGit('switch', '-q', '-c', 'docs'),
    };
    for (const [name, applyChange] of Object.entries(changes)) {
      expect(isLaunchedFromRecord(sandbox), `before ${name}`).toBe(true);
      applyChange();
      expect(launch(sandbox).stderr, name).toContain('deployed');
      launch(sandbox);
    }
  });

  test('needs a plan after a change that keeps the size and mtime of a file that is too large to record', () => {
    const sandbox = createRecordedProject();
    const writeData = (byte) => {
      sandbox.write({ '../kit/data.bin': Buffer.alloc(CHUNK_BYTES + 1, byte) });
      utimesSync(sandbox.path('../kit/data.bin'), 1, 1);
    };
    sandbox.write({ '../kit/SKILL.md': '---\ndescription: Kit.\n---\nKit.\n' });
    sandbox.append(USER_SOURCE_PATH, `[include:lean]\n${sandbox.path('../kit')}\n`);
    writeData(0);
    launch(sandbox);
    expect(launch(sandbox).stderr).toBe('');
    writeData(1);
    expect(launch(sandbox).stderr).toContain('deployed');
  });

  test('needs a plan with another configuration directory', () => {
    const sandbox = createRecordedProject();
    expect(isLaunchedFromRecord(sandbox, { env: { CLAUDE_CONFIG_DIR: sandbox.path('../other') } })).toBe(false);
  });

  test('replaces a damaged record', () => {
    const sandbox = createRecordedProject();
    sandbox.write({ [join(RECORD_DIRECTORY, sandbox.list(RECORD_DIRECTORY)[0])]: '{"profileArg' });
    expect(launch(sandbox)).toMatchObject({ stdout: '--model\nsmall\n', stderr: '' });
    expect(isLaunchedFromRecord(sandbox)).toBe(true);
  });

  test('keeps at most 50 records', () => {
    const sandbox = createRecordedProject();
    sandbox.write(
      Object.fromEntries(Array.from({ length: 60 }, (_, index) => [`${RECORD_DIRECTORY}/${index}.json`, ''])),
    );
    launch(sandbox.inDirectory('api'));
    expect(sandbox.list(RECORD_DIRECTORY)).toHaveLength(50);
  });
});

test('the modules that a plan uses read only through system/, so that a launch record has every input', () => {
  const directRead = /\b(readFile|readdir|readlink|realpath|l?stat|exists|glob|readJson|pathExists)Sync\b/;
  const exemptPath = /^src.(system|cli|commands|terminal|claude.probe|reconcile.apply\.ts)\b/;
  const paths = globSync('src/**/*.ts', { cwd: PROJECT_ROOT }).filter((path) => !exemptPath.test(path));
  expect(paths.filter((path) => directRead.test(readFileSync(join(PROJECT_ROOT, path), 'utf8')))).toEqual([]);
});

describe('two launches that store their records at once', () => {
  /** Before a record is renamed, the first launch starts the second, and the second stops. */
  const INTERLEAVING_SCRIPT = `const fs = require('node:fs');
const { renameSync } = fs;
fs.renameSync = (from, to) => {
  const { OTHER_ROOT, ...env } = process.env;
  if (to.includes('launches') && !OTHER_ROOT) process.exit();
  if (to.includes('launches'))
    require('node:child_process').spawnSync(process.execPath, [...process.execArgv, ...process.argv.slice(1)], { cwd: OTHER_ROOT, env });
  renameSync(from, to);
};`;

  test("do not give one project the other's arguments", () => {
    const sandbox = createRecordedProject();
    sandbox.runGit('worktree', 'add', '-q', '-b', 'docs', '../other');
    expect(launch(sandbox.inDirectory('../other')).stderr).toContain('deployed docs');
    sandbox.remove(RECORD_DIRECTORY);
    sandbox.write({ '../interleave.cjs': INTERLEAVING_SCRIPT });
    sandbox.exec(process.execPath, ['--require', '../interleave.cjs', CLI_PATH, 'launch', '--'], {
      env: { OTHER_ROOT: sandbox.path('../other') },
    });
    expect(launch(sandbox).stdout).toBe('--model\nsmall\n');
  });
});
