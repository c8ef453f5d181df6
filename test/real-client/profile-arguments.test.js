import { describe, expect, test } from 'vitest';
import { buildReadTurn, runClient } from '../support/client.js';
import { USER_DIRECTORY } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const DENYING_SETTINGS = JSON.stringify({ permissions: { deny: ['Read(//**/key.txt)'] } });

describe("a deny rule in the --settings of a profile's args", () => {
  test('applies beside a second --settings, which alone the client would read', async () => {
    const sandbox = createSandbox({ 'key.txt': 'THE-KEY' });
    sandbox.write({
      [`${USER_DIRECTORY}/${SOURCE_PATH}`]: `[profile:safe]\nargs = --settings '${DENYING_SETTINGS}'\n`,
    });
    sandbox.runCliChecked('deploy', 'safe');
    const turns = [buildReadTurn(sandbox.path('key.txt'))];
    const args = ['--settings', '{}'];
    const direct = await runClient(sandbox, { turns, args: ['--settings', DENYING_SETTINGS, ...args] });
    expect(direct.text).toContain('THE-KEY');
    const launched = await runClient(sandbox, { turns, args, through: ['hatrack', 'launch', '--'] });
    expect(launched.text).toMatch(/denied/);
    expect(launched.text).not.toContain('THE-KEY');
  });
});
