import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { installFakeClient } from './fake-client.js';
import { CLI_PATH } from './sandbox.js';

/** Runs hatrack with `<name>.cjs` from this directory preloaded. */
export function runWithPreload(sandbox, name, env, ...args) {
  return sandbox.exec(process.execPath, ['--require', join(import.meta.dirname, `${name}.cjs`), CLI_PATH, ...args], {
    env,
  });
}

/** Runs a command that must succeed, and returns its peak memory and a test of whether it flushed a file's current content. */
export function runInstrumented(sandbox, ...args) {
  const OBSERVED = join(sandbox.scratch, 'observed.json');
  const command = [process.execPath, '--require', join(import.meta.dirname, 'record-resources.cjs'), CLI_PATH, ...args];
  // A process inherits the peak memory of its parent, so a small shell starts it.
  const result = sandbox.exec('sh', ['-c', '"$@"; exit $?', 'sh', ...command], { env: { OBSERVED }, input: '{}' });
  expect(result.code, result.output).toBe(0);
  const { flushed, peakMiB } = sandbox.readJson(OBSERVED);
  const isFlushed = (path) => {
    const { ino, size } = statSync(sandbox.path(path));
    return flushed.includes(`${ino}:${size}`);
  };
  return { peakMiB, isFlushed };
}

/** Replaces the client with a script that prints "started", its arguments, and the content of the files that they name. */
export function installEchoClient(sandbox) {
  return installFakeClient(
    sandbox,
    'echo started\nfor path; do echo "$path"; find "$path" -type f -exec cat {} + 2>/dev/null; done\nexit 0',
  );
}

/** The paths of all files in the sandbox that contain `text`, including the home and hatrack's state. */
export function findFilesContaining(sandbox, text) {
  return Object.entries(sandbox.readAllFiles()).flatMap(([path, content]) => (content.includes(text) ? [path] : []));
}

/** The content of each copy that `recover` lists for a path, newest first. */
export function readBackups(sandbox, path) {
  const { kept } = JSON.parse(sandbox.runCliChecked('recover', '--json').stdout);
  return kept.filter((backup) => backup.path === path).map(({ copy }) => sandbox.read(copy));
}

/** The commands that a message offers, as printed. */
export function extractCommands(text) {
  return text.split('\n').flatMap((line) => /^ {2}((?:hatrack|git|mv|rm) .*?)(?: {4}|$)/.exec(line)?.[1] ?? []);
}

export const unwrapOutput = ({ output }) => output.replace(/\s+/g, ' ');
