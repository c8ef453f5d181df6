// Runs each hint command as printed, from the project root and from a subdirectory, and expects it to resolve the
// conflict.
import { cpSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { captureLaunch, installFakeClient } from '../support/fake-client.js';
import {
  COMMIT_OPTION,
  createProfilesSandbox,
  createTeamSandbox,
  HEALTH_COMMAND_PATH,
  LOCAL_SETTINGS_PATH,
  TRACE_COMMAND_PATH,
  writeNote,
} from '../support/fixtures.js';
import { extractCommands, installEchoClient, unwrapOutput } from '../support/instrumentation.js';
import { createRemote } from '../support/remote.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const SKILL_PATH = '.claude/skills/flame/SKILL.md';
const MODEL_SETTINGS = '[settings:debug]\nmodel: opus\n';

const deployProfile = (sandbox, profile = 'debug') => {
  sandbox.runCliChecked('deploy', profile);
  return sandbox;
};
const modifySandbox = (sandbox, modify) => {
  modify(sandbox);
  return sandbox;
};
const createEditedSandbox = (path, originalText, extraSource) =>
  modifySandbox(deployProfile(createTeamSandbox(extraSource)), (sandbox) =>
    sandbox.replace(path, originalText, `${originalText}-mine`),
  );
const createIgnoredSandbox = (files, extraSource = '') =>
  createProfilesSandbox(extraSource, { '.gitignore': '.claude\n', ...files });
const createUntrackedSandbox = (files) => modifySandbox(createTeamSandbox(), (sandbox) => sandbox.write(files));
const createForceAddedSandbox = (path) =>
  modifySandbox(deployProfile(createTeamSandbox()), (sandbox) => sandbox.runGit('add', '--force', path));
const createLiveSessionSandbox = () =>
  modifySandbox(deployProfile(createTeamSandbox()), (sandbox) => {
    writeNote(sandbox, 'debug.md');
    sandbox.write({
      [`${sandbox.config}/sessions/${process.pid}.json`]: { pid: process.pid, sessionId: 'abc', cwd: sandbox.root },
    });
  });
const PACKAGE_DIRECTORY = 'node_modules/kit';
/** Deploys `debug`, which includes a package with `files`, and then edits `path`. */
const createEditedPackageSandbox = (files, path) => {
  const sandbox = createTeamSandbox('', { '.gitignore': 'node_modules\n' });
  sandbox.inDirectory(PACKAGE_DIRECTORY).write({ 'package.json': { name: 'kit' }, ...files });
  sandbox.runCliChecked('add', 'npm:kit', '--profile', 'debug');
  return modifySandbox(deployProfile(sandbox), () => sandbox.replace(path, 'Kit', 'Mine'));
};
/** Simulates a merge that replaces the personal file at `path` with a teammate's file. */
const replaceWithTeamFile = (sandbox, path) =>
  modifySandbox(deployProfile(sandbox), () => {
    sandbox.write({ [path]: 'Theirs.\n' });
    sandbox.runGit('add', '--force', path);
    sandbox.commit();
  });

/** Rows of [cause, label, command line, set-up, manual fix]. The fix is for conflicts whose hint is not a command. */
const CONFLICTS = [
  ['edited-and-dropped', 'a file', 'deploy docs', () => createEditedSandbox(TRACE_COMMAND_PATH, 'request')],
  ['edited-and-dropped', 'a block', 'clean', () => createEditedSandbox('CLAUDE.local.md', 'first')],
  [
    'edited-and-dropped',
    'a local-scope server',
    'deploy docs',
    () => createEditedSandbox('../home/.claude.json', 'monitor-mcp'),
  ],
  [
    'edited-and-dropped',
    "a package's text",
    'deploy docs',
    () => createEditedPackageSandbox({ [SOURCE_PATH]: '[base]\nKit.\n' }, 'CLAUDE.local.md'),
  ],
  [
    'edited-and-dropped',
    'a skill that was removed from its include',
    'deploy',
    () =>
      modifySandbox(
        createEditedPackageSandbox(
          { 'skills/a/SKILL.md': 'Kit.\n', 'skills/b/SKILL.md': 'B.\n' },
          '.claude/skills/a/SKILL.md',
        ),
        (sandbox) => {
          sandbox.remove(`${PACKAGE_DIRECTORY}/skills/a`);
          sandbox.runCliChecked('update', 'npm:kit');
        },
      ),
  ],
  [
    'edited-and-dropped',
    'a file with no source',
    'clean',
    () => modifySandbox(createEditedSandbox(TRACE_COMMAND_PATH, 'request'), (sandbox) => sandbox.remove(SOURCE_PATH)),
  ],
  [
    'edited-and-dropped',
    'a file that the change created',
    'undo',
    () => createEditedSandbox(TRACE_COMMAND_PATH, 'request'),
  ],
  [
    'edited-and-changed',
    "another profile's file",
    'deploy docs',
    () => createEditedSandbox(TRACE_COMMAND_PATH, 'request', '[command:docs:trace]\nOther.\n'),
  ],
  [
    'edited-and-changed',
    'its own section',
    'deploy',
    () =>
      modifySandbox(createEditedSandbox(TRACE_COMMAND_PATH, 'request'), (sandbox) =>
        sandbox.replace(SOURCE_PATH, 'Follow', 'Chase'),
      ),
  ],
  [
    'edited-and-changed',
    'a source',
    'undo',
    () =>
      modifySandbox(createSandbox({ [TRACE_COMMAND_PATH]: 'Trace.\n' }), (sandbox) => {
        sandbox.runCliChecked('import');
        sandbox.append(SOURCE_PATH, '[debug]\nMine.\n');
      }),
  ],
  ['in-the-way', 'a file', 'deploy debug', () => createIgnoredSandbox({ [TRACE_COMMAND_PATH]: 'Mine.\n' })],
  ['in-the-way', 'a skill', 'deploy debug', () => createIgnoredSandbox({ [SKILL_PATH]: 'Mine.\n' })],
  [
    'in-the-way',
    'an entry',
    'deploy debug',
    () => createIgnoredSandbox({ [LOCAL_SETTINGS_PATH]: { model: 'haiku' } }, MODEL_SETTINGS),
  ],
  [
    'in-the-way',
    "a scope's rule",
    'deploy',
    () => createIgnoredSandbox({ [`api/${SOURCE_PATH}`]: '[base]\nAPI.\n', '.claude/rules/api.md': 'Mine.\n' }),
  ],
  [
    'in-the-way',
    'a block without a record',
    'deploy docs',
    () =>
      modifySandbox(createEditedSandbox('CLAUDE.local.md', 'first'), (sandbox) => {
        sandbox.remove('.git/hatrack', '.git/info/exclude', sandbox.config, '../home/.claude.json');
        sandbox.replace('CLAUDE.local.md', 'profile: debug', 'profile: gone');
      }),
  ],
  [
    'teams-file',
    'a deleted file',
    'deploy debug',
    () =>
      modifySandbox(createTeamSandbox('', { [TRACE_COMMAND_PATH]: 'Ours.\n' }), (sandbox) =>
        sandbox.remove(TRACE_COMMAND_PATH),
      ),
  ],
  [
    'teams-file',
    'a generated file',
    'deploy debug',
    () =>
      modifySandbox(createForceAddedSandbox(TRACE_COMMAND_PATH), (sandbox) =>
        sandbox.replace(SOURCE_PATH, 'Follow', 'Chase'),
      ),
  ],
  ['teams-file', 'a generated block', 'deploy docs', () => createForceAddedSandbox('CLAUDE.local.md')],
  ['teams-file', 'a tracked file', 'deploy debug', () => createTeamSandbox('', { [TRACE_COMMAND_PATH]: 'Ours.\n' })],
  [
    'teams-file',
    "a teammate's file",
    'deploy debug',
    () => replaceWithTeamFile(createTeamSandbox(), TRACE_COMMAND_PATH),
  ],
  ['teams-file', 'a tracked skill', 'deploy debug', () => createTeamSandbox('', { [SKILL_PATH]: 'Ours.\n' })],
  [
    'teams-file',
    'a tracked CLAUDE.local.md',
    'deploy debug',
    () => createTeamSandbox('', { 'CLAUDE.local.md': 'Ours.\n' }),
  ],
  [
    'teams-file',
    'an untracked file',
    'deploy debug',
    () => createUntrackedSandbox({ [TRACE_COMMAND_PATH]: 'Mine.\n' }),
  ],
  [
    'teams-file',
    "base's item",
    'deploy debug',
    () =>
      modifySandbox(createTeamSandbox(), (sandbox) => sandbox.append(SOURCE_PATH, '[command:debug:health]\nOther.\n')),
    (sandbox) => sandbox.replace(SOURCE_PATH, 'debug:health', 'debug:checkup'),
  ],
  [
    'exposed',
    'a "!" line',
    'deploy debug',
    () => createTeamSandbox('', { '.gitignore': `!${TRACE_COMMAND_PATH}\n` }),
    (sandbox) => sandbox.write({ '.gitignore': '' }),
  ],
  [
    'exposed',
    "the user's entry",
    'deploy',
    () =>
      modifySandbox(deployProfile(createProfilesSandbox(), 'base'), (sandbox) => {
        sandbox.replace('.mcp.json', '"tracker"', '"mine": {"command": "x"}, "tracker"');
        sandbox.append(SOURCE_PATH, COMMIT_OPTION);
      }),
  ],
  ['live-session', 'a switch', 'deploy docs', createLiveSessionSandbox],
  ['live-session', 'a clean', 'clean', createLiveSessionSandbox],
  [
    'hidden-elsewhere',
    'a file',
    'deploy debug',
    () =>
      modifySandbox(createTeamSandbox(), (sandbox) => {
        sandbox.runGit('worktree', 'add', '-q', '../second');
        sandbox.write({ [`../second/${TRACE_COMMAND_PATH}`]: 'Mine.\n' });
      }),
  ],
  [
    'unusable',
    'a symlink to a directory outside the project',
    'deploy debug',
    () =>
      modifySandbox(createProfilesSandbox('', { '../outside/a.md': '' }), (sandbox) =>
        sandbox.link('.claude', '../outside'),
      ),
  ],
  [
    'unusable',
    'a file where a directory must be',
    'deploy debug',
    () => createIgnoredSandbox({ '.claude/skills': 'Mine.\n' }),
  ],
  [
    'unusable',
    'a directory where a file must be',
    'deploy debug',
    () => createIgnoredSandbox({ [`${HEALTH_COMMAND_PATH}/a.md`]: 'Mine.\n' }),
  ],
  [
    'unusable',
    'malformed JSON',
    'deploy debug',
    () => createIgnoredSandbox({ [LOCAL_SETTINGS_PATH]: '{' }, MODEL_SETTINGS),
    (sandbox) => sandbox.write({ [LOCAL_SETTINGS_PATH]: {} }),
  ],
];

/** Runs each hint command in each directory, calls `verify`, and restores the sandbox. Returns the number of runs. */
function runEachHint(sandbox, args, verify) {
  const snapshotPath = createSandbox({}, { git: false }).path('saved');
  sandbox.write({ 'deep/down/.keep': '' });
  cpSync(sandbox.scratch, snapshotPath, { recursive: true, verbatimSymlinks: true });
  let runCount = 0;
  for (const directory of ['.', 'deep/down']) {
    const shell = sandbox.inDirectory(directory);
    for (const command of extractCommands(shell.runCli(...args).stderr)) {
      const { code, output } = shell.runShell(command);
      expect.soft(code, `${command}, in ${directory}\n${output}`).toBe(0);
      verify(shell, command, `${command}, in ${directory}`);
      sandbox.remove(sandbox.scratch);
      cpSync(snapshotPath, sandbox.scratch, { recursive: true, verbatimSymlinks: true });
      runCount++;
    }
  }
  return runCount;
}

const listConflictCauses = (sandbox, args) =>
  sandbox.runCliJson(...args, '--dry-run').error?.conflicts.map(({ cause }) => cause) ?? [];

describe('hint commands', () => {
  test.each(CONFLICTS)(
    '%s, %s: each hint of "%s" resolves the conflict',
    (cause, _, commandLine, setUp, applyManualFix) => {
      const [sandbox, args] = [installEchoClient(setUp()), commandLine.split(' ')];
      expect(listConflictCauses(sandbox, args)).toContain(cause);
      const runCount = runEachHint(sandbox, args, (shell, command, label) => {
        // These two hints bypass the conflict without resolving it.
        if (command.includes('--keep-memory')) expect.soft(sandbox.has(TRACE_COMMAND_PATH), label).toBe(false);
        else if (command.startsWith('hatrack run'))
          expect.soft(sandbox.list(sandbox.getClientProjectPath()), label).toContain(`memory--${args[1]}`);
        else expect.soft(listConflictCauses(shell, args), label).toEqual([]);
      });
      if (applyManualFix) {
        applyManualFix(sandbox);
        sandbox.runCliChecked(...args);
      } else expect(runCount).toBeGreaterThanOrEqual(2);
    },
  );

  test('each hint moves a symlinked command into a profile', () => {
    const sandbox = createSandbox({ 'common/trace.md': 'Trace.\n' });
    sandbox.link(TRACE_COMMAND_PATH, '../../common/trace.md');
    sandbox.commit();
    sandbox.runCliChecked('import');
    sandbox.commit();
    const importArguments = ['import', TRACE_COMMAND_PATH, '-p', 'debug'];
    const verifyDeploy = (shell, _, label) => {
      sandbox.runGit('add', '-A');
      expect.soft(shell.runCli('deploy', 'debug'), label).toMatchObject({ code: 0 });
      expect.soft(sandbox.has(TRACE_COMMAND_PATH) && sandbox.read(TRACE_COMMAND_PATH), label).toBe('Trace.\n');
    };
    sandbox.runCliChecked(...importArguments);
    sandbox.runGit('add', '-A');
    if (listConflictCauses(sandbox, ['deploy', 'debug']).length === 0) verifyDeploy(sandbox);
    else expect(runEachHint(sandbox, ['deploy', 'debug'], verifyDeploy)).toBeGreaterThanOrEqual(2);
    expect(sandbox.read('common/trace.md')).toBe('Trace.\n');
  });
});

describe('hint selection', () => {
  test.each([
    [
      'an ignore line makes the outputs visible to git',
      { '.gitignore': '.claude/*\n!.claude/commands/\n!.claude/commands/**\n' },
    ],
    ['git tracks CLAUDE.local.md', { 'CLAUDE.local.md': 'Theirs.\n' }],
  ])('when %s, run loads the profile without changing team files', (_, files) => {
    const sandbox = installFakeClient(
      createSandbox({ [SOURCE_PATH]: '[debug]\nD\n[command:debug:trace]\nT\n', ...files }),
    );
    expect(sandbox.runCli('deploy', 'debug').stderr).toContain('hatrack run debug');
    expect(sandbox.read(`${captureLaunch(sandbox, 'debug').directory}/${TRACE_COMMAND_PATH}`)).toContain('T');
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('an edit that cannot be absorbed gets a hint to rename the file', () => {
    const sandbox = createEditedSandbox(TRACE_COMMAND_PATH, 'request');
    sandbox.replace(SOURCE_PATH, 'debug:trace', 'debug:other');
    expect(extractCommands(sandbox.runCli('deploy').stderr).map((command) => command.split(' ')[0])).toEqual([
      'mv',
      'hatrack',
    ]);
    expect(unwrapOutput(sandbox.runCli('absorb'))).toContain('its section no longer exists');
  });

  test('an undo conflict does not suggest absorb, which the next undo would revert', () => {
    expect(createEditedSandbox(TRACE_COMMAND_PATH, 'request').runCli('undo').stderr).not.toContain('absorb');
  });

  test('undo --force refers to recover, which restores its backup', () => {
    const sandbox = createSandbox({ [TRACE_COMMAND_PATH]: 'Trace.\n' });
    sandbox.runCliChecked('import');
    sandbox.append(SOURCE_PATH, '[debug]\nMine.\n');
    expect(unwrapOutput(sandbox.runCli('undo'))).toMatch(/later changes.*hatrack recover/);
    sandbox.runCliChecked('undo', '--force');
    sandbox.runCliChecked('recover', SOURCE_PATH);
    expect(sandbox.read(SOURCE_PATH)).toContain('Mine.');
  });

  test("a team script that collides with an include's script gets no hint to edit the include", () => {
    const sandbox = createSandbox({ '.claude/hooks/guard.sh': 'Theirs.\n' });
    const remote = createRemote(sandbox, {
      [SOURCE_PATH]: '[hook:PreToolUse]\nhooks: [{type: command, command: .claude/hooks/guard.sh}]\n',
      '.hatrack/base/hooks/guard.sh': 'exit 2\n',
    });
    sandbox.runCliChecked('add', `git+file://${remote.root}`, '--user');
    const [{ ways: hints }] = sandbox.runCliJson('deploy', 'base').error.conflicts;
    const command = 'git mv .claude/hooks/guard.sh .claude/hooks/guard-own.sh';
    expect(hints).toEqual([
      expect.stringContaining('update its path'),
      expect.stringContaining(command),
      expect.stringContaining('hatrack run base'),
    ]);
    sandbox.runGit(...command.split(' ').slice(1));
    sandbox.runCliChecked('deploy', 'base');
    expect(sandbox.read('.claude/hooks/guard.sh')).toBe('exit 2\n');
  });

  test('a team script that replaced a personal script gets no hint to untrack or rename it', () => {
    const scriptsDirectory = '../home/.config/hatrack/.hatrack/base/hooks';
    const sandbox = createTeamSandbox();
    sandbox.write({
      [`../home/.config/hatrack/${SOURCE_PATH}`]:
        '[hook:_always:PreToolUse]\nhooks: [{type: command, command: .claude/hooks/guard.sh}]\n',
      [`${scriptsDirectory}/guard.sh`]: 'exit 2\n',
    });
    const [{ message, ways: hints }] = replaceWithTeamFile(sandbox, '.claude/hooks/guard.sh').runCliJson('deploy').error
      .conflicts;
    expect(message).toMatch(/is a team file.*hatrack\/\.hatrack\/base\/hooks\/guard\.sh/);
    expect(hints).toEqual([expect.stringMatching(/^Rename /)]);
    sandbox.exec('mv', [`${scriptsDirectory}/guard.sh`, `${scriptsDirectory}/mine.sh`]);
    sandbox.replace(`../home/.config/hatrack/${SOURCE_PATH}`, 'guard.sh', 'mine.sh');
    sandbox.runCliChecked('deploy');
    expect(sandbox.readTree('.claude/hooks')).toEqual({ 'guard.sh': 'Theirs.\n', 'mine.sh': 'exit 2\n' });
    expect(sandbox.getGitStatus()).toBe('');
  });
});
