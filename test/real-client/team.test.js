import { chmodSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { buildReadTurn, runClient } from '../support/client.js';
import { buildHookSection, COMMIT_OPTION, createProfilesSandbox, HEALTH_COMMAND_PATH } from '../support/fixtures.js';
import { SOURCE_PATH } from '../support/sandbox.js';

describe('a committed base profile', () => {
  test('is shared through git while each clone deploys its own profile', async () => {
    // The author commits base while a profile and a personal source are deployed.
    const author = createProfilesSandbox(
      `${COMMIT_OPTION}\n[command:lint]\nRun the linter.\n\n[command:release]\nTag it.\n`,
    );
    author.write({ '.context.local.aictx': '[base]\nCall me Ada.\n[command:mine]\nMine.\n' });
    author.runCliChecked('deploy', 'debug');
    author.commit();

    // A teammate without hatrack gets the base, and nothing personal.
    const plainSession = await runClient(author.clone('plain'));
    expect(plainSession.text).toContain('Build with make.');
    expect(plainSession.text).not.toMatch(/Reproduce first|Call me Ada|Active profile|hatrack:begin/);
    expect(plainSession.commands.filter((name) => ['health', 'trace', 'mine', 'flame'].includes(name))).toEqual([
      'health',
    ]);
    expect(plainSession.servers).toEqual(['tracker']);

    // Teammates with hatrack switch profiles without changing the git status.
    const [unix, windows] = [author.clone('unix'), author.clone('windows', '-c', 'core.autocrlf=true')];
    for (const teammate of [unix, windows]) {
      for (const profile of ['docs', 'base', 'debug']) {
        teammate.runCliChecked('deploy', profile);
        expect(teammate.getGitStatus()).toBe('');
      }
    }
    const debugSession = await runClient(windows);
    expect(debugSession.text).toMatch(/Build with make\..*Reproduce first\./);
    expect(debugSession.commands).toEqual(expect.arrayContaining(['health', 'trace']));
    expect(debugSession.servers).toEqual(['monitor', 'tracker']);

    // They edit adjacent commands, and the two branches merge.
    unix.replace(SOURCE_PATH, 'Run the linter.', 'Run every linter.');
    windows.replace(SOURCE_PATH, 'Tag it.', 'Tag and push it.');
    for (const teammate of [unix, windows]) {
      teammate.runCliChecked('deploy');
      teammate.commit();
      author.runGit('pull', '-q', '--no-rebase', '--no-edit', teammate.root, 'main');
    }
    author.clone('ci').runCliChecked('check');

    // A source that is ahead of its outputs fails in CI.
    author.replace(SOURCE_PATH, 'Run the tests.', 'Run all tests.');
    author.commit();
    expect(author.clone('next-ci').runCli('check')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(HEALTH_COMMAND_PATH),
    });

    // A switch removes the profile's server, although the client has rewritten `.claude.json` since the deploy.
    windows.runCliChecked('deploy', 'docs');
    expect((await runClient(windows)).servers).toEqual(['tracker']);
  });

  test('applies its deny rule and runs its guard hook once, with or without a deploy', async () => {
    const guard = buildHookSection('base', '"$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.sh');
    const author = createProfilesSandbox(
      `[options]\ncommit = all\n${guard}[settings]\npermissions: {deny: [Read(./.env)], allow: [Bash]}\n`,
      {
        '.hatrack/base/hooks/guard.sh':
          '#!/bin/sh\necho ran >> "$HOME/guard.log"\necho "The guard says no." >&2\nexit 2\n',
      },
    );
    chmodSync(author.path('.hatrack/base/hooks/guard.sh'), 0o755);
    author.runCliChecked('deploy', 'debug');
    author.commit();

    for (const sandbox of [author.clone('plain'), author]) {
      sandbox.write({ '.env': 'KEY=opensesame\n', 'open.txt': 'For everyone.\n' });
      const turns = [
        buildReadTurn(sandbox.path('.env')),
        buildReadTurn(sandbox.path('open.txt')),
        [{ tool: 'Bash', input: { command: 'touch done' } }],
      ];
      const { text } = await runClient(sandbox, { turns });
      expect(text).toMatch(/For everyone\..*The guard says no\./s);
      expect(text).not.toContain('opensesame');
      expect(sandbox.read(`${sandbox.home}/guard.log`)).toBe('ran\n');
      expect(sandbox.has('done')).toBe(false);
    }
  });
});
