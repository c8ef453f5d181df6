// The lock indicates whether the source or the output changed. It is allowed to be stale.

import { describe, expect, test } from 'vitest';
import { computeDigest } from '../../src/documents/digest.ts';
import { stripSourceComment } from '../../src/documents/source-comment.ts';
import {
  buildHook,
  buildHookSection,
  createProfilesSandbox,
  createTeamSandbox,
  HEALTH_COMMAND_PATH,
  LOCK_PATH,
} from '../support/fixtures.js';
import { createInProcessCommands } from '../support/in-process.js';
import { createShallowClone, STAMPS_DIRECTORY } from '../support/locks.js';
import { expectRefusal } from '../support/refusal.js';
import { SOURCE_PATH } from '../support/sandbox.js';

const TEAM_SETTINGS_PATH = '.claude/settings.json';

function commitEdit(sandbox, paths, from, to) {
  for (const path of paths) sandbox.replace(path, from, to);
  sandbox.commit();
  return sandbox;
}

/** Returns a repository in which one commit edited both source and output, without updating the lock. */
const createStaleLockSandbox = () =>
  commitEdit(createTeamSandbox(), [SOURCE_PATH, HEALTH_COMMAND_PATH], 'the tests', 'all tests');

describe('the changed side', () => {
  test('is detected on a shallow clone: a source change is deployed and an output change is absorbed', () => {
    const sandbox = commitEdit(createTeamSandbox(), [SOURCE_PATH], 'with make', 'with ninja');
    const teammate = createShallowClone(
      commitEdit(sandbox, [HEALTH_COMMAND_PATH], 'the tests', 'all tests'),
      'teammate',
    );
    expect(teammate.runCliJson('absorb').absorbed).toMatchObject([{ path: HEALTH_COMMAND_PATH }]);
    teammate.runCliChecked('deploy');
    expect(teammate.read(SOURCE_PATH)).toMatch(/ninja.*all tests/s);
    expect(teammate.read('CLAUDE.md') + teammate.read(HEALTH_COMMAND_PATH)).toMatch(/ninja.*all tests/s);
  });

  test('is inferred from HEAD after the same edit to source and output', () => {
    const teammate = createShallowClone(createStaleLockSandbox(), 'teammate');
    teammate.runCliChecked('check');
    createInProcessCommands(teammate).deploy('debug');
    expect(createInProcessCommands(teammate).deploy().steps).toEqual([]);
    expect(teammate.getGitStatus()).toBe('');

    // Revert the output, and then the source, to the text that the stale lock records.
    teammate.replace(HEALTH_COMMAND_PATH, 'all tests', 'the tests');
    expect(createInProcessCommands(teammate).deploy().edits).toMatchObject([{ path: HEALTH_COMMAND_PATH }]);
    teammate.runGit('checkout', '.');
    teammate.replace(SOURCE_PATH, 'all tests', 'the tests');
    createInProcessCommands(teammate).deploy();
    expect(stripSourceComment(teammate.read(HEALTH_COMMAND_PATH))).toBe('Run the tests.\n');
  });

  test.each([SOURCE_PATH, HEALTH_COMMAND_PATH])(
    'is unknown for %s without history, so a switch preserves the output and absorb requires its path',
    (path) => {
      const teammate = createShallowClone(
        commitEdit(createStaleLockSandbox(), [path], 'all tests', 'some tests'),
        'teammate',
      );
      const output = teammate.read(HEALTH_COMMAND_PATH);
      expect(teammate.runCliChecked('deploy', 'debug').stdout.replace(/\s+/g, ' ')).toContain(
        'cannot determine which of them changed',
      );
      expect(teammate.getGitStatus()).toBe('');
      expect(expectRefusal(teammate, 'check').text).toContain(HEALTH_COMMAND_PATH);
      // Updating the lock for another file must not create a baseline for this one.
      teammate.replace(SOURCE_PATH, 'with make', 'with ninja');
      teammate.runCliChecked('deploy');
      expect(expectRefusal(teammate, 'absorb').text).toContain('no baseline shows');
      teammate.runCliChecked('absorb', HEALTH_COMMAND_PATH);
      expect(teammate.read(HEALTH_COMMAND_PATH)).toBe(output);
      expect(teammate.read(SOURCE_PATH)).toContain(stripSourceComment(output));
      teammate.runCliChecked('check');
    },
  );

  test('is inferred from the last commit that changed the output', () => {
    const sandbox = commitEdit(createStaleLockSandbox(), [SOURCE_PATH], 'all tests', 'some tests');
    createInProcessCommands(sandbox).deploy();
    expect(stripSourceComment(sandbox.read(HEALTH_COMMAND_PATH))).toBe('Run some tests.\n');
  });

  test('is inferred from the index during an uncommitted merge', () => {
    const sandbox = createTeamSandbox('[command:long]\nOne.\n\nTwo.\n\nThree.\n');
    const editAndDeploy = (from, to) => {
      sandbox.replace(SOURCE_PATH, from, to);
      createInProcessCommands(sandbox).deploy();
    };
    sandbox.runGit('checkout', '-qb', 'other');
    editAndDeploy('One.', 'First.');
    sandbox.commit();
    sandbox.runGit('checkout', '-q', '-');
    editAndDeploy('Three.', 'Third.');
    sandbox.commit();
    sandbox.runGit('merge', '--squash', 'other');
    editAndDeploy('Two.', 'Second.');
    expect(stripSourceComment(sandbox.read('.claude/commands/long.md'))).toBe('First.\n\nSecond.\n\nThird.\n');
  });
});

describe('a team output', () => {
  test('of a removed section is identified by its hash, or by HEAD if it has no record', () => {
    const sandbox = createTeamSandbox();
    sandbox.append(SOURCE_PATH, '[command:new]\nNew.\n');
    sandbox.write({ '.claude/commands/new.md': 'New.\n', '.claude/commands/own.md': 'Own.\n' });
    const teammate = createShallowClone(
      commitEdit(sandbox, [SOURCE_PATH], '[command:health]\nRun the tests.\n', ''),
      'teammate',
    );
    teammate.replace(SOURCE_PATH, '[command:new]\nNew.\n', '');
    expect(teammate.runCliJson('check').problems.map(({ file }) => file)).toEqual([
      HEALTH_COMMAND_PATH,
      '.claude/commands/new.md',
    ]);
    teammate.runCliChecked('deploy');
    expect(teammate.list('.claude/commands')).toEqual(['own.md']);
  });

  test('with a committed manual edit merges with a change to its section on a fresh clone', () => {
    const sandbox = commitEdit(
      createTeamSandbox('[command:long]\nOne.\nTwo.\n'),
      ['.claude/commands/long.md'],
      'One.',
      'First.',
    );
    const teammate = sandbox.clone('teammate');
    teammate.replace(SOURCE_PATH, 'Two.', 'Second.');
    expectRefusal(teammate, 'deploy').follow('absorb');
    expect(stripSourceComment(teammate.read('.claude/commands/long.md'))).toBe('First.\nSecond.\n');
    teammate.runCliChecked('check');
  });

  test('preserves unmanaged hooks and unmanaged entries that equal the source', () => {
    const unmanagedSettings = { permissions: { deny: ['Read(./.env)'] }, hooks: { PreToolUse: [buildHook('own')] } };
    const sections = `${buildHookSection('base', 'guard')}[settings]\npermissions: {deny: [Read(./.env)]}\n`;
    const sandbox = createProfilesSandbox(`[options]\ncommit = all\n${sections}`, {
      [TEAM_SETTINGS_PATH]: unmanagedSettings,
    });
    sandbox.runCliChecked('deploy');
    sandbox.write({ [TEAM_SETTINGS_PATH]: unmanagedSettings });
    sandbox.commit();
    const teammate = createShallowClone(sandbox, 'teammate');
    teammate.runCliChecked('deploy', '--force');
    expect(teammate.readJson(TEAM_SETTINGS_PATH).hooks.PreToolUse).toEqual([buildHook('own'), buildHook('guard')]);
    teammate.replace(SOURCE_PATH, sections, '');
    teammate.runCliChecked('deploy');
    expect(teammate.readJson(TEAM_SETTINGS_PATH)).toEqual(unmanagedSettings);
  });

  test('formats JSON lists like Prettier as they grow and shrink', () => {
    const createRules = (count) => Array.from({ length: count }, (_, index) => `Read(./secret-${index})`);
    const sandbox = createProfilesSandbox();
    const deployRules = (count) => {
      sandbox.write({
        [SOURCE_PATH]: `[options]\ncommit = all\n[settings]\n${JSON.stringify({ permissions: { deny: createRules(count) } })}\n`,
      });
      createInProcessCommands(sandbox).deploy();
      return sandbox.read(TEAM_SETTINGS_PATH);
    };
    const singleLineJson = '{\n  "permissions": {\n    "deny": ["Read(./secret-0)", "Read(./secret-1)"]\n  }\n}\n';
    expect(deployRules(2)).toBe(singleLineJson);
    expect(deployRules(6)).toBe(`${JSON.stringify({ permissions: { deny: createRules(6) } }, null, 2)}\n`);
    expect(deployRules(2)).toBe(singleLineJson);
  });
});

describe('the lock', () => {
  test('of 0.1.0 is up to date until a change to base upgrades it', () => {
    const sandbox = createTeamSandbox('[skill:greet]\nSay "hi".\n');
    sandbox.replace('.claude/skills/greet/SKILL.md', `'Say "hi".'`, JSON.stringify('Say "hi".'));
    const hash = computeDigest(
      { path: HEALTH_COMMAND_PATH, selector: { type: 'file' } },
      sandbox.read(HEALTH_COMMAND_PATH),
    );
    sandbox.remove(STAMPS_DIRECTORY);
    sandbox.write({
      [LOCK_PATH]: {
        version: 1,
        units: [0, { path: HEALTH_COMMAND_PATH, at: { type: 'file' }, from: SOURCE_PATH, hash }, 1],
      },
      'CLAUDE.md': sandbox.read('CLAUDE.md').replaceAll('\n\n', '\n'),
    });
    sandbox.commit();
    sandbox.runCliChecked('check');
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.getGitStatus()).toBe('');
    const teammate = createShallowClone(commitEdit(sandbox, [SOURCE_PATH], 'the tests', 'all tests'), 'teammate');
    teammate.runCliChecked('deploy');
    expect(stripSourceComment(teammate.read(HEALTH_COMMAND_PATH))).toBe('Run all tests.\n');
    expect(teammate.readJson(LOCK_PATH)).toEqual({ version: 2 });
    expect(teammate.list(STAMPS_DIRECTORY)).toHaveLength(5);
  });

  test('has no untracked stamp after git reverts a deploy and the profile is switched', () => {
    const sandbox = createTeamSandbox();
    sandbox.replace(SOURCE_PATH, 'the tests', 'all tests');
    createInProcessCommands(sandbox).deploy();
    sandbox.runGit('checkout', '.');
    sandbox.append(sandbox.getGitStatus().slice(3, -1), '\n');
    createInProcessCommands(sandbox).deploy('debug');
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('stores names of any length, case and character set', () => {
    const name = `${'長'.repeat(40)}/${'a'.repeat(120)}`;
    const settings = `[settings]\nenv: {"A, +%2f=/": x, HTTP_PROXY: y, http_proxy: y}\nallowedMcpServers: []\n`;
    const sandbox = createProfilesSandbox(`[options]\ncommit = all\n${settings}`, {
      [`.hatrack/base/commands/${name}.md`]: 'Long.\n',
    });
    sandbox.runCliChecked('deploy');
    const stamps = Object.keys(sandbox.readTree(STAMPS_DIRECTORY));
    expect(new Set(stamps.map((stamp) => stamp.toLowerCase())).size).toBe(stamps.length);
    sandbox.remove('.hatrack/base');
    const teammate = createShallowClone(commitEdit(sandbox, [SOURCE_PATH], settings, ''), 'teammate');
    teammate.runCliChecked('deploy');
    expect(Object.keys(teammate.readTree('.claude'))).toEqual(['commands/health.md']);
  });

  test('does not report committed stamps as new when undo restores them', () => {
    const sandbox = createTeamSandbox();
    sandbox.replace(SOURCE_PATH, 'the tests', 'all tests');
    expect(sandbox.runCliChecked('deploy').stdout).toContain('has new files');
    expect(sandbox.runCliChecked('undo').stdout).not.toContain('has new files');
  });
});

describe('a team setting without a record', () => {
  const UNMANAGED_SETTINGS = { permissions: { allow: ['Bash(own)'] } };
  const createSourceFiles = (sections) => ({ [SOURCE_PATH]: `[options]\ncommit = all\n[base]\nText.\n${sections}` });
  const SETTING_SECTIONS = `${buildHookSection('base', 'guard')}[settings]\nmodel: opus\npermissions: {allow: [Bash(own), Bash(curl *)]}\n`;
  function createSandboxWithoutStamps() {
    const sandbox = createProfilesSandbox('', { [TEAM_SETTINGS_PATH]: UNMANAGED_SETTINGS });
    sandbox.write(createSourceFiles(''));
    createInProcessCommands(sandbox).deploy();
    sandbox.commit();
    sandbox.write(createSourceFiles(SETTING_SECTIONS));
    createInProcessCommands(sandbox).deploy();
    sandbox.runGit('commit', '-qam', 'Grant');
    sandbox.runGit('clean', '-fq', STAMPS_DIRECTORY);
    return sandbox;
  }

  test('is updated and removed with the source if one commit added it to both', () => {
    const sandbox = createSandboxWithoutStamps();
    sandbox.write(createSourceFiles('[settings]\nmodel: haiku\n'));
    createInProcessCommands(sandbox).deploy();
    expect(sandbox.readJson(TEAM_SETTINGS_PATH)).toEqual({ ...UNMANAGED_SETTINGS, model: 'haiku' });
  });

  test('is preserved if its commit updated the lock without recording it', () => {
    const sandbox = createProfilesSandbox();
    sandbox.write(createSourceFiles(''));
    createInProcessCommands(sandbox).deploy();
    sandbox.commit();
    sandbox.write({ ...createSourceFiles(SETTING_SECTIONS), [TEAM_SETTINGS_PATH]: UNMANAGED_SETTINGS });
    createInProcessCommands(sandbox).deploy();
    sandbox.commit();
    sandbox.write(createSourceFiles(''));
    createInProcessCommands(sandbox).deploy();
    expect(sandbox.readJson(TEAM_SETTINGS_PATH)).toEqual(UNMANAGED_SETTINGS);
  });

  test('fails check at any clone depth if it is a grant that the source defines', () => {
    const sandbox = createSandboxWithoutStamps();
    for (const clone of [sandbox.clone('full'), createShallowClone(sandbox, 'shallow')])
      expect(clone.runCliJson('check').problems.map(({ message }) => message)).toEqual([
        'The lock has no record of permissions.allow Bash(own), so removing it from the source would not revoke it.',
        'The lock has no record of permissions.allow Bash(curl *), so removing it from the source would not revoke it.',
      ]);
  });

  test('is recorded by a deploy after its removal from the file, so a committed revocation fails check', () => {
    const sandbox = createSandboxWithoutStamps();
    sandbox.write({ [TEAM_SETTINGS_PATH]: {} });
    createInProcessCommands(sandbox).deploy();
    sandbox.commit();
    sandbox.runCliChecked('check');
    commitEdit(sandbox, [SOURCE_PATH], ', Bash(curl *)', '');
    for (const clone of [sandbox.clone('full'), createShallowClone(sandbox, 'shallow')])
      expect(expectRefusal(clone, 'check').text).toContain(`${TEAM_SETTINGS_PATH}:1:1: error`);
  });

  test('fails check at any clone depth once it is removed from the source', () => {
    const sandbox = createSandboxWithoutStamps();
    for (const clone of [sandbox.clone('full'), createShallowClone(sandbox, 'shallow')]) {
      clone.replace(SOURCE_PATH, ', Bash(curl *)', '');
      expect(expectRefusal(clone, 'check').text).toContain(`${TEAM_SETTINGS_PATH}:1:1: error`);
    }
  });

  test('fails check --strict at any clone depth once its removal from the source is committed', () => {
    const sandbox = commitEdit(createSandboxWithoutStamps(), [SOURCE_PATH], 'Bash(own), Bash(curl *)', '');
    for (const clone of [sandbox.clone('full'), createShallowClone(sandbox, 'shallow')]) {
      const { code, stderr } = clone.runCli('check', '--strict');
      expect(stderr).toMatch(/warning: .*permissions\.allow Bash\(own\), permissions\.allow Bash\(curl \*\)/);
      expect(code).toBe(1);
    }
  });

  test('is preserved and reported if no history shows its origin', () => {
    const teammate = createShallowClone(createSandboxWithoutStamps(), 'teammate');
    createInProcessCommands(teammate).deploy();
    teammate.replace(SOURCE_PATH, ', Bash(curl *)', '');
    expect(teammate.runCliJson('deploy').notices.join()).toMatch(
      /settings.json keeps permissions.allow Bash\(curl \*\)/,
    );
    expect(teammate.readJson(TEAM_SETTINGS_PATH).permissions.allow).toContain('Bash(curl *)');
  });
});

describe('the lock in a pull request', () => {
  test('is marked as generated, and the mark is removed with the lock', () => {
    const sandbox = createProfilesSandbox();
    sandbox.runCliChecked('deploy');
    const stampPath = `${STAMPS_DIRECTORY}/${sandbox.list(STAMPS_DIRECTORY).at(-1)}`;
    expect(sandbox.runGit('check-attr', 'linguist-generated', stampPath)).toMatch(/,.*: linguist-generated: set$/m);
    sandbox.runCliChecked('clean', '--eject');
    expect(sandbox.has(STAMPS_DIRECTORY)).toBe(false);
  });
});
