import { describe, expect, test } from 'vitest';
import { MAX_OPTIONAL_FILE_COUNT } from '../../src/commands/test/select-files.ts';
import { installFakeClient } from '../support/fake-client.js';
import { buildHookSection } from '../support/fixtures.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const BLOCKING_SCRIPT = 'exit 2\n';
const unwrap = ({ output }) => output.replace(/\s+/g, ' ');

/** Each case is a hook command, and the files through which that command runs `path`. */
const listWrapperCases = (path) => [
  [
    'bash wrapper.sh',
    { 'wrapper.sh': `# Don't skip.\nsh "$(dirname "$0")/lib/inner.sh"\n`, 'lib/inner.sh': `sh ${path}\n` },
  ],
  ['npm run -s guard', { 'package.json': { scripts: { guard: 'sh inner.sh' } }, 'inner.sh': `sh ${path}\n` }],
  ['make -s guard', { Makefile: `guard: policy\npolicy:\n\t@sh ${path}\n` }],
];

function listExitCodes(checkout, { hooks }) {
  const env = { CLAUDE_PROJECT_DIR: checkout.root };
  const commands = hooks.PreToolUse.flatMap((group) => group.hooks.map(({ command }) => command));
  return commands.map((command) => checkout.exec('sh', ['-c', command], { env }).code);
}

describe('a guard hook that runs a wrapper', () => {
  test.each(listWrapperCases('.claude/skills/policy/g.sh'))('keeps the skill that %s needs', (command, files) => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `${buildHookSection('base', command)}[profile:x]\nexclude = skill:*\n[profile:y]\nexclude = skill:policy\n`,
      '.hatrack/base/skills/policy/SKILL.md': 'Policy.\n',
      '.hatrack/base/skills/policy/g.sh': BLOCKING_SCRIPT,
      ...files,
    });
    sandbox.runCliChecked('deploy', 'x');
    expect(sandbox.has('.claude/skills/policy/g.sh')).toBe(true);
    sandbox.runCliChecked('deploy', 'y');
    expect(sandbox.has('.claude/skills/policy/g.sh')).toBe(false);
  });

  test.each(listWrapperCases('.claude/hooks/g.sh'))(
    'fails check and run if %s needs the script of one profile',
    (command, files) => {
      const source = `${buildHookSection('base', command)}[x]\nText.\n`;
      const sandbox = createSandbox({ [SOURCE_PATH]: source, '.hatrack/x/hooks/g.sh': BLOCKING_SCRIPT, ...files });
      expect(unwrap(sandbox.runCli('check'))).toContain('runs .claude/hooks/g.sh, which is missing in base');
      const result = installFakeClient(sandbox).runCli('run', 'x');
      expect(unwrap(result)).toMatch(/would not find .claude\/hooks\/g.sh/);
      expect(result.code).toBe(1);
    },
  );

  test("is not affected by another task that runs a profile's script", () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `${buildHookSection('base', 'npm run guard')}[x]\nText.\n`,
      'package.json': { scripts: { guard: 'exit 2', format: 'sh .claude/hooks/format.sh' } },
      '.hatrack/x/hooks/format.sh': '',
    });
    expect(sandbox.runCli('check').output).not.toContain('format.sh');
    installFakeClient(sandbox).runCliChecked('run', 'x');
  });

  test('has its wrappers in the copy that hatrack test makes of a large project', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `${buildHookSection('base', 'sh guard.sh')}[expect]\nallow: ["Bash(echo text)"]\n`,
      'guard.sh': 'sh tools/policy/guard.sh || exit 2\n',
      'tools/policy/guard.sh': 'exit 0\n',
      ...Object.fromEntries(Array.from({ length: MAX_OPTIONAL_FILE_COUNT }, (_, index) => [`docs/${index}`, ''])),
    });
    expect(sandbox.runCli('test').output).toContain('Test passed');
  });

  test("keeps the user's script in place of the project's", () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[x]\nText.\n',
      'wrapper.sh': 'sh .claude/hooks/g.sh\n',
      '.hatrack/x/hooks/g.sh': 'exit 0\n',
      '../home/.config/hatrack/.context.aictx': buildHookSection('base', 'sh wrapper.sh'),
      '../home/.config/hatrack/.hatrack/base/hooks/g.sh': BLOCKING_SCRIPT,
    });
    sandbox.runCliChecked('deploy', 'x');
    expect(sandbox.read('.claude/hooks/g.sh')).toBe(BLOCKING_SCRIPT);
  });

  test('blocks a call in a subdirectory and in a worktree, and runs once in the root', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: buildHookSection('base', 'sh "$CLAUDE_PROJECT_DIR"/wrapper.sh'),
      'wrapper.sh': 'sh "$CLAUDE_PROJECT_DIR"/.claude/hooks/g.sh\n',
      '.hatrack/base/hooks/g.sh': 'exit 42\n',
      'api/index.js': '',
    });
    sandbox.runGit('worktree', 'add', '-q', '../tree');
    sandbox.runCliChecked('deploy');
    const settings = sandbox.readJson('.claude/settings.local.json');
    expect(listExitCodes(sandbox, settings)).toEqual([42, 0]);
    expect(listExitCodes(sandbox.inDirectory('api'), settings)).toContain(42);
    expect(listExitCodes(sandbox.inDirectory('../tree'), settings)).toContain(42);
    installFakeClient(sandbox).runCliChecked('run', 'base');
  });

  test('does not refuse run if only a comment or an error message names .claude/hooks', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: buildHookSection('base', 'sh wrapper.sh'),
      'wrapper.sh': '# Protects .claude/hooks from edits.\necho "Do not edit .claude/hooks/ directly" >&2\nexit 2\n',
      '.hatrack/x/hooks/format.sh': 'exit 0\n',
    });
    expect(installFakeClient(sandbox).runCli('run', 'x').code).toBe(0);
  });

  test.each([
    ['py', 'if ".claude/hooks/" in path:\n    print("Do not edit .claude/hooks/ directly")', 0],
    ['py', 'PROTECTED = [\n  ".env",\n  ".claude/hooks/",\n]\nsubprocess.run(["git", "status"])', 0],
    ['js', "execSync('git status');\nif (path.startsWith('.claude/hooks/')) process.exit(2);", 0],
    ['js', "const input = readFileSync(0);\nconst directory = '.claude/hooks/';", 0],
    ['py', 'subprocess.run(["sh", ".claude/hooks/" + name])', 1],
    ['py', 'PATHS = [".claude/hooks/"]\nfor path in PATHS: check(os.listdir(path))', 1],
    ['js', "const directory = '.claude/hooks/';\nrequire(resolve(directory, name));", 1],
  ])('has a .%s program %j, for which run exits with %i', (extension, text, expectedCode) => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: buildHookSection('base', `./guard.${extension}`),
      [`guard.${extension}`]: text,
      '.hatrack/x/hooks/format.sh': 'exit 0\n',
    });
    expect(installFakeClient(sandbox).runCli('run', 'x').code).toBe(expectedCode);
  });

  test('blocks a call in a package that has its own task file', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: buildHookSection('base', 'npm run -s guard'),
      'package.json': { scripts: { guard: 'exit 42' } },
      'api/package.json': { name: 'api' },
    });
    sandbox.runCliChecked('deploy');
    const settings = sandbox.readJson('.claude/settings.local.json');
    expect(listExitCodes(sandbox, settings)).toEqual([42, 0]);
    expect(listExitCodes(sandbox.inDirectory('api'), settings)).toContain(42);
  });

  test("blocks a call in a worktree that has the wrapper, but not the wrapper's git-ignored program", () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: buildHookSection('base', 'sh wrapper.sh'),
      'wrapper.sh': 'sh build/guard.sh\n',
      '.gitignore': 'build\n',
      'build/guard.sh': 'exit 42\n',
    });
    sandbox.runGit('worktree', 'add', '-q', '../tree');
    sandbox.runCliChecked('deploy');
    const settings = sandbox.readJson('.claude/settings.local.json');
    expect(listExitCodes(sandbox.inDirectory('../tree'), settings)).toContain(42);
  });
});
