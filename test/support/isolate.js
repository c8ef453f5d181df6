// Runs before every test file. hatrack and the client both write under HOME, so no test may see the real one.
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';

const KEPT = /^(PATH|PATHEXT|SYSTEMROOT|COMSPEC|TMPDIR|TEMP|TMP|CI|NODE_ENV|VITEST.*|TINYPOOL.*|HATRACK_TEST_.*)$/i;
const home = realpathSync(mkdtempSync(join(tmpdir(), 'hatrack-home-')));

for (const name of Object.keys(process.env)) {
  if (!KEPT.test(name)) delete process.env[name];
}
Object.assign(process.env, { HOME: home, USERPROFILE: home, GIT_CONFIG_NOSYSTEM: '1' });
afterAll(() => rmSync(home, { recursive: true, force: true }));
