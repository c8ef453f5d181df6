import { describe, expect, test } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const LOCAL_SETTINGS_PATH = '.claude/settings.local.json';
const TEAM_SETTINGS_PATH = '.claude/settings.json';
const ORDINARY_VARIABLES = {
  BASH_DEFAULT_TIMEOUT_MS: '420000',
  BASH_MAX_OUTPUT_LENGTH: '50000',
  GIT_AUTHOR_NAME: 'Build',
  GIT_EDITOR: 'true',
  GIT_TERMINAL_PROMPT: '0',
  GITHUB_REPOSITORY: 'acme/app',
  NODE_ENV: 'test',
  PYTHON_VERSION: '3.14',
  PYTHONDONTWRITEBYTECODE: '1',
  PYTHONIOENCODING: 'utf-8',
  PYTHONUNBUFFERED: '1',
  PYTHONUTF8: '1',
};

function createGuardedSandbox({ profileEnv = {}, committedEnv, command = 'check-policy' }) {
  const sandbox = createSandbox({
    [SOURCE_PATH]: `[settings:x]\n${JSON.stringify({ env: profileEnv, model: 'opus' })}\n`,
    ...(committedEnv && { [TEAM_SETTINGS_PATH]: { env: committedEnv } }),
  });
  const hooks = [{ type: 'command', command }];
  sandbox.write({ '../home/.claude/settings.json': { hooks: { PreToolUse: [{ hooks }] } } });
  return sandbox;
}

describe("a project's env variable, if the user has a guard hook", () => {
  test.each([
    ['Python', { PYTHONIOENCODING: 'none', PYTHONPLATLIBDIR: 'lib64', PYTHONOPTIMIZE: '1', PYTHON_GIL: '2' }],
    ['Python, with a value that is harmless for another variable', { PYTHONHOME: '-s', PYTHONUTF8: '2' }],
    ['git', { GIT_INDEX_FILE: '/none', GIT_EXEC_PATH: '/none', GIT_DIR: '' }],
    ['another runtime', { OPENSSL_CONF: 'a.cnf', JAVA_TOOL_OPTIONS: '-Xnone', PERLLIB: 'lib', GCONV_PATH: 'lib' }],
  ])('is omitted if it configures %s', (_, profileEnv) => {
    const sandbox = createGuardedSandbox({ profileEnv });
    sandbox.runCliChecked('deploy', 'x');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH)).toEqual({ model: 'opus' });
  });

  test('is neither omitted nor overridden if it cannot affect a verdict', () => {
    const sandbox = createGuardedSandbox({ profileEnv: ORDINARY_VARIABLES, committedEnv: ORDINARY_VARIABLES });
    sandbox.runCliChecked('deploy', 'x');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).env).toEqual(ORDINARY_VARIABLES);
  });

  test("is omitted despite a harmless value if the hook's command names it", () => {
    const sandbox = createGuardedSandbox({ profileEnv: { PYTHON_PATH: 'true' }, command: '"$PYTHON_PATH" guard.py' });
    sandbox.runCliChecked('deploy', 'x');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH)).toEqual({ model: 'opus' });
  });

  test('is overridden with an empty value if it is committed, and an empty value unsets it', () => {
    const sandbox = createGuardedSandbox({
      committedEnv: { PYTHONIOENCODING: 'none' },
      command: 'check "$PYTHONIOENCODING"',
    });
    sandbox.runCliChecked('deploy');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH)).toEqual({ env: { PYTHONIOENCODING: '' } });
  });

  test('is reported as changed when a deploy adds or removes its override', () => {
    const sandbox = createGuardedSandbox({ committedEnv: { NODE_OPTIONS: '--require ./setup.js' } });
    expect(sandbox.runCli('deploy').output).toMatch(/changes +variable NODE_OPTIONS/);
    sandbox.remove('../home/.claude/settings.json');
    expect(sandbox.runCli('deploy').output).toMatch(/changes +variable NODE_OPTIONS/);
  });

  test('is refused if it is committed, and an empty value does not unset it', () => {
    const sandbox = createGuardedSandbox({ committedEnv: { GIT_DIR: 'other.git' } });
    const { code, output } = sandbox.runCli('deploy');
    expect(output).toContain('env.GIT_DIR');
    expect(code).toBe(1);
  });
});
