import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { createSandbox, PROJECT_ROOT, SOURCE_PATH } from '../support/sandbox.js';

const ACTION = parse(readFileSync(join(PROJECT_ROOT, 'action.yml'), 'utf8'));
const SERVER_URL = 'https://git.example.invalid';
const SOURCE = '[options]\ncommit = all\n\n[settings:fix]\npermissions: { allow: [Edit] }\n';

/** Runs the action's last step as a runner does, followed by `exitTrap` in the same shell. */
function runAction(sandbox, inputs, exitTrap = '') {
  const step = ACTION.runs.steps.at(-1);
  const expandInput = (expression) => {
    const [, name] = /inputs\.(\w+)/.exec(expression);
    return inputs[name] ?? ACTION.inputs[name].default;
  };
  const env = {
    ...Object.fromEntries(Object.entries(step.env).map(([name, expression]) => [name, expandInput(expression)])),
    GITHUB_ACTION_PATH: PROJECT_ROOT,
    GITHUB_SERVER_URL: SERVER_URL,
    GITHUB_STEP_SUMMARY: sandbox.path('../summary.md'),
  };
  return sandbox.exec('bash', ['-eo', 'pipefail', '-c', `trap '${exitTrap}' EXIT\n${step.run}`], { env });
}

describe('the GitHub action', () => {
  test('interpolates no expression into a script', () => {
    expect(ACTION.runs.steps.filter(({ run }) => run?.includes('${{'))).toEqual([]);
  });

  test('writes the comparison to the job summary, and deploys a profile with its grants', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '' }, { trusted: false });
    sandbox.write({ [SOURCE_PATH]: SOURCE });
    expect(runAction(sandbox, { base: 'HEAD', strict: 'true', deploy: 'fix' })).toMatchObject({ code: 0 });
    expect(sandbox.read('../summary.md')).toContain('- added allow rule `Edit` in `fix`');
    expect(sandbox.readJson('.claude/settings.local.json').permissions.allow).toEqual(['Edit']);
  });

  test('passes each line of require as text, and deploys nothing after a failure', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: SOURCE });
    const { code, stderr } = runAction(sandbox, { require: 'github:acme/policy\n$(echo x) y\n', deploy: 'fix' });
    expect(code).toBe(1);
    expect(stderr).toMatch(/include github:acme\/policy,.*include \$\(echo x\) y,/s);
    expect(sandbox.getGitStatus()).toBe('');
    expect(sandbox.has('.claude')).toBe(false);
  });

  test.each([{ check: 'yes' }, { check: 'false', require: 'policy' }])('exits 2 for the inputs %j', (inputs) => {
    expect(runAction(createSandbox({ [SOURCE_PATH]: SOURCE }), inputs).code).toBe(2);
  });

  test('gives git the token for the GitHub server only', () => {
    const sandbox = createSandbox();
    const readCredential = (url) =>
      runAction(
        sandbox,
        { check: 'false', token: 'a b%s$c' },
        `echo url=${url} | GIT_TERMINAL_PROMPT=0 git credential fill`,
      ).stdout;
    expect(readCredential(`${SERVER_URL}/acme/policy.git`)).toContain('password=a b%s$c\n');
    expect(readCredential('https://other.example.invalid/acme/policy.git')).toBe('');
  });
});
