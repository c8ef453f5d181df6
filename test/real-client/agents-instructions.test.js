import { describe, expect, test } from 'vitest';
import { runClient } from '../support/client.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const SOURCE = '[options]\ncommit = true\ninstructions = AGENTS.md\n[base]\nMARK-base\n[debug]\nMARK-debug\n';

async function listLoadedMarkers(sandbox, through) {
  const { requests } = await runClient(sandbox, { through });
  return JSON.stringify(requests.at(-1).messages)
    .match(/MARK-\w+/g)
    .sort();
}

describe('with instructions = AGENTS.md, the text of base loads once', () => {
  test.each([
    ['alone', {}],
    ['beside a CLAUDE.md', { 'CLAUDE.md': 'Ours.\n\n<!--\n@AGENTS.md\n-->\n' }],
    ['beside a CLAUDE.md that imports it', { 'CLAUDE.md': '@docs/a.md\n', 'docs/a.md': '@../AGENTS.md\n' }],
    ['below a CLAUDE.md', { '../CLAUDE.md': 'Outer.\n' }],
  ])('%s', async (_, files) => {
    const sandbox = createSandbox({ [SOURCE_PATH]: SOURCE, ...files });
    sandbox.runCliChecked('deploy', 'debug');
    expect(await listLoadedMarkers(sandbox)).toEqual(['MARK-base', 'MARK-debug']);
    expect(sandbox.read('AGENTS.md').match(/MARK-\w+/g)).toEqual(['MARK-base']);
  });

  test('beside a CLAUDE.md, if only CLAUDE.local.md imports it', async () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: SOURCE, 'CLAUDE.md': 'Ours.\n', 'AGENTS.md': 'MARK-agents\n' });
    sandbox.write({ 'CLAUDE.local.md': '@AGENTS.md\n' });
    sandbox.runCliChecked('deploy');
    expect(await listLoadedMarkers(sandbox)).toEqual(['MARK-agents', 'MARK-base']);
    const runMarkers = await listLoadedMarkers(sandbox, ['hatrack', 'run', 'debug', '--']);
    expect(runMarkers).toEqual(['MARK-agents', 'MARK-base', 'MARK-debug']);
  });

  test.each([
    ['CLAUDE.local.md', 'deploy'],
    ['CLAUDE.md', 'deploy'],
    ['CLAUDE.md', 'status'],
  ])('under run, beside a %s, after %s', async (path, command) => {
    const sandbox = createSandbox({ [SOURCE_PATH]: SOURCE.replace('commit = true\n', '') });
    sandbox.write({ [path]: 'Mine.\n' });
    sandbox.runCliChecked(command);
    expect(await listLoadedMarkers(sandbox, ['hatrack', 'run', 'debug', '--'])).toEqual(['MARK-base', 'MARK-debug']);
  });

  test.each([
    ['CLAUDE.local.md', '@AGENTS.md\n'],
    ['.context.local.aictx', '[base]\n@AGENTS.md\n'],
  ])('under run, if only %s imports it', async (path, text) => {
    const sandbox = createSandbox({ [SOURCE_PATH]: SOURCE });
    sandbox.write({ [path]: text });
    sandbox.runCliChecked('deploy');
    expect(await listLoadedMarkers(sandbox, ['hatrack', 'run', 'debug', '--'])).toEqual(['MARK-base', 'MARK-debug']);
  });
});
