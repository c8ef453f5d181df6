import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { onTestFinished, TestRunner } from 'vitest';
import { createSandbox } from './sandbox.js';

const IMAGE_BYTES = 32 * 1024 * 1024;

/** Whether `directory` ignores letter case. Unlike the probe under test, this writes a file. */
export function ignoresCase(directory) {
  writeFileSync(join(directory, 'PROBE'), '');
  const isFound = existsSync(join(directory, 'probe'));
  rmSync(join(directory, 'PROBE'));
  return isFound;
}

/** Mounts an empty exFAT image on `path` of `sandbox` until the test ends. Skips the test where mounting is not permitted. */
export function mountCaseInsensitive(sandbox, path) {
  const mountPoint = sandbox.path(path);
  mkdirSync(mountPoint, { recursive: true });
  if (ignoresCase(mountPoint)) return;
  const image = join(sandbox.scratch, 'exfat.img');
  writeFileSync(image, '');
  truncateSync(image, IMAGE_BYTES);
  const error =
    runSystemCommand('mkfs.exfat', image) ??
    runSystemCommand('mount', '-t', 'exfat-fuse', '-o', 'loop', image, mountPoint);
  if (error) TestRunner.getCurrentTest().context.skip(`cannot mount exFAT: ${error}`);
  onTestFinished(() => {
    const unmountError = runSystemCommand('umount', '--lazy', mountPoint);
    if (unmountError) throw new Error(`cannot unmount ${mountPoint}: ${unmountError}`);
  });
}

/** A sandbox whose repository is on a case-insensitive file system, with `files` committed. */
export function createCaseInsensitiveSandbox(files) {
  const sandbox = createSandbox({}, { git: false });
  mountCaseInsensitive(sandbox, '.');
  sandbox.write(files);
  sandbox.runGit('init', '-q', '-b', 'main');
  sandbox.commit();
  return sandbox;
}

/** Skips the test unless the repository of `sandbox` is case-sensitive. */
export function requireCaseSensitive(sandbox) {
  if (ignoresCase(sandbox.root)) TestRunner.getCurrentTest().context.skip('TMPDIR is case-insensitive');
}

/** Returns the error message, or undefined on success. */
function runSystemCommand(program, ...args) {
  const env = { PATH: [process.env.PATH, '/usr/sbin', '/sbin'].join(delimiter) };
  const { status, stderr, error } = spawnSync(program, args, { env, encoding: 'utf8' });
  return status === 0 ? undefined : (error?.message ?? stderr.trim());
}
