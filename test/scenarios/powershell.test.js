import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { installFakeClient } from '../support/fake-client.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const POWERSHELL_PATH = process.env.PATH.split(delimiter)
  .map((directory) => join(directory, 'pwsh'))
  .find(existsSync);
const FILES = { [SOURCE_PATH]: '[debug]\nDebug.\n[review]\n', 'my app/.context.aictx': '[inner]\n', "x $(a)'.md": '' };

/** Runs `lines` as one script, and returns the lines of its output. */
function runScript(sandbox, lines) {
  sandbox.write({ '../script.ps1': lines.join('\n') });
  const env = { POWERSHELL_TELEMETRY_OPTOUT: '1', POWERSHELL_UPDATECHECK: 'Off' };
  const { stdout } = sandbox.exec(POWERSHELL_PATH, ['-NoProfile', '-File', '../script.ps1'], { env });
  return stdout.trimEnd().split('\n');
}

describe.runIf(POWERSHELL_PATH)('PowerShell', () => {
  test('claude deploys, and gets the arguments, input and exit code of a direct call', () => {
    const cases = [
      [`claude 'a b' 'say "hi"' '' 007`, '[a b][say "hi"][][007]'],
      ['claude mcp add x -- npx -- y', '[mcp][add][x][--][npx][--][y]'],
      ['claude --allowedTools Read,Edit -a:b', '[--allowedTools][Read,Edit][-a:b]'],
      [`claude '*' '~' my*`, '[*][~][my app]'],
      [`$words = 'a', 'b c'; claude mcp -- @words x,y $words`, '[mcp][--][a][b c][x,y][a][b c]'],
      [`'one', 'two' | claude -p`, '[-p]one two'],
      ['claude fail >$null || "failed with $LASTEXITCODE"', 'failed with 7'],
      ['claude >$null && "succeeded"', 'succeeded'],
    ];
    const client = `printf '[%s]' "$@"; case $1 in -p) xargs ;; fail) exit 7 ;; *) echo ;; esac`;
    const sandbox = installFakeClient(createSandbox(FILES), client);
    sandbox.write({ [`../home/.config/hatrack/${SOURCE_PATH}`]: '[options]\ndefault = debug\n[profile:debug]\n' });
    const activation = 'Set-StrictMode -Version Latest; hatrack activate powershell | Out-String | Invoke-Expression';
    expect(runScript(sandbox, [activation, ...cases.map(([line]) => line)])).toEqual(cases.map(([, output]) => output));
    expect(sandbox.read('CLAUDE.local.md')).toContain('Debug.');
  });

  test('completes commands, flags, profiles and quoted paths', () => {
    const cases = [
      ['dep', 'deploy'],
      ['deploy ', 'deploy base'],
      ['deploy debug --dr', 'deploy debug --dry-run'],
      ['deploy debug,r', 'deploy debug,review'],
      ['deploy --profile=debug,r', 'deploy --profile=debug,review'],
      ['deploy -r "my app" i', 'deploy -r "my app" inner'],
      ['absorb x', "absorb 'x $(a)''.md'"],
    ];
    const lines = runScript(createSandbox(FILES), [
      'hatrack completion powershell | Out-String | Invoke-Expression',
      'function Complete-Line($line) {',
      '  $result = TabExpansion2 $line $line.Length',
      '  $line.Substring(0, $result.ReplacementIndex) + $result.CompletionMatches[0].CompletionText',
      '}',
      ...cases.map(([typed]) => `Complete-Line 'hatrack ${typed}'`),
    ]);
    expect(lines).toEqual(cases.map(([, completed]) => `hatrack ${completed}`));
  });
});
