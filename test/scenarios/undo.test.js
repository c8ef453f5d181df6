import { chmodSync, renameSync, statSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import {
  buildHookSection,
  createProfilesSandbox,
  createTeamSandbox,
  LOCAL_SETTINGS_PATH,
  listLocalServers,
  TRACE_COMMAND_PATH,
  writeNote,
} from '../support/fixtures.js';
import { createInProcessCommands } from '../support/in-process.js';
import { expectRefusal } from '../support/refusal.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

describe('undo', () => {
  test('reverts 22 changes one at a time, including memory', () => {
    const sandbox = createTeamSandbox(buildHookSection('debug', 'guard'), {
      '.hatrack/docs/skills/big/SKILL.md': 'Long. '.repeat(9000),
    });
    const { deploy, undo } = createInProcessCommands(sandbox);
    const captureState = () => {
      const { [SOURCE_PATH]: _, ...outputs } = sandbox.readTree();
      return {
        outputs,
        servers: listLocalServers(sandbox),
        memory: sandbox.readTree(sandbox.getClientProjectPath('memory')),
      };
    };
    const states = [];
    for (let step = 0; step < 30; step++) {
      writeNote(sandbox, 'MEMORY.md');
      states.push(captureState());
      sandbox.append(SOURCE_PATH, `[command:step${step}]\nStep.\n`);
      deploy(['debug', 'docs', 'base'][step % 3]);
    }
    for (const before of states.slice(-22).reverse()) {
      undo();
      expect(captureState()).toEqual(before);
    }
  });

  test('skips a deploy that changed nothing', () => {
    const sandbox = createProfilesSandbox();
    const before = sandbox.readTree();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.runCliChecked('undo');
    expect(sandbox.readTree()).toEqual(before);
    expect(expectRefusal(sandbox, 'undo').text).toContain('nothing to undo');
  });

  test('restores an unmanaged file that --force replaced, across two later deploys', () => {
    const sandbox = createProfilesSandbox('', { '.gitignore': '.claude\n', [TRACE_COMMAND_PATH]: 'Mine.\n' });
    chmodSync(sandbox.path(TRACE_COMMAND_PATH), 0o600);
    expectRefusal(sandbox, 'deploy', 'debug').follow('--force');
    expect(sandbox.read(TRACE_COMMAND_PATH)).toBe('Follow the request.\n');
    sandbox.runCliChecked('deploy', 'docs');
    sandbox.runCliChecked('deploy', 'base');
    for (let step = 0; step < 3; step++) sandbox.runCliChecked('undo');
    expect(sandbox.read(TRACE_COMMAND_PATH)).toBe('Mine.\n');
    expect(statSync(sandbox.path(TRACE_COMMAND_PATH)).mode & 0o777).toBe(0o600);
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.read(TRACE_COMMAND_PATH)).toBe('Mine.\n');
    expect(expectRefusal(sandbox, 'deploy', 'debug').text).toContain('is not managed by hatrack');
  });

  test('restores a manual edit that --force overwrote as a manual edit', () => {
    const sandbox = createProfilesSandbox(buildHookSection('debug', 'guard'));
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.append(TRACE_COMMAND_PATH, 'My line.\n');
    sandbox.replace(LOCAL_SETTINGS_PATH, 'guard', 'guard --strict');
    sandbox.replace('CLAUDE.local.md', 'first', 'twice');
    const edited = sandbox.readTree();
    for (const profile of ['docs', 'debug']) {
      sandbox.runCliChecked('deploy', profile, '--force');
      sandbox.runCliChecked('undo');
      expect(sandbox.readTree()).toEqual(edited);
      expect(sandbox.runCliJson('deploy').edited).toHaveLength(3);
    }
  });

  test('preserves later unmanaged content, and refuses to overwrite a manual edit', () => {
    const sandbox = createProfilesSandbox();
    sandbox.runCliChecked('deploy', 'docs');
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.append('CLAUDE.local.md', 'My overlay.\n');
    sandbox.append(TRACE_COMMAND_PATH, 'My line.\n');
    const refusal = expectRefusal(sandbox, 'undo');
    expect(refusal.text).toContain(`${TRACE_COMMAND_PATH} was edited`);
    refusal.follow('--force');
    expect(sandbox.read('CLAUDE.local.md')).toMatch(/newcomer.*My overlay/s);
    expect(Object.values(sandbox.readTree('.git/hatrack/store')).join()).toContain('My line.');
  });

  test('refuses to write profile content to a file that has become tracked', () => {
    const sandbox = createTeamSandbox();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.runCliChecked('deploy', 'base');
    sandbox.write({ 'CLAUDE.local.md': 'Ours.\n' });
    sandbox.commit();
    expect(expectRefusal(sandbox, 'undo', '--force').text).toContain('CLAUDE.local.md is a team file');
  });

  test('skips a team file that git has changed since', () => {
    const sandbox = createTeamSandbox();
    const teammate = sandbox.clone('mate');
    teammate.replace(SOURCE_PATH, 'the tests', 'my tests');
    teammate.runCliChecked('deploy');
    teammate.runGit('checkout', '.');
    sandbox.replace(SOURCE_PATH, 'the tests', 'their tests');
    sandbox.runCliChecked('deploy');
    sandbox.commit();
    teammate.runGit('pull', '-q');
    expect(teammate.runCliChecked('undo').stdout).toContain('through git');
    expect(teammate.getGitStatus()).toBe('');
  });

  test('does not recreate a source at a path that no longer exists', () => {
    const sandbox = createSandbox({ '../dot/.context.aictx': '[command:w:a]\nA.\n', '../home/.config/other': '' });
    symlinkSync(sandbox.path('../dot'), sandbox.path('../home/.config/hatrack'));
    sandbox.runCliChecked('deploy', 'w');
    sandbox.append('.claude/commands/a.md', 'Mine.\n');
    sandbox.runCliChecked('absorb');
    renameSync(sandbox.path('../dot'), sandbox.path('../moved'));
    sandbox.remove('../home/.config/hatrack');
    symlinkSync(sandbox.path('../moved'), sandbox.path('../home/.config/hatrack'));

    expect(expectRefusal(sandbox, 'undo', '--force').text).toContain('dot/.context.aictx no longer exists');
  });
});

describe("the user source's mutex", () => {
  test('blocks absorb while a process in another repository holds it', () => {
    const userSourceDirectory = '../home/.config/hatrack';
    const sandbox = createSandbox({ [`${userSourceDirectory}/${SOURCE_PATH}`]: '[command:w:a]\nA.\n' });
    sandbox.runCliChecked('deploy', 'w');
    sandbox.append('.claude/commands/a.md', 'Mine.\n');
    sandbox.write({ [`${userSourceDirectory}/.hatrack.lock/1++elsewhere`]: '' });

    expect(expectRefusal(sandbox, 'absorb').text).toContain('Another hatrack');
  });
});
