import { type SpawnSyncOptions, spawnSync } from 'node:child_process';
import { cpSync, mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Each command updates the cache twice. `switch` stands in for `deploy`, to leave one update for the user's project. */
const COMMANDS = ['deploy debug', 'switch lean', 'switch docs', 'status', 'list', 'hook', 'undo', '--version'];

/** Populates the code cache in `projectRoot`/dist by running the common commands on a copy of docs/example. */
export function warmCodeCache(projectRoot: string): void {
  using home = mkdtempDisposableSync(join(tmpdir(), 'hatrack-build-'));
  const cwd = join(home.path, 'example');
  const env = { PATH: process.env.PATH, HOME: home.path, USERPROFILE: home.path };
  const options: SpawnSyncOptions = { cwd, env, stdio: 'ignore' };
  cpSync(join(projectRoot, 'docs/example'), cwd, { recursive: true });
  writeFileSync(join(cwd, '.context.local.aictx'), '[include]\nbuiltin:lean\n');
  spawnSync('git', ['init'], options);
  for (const command of COMMANDS)
    spawnSync(process.execPath, [join(projectRoot, 'dist/hatrack.cjs'), ...command.split(' ')], options);
}
