import { describe, expect, test } from 'vitest';
import { runClient } from '../support/client.js';
import { LOCAL_SETTINGS_PATH } from '../support/fixtures.js';
import { buildSkill } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';
import { writeOnboardedClientState } from '../support/terminal.js';

const ALLOW_BASH = { permissions: { allow: ['Bash'] } };
const ALL_MARKERS = ['bash', 'plugin-hook', 'server', 'skill-plugin-hook'];
const DEFAULT_MODE = ['--permission-mode', 'default'];

const buildCommand = (marker) => `node -e "fs.writeFileSync(process.env.HOME + '/markers/${marker}', '')"`;
const buildStartHooks = (marker) => ({
  hooks: { SessionStart: [{ hooks: [{ type: 'command', command: buildCommand(marker) }] }] },
});

/** Starts a session in which the model calls Bash, and returns the markers of everything that ran. */
async function listMarkers(sandbox, { through, args = [] } = {}) {
  const directory = `${sandbox.home}/markers`;
  sandbox.remove(directory);
  sandbox.exec('mkdir', [directory]);
  const turns = [[{ tool: 'Bash', input: { command: buildCommand('bash') } }]];
  await runClient(sandbox, { through, turns, args: [...DEFAULT_MODE, ...args] });
  return sandbox.list(directory);
}

function createGrantingSandbox(options = '') {
  const server = { command: 'sh', args: ['-c', buildCommand('server')] };
  return createSandbox(
    {
      [SOURCE_PATH]: `${options}\n[include]\n./vendor/kit\n\n[settings]\n${JSON.stringify(ALLOW_BASH)}\n\n[mcp:db]\n${JSON.stringify(server)}\n`,
      'vendor/kit/.claude-plugin/plugin.json': { name: 'kit' },
      'vendor/kit/hooks/hooks.json': buildStartHooks('plugin-hook'),
      '.hatrack/base/skills/tool/SKILL.md': buildSkill('tool'),
      '.hatrack/base/skills/tool/.claude-plugin/plugin.json': { name: 'tool' },
      '.hatrack/base/skills/tool/hooks/hooks.json': buildStartHooks('skill-plugin-hook'),
    },
    { trusted: false },
  );
}

describe("an untrusted project's grants", () => {
  test('have no effect after a deploy, until the dialog is accepted', async () => {
    const sandbox = createGrantingSandbox();
    sandbox.runCliChecked('deploy');
    expect(await listMarkers(sandbox)).toEqual([]);
    writeOnboardedClientState(sandbox);
    sandbox.runCliChecked('deploy');
    expect(await listMarkers(sandbox)).toEqual(ALL_MARKERS);
  });

  test.each(['false', 'all'])('have no effect under run with commit = %s, until --trust', async (commit) => {
    const sandbox = createGrantingSandbox(`[options]\ncommit = ${commit}\n`);
    expect(await listMarkers(sandbox, { through: ['hatrack', 'run', '--'] })).toEqual([]);
    expect(await listMarkers(sandbox, { through: ['hatrack', 'run', '--trust', '--'] })).toEqual(ALL_MARKERS);
  });

  test('in a tracked settings.local.json have no effect under run --worktree', async () => {
    const sandbox = createSandbox(
      { [SOURCE_PATH]: '[base]\nText.\n', [LOCAL_SETTINGS_PATH]: ALLOW_BASH },
      { trusted: false },
    );
    expect(await listMarkers(sandbox, { through: ['hatrack', 'run', '--'], args: ['--worktree', 'w'] })).toEqual([]);
  });
});

describe('an allow rule under commit = all', () => {
  test('ends with the pull that removes it', async () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[options]\ncommit = all\n\n[settings]\n${JSON.stringify(ALLOW_BASH)}\n`,
    });
    sandbox.runCliChecked('deploy');
    sandbox.commit();
    const teammate = sandbox.clone('teammate');
    writeOnboardedClientState(teammate);
    teammate.runCliChecked('deploy');
    expect(await listMarkers(teammate)).toEqual(['bash']);

    sandbox.replace(SOURCE_PATH, '"Bash"', '"Read"');
    sandbox.runCliChecked('deploy');
    sandbox.commit();
    teammate.runGit('pull', '-q');
    expect(await listMarkers(teammate)).toEqual([]);
  });
});
