// No command removes the last copy of a user's text.
import { describe, expect, test } from 'vitest';
import {
  createProfilesSandbox,
  createTeamSandbox,
  LOCAL_SETTINGS_PATH,
  listAllNotes,
  TRACE_COMMAND_PATH,
  writeNote,
} from '../support/fixtures.js';
import {
  extractCommands,
  findFilesContaining,
  runInstrumented,
  runWithPreload,
  unwrapOutput,
} from '../support/instrumentation.js';
import { expectRefusal } from '../support/refusal.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const PERSONAL_SOURCE_PATH = '.context.local.aictx';
const UNMANAGED_COMMAND_PATH = '.claude/commands/mine.md';

// In any write order, the switch changes another command before the one that is edited concurrently.
const SWITCH_SOURCE = `[command:debug:aaa]\nGoes.\n[command:debug:mmm]\nGoes.\n[command:debug:yyy]\nGoes.\n[command:debug:zzz]\nOld.\n[command:docs:zzz]\nNew.
[settings:debug]\npermissions: {allow: ["Bash(gdb:*)"]}\n[settings:docs]\npermissions: {allow: ["Bash(vale:*)"]}\n`;

function switchWithConcurrentEdit(sandbox, path) {
  sandbox.runCliChecked('deploy', 'debug');
  const result = runWithPreload(
    sandbox,
    'inject-concurrent-write',
    { CONCURRENT_WRITE_PATH: sandbox.path(path), MEDDLE_TEXT: 'Bash(mine)' },
    'deploy',
    'docs',
  );
  expect(result.output).not.toContain('bug in hatrack');
  expect(sandbox.readTree()[path] ?? 'removed', result.output).toContain('Bash(mine)');
}

/** A hidden `.mcp.json`, to which the user has added a server as `claude mcp add -s project` does. */
function createSandboxWithHiddenServer() {
  const sandbox = createProfilesSandbox();
  sandbox.runCliChecked('deploy', 'debug');
  sandbox.commit();
  const { mcpServers } = sandbox.readJson('.mcp.json');
  sandbox.write({ '.mcp.json': { mcpServers: { ...mcpServers, handmade: { command: 'MY-SERVER' } } } });
  return sandbox;
}

function createImportedSandbox(files = {}) {
  const sandbox = createSandbox({ [TRACE_COMMAND_PATH]: 'MY-TEXT\n', ...files });
  sandbox.runCliChecked('import', TRACE_COMMAND_PATH);
  sandbox.commit();
  return sandbox;
}

describe('undo', () => {
  test('restores an imported file after git clean', () => {
    const sandbox = createTeamSandbox();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.write({ [UNMANAGED_COMMAND_PATH]: 'MY-TEXT\n' });
    sandbox.runCliChecked('import', UNMANAGED_COMMAND_PATH, '-p', 'debug');
    sandbox.runGit('clean', '-fdXq');
    sandbox.runCliChecked('undo');
    expect(sandbox.readTree()[UNMANAGED_COMMAND_PATH]).toBe('MY-TEXT\n');
  });

  test('restores an absorbed edit after git clean', () => {
    const sandbox = createTeamSandbox();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.append(TRACE_COMMAND_PATH, 'MY-TEXT\n');
    sandbox.runCliChecked('absorb');
    sandbox.runGit('clean', '-fdXq');
    sandbox.runCliChecked('undo');
    expect(sandbox.readTree()[TRACE_COMMAND_PATH]).toBe('Follow the request.\nMY-TEXT\n');
  });

  test('with --force backs up an edited stored file that it removes', () => {
    const sandbox = createSandbox({ [TRACE_COMMAND_PATH]: 'Trace.\n' });
    sandbox.runCliChecked('import', TRACE_COMMAND_PATH);
    sandbox.append('.hatrack/base/commands/trace.md', 'MY-TEXT\n');
    const [forceCommand] = extractCommands(sandbox.runCli('undo').stderr).filter((command) =>
      command.includes('--force'),
    );
    expect(sandbox.exec('sh', ['-c', forceCommand]).code).toBe(0);
    expect(sandbox.has('.hatrack/base/commands/trace.md')).toBe(false);
    expect(Object.values(sandbox.readTree('.git/hatrack'))).toContain('Trace.\nMY-TEXT\n');
  });

  test('restores forgotten notes to the current directory of their profile', () => {
    const sandbox = createTeamSandbox();
    sandbox.runGit('worktree', 'add', '-q', '../second');
    const worktree = sandbox.inDirectory('../second');
    sandbox.runCliChecked('deploy', 'debug');
    writeNote(sandbox, 'debug.md');
    worktree.runCliChecked('memory', 'forget', 'debug');
    sandbox.runCliChecked('deploy', 'docs');
    worktree.runCliChecked('undo');
    expect(listAllNotes(sandbox)).toEqual(['memory--debug/debug.md']);
  });

  test('of an import into a profile makes the untracked file visible to git again', () => {
    const sandbox = createSandbox({ '.context.aictx': '[base]\nHi.\n[docs]\nDocs.\n' });
    sandbox.runCliChecked('deploy');
    sandbox.commit();
    sandbox.write({ [TRACE_COMMAND_PATH]: 'MY-TEXT\n' });
    sandbox.runCliChecked('import', TRACE_COMMAND_PATH, '-p', 'docs');
    sandbox.runCliChecked('undo');
    expect(sandbox.getGitStatus()).toBe(`?? ${TRACE_COMMAND_PATH}\n`);
  });
});

describe('a concurrent edit during a switch', () => {
  test.each([LOCAL_SETTINGS_PATH, 'CLAUDE.local.md'])(
    'to %s is preserved, and the next deploy completes the switch',
    (path) => {
      const sandbox = createTeamSandbox(SWITCH_SOURCE);
      switchWithConcurrentEdit(sandbox, path);
      sandbox.runCliChecked('deploy', 'docs');
      expect(sandbox.readJson(LOCAL_SETTINGS_PATH).permissions.allow.filter((rule) => rule !== 'Bash(mine)')).toEqual([
        'Bash(vale:*)',
      ]);
      expect(sandbox.read('CLAUDE.local.md')).not.toContain('Reproduce');
      expect(sandbox.read(path)).toContain('Bash(mine)');
      expect(sandbox.getGitStatus()).toBe('');
    },
  );

  test.each([
    ['removed', '.claude/commands/mmm.md'],
    ['replaced', '.claude/commands/zzz.md'],
  ])('to a command that would be %s is preserved, and reported as a conflict', (_, path) => {
    const sandbox = createTeamSandbox(SWITCH_SOURCE);
    switchWithConcurrentEdit(sandbox, path);
    expect(sandbox.runCliJson('deploy', 'docs').error.conflicts).toMatchObject([{ path }]);
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('to a file with unmanaged text is preserved', () => {
    const sandbox = createTeamSandbox(SWITCH_SOURCE);
    sandbox.write({ 'CLAUDE.local.md': 'Call me Sam.\n' });
    switchWithConcurrentEdit(sandbox, 'CLAUDE.local.md');
  });
});

describe('file writes', () => {
  test('flush a file with unmanaged text before renaming it over the original', () => {
    const sandbox = createProfilesSandbox('', { 'CLAUDE.md': 'Ours, by hand.\n' });
    expect(runInstrumented(sandbox, 'deploy').isFlushed('CLAUDE.md')).toBe(true);
  });
});

describe('hidden-file copies', () => {
  test('of a deleted personal source are not replaced by a new source at the same path', () => {
    const sandbox = createTeamSandbox();
    sandbox.write({ [PERSONAL_SOURCE_PATH]: '[base]\nFIRST-NOTE\n' });
    sandbox.runCliChecked('deploy');
    sandbox.runGit('clean', '-fdxq');
    sandbox.write({ [PERSONAL_SOURCE_PATH]: '[base]\nSECOND-NOTE\n' });
    sandbox.runCliChecked('deploy');
    expect(Object.values(sandbox.readTree('.git/hatrack'))).toEqual(
      expect.arrayContaining(['[base]\nFIRST-NOTE\n', '[base]\nSECOND-NOTE\n']),
    );
  });

  test.each(['status', 'hook'])('%s copies an unmanaged server before a pull overwrites .mcp.json', (command) => {
    const sandbox = createSandboxWithHiddenServer();
    const teammate = sandbox.clone('teammate');
    teammate.write({ '.mcp.json': { mcpServers: { theirs: { command: 'theirs' } } } });
    teammate.commit();
    sandbox.exec('hatrack', [command], { input: '{}' });
    sandbox.runGit('pull', '-q', teammate.root, 'main');
    expect(sandbox.read('.mcp.json')).not.toContain('MY-SERVER');
    expect(findFilesContaining(sandbox, 'MY-SERVER')).not.toEqual([]);
    const [, copyPath] = /\.mcp\.json .*?stored at (\S+)/.exec(unwrapOutput(sandbox.runCli('status'))) ?? [];
    expect(sandbox.read(copyPath)).toContain('MY-SERVER');
  });

  test.each(['status', 'hook'])('%s copies a manual edit, and the next status reports the deleted file', (command) => {
    const sandbox = createTeamSandbox();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.append(TRACE_COMMAND_PATH, 'MY-TEXT\n');
    sandbox.exec('hatrack', [command], { input: '{}' });
    sandbox.runGit('clean', '-fdxq');
    expect(findFilesContaining(sandbox, 'MY-TEXT')).not.toEqual([]);
    const [, copyPath] =
      /warning: \S*trace\.md is missing\..*?stored at (\S+)/.exec(unwrapOutput(sandbox.runCli('status'))) ?? [];
    expect(sandbox.read(copyPath)).toContain('MY-TEXT');
  });

  test.each(['status', 'deploy'])('%s reports an unmanaged server in a .mcp.json that git ignores', (command) => {
    const text = unwrapOutput(createSandboxWithHiddenServer().runCliChecked(command));
    expect(text).toContain('handmade');
    expect(text).toMatch(/git/i);
  });

  test('clean makes a .mcp.json with an unmanaged server visible to git', () => {
    const sandbox = createSandboxWithHiddenServer();
    sandbox.runCliChecked('clean');
    expect(Object.keys(sandbox.readJson('.mcp.json').mcpServers)).toEqual(['handmade']);
    expect(sandbox.getGitStatus()).toBe('?? .mcp.json\n');
  });
});

describe('import into a profile', () => {
  test('preserves the target of a symlinked skill', () => {
    const skill = '---\nname: a\ndescription: Shared.\n---\nSHARED-SKILL\n';
    const sandbox = createSandbox({ '.agents/skills/a/SKILL.md': skill });
    for (const toolDirectory of ['.claude', '.cursor'])
      sandbox.link(`${toolDirectory}/skills/a`, '../../.agents/skills/a');
    sandbox.commit();
    sandbox.runCliChecked('import');
    sandbox.append(SOURCE_PATH, '\n[x]\nText of x.\n');
    sandbox.commit();
    const { output } = sandbox.runCli('import', '.claude/skills/a', '-p', 'x');
    expect(sandbox.readTree('.agents')).toEqual({ 'skills/a/SKILL.md': skill });
    expect(output).toContain('.agents/skills/a');
    sandbox.commit();
    const teammate = sandbox.clone('teammate');
    teammate.runCliChecked('check');
    teammate.runCliChecked('deploy', 'x');
    for (const toolDirectory of ['.claude', '.cursor'])
      expect(teammate.read(`${toolDirectory}/skills/a/SKILL.md`)).toBe(skill);
    expect(teammate.getGitStatus()).toBe('');
  });

  test('refuses a profile directory that git ignores', () => {
    const sandbox = createImportedSandbox({ '.gitignore': 'debug/\n' });
    expect(expectRefusal(sandbox, 'import', TRACE_COMMAND_PATH, '-p', 'debug').text).toContain('.hatrack/debug');
  });

  test('removes nothing if it is killed before it writes the new file', () => {
    const sandbox = createImportedSandbox();
    const env = { INTERRUPT_AT: '1', INTERRUPT_PATH: sandbox.path('.hatrack/debug/commands') };
    expect(runWithPreload(sandbox, 'interrupt', env, 'import', TRACE_COMMAND_PATH, '-p', 'debug').code).toBe('SIGKILL');
    expect(sandbox.readTree()).toMatchObject({
      [TRACE_COMMAND_PATH]: expect.stringMatching(/\nMY-TEXT\n$/),
      '.hatrack/base/commands/trace.md': 'MY-TEXT\n',
    });
  });
});

describe('memory', () => {
  test('belongs to one of two sibling roots, and the other reports it', () => {
    const sandbox = createSandbox({
      [`alpha/${SOURCE_PATH}`]: '[debug]\nD.\n',
      [`beta/${SOURCE_PATH}`]: '[docs]\nD.\n',
    });
    sandbox.inDirectory('alpha').runCliChecked('deploy', 'debug');
    writeNote(sandbox, 'debug.md');
    const result = sandbox.inDirectory('beta').runCliChecked('deploy', 'docs');
    expect(listAllNotes(sandbox)).toEqual(['memory/debug.md']);
    expect(unwrapOutput(result)).toMatch(/alpha/);
  });

  test('sets aside notes that already occupy the inactive directory of a profile', () => {
    const sandbox = createProfilesSandbox('[options]\nmemory = empty');
    sandbox.runCliChecked('deploy', 'debug');
    writeNote(sandbox, 'debug.md');
    sandbox.write({ [sandbox.getClientProjectPath('memory--debug/existing.md')]: 'Existing.\n' });
    sandbox.runCliChecked('deploy', 'docs');
    expect(listAllNotes(sandbox)).toEqual(['memory--debug/debug.md', 'memory.set-aside-1/existing.md']);
  });
});
