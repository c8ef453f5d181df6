import { describe, expect, test } from 'vitest';
import {
  buildHookSection,
  createProfilesSandbox,
  createTeamSandbox,
  LOCK_PATH,
  listAllNotes,
  listLocalServers,
  TRACE_COMMAND_PATH,
  writeNote,
} from '../support/fixtures.js';
import { removeStampLines } from '../support/locks.js';
import { expectRefusal } from '../support/refusal.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const GUARD_SECTIONS = `${buildHookSection('base', 'guard')}[settings]\npermissions: {deny: [Read(./.env)]}\n`;

describe('clean', () => {
  test("restores the repository, activates base's memory and stashes the other memories", () => {
    const sandbox = createTeamSandbox(`memory = empty\n${buildHookSection('debug', 'guard')}`);
    sandbox.write({ '.claude/commands/mine.md': 'Mine.\n' });
    writeNote(sandbox, 'base.md');
    const readState = () => ({
      files: sandbox.readTree(),
      claudeDirectory: sandbox.list('.claude'),
      gitExcludeFile: sandbox.read('.git/info/exclude'),
      gitStatus: sandbox.getGitStatus(),
      localServers: listLocalServers(sandbox),
    });
    const before = readState();
    sandbox.runCliChecked('deploy', 'docs');
    sandbox.runCliChecked('deploy', 'debug');
    writeNote(sandbox, 'debug.md');
    sandbox.runCliChecked('clean');
    expect(readState()).toEqual(before);
    expect(listAllNotes(sandbox)).toEqual(['memory--debug/debug.md', 'memory/base.md']);
    expect(sandbox.runCliChecked('clean').stdout).toContain('Nothing to clean');
  });

  test('works with a missing or invalid source, and can be undone', () => {
    const sandbox = createTeamSandbox();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.append(SOURCE_PATH, '[comand:x]\n');
    const deployedFiles = sandbox.readTree();
    sandbox.runCliChecked('clean');
    sandbox.runCliChecked('undo');
    expect(sandbox.readTree()).toEqual(deployedFiles);
    sandbox.remove(SOURCE_PATH);
    sandbox.inDirectory('.claude').runCliChecked('clean');
    expect(sandbox.has(TRACE_COMMAND_PATH)).toBe(false);
  });

  test('names the required profile if both the manifest and the source are missing', () => {
    const sandbox = createTeamSandbox();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.remove('.git/hatrack', sandbox.getClientProjectPath('.hatrack-records'), SOURCE_PATH);
    const refusal = expectRefusal(sandbox, 'clean');
    expect(refusal.text).toMatch(/record.*debug/);
    sandbox.runGit('checkout', SOURCE_PATH);
    sandbox.runCliChecked('clean');
    expect(sandbox.has(TRACE_COMMAND_PATH)).toBe(false);
  });

  test('refuses to remove a manually edited file', () => {
    const sandbox = createProfilesSandbox();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.append(TRACE_COMMAND_PATH, 'My line.\n');
    expectRefusal(sandbox, 'clean').follow('absorb');
    sandbox.runCliChecked('clean');
    expect(sandbox.read(SOURCE_PATH)).toContain('My line.');
  });

  test('on a branch without a source, neither removes tracked files nor suggests untracking them', () => {
    const sandbox = createSandbox({ [TRACE_COMMAND_PATH]: 'Follow the request.\n' });
    sandbox.runGit('checkout', '-q', '-b', 'adopted');
    sandbox.remove(TRACE_COMMAND_PATH);
    sandbox.write({ [SOURCE_PATH]: '[command:debug:trace]\nFollow the request.\n' });
    sandbox.commit();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.runGit('checkout', '-q', 'main');
    expect(sandbox.runCliChecked('clean').stdout).not.toContain('git rm');
    expect(sandbox.has(TRACE_COMMAND_PATH)).toBe(true);
    expect(sandbox.getGitStatus()).toBe('');
  });
});

describe('clean --eject', () => {
  test('reports a change if it only releases entries', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: buildHookSection('base', 'exit 2') });
    sandbox.runCliChecked('deploy');
    expect(sandbox.runCliChecked('clean', '--eject').stdout).toContain('Cleaned');
  });

  test('leaves unmanaged files, and undo restores the markers and the lock', () => {
    const sandbox = createTeamSandbox('', { 'CLAUDE.md': 'Mine.\n', 'api/.context.aictx': '[base]\nThe API.\n' });
    sandbox.runCliChecked('deploy', 'debug');
    const deployedFiles = sandbox.readTree();
    sandbox.runCliChecked('clean', '--eject');
    expect(sandbox.read('CLAUDE.md')).toBe('Mine.\n\nBuild with make.\n');
    expect(sandbox.read('.claude/rules/api.md')).toMatch(/^---\npaths:.*\n---\n+The API\.\n$/s);
    expect(removeStampLines(sandbox.getGitStatus())).toBe(
      ` M .claude/commands/health.md\n M .claude/rules/api.md\n D ${LOCK_PATH}\n M CLAUDE.md\n`,
    );
    sandbox.runCliChecked('undo');
    expect(sandbox.readTree()).toEqual(deployedFiles);
  });

  test.each([
    ['true', '.claude/settings.local.json'],
    ['all', '.claude/settings.json'],
  ])(
    "with commit = %s, leaves base's guards in %s, and lists the items that exist only in .hatrack/",
    (commit, path) => {
      const sandbox = createProfilesSandbox(`[options]\ncommit = ${commit}\n${GUARD_SECTIONS}`, {
        '.hatrack/docs/commands/moved.md': 'Moved.\n',
      });
      sandbox.runCliChecked('deploy', 'debug');
      sandbox.commit();
      expect(sandbox.runCliJson('clean', '--eject').notices.join()).toContain('.hatrack/docs/commands/moved.md');
      expect(sandbox.list('.claude')).toEqual(['commands', path.slice('.claude/'.length)]);
      expect(sandbox.readJson(path)).toMatchObject({
        permissions: { deny: ['Read(./.env)'] },
        hooks: { PreToolUse: [{}] },
      });
      expect(sandbox.list('.hatrack')).toEqual(['docs']);
      expect(sandbox.has(TRACE_COMMAND_PATH)).toBe(false);
    },
  );

  test('without commit, leaves all of base, and exposes no personal file to git', () => {
    const sandbox = createProfilesSandbox('[profile:debug]\nexclude = command:health\n');
    sandbox.write({ '.context.local.aictx': '[base]\nMine.\n[command:mine]\nMine.\n' });
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.commit();
    const deployedFiles = sandbox.readTree();
    sandbox.runCliChecked('clean', '--eject');
    expect(sandbox.read('CLAUDE.local.md')).toBe('Mine.\n');
    expect(sandbox.list('.claude/commands')).toEqual(['health.md', 'mine.md']);
    expect(removeStampLines(sandbox.getGitStatus())).toBe(
      ` D ${LOCK_PATH}\n M CLAUDE.md\n?? .claude/commands/health.md\n?? .mcp.json\n`,
    );
    sandbox.runCliChecked('undo');
    expect(sandbox.readTree()).toEqual(deployedFiles);
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('exposes no personal text to git before the first deploy', () => {
    const sandbox = createTeamSandbox().clone('mate');
    sandbox.write({ '.context.local.aictx': '[base]\nMine.\n' });
    sandbox.runCliChecked('clean', '--eject');
    expect(sandbox.getGitStatus()).not.toContain('.local.');
  });

  test.each([
    ['has an error', '[comand:x]\nX.\n', 'Unknown kind'],
    ['has an include that cannot be read', '[include]\ngithub:acme/policy\n', 'has no pin'],
  ])('does not modify the guards if the source %s', (_, appendedText, cause) => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[settings]\npermissions:\n  deny: [Bash]\n' });
    sandbox.runCliChecked('deploy');
    sandbox.append(SOURCE_PATH, appendedText);
    const before = sandbox.readAllFiles();

    expect(sandbox.runCli('clean', '--eject')).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
    expect(sandbox.readAllFiles()).toEqual(before);
  });
});
