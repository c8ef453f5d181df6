import { describe, expect, test } from 'vitest';
import { removeStampLines } from '../support/locks.js';
import { createSandbox, readExampleFiles, SOURCE_PATH } from '../support/sandbox.js';

const listServerNames = (sandbox) => Object.keys(sandbox.readJson('.mcp.json').mcpServers);

describe('switching profiles', () => {
  test("deploys each profile's files without changing the git status", () => {
    const sandbox = createSandbox(readExampleFiles());
    sandbox.runCliChecked('deploy', '--profile', 'debug');
    sandbox.append('CLAUDE.local.md', '\nCall me Sam.\n');
    const [files, status] = [sandbox.readTree(), sandbox.getGitStatus()];
    expect(removeStampLines(status)).toBe('?? .hatrack/lock.json\n?? CLAUDE.md\n');
    expect(sandbox.list('.claude/commands')).toEqual(['health.md', 'investigate.md', 'trace.md']);
    expect(sandbox.list('.claude/skills')).toEqual(['flame-graph']);
    expect(listServerNames(sandbox)).toEqual(['azure-monitor']);
    expect(sandbox.read('.claude/rules/services-ingestion.md')).toMatch(/idempotent.*hot partition/s);

    sandbox.runCliChecked('deploy', '--profile', 'docs');
    expect(sandbox.list('.claude/commands')).toEqual(['gen-adr.md', 'gen-diagram.md', 'health.md']);
    expect(sandbox.list('.claude/skills')).toEqual(['diagramming']);
    expect(listServerNames(sandbox)).toEqual(['azure-devops']);
    expect(sandbox.read('CLAUDE.local.md')).toMatch(/^# Active profile: docs$.*new teammate.*\nCall me Sam\.\n$/ms);
    expect(sandbox.read('CLAUDE.local.md')).not.toContain('Reproduce');
    expect(sandbox.read('.claude/rules/services-ingestion.md')).not.toContain('hot partition');
    expect(sandbox.read('CLAUDE.md')).toBe(files['CLAUDE.md']);
    expect(sandbox.getGitStatus()).toBe(status);

    sandbox.runCliChecked('deploy', '--profile', 'debug');
    expect(sandbox.readTree()).toEqual(files);
    expect(sandbox.getGitStatus()).toBe(status);
  });

  test("restores each profile's memory and reports the changes", () => {
    const sandbox = createSandbox(readExampleFiles());
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.write({ [sandbox.getClientProjectPath('memory/MEMORY.md')]: 'The lag was partition 7.\n' });

    const { stdout } = sandbox.runCliChecked('deploy', 'docs');
    expect(stdout).toMatch(/adds.*gen-adr/s);
    expect(stdout).toMatch(/removes.*investigate/s);
    expect(stdout).toMatch(/stashed.*debug/);
    expect(sandbox.has(sandbox.getClientProjectPath('memory/MEMORY.md'))).toBe(false);
    sandbox.write({ [sandbox.getClientProjectPath('memory/MEMORY.md')]: 'Diagrams go left to right.\n' });

    expect(sandbox.runCliChecked('deploy', 'debug').stdout).toMatch(/restored.*debug/);
    expect(sandbox.read(sandbox.getClientProjectPath('memory/MEMORY.md'))).toBe('The lag was partition 7.\n');
    expect(sandbox.read(sandbox.getClientProjectPath('memory--docs/MEMORY.md'))).toBe('Diagrams go left to right.\n');
  });
});

describe('profile selection', () => {
  test('rejects a misspelled profile with a suggestion and changes nothing', () => {
    const sandbox = createSandbox(readExampleFiles());
    sandbox.runCliChecked('deploy', 'docs');
    const before = sandbox.readAllFiles();
    expect(sandbox.runCli('deploy', '--profile', 'debgu')).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining('Did you mean "debug"?'),
    });
    expect(sandbox.runCli('deploy', '--profile', 'docs,nothing-like-it').stderr).toContain('base, debug, docs');
    expect(sandbox.readAllFiles()).toEqual(before);
  });

  test('without an argument, uses the default profile first and the deployed profile afterwards', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[options]\ndefault = Docs\n[debug]\nDig.\n[docs]\nWrite.\n[007]\nSpy.\n',
    });
    expect(sandbox.runCliJson('deploy').profile).toBe('docs');
    sandbox.runCliChecked('deploy', '--profile', '007');
    expect(sandbox.runCliJson('deploy').profile).toBe('007');

    sandbox.write({ [SOURCE_PATH]: '[debug]\nDig.\n' });
    expect(sandbox.runCli('deploy')).toMatchObject({ code: 2, stderr: expect.stringContaining('hatrack deploy base') });
    sandbox.runCliChecked('deploy', 'base');
    expect(Object.keys(sandbox.readTree())).toEqual([SOURCE_PATH]);
  });
});
