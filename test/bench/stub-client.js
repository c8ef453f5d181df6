// A stub of Claude Code that prints its arguments and exits.
import { join } from 'node:path';
import { assertMarkers } from './assertions.js';
import { buildHatrackCommand } from './tools.js';

export function installStubClient(sandbox) {
  const clientPath = join(sandbox.binDirectory, 'claude');
  sandbox.writeFiles([[clientPath, `#!/bin/sh\nprintf '%s\\n' started "$@"\n`, 0o755]]);
  return clientPath;
}

/** Returns the time from `hatrack run` to the client's start, and asserts that the client receives all of `profile`. */
export async function measureRun({ sandbox, workload }, profile) {
  const { ms, stdout } = await sandbox.measureFirstOutput(buildHatrackCommand('run', profile));
  const args = stdout.split('\n');
  const paths = args.filter((_, index) => ['--add-dir', '--mcp-config'].includes(args[index - 1]));
  assertMarkers('the session of hatrack run', sandbox, paths, workload.profiles[profile]);
  return ms;
}
