import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, cpSync, renameSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CLI_PATH, SOURCE_PATH } from '../support/sandbox.js';
import { createCrashFixture, INTERRUPTIBLE, PROFILES } from './stage.js';

const NOBODY_ID = 65534;
// The mount exists only for that one process.
const canMount = spawnSync('unshare', ['-Urm', 'mount', '-t', 'tmpfs', 'none', tmpdir()]).status === 0;

// Too large to be stored as a baseline, so that the output itself is the first write to fail.
const addLongCommand = (sandbox) => sandbox.append(SOURCE_PATH, `[command:docs:long]\n${'word '.repeat(60_000)}\n`);

describe('the mutex', () => {
  test('blocks a second writer, names the holder, and is taken over after SIGKILL', async () => {
    const { sandbox, expectRepair } = createCrashFixture();
    const env = { INTERRUPT_AT: '1', INTERRUPT_WITH: 'wait', INTERRUPT_PATH: 'memory--debug' };
    const first = sandbox.start(process.execPath, [...INTERRUPTIBLE, 'deploy', 'docs'], { env });
    await once(first.child.stdout, 'data');

    const second = sandbox.runCli('deploy', 'base');
    expect(second.code).toBe(1);
    expect(second.stderr).toContain(`process ${first.child.pid}`);

    first.child.kill('SIGKILL');
    await first;
    expect(sandbox.runCliChecked('status').output).toContain('was interrupted');
    expectRepair('debug', 'kill -9');
  });

  test('serializes three concurrent switches', async () => {
    const { sandbox, expectRepair } = createCrashFixture();
    const results = await Promise.all(
      PROFILES.map((name) => sandbox.start(process.execPath, [CLI_PATH, 'deploy', name])),
    );
    for (const result of results) expect(result).toMatchObject({ code: 0, stderr: '' });

    const { profile, created, updated, removed } = sandbox.runCliJson('deploy', '--dry-run');
    expect([...created, ...updated, ...removed]).toEqual([]);
    expectRepair(profile, 'concurrent switches');
  });
});

describe('a file system error', () => {
  test('from a file size limit leaves no partial file', () => {
    const { sandbox, expectRepair } = createCrashFixture(addLongCommand);
    const result = sandbox.exec('sh', ['-c', 'ulimit -f 100; exec hatrack deploy docs']);
    expect(result.code).toBe(1);
    expect(result.stderr).toContain('long.md');
    expect(sandbox.has('.claude/commands/long.md')).toBe(false);
    expect(sandbox.getGitStatus()).toBe(` M ${SOURCE_PATH}\n`);
    expectRepair('docs', 'a file size limit');
  });

  test.runIf(canMount)('from a full disk stops a switch, and the next deploy repairs it', () => {
    const { sandbox, expectRepair } = createCrashFixture(addLongCommand);
    // Moves the repository to a tmpfs with 100 KiB free, runs the switch, and copies the result back.
    const script = `mv repo saved && mkdir repo && mount -t tmpfs -o size=4m none repo && cp -a saved/. repo && rm -r saved || exit
    head -c 4M /dev/zero > repo/filler 2> /dev/null; truncate -s -100K repo/filler
    hatrack deploy docs --root repo
    rm repo/filler; cp -a repo saved`;
    const { stderr } = sandbox.inDirectory('..').exec('unshare', ['-Urm', 'sh', '-c', script]);
    sandbox.remove('.');
    renameSync(sandbox.path('../saved'), sandbox.root);

    expect(stderr.replace(/\s+/g, ' ')).toContain('long.md: the disk is full');
    expect(sandbox.getGitStatus()).toBe(` M ${SOURCE_PATH}\n`);
    expectRepair('debug', 'a full disk');
  });

  test.each([
    ['commands', (sandbox) => sandbox.path('.claude/commands'), 'base'],
    ['memory', (sandbox) => sandbox.getClientProjectPath(), 'docs'],
    ['state', (sandbox) => sandbox.path('.git/hatrack/state'), 'debug'],
  ])('names the read-only %s directory, and the next deploy repairs the switch', (_, getDirectory, nextProfile) => {
    const { sandbox, expectRepair } = createCrashFixture();
    // Root ignores permissions, so under root the test runs a copy of the CLI as another user.
    const user = process.getuid() === 0 ? { uid: NOBODY_ID, gid: NOBODY_ID } : {};
    cpSync(dirname(CLI_PATH), `${sandbox.scratch}/dist`, { recursive: true });
    if (user.uid) sandbox.exec('chown', ['-hR', `${NOBODY_ID}`, sandbox.scratch]);
    chmodSync(getDirectory(sandbox), 0o555);
    const { code, stderr } = sandbox.exec(
      process.execPath,
      [`${sandbox.scratch}/dist/hatrack.cjs`, 'deploy', 'docs'],
      user,
    );
    chmodSync(getDirectory(sandbox), 0o755);
    if (user.uid) sandbox.exec('chown', ['-hR', '0', sandbox.scratch]);

    expect(code).toBe(1);
    expect(stderr).toContain(getDirectory(sandbox));
    expect(stderr.replace(/\s+/g, ' ')).toContain('permission is denied');
    expect(sandbox.getGitStatus()).toBe('');
    expectRepair(nextProfile, 'a read-only directory');
  });
});
