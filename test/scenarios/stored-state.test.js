// Each file in test/stored is an immutable snapshot of a project and a home directory that a release wrote.
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { getProjectKey } from '../../src/claude/user-paths.ts';
import { hashContent } from '../../src/util/content.ts';
import { expectRefusal } from '../support/refusal.js';
import { createSandbox, PROJECT_ROOT } from '../support/sandbox.js';

const SNAPSHOT_DIRECTORY = join(PROJECT_ROOT, 'test/stored');

/**
 * Restores the snapshot `release`, in which the user deployed debug, committed base, edited `trace`, and forced a
 * switch to docs.
 */
function restoreRelease(release) {
  const sandbox = createSandbox();
  const text = readFileSync(join(SNAPSHOT_DIRECTORY, release), 'utf8');
  const { tracked, files } = JSON.parse(
    text
      .replaceAll('@KEY@', getProjectKey(sandbox.root))
      .replaceAll('@ROOT_HASH@', hashContent(sandbox.root))
      .replaceAll('@PID@', process.pid)
      .replaceAll('@SCRATCH@', sandbox.scratch),
  );
  for (const [path, bytes] of Object.entries(files)) sandbox.write({ [`../${path}`]: Buffer.from(bytes, 'latin1') });
  sandbox.runGit('add', '--', ...tracked);
  sandbox.runGit('commit', '-qm', 'base');
  return sandbox;
}

const getInstallationPath = (sandbox) =>
  Object.values(sandbox.readJson('.claude/settings.local.json').extraKnownMarketplaces)[0].source.path;

const listLocalServerNames = (sandbox) =>
  Object.keys(sandbox.readJson('../home/.claude.json').projects[sandbox.root].mcpServers);

describe.each(readdirSync(SNAPSHOT_DIRECTORY))('the state in %s', (release) => {
  test('is up to date, and a deploy writes nothing', () => {
    const sandbox = restoreRelease(release);
    const before = sandbox.readAllFiles();
    expect(sandbox.runCliChecked('deploy').stdout).toBe('docs is up to date\n');
    sandbox.runCliChecked('check');
    expect(sandbox.readAllFiles()).toEqual(before);
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('switches profile, preserving each memory and the unmanaged content', () => {
    const sandbox = restoreRelease(release);
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.list('.claude/commands')).toEqual(['health.md', 'mine.md', 'trace.md']);
    expect(listLocalServerNames(sandbox)).toEqual(['logs']);
    expect(sandbox.read('CLAUDE.local.md')).toMatch(/Reproduce first.*My overlay/s);
    const notes = ['memory', 'memory--base', 'memory--docs'].map((name) =>
      sandbox.read(sandbox.getClientProjectPath(`${name}/MEMORY.md`)),
    );
    expect(notes).toEqual(['Of debug.\n', 'Of base.\n', 'Of docs.\n']);
    sandbox.runCliChecked('plugin', 'build', 'debug', '--out', '../plugin', '--leave-out');
    expect(sandbox.list('../plugin/commands')).toEqual(['health.md', 'trace.md']);
  });

  test('undoes its whole history', () => {
    const sandbox = restoreRelease(release);
    sandbox.runCliChecked('undo');
    expect(sandbox.read('.claude/commands/trace.md')).toBe('Trace it.\nMy edit.\n');
    expect(sandbox.readTree('.claude/skills/flame')['icon.bin']).toBe('\xff\xfe\x80');
    sandbox.runCliChecked('undo', '--force');
    expect(sandbox.read('CLAUDE.local.md')).toBe('My overlay.\n');
    expect(sandbox.readJson('.claude/settings.local.json')).toEqual({ model: 'opus' });
    expect(sandbox.read(sandbox.getClientProjectPath('memory/MEMORY.md'))).toBe('Of base.\n');
  });

  test('reports the hidden-file copy of a deleted file', () => {
    const sandbox = restoreRelease(release);
    sandbox.runGit('clean', '-fdxq');
    const copyPath = /\.context\.local\.aictx is missing.* at (\S+)/.exec(sandbox.runCliChecked('status').stderr)[1];
    expect(sandbox.read(copyPath)).toBe('[command:mine]\nMine.\n');
  });
});

describe('data of a single release', () => {
  test('the pin and cache of 0.2.0 resolve their include without the remote', () => {
    const sandbox = restoreRelease('0.2.0.json');
    sandbox.runCliChecked('deploy', 'extra');
    expect(sandbox.read('.claude/skills/lint/SKILL.md')).toContain('Lint it.');
  });

  test('the pin, cache and patch of 0.3.0 give the patched skill without the remote', () => {
    const sandbox = restoreRelease('0.3.0.json');
    sandbox.runCliChecked('deploy', 'extra');
    expect(sandbox.read('.claude/skills/lint/SKILL.md')).toContain('Lint it.\nAnd fix it.\n');
  });

  test('the plugin store and the patches of 0.3.1 that add and delete a file give the patched plugin, already installed', () => {
    const sandbox = restoreRelease('0.3.1.json');
    const storePath = '../home/.local/share/hatrack/plugins';
    const installations = sandbox.list(storePath);
    sandbox.runCliChecked('deploy', 'builder');
    expect(sandbox.readTree(`${getInstallationPath(sandbox)}/kit/commands`)).toEqual({
      'added.md': 'Added.\n',
      'build.md': 'Build it.\n',
    });
    expect(sandbox.list(storePath)).toEqual(installations);
  });

  test('the package patch of 0.3.1 gives the patched skill', () => {
    const sandbox = restoreRelease('0.3.1.json');
    sandbox.runCliChecked('deploy', 'styled');
    expect(sandbox.read('.claude/skills/style/SKILL.md')).toContain('Style it.\nAnd format it.\n');
  });

  test('the guard list of 0.3.1 lets a switch restore an edited guard', () => {
    const sandbox = restoreRelease('0.3.1.json');
    sandbox.runCliChecked('deploy', 'safe');
    const guardPath = `${getInstallationPath(sandbox)}/safety/guard.sh`;
    sandbox.runCliChecked('deploy', 'docs');
    sandbox.write({ [guardPath]: 'exit 1\n' });
    sandbox.runCliChecked('deploy', 'safe');
    expect(sandbox.read(guardPath)).toBe('exit 2\n');
  });

  test('status names the edit that 0.3.1 quarantined, and absorb takes it', () => {
    const sandbox = restoreRelease('0.3.1.json');
    sandbox.runCliChecked('deploy', 'safe');
    const [, quarantinePath] = /absorb (\/.*\.quarantine.*)$/m.exec(sandbox.runCliJson('status').notices.join('\n'));
    sandbox.runCliChecked('absorb', quarantinePath);
    expect(sandbox.read(`${getInstallationPath(sandbox)}/safety/guard.sh`)).toBe('exit 0\n');
  });

  test("a run record of 0.3.1 without a profile names its session's only memory directory", () => {
    const sandbox = restoreRelease('0.3.1.json');
    sandbox.runGit('worktree', 'add', '-q', '../second');
    sandbox.write({ [`${sandbox.config}/sessions/${process.pid}.json`]: { cwd: sandbox.path('../second') } });
    expect(expectRefusal(sandbox, 'deploy', 'debug').text).toContain(`process ${process.pid}`);
    expect(sandbox.runCliJson('deploy', 'base').memory.stashed).toBe('docs');
  });

  test('the source comments of 0.3.1 are not absorbed with an edit', () => {
    const sandbox = restoreRelease('0.3.1.json');
    for (const path of ['commands/health.md', 'skills/pdf/SKILL.md']) {
      expect(sandbox.read(`.claude/${path}`)).toContain('# Generated by hatrack');
      sandbox.append(`.claude/${path}`, 'Edited.\n');
    }
    sandbox.runCliChecked('absorb');
    expect(sandbox.read('.context.aictx')).toContain(']\nCheck health.\nEdited.\n');
    expect(sandbox.read('.hatrack/base/skills/pdf/SKILL.md')).toBe(
      '---\nname: pdf\ndescription: Reads a PDF\n---\n\nRead it.\nEdited.\n',
    );
  });

  test("recover lists and forgets the backups that 0.1.0 left in a worktree's state", () => {
    const sandbox = restoreRelease('0.1.0.json');
    sandbox.runGit('worktree', 'add', '-q', '../second');
    cpSync(sandbox.path('.git/hatrack'), sandbox.path('.git/worktrees/second/hatrack'), { recursive: true });
    const backups = sandbox.runCliJson('recover').kept.filter(({ reason }) => reason === 'backup');
    expect(backups.map(({ worktree }) => worktree).sort()).toEqual(['second', undefined]);
    sandbox.runCliChecked('recover', '--forget', '.claude/commands/trace.md');
    expect(Object.values(sandbox.readAllFiles()).join()).not.toContain('My edit.');
  });
});
