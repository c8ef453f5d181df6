import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const METACHARACTER_FILE_NAME = 'x $(touch ran) `touch ran`;\'".md';
const FILES = {
  [SOURCE_PATH]: '[debug]\n[docs]\n[review]\n[command:$(touch ran):x]\n[include]\ngithub:acme/policy#v1\n',
  'my app/.context.aictx': '[inner]\n',
  'docs/guide.md': '',
  'line\nbreak': '',
  '../home/notes/a.md': '',
  [METACHARACTER_FILE_NAME]: '',
};

function getCompletions(sandbox, ...words) {
  const { stdout, stderr } = sandbox.runCliChecked('completion', '--words', ...words);
  expect(stderr).toBe('');
  return stdout.split('\n').slice(0, -1);
}

const SHELLS = {
  bash: ['--norc -i', 'eval "$(hatrack completion bash)"'],
  zsh: ['-f -i', 'autoload -U compinit; compinit -u; eval "$(hatrack completion zsh)"'],
  fish: ['--no-config -i', 'hatrack completion fish | source'],
};
/** Keystrokes, and the arguments that hatrack is expected to receive. */
const KEYSTROKE_CASES = [
  ['dep\tde\t', ['deploy', 'debug']],
  ['deploy do\t--dr\t', ['deploy', 'docs', '--dry-run']],
  ['deploy --profile=debug,r\t', ['deploy', '--profile=debug,review']],
  ['deploy -r my\t i\t', ['deploy', '-r', 'my app/', 'inner']],
  ['deploy -r "my app" i\t', ['deploy', '-r', 'my app', 'inner']],
  ['update github:a\t', ['update', 'github:acme/policy']],
  ['absorb do\t\t', ['absorb', 'docs/guide.md']],
  ['absorb x\t', ['absorb', METACHARACTER_FILE_NAME]],
  ['absorb ~/no\t\t', ['absorb', '~/notes/a.md']],
];
const findExecutable = (program) =>
  process.env.PATH.split(delimiter)
    .map((directory) => join(directory, program))
    .find(existsSync);

describe.each(Object.entries(SHELLS))('%s', (shell, [flags, setupCommand]) => {
  // util-linux's `script` gives the shell a terminal.
  const canRun = findExecutable(shell) && findExecutable('script') && process.platform === 'linux';
  test.runIf(canRun)('completes on Tab without evaluating shell syntax in names', async () => {
    const sandbox = createSandbox(FILES);
    // The wrapper forwards `completion` to hatrack, and records the arguments of every other command.
    const recorder = `if (process.argv[2] === 'completion') require('./real.cjs');
      else require('fs').appendFileSync('../typed', JSON.stringify(process.argv.slice(2)) + '\\n');`;
    sandbox.exec('mv', ['../bin/hatrack', '../bin/real.cjs']);
    sandbox.write({ '../bin/hatrack': `#!/usr/bin/env node\n${recorder}`, '../typed': '' });
    sandbox.exec('chmod', ['+x', '../bin/hatrack']);
    const terminal = sandbox.start(
      findExecutable('script'),
      ['-qec', `${findExecutable(shell)} ${flags}`, '/dev/null'],
      {
        stdio: 'pipe',
        env: { TERM: 'xterm' },
      },
    );
    const readRecordedArguments = () =>
      sandbox.read('../typed').replaceAll(sandbox.home, '~').split('\n').slice(0, -1).map(JSON.parse);
    const lines = [`${setupCommand}; hatrack ready`, ...KEYSTROKE_CASES.map(([keys]) => `hatrack ${keys}`)];
    for (const [index, line] of lines.entries()) {
      terminal.child.stdin.write(`${line}\n`);
      await vi.waitFor(() => expect(readRecordedArguments(), terminal.seen.stdout).toHaveLength(index + 1), {
        timeout: 20_000,
      });
    }
    terminal.child.stdin.end('exit\n');
    await terminal;
    expect(readRecordedArguments().slice(1)).toEqual(KEYSTROKE_CASES.map(([, args]) => args));
    expect(sandbox.has('ran')).toBe(false);
  });
});

describe('completion --words', () => {
  test.each([
    ['d', 'deploy diff doctor disable'],
    ['help sw', 'switch'],
    ['deploy --d', '--dry-run'],
    ['deploy --json ', 'base debug docs inner review'],
    ['deploy debug ', ''],
    ['deploy -p docs,d', 'docs,debug'],
    ['-p docs dep', 'deploy'],
    ['diff --profile=r', '--profile=review'],
    ['-r my_app run ', 'base inner'],
    ['run --root=my_app i', 'inner'],
    ['run docs -- -', ''],
    ['memory re', 'rename relink'],
    ['memory show r', 'review'],
    ['memory copy a --to r', 'review'],
    ['plugin build r', 'review'],
    ['remove ', 'github:acme/policy'],
    ['check --require g', 'github:acme/policy'],
    ['add g', ''],
    ['diff --format ', 'text markdown'],
    ['status --root ', 'docs/ my_app/'],
    ['import a docs/', 'docs/guide.md'],
    ['absorb line', ''],
    ['absorb missing/', ''],
    ['deploy --root missing ', ''],
    ['nonsense --help ', ''],
  ])('completes "%s" with "%s"', (line, expected) => {
    const splitWords = (text) => text.split(' ').map((word) => word.replace('_', ' '));
    expect(getCompletions(createSandbox(FILES, { git: false }), ...splitWords(line))).toEqual(
      expected ? splitWords(expected) : [],
    );
  });

  test('lists the commands if no word is given', () => {
    expect(getCompletions(createSandbox())).toContain('deploy');
  });
});

describe('completion <shell>', () => {
  test('is a usage error without a shell', () => {
    expect(createSandbox().runCliJson('completion').error).toMatchObject({
      kind: 'usage',
      message: expect.stringContaining('fish'),
    });
  });

  test('prints the PowerShell script', () => {
    expect(createSandbox().runCliJson('completion', 'powershell').script).toContain('Register-ArgumentCompleter');
  });
});
