// Which line satisfies `check --require`, and personal files whose directory moves or is cleaned.
import { describe, expect, test } from 'vitest';
import { TEAM_SOURCE } from '../support/includes.js';
import { unwrapOutput } from '../support/instrumentation.js';
import { absorbEdit, createIncludingProject } from '../support/patches.js';
import { createRemote } from '../support/remote.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const PERSONAL_SOURCE_PATH = '.context.local.aictx';
const PERSONAL_SOURCE = '[command:mine:trace]\nTrace it.\n';

describe('check --require', () => {
  test('does not accept another plugin of the same marketplace', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: TEAM_SOURCE });
    sandbox.runGit('config', '--global', 'protocol.file.allow', 'always');
    const plugins = ['lint', 'guard'].map((name) => ({ name, source: `./${name}` }));
    const { address } = createRemote(sandbox, {
      '.claude-plugin/marketplace.json': JSON.stringify({ name: 'shop', owner: { name: 'acme' }, plugins }),
      'lint/commands/lint.md': 'Lint.\n',
      'guard/commands/guard.md': 'Guard.\n',
    });
    sandbox.runCliChecked('add', `${address}#plugin:lint`);
    sandbox.runCliChecked('deploy', '--trust');
    sandbox.runCliChecked('check', '--require', `${address}#plugin:lint`);
    expect(unwrapOutput(sandbox.runCli('check', '--require', `${address}#plugin:guard`))).toContain('does not include');
  });

  test('suggests update --to if the line has another ref', () => {
    const { sandbox, remote, address } = createIncludingProject({ ref: '#main' });
    expect(unwrapOutput(sandbox.runCli('check', '--require', `${remote.address}#v1`))).toContain(
      `hatrack update '${address}' --to v1`,
    );
  });
});

describe('add', () => {
  test('says how to merge the patches that remain for another ref', () => {
    const { sandbox, remote, address } = createIncludingProject({ ref: '#main' });
    absorbEdit(sandbox, 'One.', 'Ours.');
    sandbox.replace(SOURCE_PATH, address, '');
    expect(unwrapOutput(sandbox.runCli('add', `${remote.address}#v1`))).toContain(
      'run hatrack update while the source has that line',
    );
  });
});

describe('status in a linked worktree', () => {
  test("warns that the main checkout's personal source is missing", () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: TEAM_SOURCE });
    sandbox.commit();
    sandbox.write({ [PERSONAL_SOURCE_PATH]: PERSONAL_SOURCE });
    sandbox.runCliChecked('deploy', 'mine');
    sandbox.runGit('worktree', 'add', '-q', '../linked');
    sandbox.runGit('clean', '-xfdq');
    const worktree = sandbox.inDirectory(sandbox.path('../linked'));
    expect(unwrapOutput(worktree.runCli('status'))).toContain(`hatrack recover ${PERSONAL_SOURCE_PATH} --root `);
    worktree.runCliChecked('recover', PERSONAL_SOURCE_PATH, '--root', sandbox.root);
    expect(unwrapOutput(worktree.runCli('status'))).not.toContain('is missing');
  });
});

describe('after git mv of a nested root', () => {
  function createMovedRoot() {
    const sandbox = createSandbox({ [SOURCE_PATH]: TEAM_SOURCE, [`api/${SOURCE_PATH}`]: '[profile:team]\n' });
    sandbox.commit();
    sandbox.write({ [`api/${PERSONAL_SOURCE_PATH}`]: PERSONAL_SOURCE });
    sandbox.runCliChecked('deploy', 'mine', '--root', 'api');
    sandbox.runGit('mv', 'api', 'server');
    return sandbox;
  }

  test('git does not see the files that are personal by name', () => {
    const sandbox = createMovedRoot();
    expect(sandbox.has('server/CLAUDE.local.md')).toBe(true);
    expect(sandbox.getGitStatus()).not.toContain('.local.');
  });

  test.each([PERSONAL_SOURCE_PATH, 'CLAUDE.local.md', '.claude/commands/trace.md'])(
    'check --staged fails if the commit adds %s',
    (name) => {
      const sandbox = createMovedRoot();
      sandbox.runGit('add', '--force', `server/${name}`);
      const result = sandbox.runCli('check', '--staged');
      expect(unwrapOutput(result)).toContain(`git rm --cached server/${name}`);
      expect(unwrapOutput(result)).toContain('Check failed');
    },
  );
});
