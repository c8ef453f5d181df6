import { describe, expect, test } from 'vitest';
import { buildReadTurn, runClient } from '../support/client.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const EXPECTED_MARKERS = ['MARK-agents', 'MARK-base', 'MARK-debug'];

function createProject(commit, agentsPath, isIgnored) {
  return createSandbox({
    [SOURCE_PATH]: `[options]\ncommit = ${commit}\n[base]\nMARK-base\n[debug]\nMARK-debug\n`,
    '.gitignore': isIgnored ? 'AGENTS.md\n' : '',
    'api/a.txt': 'a',
    [agentsPath]: 'MARK-agents',
  });
}

/** Returns each occurrence of a marker in the client's last request. */
async function listLoadedMarkers(sandbox, through) {
  const { requests } = await runClient(sandbox, { through, turns: [buildReadTurn(sandbox.path('api/a.txt'))] });
  return JSON.stringify(requests.at(-1).messages)
    .match(/MARK-\w+/g)
    .sort();
}

describe('an AGENTS.md still loads after a deploy', () => {
  test.each([
    ['.claude/AGENTS.md', { commit: true, isIgnored: false }],
    ['AGENTS.md', { commit: false, isIgnored: true }],
    ['api/AGENTS.md', { commit: true, isIgnored: true }],
    ['../AGENTS.md', { commit: true, isIgnored: false }],
  ])('at %s with %j', async (agentsPath, { commit, isIgnored }) => {
    const sandbox = createProject(commit, agentsPath, isIgnored);
    sandbox.runCliChecked('deploy');
    sandbox.commit();
    sandbox.runCliChecked('deploy', 'debug');
    expect(await listLoadedMarkers(sandbox)).toEqual(EXPECTED_MARKERS);
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('under run', async () => {
    const sandbox = createProject(true, '../AGENTS.md', false);
    sandbox.runCliChecked('deploy');
    expect(await listLoadedMarkers(sandbox, ['hatrack', 'run', 'debug', '--'])).toEqual(EXPECTED_MARKERS);
  });

  test('beside an empty CLAUDE.md', async () => {
    const sandbox = createProject(true, 'AGENTS.md', false);
    sandbox.write({ 'CLAUDE.md': '' });
    sandbox.commit();
    sandbox.runCliChecked('deploy', 'debug');
    expect(await listLoadedMarkers(sandbox)).toEqual(EXPECTED_MARKERS);
  });
});

describe('an ignored AGENTS.md', () => {
  test('does not change the team files', () => {
    const sandbox = createProject(true, 'AGENTS.md', true);
    const [authorTree, teammateTree] = [sandbox, sandbox.clone('mate')].map((checkout) => {
      checkout.runCliChecked('deploy', 'debug');
      checkout.commit();
      checkout.runCliChecked('check');
      return checkout.runGit('ls-tree', '-r', 'HEAD');
    });
    expect(authorTree).toBe(teammateTree);
  });
});
