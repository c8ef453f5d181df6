// Starting Node.js and compiling the bundle cost several times as much as a command, so each test worker keeps one
// `cli-server.cjs` running. Named pipes make the call synchronous.
import { execFileSync, spawn } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Node.js reads these only at start-up. */
const START_UP_VARIABLE = /^(NODE_|LC_|LANG|TZ$)/;

/** A fork takes time in proportion to the parent's memory, and tests start thousands of processes. */
export const SMALL_HEAP_FLAGS = [
  '--max-semi-space-size=2',
  '--heap-growing-percent=10',
  '--no-maglev',
  '--no-turbofan',
];

let server;

/** `run` and `launch` use their process ID and signals, and the launcher picks another bundle for `--short`. */
export function canRunOnServer(args, env) {
  const needsOwnProcess = (['run', 'launch'].includes(args[0]) && args[1] !== '--dry-run') || args.includes('--short');
  return !needsOwnProcess && !Object.keys(env).some((name) => START_UP_VARIABLE.test(name));
}

/** Runs the bundle beside `launcherPath` with `args` in `cwd`, with only the variables of `env` and an empty stdin. */
export function runOnServer(launcherPath, args, { cwd, env }) {
  server ??= startServer(launcherPath);
  const definedEntries = Object.entries(env).filter(([, value]) => value !== undefined);
  fs.writeFileSync(server.request, `${JSON.stringify({ args, cwd, env: Object.fromEntries(definedEntries) })}\n`);
  const response = Buffer.alloc(2);
  const hasExited = fs.readSync(server.response, response) === 0;
  const [stdout, stderr] = server.outputs.map(drainFile);
  if (hasExited) {
    stopServer();
    throw new Error(`hatrack ${args.join(' ')} terminated cli-server.cjs\n${stdout}${stderr}`);
  }
  const [status, needsRestart] = response;
  if (needsRestart) stopServer();
  return { status, stdout, stderr };
}

/** The server exits when its request pipe is closed. */
function stopServer() {
  for (const descriptor of [server.request, server.response, ...server.outputs]) fs.closeSync(descriptor);
  server = undefined;
}

function startServer(launcherPath) {
  using directory = fs.mkdtempDisposableSync(join(tmpdir(), 'hatrack-server-'));
  const openFile = (name, flags) => fs.openSync(join(directory.path, name), flags);
  execFileSync('mkfifo', ['request', 'response'], { cwd: directory.path });
  // Opening a named pipe blocks until its other end is open, except with `r+`.
  const request = openFile('request', 'r+');
  const serverEnds = [openFile('request', 'r'), openFile('response', 'r+')];
  const response = openFile('response', 'r');
  const outputs = [openFile('stdout', 'a+'), openFile('stderr', 'a+')];
  const args = [...SMALL_HEAP_FLAGS, join(import.meta.dirname, 'cli-server.cjs'), launcherPath];
  spawn(process.execPath, args, { env: {}, stdio: ['ignore', ...outputs, ...serverEnds] }).unref();
  for (const descriptor of serverEnds) fs.closeSync(descriptor);
  return { request, response, outputs };
}

/** Returns the text of the file open at `descriptor`, and empties the file. */
function drainFile(descriptor) {
  const content = Buffer.alloc(fs.fstatSync(descriptor).size);
  fs.readSync(descriptor, content, { position: 0 });
  fs.ftruncateSync(descriptor);
  return content.toString();
}
