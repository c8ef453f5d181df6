import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createSandbox, PROJECT_ROOT, SOURCE_PATH } from '../support/sandbox.js';

const ROLE_PROFILES = ['debug', 'docs', 'review', 'security', 'test'];
const createSandboxWithBuiltIns = (...names) =>
  createSandbox({ [SOURCE_PATH]: `[include]\n${names.map((name) => `builtin:${name}\n`).join('')}` });

describe('built-in profiles', () => {
  test('the package contains five role profiles and lean', () => {
    expect(readdirSync(join(PROJECT_ROOT, 'profiles')).sort()).toEqual(
      [...ROLE_PROFILES, 'lean'].sort().map((name) => `${name}.aictx`),
    );
  });

  test.each(ROLE_PROFILES)('%s is self-contained, costs under 200 tokens, and adds nothing to base', (name) => {
    const { profiles, problems } = createSandboxWithBuiltIns(name).runCliJson('list');
    expect(problems).toEqual([]);
    expect(profiles).toMatchObject([
      { name: 'base', tokens: 0, items: [] },
      { name, description: expect.any(String) },
    ]);
    expect(profiles[1].tokens).toBeLessThan(200);
    expect(profiles[1].items.map(({ kind }) => kind)).toEqual(expect.arrayContaining(['command', 'skill']));
  });

  test('item names are unique, so all profiles deploy together with a clean git status', () => {
    const sandbox = createSandboxWithBuiltIns(...ROLE_PROFILES);
    const names = sandbox.runCliJson('list').profiles.flatMap(({ items }) => items.flatMap(({ name }) => name || []));
    sandbox.runCliChecked('deploy', '--profile', ROLE_PROFILES.join(','));
    const deployedFiles = [...sandbox.list('.claude/commands'), ...sandbox.list('.claude/skills')];
    expect([...new Set(deployedFiles.map((file) => file.replace('.md', '')))].sort()).toEqual(names.sort());
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('the deny rules of review are removed on a switch', () => {
    const sandbox = createSandboxWithBuiltIns('review', 'test');
    sandbox.runCliChecked('deploy', 'review');
    expect(sandbox.readJson('.claude/settings.local.json').permissions.deny).toEqual(
      expect.arrayContaining(['Edit', 'Write', 'NotebookEdit', 'Edit(/**)']),
    );
    sandbox.runCliChecked('deploy', 'test');
    expect(sandbox.has('.claude/settings.local.json')).toBe(false);
  });

  test('lean shares the memory of base', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[include]\nbuiltin:lean\n' });
    sandbox.write({ [sandbox.getClientProjectPath('memory/MEMORY.md')]: 'Before.\n' });
    sandbox.runCliChecked('deploy', 'lean');
    sandbox.append(sandbox.getClientProjectPath('memory/MEMORY.md'), 'Under lean.\n');
    sandbox.runCliChecked('deploy', 'base');
    expect(sandbox.read(sandbox.getClientProjectPath('memory/MEMORY.md'))).toBe('Before.\nUnder lean.\n');
  });
});
