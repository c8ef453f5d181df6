import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import {
  commitAndTag,
  createProjectWithGitInclude,
  PINS_PATH,
  POLICY_FILES,
  TEAM_SOURCE,
  USER_DIRECTORY,
} from '../support/includes.js';
import { unwrapOutput } from '../support/instrumentation.js';
import { createRemote } from '../support/remote.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const CACHE_DIRECTORY = '../home/.cache/hatrack/git-1';

function createProjectWithPersonalInclude() {
  const sandbox = createSandbox({ [SOURCE_PATH]: TEAM_SOURCE });
  sandbox.runCliChecked('add', `${createRemote(sandbox, POLICY_FILES).address}#v1`, '--local');
  return sandbox;
}

describe('the pin of a git include', () => {
  test('gives a fresh clone the same files after the tag has moved, until update changes it', async () => {
    const { sandbox, remote, address } = await createProjectWithGitInclude();
    commitAndTag(remote, {
      [SOURCE_PATH]: '[base]\nPolicy two.\n\n[hook:Stop]\n{"hooks":[{"type":"command","command":"ring"}]}\n',
    });
    const clone = sandbox.clone('clone');
    expect(clone.runCli('status').stderr).toContain(`${address} is not fetched yet`);
    expect(clone.runCliChecked('check').stderr).toContain('from 127.0.0.1');
    expect(sandbox.clone('second').runCliChecked('list').stdout).toContain('base');
    clone.runCliChecked('deploy');
    expect(clone.getGitStatus()).toBe('');

    expect(sandbox.runCliJson('update', '--dry-run').includes[0].changes).toEqual([
      { action: 'changed', kind: 'text', name: 'base', profiles: ['base'] },
      { action: 'added', kind: 'hook', name: 'Stop: ring', profiles: ['base'] },
    ]);
    expect(sandbox.getGitStatus()).toBe('');
    sandbox.runCliChecked('update', 'policy');
    sandbox.runCliChecked('undo');
    expect(sandbox.getGitStatus()).toBe('');
    sandbox.runCliChecked('update');
    sandbox.runCliChecked('deploy');
    expect(sandbox.runGit('diff', '-U0', 'CLAUDE.md').match(/^[-+]\w.*/gm)).toEqual(['-Policy one.', '+Policy two.']);
    expect(sandbox.readJson(PINS_PATH).git[address].commit).toBe(remote.head());
  });

  test('changes only in the repository that runs update', async () => {
    const { sandbox, remote, address } = await createProjectWithGitInclude();
    const otherRepositories = ['second', 'third'].map((name) => {
      const repository = sandbox.inDirectory(join(sandbox.scratch, name));
      repository.write({ [SOURCE_PATH]: TEAM_SOURCE });
      repository.runGit('init', '-q');
      repository.runCliChecked('add', address);
      repository.runCliChecked('deploy');
      repository.commit();
      return repository;
    });
    commitAndTag(remote, { [SOURCE_PATH]: '[base]\nPolicy two.\n' });
    sandbox.runCliChecked('update');
    for (const repository of [sandbox, ...otherRepositories]) repository.runCliChecked('deploy');
    expect(sandbox.read('CLAUDE.md')).toContain('Policy two.');
    for (const repository of otherRepositories) {
      expect(repository.getGitStatus()).toBe('');
      expect(repository.read('CLAUDE.md')).toBe(sandbox.runGit('show', 'HEAD:CLAUDE.md'));
    }
  });

  test.each(['--user', '--local'])('added with %s applies in addition to a different team pin', async (flag) => {
    const { sandbox, remote, address } = await createProjectWithGitInclude();
    commitAndTag(remote, { [SOURCE_PATH]: '[base]\nPolicy two.\n\n[settings]\npermissions: {deny: [WebFetch]}\n' });
    sandbox.runCliChecked('add', address, flag);
    sandbox.runCliChecked('deploy');
    expect(sandbox.readJson('.claude/settings.local.json').permissions.deny).toEqual(['WebFetch']);
    expect(sandbox.getGitStatus()).toBe('');

    sandbox.runCliChecked('update');
    sandbox.runCliChecked('deploy');
    expect(sandbox.read('CLAUDE.md')).toContain('Policy two.');
    expect(sandbox.has('CLAUDE.local.md')).toBe(false);
  });
});

describe('update', () => {
  test('reports the changes when it moves the user pin to the commit of the team pin', async () => {
    const { sandbox, remote, address } = await createProjectWithGitInclude();
    sandbox.runCliChecked('add', address, '--user');
    const userPinsPath = `${USER_DIRECTORY}/${PINS_PATH}`;
    const oldUserPins = sandbox.read(userPinsPath);
    commitAndTag(remote, { [SOURCE_PATH]: '[base]\nPolicy two.\n' });
    sandbox.runCliChecked('update');
    sandbox.write({ [userPinsPath]: oldUserPins });
    expect(sandbox.runCliJson('update').includes.flatMap(({ changes }) => changes)).toEqual([
      { action: 'changed', kind: 'text', name: 'base', profiles: ['base'] },
    ]);
  });

  test('pins an edited ref and reports the differences from the previous ref', async () => {
    const { sandbox, remote, address } = await createProjectWithGitInclude();
    commitAndTag(remote, { '.hatrack/base/skills/ui/go.sh': 'go\n' }, 'v2');
    sandbox.replace(SOURCE_PATH, '#v1', '#v2');
    expect(sandbox.runCli('deploy')).toMatchObject({ code: 2, stderr: expect.stringContaining('hatrack update') });
    expect(sandbox.runCliChecked('update').stdout).toMatch(/skill +changed: ui\n +script +added: ui\/go.sh/);
    expect(Object.keys(sandbox.readJson(PINS_PATH).git)).toEqual([address.replace('#v1', '#v2')]);
    sandbox.runCliChecked('deploy');
    expect(sandbox.runGit('diff', 'CLAUDE.md')).toBe('');
  });
});

describe('the include cache', () => {
  test('is filled by add, update and deploy, which fetch each missing include once', () => {
    const sandbox = createProjectWithPersonalInclude();
    const [secondRemote, thirdRemote] = ['second', 'third'].map((name) =>
      createRemote(sandbox, { [SOURCE_PATH]: `[base]\n${name}\n` }, { name }),
    );
    const listFetchesWithEmptyCache = (...args) => {
      sandbox.remove(CACHE_DIRECTORY);
      return sandbox.runCliChecked(...args).stderr.match(/(?<=^Fetching \S+remotes\/)\w+/gm);
    };
    sandbox.runCliChecked('add', secondRemote.address, '--local');
    expect(listFetchesWithEmptyCache('add', thirdRemote.address, '--local')).toEqual(['third', 'policy', 'second']);
    expect(listFetchesWithEmptyCache('update', 'third', '--dry-run')).toEqual(['third', 'policy', 'second']);
    expect(listFetchesWithEmptyCache('deploy')).toEqual(['policy', 'second', 'third']);
    expect(sandbox.read('CLAUDE.local.md')).toMatch(/Policy one.*second.*third/s);
  });

  test('replaces a deleted remote, and deploy changes nothing if both are missing', async () => {
    const { sandbox, remote, address } = await createProjectWithGitInclude();
    remote.remove('.');
    sandbox.runCliChecked('deploy');
    sandbox.runCliChecked('check');
    sandbox.remove(CACHE_DIRECTORY);
    const filesBefore = sandbox.readTree();
    expect(sandbox.runCli('deploy')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`Cannot fetch ${address}`),
    });
    expect(sandbox.readTree()).toEqual(filesBefore);
  });

  test.each([
    ['edited', (sandbox, path) => sandbox.append(path, 'More.')],
    ['deleted', (sandbox, path) => sandbox.remove(path)],
  ])('is rejected if a file in it was %s', (_, modifyFile) => {
    for (const includePath of Object.keys(POLICY_FILES)) {
      const sandbox = createProjectWithPersonalInclude();
      const cachedPath = readdirSync(sandbox.path(CACHE_DIRECTORY), { recursive: true }).find((path) =>
        path.endsWith(`files/${includePath}`),
      );
      modifyFile(sandbox, join(CACHE_DIRECTORY, cachedPath));
      expect(unwrapOutput(sandbox.runCli('deploy'))).toContain('does not match its pin');
    }
  });
});

describe('the content of a git include', () => {
  test('is never modified by absorb, which stores the edit of an item as a patch', async () => {
    const { sandbox } = await createProjectWithGitInclude();
    sandbox.replace('.claude/skills/ui/SKILL.md', 'Body.', 'Our body.');
    sandbox.replace('CLAUDE.md', 'Policy one.', 'Our policy.');
    const hintsByFile = Object.fromEntries(sandbox.runCliJson('check').problems.map(({ file, hint }) => [file, hint]));
    expect(hintsByFile['.claude/skills/ui/SKILL.md']).toMatch(/^It comes from an include.*hatrack absorb/);
    expect(hintsByFile['CLAUDE.md']).toMatch(/^It comes from an include(?!.*absorb).*--force/);
    expect(unwrapOutput(sandbox.runCli('absorb'))).toContain('which is read-only');
    expect(Object.values(sandbox.readTree('.hatrack/.patches'))).toEqual([expect.stringContaining('+Our body.')]);
    expect(sandbox.read('CLAUDE.md')).toContain('Our policy.');
    expect(Object.values(sandbox.readTree(CACHE_DIRECTORY)).join()).not.toContain('Our ');
  });

  test('has its own imports inlined, so that no output refers to the cache', async () => {
    const { sandbox } = await createProjectWithGitInclude({
      [SOURCE_PATH]: '[base]\nSee @docs/a.md and @README.md\n',
      'docs/a.md': 'Rule A.\n',
    });
    expect(sandbox.read('CLAUDE.md')).toContain('See docs/a.md and @README.md\n\nContents of docs/a.md:\n\nRule A.');
  });
});

describe('a git address', () => {
  test.each([
    ['is a local path in the team source', [], 'protocol.file.allow'],
    ['has a source with an unpinned git include', ['--local'], 'commits no pin for'],
  ])('is rejected if it %s', (_, flags, expectedMessage) => {
    const sandbox = createSandbox({ [SOURCE_PATH]: TEAM_SOURCE });
    const remote = createRemote(sandbox, { [SOURCE_PATH]: '[include]\ngit://127.0.0.1:1/more\n' });
    expect(unwrapOutput(sandbox.runCli('add', remote.address, ...flags))).toContain(expectedMessage);
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('is rejected if it contains a password, which is never printed', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: TEAM_SOURCE });
    const address = 'git+http://me:hunter2@127.0.0.1:1/p';
    sandbox.append(SOURCE_PATH, `[include]\n${address}\n`);
    for (const args of [['add', address], ['update', address], ['deploy'], ['check', '--json']]) {
      const { output } = sandbox.runCli(...args);
      expect(output).toContain('contains a password');
      expect(output).not.toContain('hunter2');
    }
  });
});
