import { chmodSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import {
  buildHook,
  buildHookSection,
  createProfilesSandbox,
  HEALTH_COMMAND_PATH,
  LOCAL_SETTINGS_PATH,
  TRACE_COMMAND_PATH,
} from '../support/fixtures.js';
import { createInProcessCommands } from '../support/in-process.js';
import { expectRefusal } from '../support/refusal.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

describe('unmanaged content', () => {
  test.each(['# Mine\n\nKeep this.\n', 'No final newline', '\uFEFFWindows\r\nlines\r\n\r\n', ''])(
    'in CLAUDE.md is preserved byte for byte around the block: %j',
    (unmanagedContent) => {
      const sandbox = createSandbox({ [SOURCE_PATH]: '[base]\nBuild with make.\n', 'CLAUDE.md': unmanagedContent });
      sandbox.runCliChecked('deploy');
      expect(sandbox.read('CLAUDE.md').slice(0, unmanagedContent.length)).toBe(unmanagedContent);
      expect(sandbox.read('CLAUDE.md').slice(unmanagedContent.length)).toContain('Build with make.');
      sandbox.write({ [SOURCE_PATH]: '[debug]\nReproduce first.\n' });
      sandbox.runCliChecked('deploy');
      expect(sandbox.read('CLAUDE.md')).toBe(unmanagedContent);
    },
  );

  test('in an ignored .mcp.json is preserved, with its indentation and file mode', () => {
    const unmanagedContent = '{\n\t"note": 1.0,\n\t"mcpServers": {\n\t\t"mine": { "command": "x" }\n\t}\n}\n';
    const sandbox = createProfilesSandbox('', { '.gitignore': '.mcp.json\n', '.mcp.json': unmanagedContent });
    chmodSync(sandbox.path('.mcp.json'), 0o640);
    sandbox.runCliChecked('deploy', 'debug');
    expect(Object.keys(sandbox.readJson('.mcp.json').mcpServers)).toEqual(['mine', 'tracker', 'monitor']);
    expect(sandbox.read('.mcp.json')).not.toMatch(/^ /m);
    sandbox.runCliChecked('clean');
    expect(sandbox.read('.mcp.json')).toBe(unmanagedContent);
    expect(statSync(sandbox.path('.mcp.json')).mode & 0o777).toBe(0o640);
  });

  test('in the hook list survives repeated deploys and the removal of the managed hook', () => {
    const sandbox = createProfilesSandbox(buildHookSection('debug', 'guard'));
    sandbox.write({ [LOCAL_SETTINGS_PATH]: { hooks: { PreToolUse: [buildHook('mine')] } } });
    const unmanagedContent = sandbox.read(LOCAL_SETTINGS_PATH);
    for (let deployCount = 0; deployCount < 3; deployCount++) createInProcessCommands(sandbox).deploy('debug');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).hooks.PreToolUse).toEqual([buildHook('mine'), buildHook('guard')]);
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.read(LOCAL_SETTINGS_PATH)).toBe(unmanagedContent);
  });

  test('in a generated skill directory survives a switch', () => {
    const sandbox = createProfilesSandbox();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.write({ '.claude/skills/flame/notes.txt': 'Mine.\n' });
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.readTree('.claude/skills')).toEqual({ 'flame/notes.txt': 'Mine.\n' });
  });
});

describe('an existing output that equals the desired content', () => {
  test('is adopted if it is an ignored file, but not if it is a JSON entry', () => {
    const unmanagedContent = { mcpServers: { monitor: { command: 'monitor-mcp' } } };
    const sandbox = createProfilesSandbox('', {
      '.gitignore': '.mcp.json\n.claude\n',
      '.mcp.json': unmanagedContent,
      [TRACE_COMMAND_PATH]: 'Follow the request.\n',
    });
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.readJson('.mcp.json').mcpServers).toHaveProperty('monitor');
    expect(sandbox.has(TRACE_COMMAND_PATH)).toBe(false);
  });

  test('survives a switch if it is a file that is visible to git', () => {
    const sandbox = createProfilesSandbox();
    sandbox.write({ [TRACE_COMMAND_PATH]: 'Follow the request.\n' });
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.getGitStatus()).toContain(`?? ${TRACE_COMMAND_PATH}`);
  });
});

describe('a redeploy', () => {
  test('recreates a missing output, updates a changed one and rewrites no other', () => {
    const sandbox = createProfilesSandbox();
    sandbox.runCliChecked('deploy', 'debug');
    const { ino } = statSync(sandbox.path('CLAUDE.md'));
    sandbox.remove(TRACE_COMMAND_PATH);
    sandbox.replace(SOURCE_PATH, 'Run the tests.', 'Run all tests.');
    expect(sandbox.runCliJson('deploy')).toMatchObject({
      created: [{ path: TRACE_COMMAND_PATH }],
      updated: [{ path: HEALTH_COMMAND_PATH }],
      removed: [],
    });
    expect(statSync(sandbox.path('CLAUDE.md')).ino).toBe(ino);
  });
});

describe('a manual edit', () => {
  test('that is also made in the source is not a conflict, and the file remains managed', () => {
    const sandbox = createProfilesSandbox();
    sandbox.runCliChecked('deploy', 'debug');
    for (const path of [TRACE_COMMAND_PATH, SOURCE_PATH]) sandbox.replace(path, 'the request', 'the call');
    expect(sandbox.runCliJson('deploy')).toMatchObject({ updated: [], edited: [] });
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.has(TRACE_COMMAND_PATH)).toBe(false);
  });

  test('is preserved while the source is unchanged, and blocks a switch until it is absorbed', () => {
    const sandbox = createProfilesSandbox();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.append(TRACE_COMMAND_PATH, 'My line.\n');
    expect(sandbox.runCliChecked('deploy').stdout).toContain('absorb');

    const conflict = expectRefusal(sandbox.inDirectory('.claude'), 'deploy', 'docs');
    expect(conflict.text).toContain(`${TRACE_COMMAND_PATH} was edited manually`);
    conflict.follow('absorb');
    sandbox.runCliChecked('deploy', 'docs');
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.read(TRACE_COMMAND_PATH)).toContain('My line.');
  });

  test('that conflicts is reported with all others, and --force overwrites it after a backup', () => {
    const sandbox = createProfilesSandbox();
    sandbox.runCliChecked('deploy', 'debug');
    for (const [path, text] of [
      [TRACE_COMMAND_PATH, 'the request'],
      ['CLAUDE.local.md', 'first'],
      ['.mcp.json', 'monitor-mcp'],
    ]) {
      sandbox.replace(path, text, 'my edit');
      sandbox.replace(SOURCE_PATH, text, 'their change');
    }
    const conflict = expectRefusal(sandbox, 'deploy');
    for (const subject of [TRACE_COMMAND_PATH, 'in CLAUDE.local.md', 'monitor in .mcp.json'])
      expect(conflict.text).toContain(`${subject} was edited manually`);
    conflict.follow('--force');
    expect(JSON.stringify(sandbox.readTree())).not.toContain('my edit');
    const backups = sandbox
      .runCliJson('recover')
      .kept.flatMap(({ reason, copy }) => (reason === 'backup' ? sandbox.read(copy) : []));
    expect(backups.filter((text) => text.includes('my edit'))).toHaveLength(3);
  });

  test('is not reported for line endings, blank lines next to markers or JSON formatting', () => {
    const sandbox = createProfilesSandbox();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.replace(TRACE_COMMAND_PATH, '\n', '\r\n');
    sandbox.replace('CLAUDE.local.md', 'Reproduce first.', '\nReproduce first.\n');
    sandbox.write({ '.mcp.json': JSON.stringify(sandbox.readJson('.mcp.json')) });
    expect(sandbox.runCliJson('deploy', 'docs')).toMatchObject({ profile: 'docs', edited: [], backup: null });
  });

  test('to a hook is detected and does not duplicate the hook', () => {
    const sandbox = createProfilesSandbox(buildHookSection('debug', 'guard'));
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.replace(LOCAL_SETTINGS_PATH, 'guard', 'guard --strict');
    sandbox.runCliChecked('deploy');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).hooks.PreToolUse).toEqual([buildHook('guard --strict')]);
    expect(expectRefusal(sandbox, 'deploy', 'docs').text).toContain(
      `PreToolUse hook in ${LOCAL_SETTINGS_PATH} was edited`,
    );
  });
});

describe('a malformed output', () => {
  test.each([
    ['CLAUDE.local.md', /<!-- hatrack:end .*\n$/, 'CLAUDE.local.md has a broken marker on line'],
    ['.mcp.json', /\}\n$/, '.mcp.json is not valid JSON'],
  ])('%s is refused even with --force', (path, removedText, message) => {
    const sandbox = createProfilesSandbox();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.write({ [path]: sandbox.read(path).replace(removedText, '') });
    expect(expectRefusal(sandbox, 'deploy', 'docs', '--force').text).toContain(message);
  });
});

describe('the mv hint for an unmanaged file', () => {
  test('overwrites no other file', () => {
    const sandbox = createProfilesSandbox('', {
      '.gitignore': '.claude\n',
      [TRACE_COMMAND_PATH]: 'Mine.\n',
      '.claude/commands/trace-own.md': 'Older.\n',
    });
    const conflict = expectRefusal(sandbox, 'deploy', 'debug');
    expect(conflict.text).toContain(`${TRACE_COMMAND_PATH} is not managed by hatrack`);
    conflict.follow('mv');
    sandbox.runCliChecked('deploy', 'debug');
    expect(Object.values(sandbox.readTree('.claude/commands'))).toEqual(
      expect.arrayContaining(['Mine.\n', 'Older.\n']),
    );
  });

  test('moves the whole directory of a skill', () => {
    const unmanagedContent = { '.claude/skills/flame/SKILL.md': 'Mine.\n', '.claude/skills/flame/run.sh': 'true\n' };
    for (const files of [unmanagedContent, { ...unmanagedContent, '.gitignore': '.claude\n' }]) {
      const sandbox = createProfilesSandbox('', files);
      expectRefusal(sandbox, 'deploy', 'debug').follow('mv');
      sandbox.runCliChecked('deploy', 'debug');
      expect(sandbox.readTree('.claude/skills/flame-own')).toEqual({ 'SKILL.md': 'Mine.\n', 'run.sh': 'true\n' });
    }
  });

  test.each(['.claude/skills/flame', `${TRACE_COMMAND_PATH}/inside`])(
    'resolves the conflict when %s blocks an output path',
    (path) => {
      const sandbox = createProfilesSandbox('', { [path]: 'Mine.\n' });
      expectRefusal(sandbox, 'deploy', 'debug', '--force').follow('mv');
      sandbox.commit();
      sandbox.runCliChecked('deploy', 'debug');
      expect(Object.values(sandbox.readTree('.claude'))).toContain('Mine.\n');
    },
  );
});
