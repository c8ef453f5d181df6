import { chmodSync } from 'node:fs';
import { join } from 'node:path';

/** Replaces the client with a shell script. By default the script prints each argument on its own line. */
export function installFakeClient(sandbox, script = 'printf "%s\\n" "$@"') {
  const path = join(sandbox.scratch, 'bin/claude');
  sandbox.remove(path);
  sandbox.write({ [path]: `#!/bin/sh\n${script}\n` });
  chmodSync(path, 0o755);
  return sandbox;
}

/** Runs `hatrack run` with the default fake client, and returns what the client received. */
export function captureLaunch(sandbox, ...args) {
  const { stdout, stderr } = sandbox.runCliChecked('run', ...args);
  const argv = stdout.split('\n');
  const getFlagValue = (flag) => argv.find((_, index) => argv[index - 1] === flag);
  return {
    directory: getFlagValue('--add-dir'),
    settings: sandbox.readJson(getFlagValue('--settings')),
    sources: getFlagValue('--setting-sources'),
    said: stderr.replace(/\s+/g, ' '),
  };
}
