import { describe, expect, test, vi } from 'vitest';
import { startStub } from '../../src/claude/probe/stub-api.ts';
import { runClient } from '../support/client.js';
import { createSandbox } from '../support/sandbox.js';
import { openTerminal, terminalTest, writeOnboardedClientState } from '../support/terminal.js';

const CONFIG = '../home/.claude';
const buildSkill = (name) => `---\ndescription: ABOUT-${name}\n---\nBody.\n`;
const buildNames = (prefix, length) => Array.from({ length }, (_, index) => `${prefix}${index}`);
const listDescribedItems = (requests) => [...new Set(JSON.stringify(requests).match(/(?<=ABOUT-)\w+/g))].sort();

/** Installs 25 skills, 3 plugins and 4 servers. Each server that starts creates a file in the home directory. */
function installItems(sandbox, repositories) {
  for (const name of ['pdf', ...buildNames('skill', 24)])
    sandbox.write({ [`${CONFIG}/skills/${name}/SKILL.md`]: buildSkill(name) });
  for (const name of buildNames('plugin', 3))
    sandbox.write({
      [`${CONFIG}/skills/${name}/.claude-plugin/plugin.json`]: { name },
      [`${CONFIG}/skills/${name}/skills/part/SKILL.md`]: buildSkill(name),
    });
  const servers = ['wiki', ...buildNames('server', 3)].map((name) => [
    name,
    { command: 'touch', args: [sandbox.path(`../home/started/${name}`)] },
  ]);
  sandbox.exec('mkdir', [sandbox.path('../home/started')]);
  writeOnboardedClientState(sandbox);
  const state = sandbox.readJson('../home/.claude.json');
  for (const { root } of repositories) state.projects[root] = state.projects[sandbox.root];
  sandbox.write({ '../home/.claude.json': { ...state, mcpServers: Object.fromEntries(servers) } });
}

function createRepository(sandbox, name) {
  sandbox.write({ [`../${name}/.claude/skills/${name}/SKILL.md`]: buildSkill(name) });
  const repository = sandbox.inDirectory(`../${name}`);
  repository.runGit('init', '-q');
  repository.commit();
  return repository;
}

describe('a first profile', () => {
  terminalTest('takes profile new and the activate line, and applies in each new repository', async () => {
    const sandbox = createSandbox({}, { trusted: false });
    const repositories = ['first', 'second'].map((name) => createRepository(sandbox, name));
    installItems(sandbox, repositories);
    const stub = await startStub();
    const terminal = openTerminal(sandbox.inDirectory('../home'), stub.env);
    await terminal.enter('hatrack profile new focus');
    await terminal.shows('0 of 32 selected');
    for (const [index, name] of ['pdf', 'wiki'].entries()) {
      terminal.press('-l', name);
      await terminal.shows(new RegExp(`Search: ${name}.*1 match`));
      terminal.press('Tab');
      await terminal.shows(`${index + 1} of 32 selected`);
      terminal.press(...Array(name.length).fill('BSpace'));
    }
    terminal.press('Enter');
    await terminal.shows('your default profile');
    terminal.press('Enter');
    await terminal.shows('hatrack activate bash');
    await terminal.enter('eval "$(hatrack activate bash)"');

    async function readFirstRequestItems(name) {
      stub.requests.length = 0;
      await terminal.enter(`clear; cd ../${name}; claude hello; echo "exited $?"`);
      await vi.waitFor(() => expect(listDescribedItems(stub.requests)).toContain(name), { timeout: 60_000 });
      const items = listDescribedItems(stub.requests);
      await terminal.enter('/exit');
      await terminal.shows('exited 0');
      return items;
    }

    expect(await readFirstRequestItems('first')).toEqual(['first', 'pdf']);
    expect(await readFirstRequestItems('second')).toEqual(['pdf', 'second']);
    sandbox.write({ [`${CONFIG}/skills/late/SKILL.md`]: buildSkill('late') });
    expect(await readFirstRequestItems('first')).toEqual(['first', 'pdf']);
    stub.close();
    expect(sandbox.list('../home/started')).toEqual(['wiki']);
    for (const repository of repositories) expect(repository.getGitStatus()).toBe('');
  });
});

describe('a setting that confines file access', () => {
  test('applies if any settings file sets it to true', async () => {
    const buildSettings = (value) => ({
      permissions: {
        allow: ['Read', 'Edit'],
        blockReadsOutsideWorkingDirectories: value,
        blockWritesOutsideWorkingDirectories: value,
      },
    });
    const sandbox = createSandbox({
      '../outside/input.txt': 'OUTSIDE-TEXT',
      [`${CONFIG}/settings.json`]: buildSettings(true),
      '.claude/settings.json': buildSettings(false),
      '.claude/settings.local.json': buildSettings(false),
    });
    writeOnboardedClientState(sandbox);
    const turns = [
      [{ tool: 'Read', input: { file_path: sandbox.path('../outside/input.txt') } }],
      [{ tool: 'Write', input: { file_path: sandbox.path('../outside/output.txt'), content: '' } }],
    ];
    expect((await runClient(sandbox, { turns })).text).not.toContain('OUTSIDE-TEXT');
    expect(sandbox.list('../outside')).toEqual(['input.txt']);
  });
});
