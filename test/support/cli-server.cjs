// Runs one command after another for `cli-client.js`. Each command evaluates the bundle again, so no module state is
// shared, but V8 compiles the code only once. A request is a line of JSON on descriptor 3, answered on descriptor 4.
const { readFileSync, readSync, writeSync } = require('node:fs');
const { createRequire } = require('node:module');
const { dirname, join } = require('node:path');
const { runInThisContext } = require('node:vm');

/** A command with large input leaves the process large, which slows each later fork. The client then restarts it. */
const MAX_RSS_BYTES = 150 * 2 ** 20;

const launcherPath = process.argv[2];
const installDirectory = dirname(launcherPath);
const filename = join(installDirectory, 'cli-all.js');
const runBundle = runInThisContext(readFileSync(filename, 'latin1'), { filename });
const requireFromLauncher = createRequire(launcherPath);
const buffer = Buffer.alloc(65_536);

/** Blocks until the next request. Exits when the test worker has closed the pipe. */
function readRequest() {
  const chunks = [];
  do {
    const length = readSync(3, buffer);
    if (length === 0) process.exit(0);
    chunks.push(Buffer.from(buffer.subarray(0, length)));
  } while (chunks.at(-1).at(-1) !== 0x0a);
  return JSON.parse(Buffer.concat(chunks).toString());
}

function runNextCommand() {
  const { args, cwd, env } = readRequest();
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
  process.chdir(cwd);
  process.argv = [process.execPath, launcherPath, ...args];
  process.exitCode = 0;
  runBundle(requireFromLauncher, installDirectory);
}

// A command ends when its own process would: once the event loop is empty.
process.on('beforeExit', (exitCode) => {
  // A working directory keeps its file system from being unmounted.
  process.chdir(installDirectory);
  writeSync(4, Buffer.of(exitCode, process.memoryUsage.rss() > MAX_RSS_BYTES ? 1 : 0));
  setImmediate(runNextCommand);
});
runNextCommand();
