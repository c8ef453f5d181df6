import { spawnSync } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse as parseYaml } from 'yaml';
import { createLayeredPolicy, publishPolicy } from '../support/layered-policy.js';
import { PROJECT_ROOT, SOURCE_PATH } from '../support/sandbox.js';

const hasJq = !spawnSync('jq', ['--version']).error;

function buildOrganisationSource(reviewRule) {
  return `[options]
commit = all

[settings]
permissions: { deny: ["Read(./.env)"] }

[settings:review]
permissions: { allow: ["${reviewRule}"] }
`;
}

/** Creates a repository that follows `v1` of the stack policy. `publishSecondVersion` widens a rule in both layers. */
async function createRollout() {
  const { sandbox, organisation, stack, getAddress } = await createLayeredPolicy(buildOrganisationSource('Read'));
  sandbox.write({ [SOURCE_PATH]: '[base]\nOurs.\n' });
  sandbox.runCliChecked('add', `${getAddress('stack')}#v1`);
  sandbox.runCliChecked('deploy');
  sandbox.commit();
  const publishSecondVersion = () => {
    publishPolicy(organisation, buildOrganisationSource('Bash(*)'), 'v2');
    stack.runCliChecked('update', 'organisation', '--to', 'v2');
    stack.commit();
    stack.runGit('tag', 'v2');
  };
  return { sandbox, getAddress, publishSecondVersion };
}

describe('three repositories that follow a layered policy', () => {
  test('find, apply and review a new tag, and cannot drop a guard of the organisation', async () => {
    const { sandbox, getAddress, publishSecondVersion } = await createRollout();
    const repositories = [sandbox, sandbox.clone('billing'), sandbox.clone('search')];
    const requireFlags = ['--require', getAddress('organisation')];
    expect(sandbox.runCli('outdated').code).toBe(0);

    publishSecondVersion();
    for (const repository of repositories) {
      expect(repository.runCli('outdated')).toMatchObject({ code: 1, stdout: expect.stringContaining('--to v2') });
      expect(repository.runCliChecked('update', 'stack', '--to', 'v2').stdout).toContain('allow: Bash(*) [review]');
      const [firstLine] = repository.runCliChecked('diff', '--base', 'HEAD').stdout.split('\n');
      expect(firstLine).toMatch(/^widens +added allow rule Bash\(\*\) in review$/);
      repository.runCliChecked('deploy');
      repository.commit();
      expect(repository.runCli('check', ...requireFlags)).toMatchObject({ code: 0 });
    }

    sandbox.append(SOURCE_PATH, '\n[exclude]\nsettings\n');
    sandbox.runCliChecked('deploy');
    sandbox.commit();
    expect(sandbox.runCli('check').code).toBe(0);
    const { code, stdout } = sandbox.runCli('check', ...requireFlags, '--json');
    expect(code).toBe(1);
    expect(stdout).toMatch(/deny rule Read\(\.\/\.env\) .* is not in force/);
  });
});

describe.skipIf(!hasJq)('the documented update workflow', () => {
  test('opens one pull request for a new tag', async () => {
    const { sandbox, publishSecondVersion } = await createRollout();
    const [, workflow] = /^```yaml\n(.*?)^```/ms.exec(readFileSync(join(PROJECT_ROOT, 'docs/sharing.md'), 'utf8'));
    const script = parseYaml(workflow).jobs.update.steps.at(-1).run;
    // Records the body of each pull request, which is the last argument.
    sandbox.write({ '../bin/gh': `#!/bin/bash\ncat "\${@: -1}" >> "$RUNNER_TEMP/pull-requests"\n` });
    chmodSync(sandbox.path('../bin/gh'), 0o755);
    const runWorkflow = (name) => {
      // A runner does not trust the project.
      const env = { RUNNER_TEMP: sandbox.path('../tmp'), XDG_STATE_HOME: sandbox.path('../runner-state') };
      const { code, output } = sandbox.clone(name).exec('bash', ['-eo', 'pipefail', '-c', script], { env });
      expect(code, output).toBe(0);
    };

    runWorkflow('before');
    expect(sandbox.has('../tmp/pull-requests')).toBe(false);
    publishSecondVersion();
    runWorkflow('first');
    const pullRequests = sandbox.read('../tmp/pull-requests');
    expect(pullRequests).toContain('Bash(*)');
    runWorkflow('second');
    expect(sandbox.read('../tmp/pull-requests')).toBe(pullRequests);

    sandbox.runGit('merge', sandbox.runGit('branch', '--list', 'policy-update-*').trim());
    expect(sandbox.read(SOURCE_PATH)).toContain('stack#v2');
    expect(sandbox.runCli('check')).toMatchObject({ code: 0 });
  });
});
