import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const VALID_SOURCE = '[base]\nText.\n\n[debug]\nDebug.\n';
const GITHUB_ACTIONS = { env: { GITHUB_ACTIONS: 'true' } };

describe.skipIf(!existsSync('/dev/full'))('a write error', () => {
  test.each([
    ['>/dev/full', 'ENOSPC'],
    ['--json >/dev/full', 'ENOSPC'],
    [`1<${SOURCE_PATH}`, 'EBADF'],
  ])('in status %s prints one error line', (redirection, code) => {
    const result = createSandbox({ [SOURCE_PATH]: VALID_SOURCE }).exec('sh', ['-c', `hatrack status ${redirection}`]);
    expect(result.stderr).toBe(`error: Cannot write to stdout (${code}).\n`);
    expect(result.code).toBe(1);
  });

  test('on stderr preserves the exit code of a usage error', () => {
    expect(createSandbox().exec('sh', ['-c', 'hatrack --unknown 2>/dev/full']).code).toBe(2);
  });
});

describe('text from a source', () => {
  const createMarketplaceProject = (name) =>
    createSandbox({
      [SOURCE_PATH]: `[include]\nvendor/market\n\n${VALID_SOURCE}`,
      'vendor/market/.claude-plugin/marketplace.json': { name: 'market', plugins: [{ name, source: './kit' }] },
    });

  test.each(['\n::error::forged', '\r::error::forged', '\n \u00a0::error::forged', ' ##[error]forged'])(
    'is not interpreted as a workflow command: %j',
    (suffix) => {
      const { output } = createMarketplaceProject(`kit${suffix}`).exec('hatrack', ['check'], GITHUB_ACTIONS);
      expect(output).toContain('forged');
      expect(output).not.toMatch(/^\s*::error::|##\[/m);
    },
  );

  test('preserves its value under --json', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[base]\nText.\n\n[debug]\n##[error]forged\n' });
    const { stdout } = sandbox.runCliChecked('diff', 'debug', '--json');
    expect(stdout).not.toContain('##[');
    expect(
      JSON.parse(stdout)
        .files.map(({ patch }) => patch)
        .join(''),
    ).toContain('##[error]forged');
  });

  test('in a piped patch is enclosed in stop-commands, and the patch applies', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[base]\n##[error]forged\n' });
    const { stdout } = sandbox.exec('hatrack', ['diff'], GITHUB_ACTIONS);
    expect(stdout).toMatch(/^::stop-commands::([\w-]+)\n.*\n::\1::\n$/s);
    expect(sandbox.exec('git', ['apply'], { input: stdout }).code).toBe(0);
    expect(sandbox.read('CLAUDE.md')).toContain('##[error]forged');
  });
});

describe('a file name', () => {
  test('with a line feed or an escape sequence is printed on one line, with hatrack colors intact', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: VALID_SOURCE,
      'a\nforged\x1b[31m/.context.aictx': '[base\n[command:]\n',
    });
    const { output } = sandbox.exec('hatrack', ['check'], { env: { FORCE_COLOR: '1' } });
    expect(output).toContain('\x1b[1ma\\nforged\\u001b[31m/');
  });
});
