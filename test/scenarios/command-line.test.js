import { describe, expect, test } from 'vitest';
import { version } from '../../package.json';
import { COMMANDS } from '../../src/cli/table.ts';
import { getCommandName } from '../../src/terminal/usage.ts';
import { createSandbox, readExampleFiles, SOURCE_PATH } from '../support/sandbox.js';
import { openTerminal, terminalTest } from '../support/terminal.js';

const getMaxLineLength = (text) => Math.max(...text.split('\n').map((line) => line.length));

describe('help', () => {
  test('lists the five everyday commands first, and has an example for each command within 80 columns', () => {
    const sandbox = createSandbox();
    const generalHelp = sandbox.runCliChecked('--help').stdout;
    expect(generalHelp).toMatch(
      /Every day\n {2}deploy .*\n {2}switch .*\n {2}status .*\n {2}absorb .*\n {2}undo .*\n\n/,
    );
    for (const name of COMMANDS.map(getCommandName)) {
      const help = sandbox.runCliChecked(name, '--help').stdout;
      expect(help).toContain(`Examples\n  hatrack ${name}`);
      expect(getMaxLineLength(generalHelp + help), name).toBeLessThanOrEqual(80);
    }
  });
});

describe('argument parsing', () => {
  test('--version prints the package version', () => {
    expect(createSandbox().runCliChecked('--version').stdout).toBe(`${version}\n`);
  });

  test.each([
    [['deplyo'], 'Did you mean "deploy"?'],
    [['deploy', '--froce'], 'Did you mean --force?'],
    [['deploy', '--profile'], '`-p, --profile <name>` value is missing'],
    [['deploy', '-p', 'debug', '-p'], '`-p, --profile <name>` value is missing'],
    [['deploy', '--no-force'], 'has no option --no-force'],
    [['deploy', '--dryRun'], 'Did you mean --dry-run?'],
    [['deploy', '--profile', ''], 'empty'],
    [['deploy', '--force=no'], 'takes no value'],
    [['deploy', 'debug', 'docs'], 'Unused args: `docs`'],
    [['deploy', 'debug', '-p', 'docs'], 'debug,docs'],
    [['deploy', '--emit', 'cursor'], 'only supported target is Claude Code'],
    [['deploy', '--root', 'nowhere'], 'no directory nowhere'],
    [['explain'], 'Missing required args for command `explain <subject>`'],
    [['memory', 'froget', 'x'], 'Did you mean "forget"?'],
    [['memory', 'copy', 'x'], '--to <profile>'],
    [['switch'], 'needs a terminal'],
  ])('hatrack %j is a usage error that changes nothing', (args, hint) => {
    const sandbox = createSandbox(readExampleFiles());
    const before = sandbox.readAllFiles();
    expect(sandbox.runCli(...args)).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining(hint) });
    expect(sandbox.readAllFiles()).toEqual(before);
  });

  test('values remain strings, a boolean flag consumes no argument, and flags may precede the command', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[007]\nA\n[1e3]\nB\n[list]\nC\n' });
    expect(sandbox.runCliJson('deploy', '--profile', '007').profile).toBe('007');
    expect(sandbox.runCliJson('deploy', '--profile=1e3', '--emit', 'claude').profile).toBe('1e3');
    expect(sandbox.runCliJson('deploy', '--dry-run', 'list')).toMatchObject({ profile: 'list', dryRun: true });
    expect(sandbox.inDirectory('..').runCliChecked('-r', 'repo', 'status', '--short').stdout).toBe('1e3\n');
  });
});

describe('output', () => {
  test('every kind of failure has the same JSON shape', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[command:a]\nA\n' });
    sandbox.write({ '.claude/commands/a.md': 'Mine.' });
    const failures = [sandbox.runCliJson('deploy'), sandbox.runCliJson('undo'), sandbox.runCliJson('nonsense')];
    sandbox.write({ [SOURCE_PATH]: 'text before any header' });
    failures.push(sandbox.runCliJson('list'));

    expect(failures.map(({ error }) => error.kind)).toEqual(['conflict', 'refused', 'usage', 'source']);
    for (const failure of failures) {
      expect(Object.keys(failure)).toEqual(['ok', 'error', 'warnings']);
      expect(Object.keys(failure.error)).toEqual(['kind', 'message', 'ways', 'problems', 'conflicts']);
    }
  });

  test('ends without an error when the pipe is closed', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: `[debug]\n${'A line of text.\n'.repeat(50_000)}` });
    expect(sandbox.exec('sh', ['-c', 'hatrack diff debug | head -c 3']).output).toBe('---');
    expect(sandbox.runCliChecked('diff', 'debug').stdout.split('\n').length).toBeGreaterThan(50_000);
  });
});

describe('status', () => {
  test('reports the profile and manual edits after the source is deleted', () => {
    const sandbox = createSandbox(readExampleFiles());
    expect(sandbox.runCliChecked('status', '--short').stdout).toBe('base\n');
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.append('.claude/commands/trace.md', 'Mine.\n');
    sandbox.remove(SOURCE_PATH, 'services');
    expect(sandbox.runCliJson('status')).toMatchObject({
      profile: 'debug',
      hasSource: false,
      edited: [{ path: '.claude/commands/trace.md' }],
    });
  });

  test('--short prints nothing in a project that does not use hatrack', () => {
    expect(createSandbox().runCliChecked('status', '--short').output).toBe('');
  });
});

describe('in a terminal', () => {
  terminalTest('switch prompts for a profile, and NO_COLOR disables color', async () => {
    const sandbox = createSandbox(readExampleFiles());
    sandbox.append(SOURCE_PATH, '[profile:debug]\ndescription = Find causes; fix C# too\n');
    const screen = openTerminal(sandbox);

    await screen.enter('hatrack switch');
    await screen.shows(/debug +~\d+ tokens +\+\d+ +Find causes; fix C# too/);
    screen.press('Down', 'Enter');
    await screen.shows('Deployed debug');
    expect(screen.screen('-e')).toContain('\x1b[32m');

    await screen.enter('clear; NO_COLOR=1 hatrack deploy docs');
    await screen.shows('Next: restart');
    expect(screen.screen('-e')).not.toContain('\x1b[');
  });

  terminalTest('deploy prompts instead of failing when a session is live', async () => {
    const sandbox = createSandbox(readExampleFiles());
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.write({
      [`${sandbox.config}/sessions/${process.pid}.json`]: { pid: process.pid, cwd: sandbox.root, sessionId: 'other' },
    });
    const screen = openTerminal(sandbox);

    await screen.enter('hatrack deploy docs');
    await screen.shows('Change the files now');
    screen.press('Enter');
    await screen.shows("Memory stays debug's");

    expect(sandbox.has('.claude/commands/gen-adr.md')).toBe(true);
  });
});
