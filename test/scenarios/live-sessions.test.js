import { renameSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { getProjectKey } from '../../src/claude/user-paths.ts';
import { installFakeClient } from '../support/fake-client.js';
import { createProfilesSandbox, listAllNotes, TRACE_COMMAND_PATH, writeNote } from '../support/fixtures.js';
import { createInProcessCommands } from '../support/in-process.js';
import { USER_DIRECTORY } from '../support/includes.js';
import { expectRefusal } from '../support/refusal.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

/** Deploys `debug` and writes the client's session record, with this process as the client. */
function createSandboxWithSession(overrides = {}) {
  const sandbox = createProfilesSandbox('[options]\nmemory = empty', { 'src/main.c': '' });
  createInProcessCommands(sandbox).deploy('debug');
  writeNote(sandbox, 'debug.md');
  const session = { pid: process.pid, sessionId: 'abc', cwd: sandbox.path('src'), ...overrides };
  sandbox.write({ [`${sandbox.config}/sessions/${session.pid}.json`]: session });
  return sandbox;
}

function writeSessionRecord(sandbox, cwd) {
  sandbox.write({ [`${sandbox.config}/sessions/${process.pid}.json`]: { sessionId: 'abc', cwd } });
}

describe('with an active session', () => {
  test('a switch is refused, and --keep-memory defers the move to the next deploy', () => {
    const sandbox = createSandboxWithSession();
    const refusal = expectRefusal(sandbox, 'deploy', 'docs');
    expect(refusal.text).toContain(`process ${process.pid} in ${sandbox.path('src')}`);
    expect(refusal.text).toContain('hatrack run docs');
    refusal.follow('--keep-memory');
    expect(sandbox.has(TRACE_COMMAND_PATH)).toBe(false);
    expect(listAllNotes(sandbox)).toEqual(['memory/debug.md']);

    sandbox.remove(`${sandbox.config}/sessions`);
    sandbox.runCliChecked('deploy');
    expect(listAllNotes(sandbox)).toEqual(['memory--debug/debug.md']);
  });

  test.each([['deploy', 'docs'], ['undo'], ['clean'], ['profile', 'delete', 'debug']])(
    '%s moves memory only with --force',
    (...args) => {
      const sandbox = createSandboxWithSession();
      const refusal = expectRefusal(sandbox, ...args);
      expect(refusal.text).not.toContain('<profile>');
      refusal.follow('--force');
      expect(listAllNotes(sandbox)).toEqual(['memory--debug/debug.md']);
    },
  );

  test('a deploy that moves no memory succeeds, and advises /clear or a restart', () => {
    const sandbox = createSandboxWithSession();
    sandbox.replace(SOURCE_PATH, 'Reproduce', 'Observe');
    expect(sandbox.runCliChecked('deploy').stdout).toContain('/clear');
    sandbox.replace(SOURCE_PATH, 'monitor-mcp', 'other-mcp');
    expect(sandbox.runCliChecked('deploy').stdout).toContain('restart');
  });

  test('memory rename onto its memory advises quitting the session', () => {
    const sandbox = createSandboxWithSession();
    sandbox.runCliChecked('memory', 'copy', 'debug.md', '--to', 'docs');
    sandbox.remove(sandbox.getClientProjectPath('memory/debug.md'));

    const { text } = expectRefusal(sandbox, 'memory', 'rename', 'docs', 'debug');

    expect(text).toContain('Quit it');
    expect(text).not.toContain('deploy');
  });
});

describe('session detection', () => {
  test.each([{ CLAUDE_PID: String(process.pid) }, { CLAUDE_CODE_SESSION_ID: 'abc' }])(
    'ignores the calling session, but not another one',
    (env) => {
      const sandbox = createSandboxWithSession();
      expect(sandbox.exec('hatrack', ['deploy', 'docs'], { env }).code).toBe(0);
      sandbox.write({ [`${sandbox.config}/sessions/${process.ppid}.json`]: { sessionId: 'other', cwd: sandbox.root } });
      expect(sandbox.exec('hatrack', ['deploy', 'debug'], { env }).code).toBe(1);
    },
  );

  test.each([
    ['whose process has exited', { pid: 2 ** 22 + 1 }],
    ['in another project', { cwd: '/' }],
    ...(process.platform === 'linux' ? [['whose pid has been reused', { procStart: '1' }]] : []),
  ])('ignores a session %s', (_, overrides) => {
    expect(createSandboxWithSession(overrides).runCliJson('deploy', 'docs').memory.stashed).toBe('debug');
  });

  test('includes a session in a linked worktree, which shares the memory', () => {
    const sandbox = createSandboxWithSession();
    sandbox.runGit('worktree', 'add', '-q', '../second');
    sandbox.replace(`${sandbox.config}/sessions/${process.pid}.json`, sandbox.path('src'), sandbox.path('../second'));
    expect(expectRefusal(sandbox, 'deploy', 'docs').text).toContain(sandbox.path('../second'));
  });
});

describe('the calling session', () => {
  const env = { CLAUDE_PID: String(process.pid) };

  test('retains its memory if it starts a client after a branch switch', () => {
    const sandbox = installFakeClient(createSandbox({ 'README.md': '' }));
    sandbox.write({
      [`${USER_DIRECTORY}/${SOURCE_PATH}`]:
        '[options]\ndefault = work\nmemory = empty\n[work]\nWork.\n[profile:writer]\nwhen = branch:docs/*\n',
    });
    sandbox.runCliChecked('deploy');
    writeNote(sandbox, 'work.md');
    writeSessionRecord(sandbox, sandbox.root);
    sandbox.runGit('checkout', '-qb', 'docs/page');
    expect(sandbox.exec('hatrack', ['launch', '--'], { env }).stderr).toContain('so using hatrack run');
    expect(listAllNotes(sandbox)).toContain('memory/work.md');
  });

  test('blocks a move of the directory that its worktree points at, but not a switch of that worktree', () => {
    const sandbox = createSandboxWithSession();
    sandbox.runGit('worktree', 'add', '-q', '../second');
    const worktree = sandbox.inDirectory('../second');
    worktree.runCliChecked('deploy', 'debug');
    writeSessionRecord(sandbox, worktree.root);
    expect(sandbox.exec('hatrack', ['deploy', 'docs'], { env }).stderr).toContain('Claude Code is running');
    expect(worktree.exec('hatrack', ['deploy', 'docs'], { env }).code).toBe(0);
  });

  test('protects its initial directory after it has switched its worktree', () => {
    const sandbox = createSandboxWithSession();
    sandbox.runGit('worktree', 'add', '-q', '../second');
    const worktree = sandbox.inDirectory('../second');
    worktree.runCliChecked('deploy', 'debug');
    writeSessionRecord(sandbox, worktree.root);
    for (const profile of ['base', 'docs']) expect(worktree.exec('hatrack', ['deploy', profile], { env }).code).toBe(0);
    expect(expectRefusal(sandbox, 'deploy', 'base').text).toContain(`process ${process.pid}`);
  });
});

describe('a session whose working directory no longer exists', () => {
  /** Writes the record of a session in `cwd`, and a transcript whose system prompt names `memoryDirectory`. */
  function writeSessionWithTranscript(sandbox, cwd, memoryDirectory) {
    const attachment = { type: 'prompt_snapshot', systemPrompt: [`Your memory is at \`${memoryDirectory}/\`.`] };
    const transcriptPath = `${sandbox.config}/projects/${getProjectKey(cwd)}/abc.jsonl`;
    sandbox.write({ [transcriptPath]: `${JSON.stringify({ type: 'attachment', attachment })}\n` });
    writeSessionRecord(sandbox, cwd);
  }

  test('blocks a switch only in the project that its transcript names', () => {
    const sandbox = createSandboxWithSession();
    writeSessionWithTranscript(sandbox, sandbox.path('../removed'), sandbox.getClientProjectPath('memory'));
    expect(expectRefusal(sandbox, 'deploy', 'docs').text).toContain(sandbox.path('../removed'));
    writeSessionWithTranscript(sandbox, sandbox.path('../removed'), `${sandbox.config}/projects/-other/memory`);
    expect(sandbox.runCliJson('deploy', 'docs').memory.stashed).toBe('debug');
  });

  test('blocks a switch although a plain directory has replaced the worktree', () => {
    const sandbox = createSandboxWithSession();
    sandbox.write({ '../removed/output.txt': '' });
    writeSessionWithTranscript(sandbox, sandbox.path('../removed'), sandbox.getClientProjectPath('memory'));
    expect(expectRefusal(sandbox, 'deploy', 'docs').text).toContain(sandbox.path('../removed'));
  });

  test("protects each profile's directory, because the worktree's setting is lost", () => {
    const sandbox = createSandboxWithSession();
    sandbox.runCliChecked('memory', 'copy', 'debug.md', '--to', 'docs');
    writeSessionRecord(sandbox, sandbox.path('.claude/worktrees/removed'));
    expect(expectRefusal(sandbox, 'memory', 'rename', 'docs', 'manual').text).toContain(`process ${process.pid}`);
  });

  test('blocks a switch in any project if it has no transcript', () => {
    const sandbox = createSandboxWithSession();
    writeSessionRecord(sandbox, sandbox.path('../removed/src'));
    expect(expectRefusal(sandbox, 'deploy', 'docs').text).toContain(sandbox.path('../removed'));
  });

  test('blocks only memory relink if it was a repository that has moved', () => {
    const sandbox = createSandboxWithSession();
    renameSync(sandbox.root, sandbox.path('../moved'));
    const moved = sandbox.inDirectory('../moved');
    moved.runCliChecked('deploy', 'docs');
    expect(expectRefusal(moved, 'memory', 'relink').text).toContain(`process ${process.pid}`);
  });
});

describe('outside git', () => {
  test("a launch in a subdirectory uses the profile's memory, not the subdirectory's", () => {
    const sandbox = installFakeClient(createProfilesSandbox('', { 'src/main.c': '' }, { git: false }));
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.runCliJson('launch', '--dry-run').action).toBe('start');
    expect(sandbox.inDirectory('src').runCliJson('launch', '--dry-run').action).toBe('run');
  });
});
