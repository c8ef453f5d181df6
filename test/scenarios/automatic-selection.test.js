import { describe, expect, test } from 'vitest';
import { normalizeRemote } from '../../src/deploy/match-condition.ts';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const USER_SOURCE_PATH = '../home/.config/hatrack/.context.aictx';
const PROFILES = '[memory:lean]\nLean.\n[memory:work]\nWork.\n[memory:docs]\nDocs.\n';

function createProject(directives, files = {}) {
  const sandbox = createSandbox(files);
  sandbox.write({ [USER_SOURCE_PATH]: PROFILES + directives });
  return sandbox;
}

const deploy = (sandbox, ...args) => sandbox.runCliJson('deploy', ...args).profile;

describe('when', () => {
  test('the last matching profile wins, and default is the fallback', () => {
    const sandbox = createProject(
      '[options]\ndefault = lean\n[profile:work]\nwhen = path:/none, remote:example.invalid/acme/*\n[profile:docs]\nwhen = branch:docs/*\n',
    );
    expect(deploy(sandbox)).toBe('lean');
    sandbox.runGit('remote', 'add', 'origin', 'git@example.invalid:Acme/app.git');
    expect(deploy(sandbox)).toBe('work');
    sandbox.runGit('switch', '-qc', 'docs/intro');
    expect(sandbox.runCliChecked('status').stdout).toMatch(/next deploy selects docs: when = branch:docs\/\*/);
    expect(deploy(sandbox)).toBe('docs');
  });

  test('a path pattern matches through a link in the home directory', () => {
    const sandbox = createProject('[profile:work]\nwhen = path:~/work/**\n');
    sandbox.link('../home/work', sandbox.root);
    expect(deploy(sandbox)).toBe('work');
  });

  test("has no effect in the project's source or its includes", () => {
    const sandbox = createProject('', {
      [SOURCE_PATH]: '[include]\n./shared.aictx\n[profile:work]\nwhen = branch:main\n',
      'shared.aictx': '[profile:docs]\nwhen = branch:main\n',
    });
    const { profile, problems } = sandbox.runCliJson('deploy', '--auto');
    expect(profile).toBe('base');
    expect(problems.map(({ file }) => file)).toEqual([SOURCE_PATH, 'shared.aictx']);
  });

  test.for([
    ['work/**', 'is not a condition'],
    ['path:work/**', 'is relative'],
    ['branch:a branch:b', 'more than one condition'],
  ])('rejects %s', ([condition, expected]) => {
    expect(createProject(`[profile:work]\nwhen = ${condition}\n`).runCli('deploy').stderr).toContain(expected);
  });

  test.for([
    'https://token@example.invalid/acme/app.git',
    'ssh://git@example.invalid:22/acme/app/',
    'git@example.invalid:acme/app.git',
    'example.invalid/acme/app',
  ])('normalizes the remote %s', (url) => {
    expect(normalizeRemote(url)).toBe('example.invalid/acme/app');
  });
});

describe('a deploy by name', () => {
  test('wins until deploy --auto, which undo reverts', () => {
    const sandbox = createProject('[profile:work]\nwhen = branch:main\n');
    deploy(sandbox, 'work');
    expect(sandbox.runCliChecked('status').stdout).toContain('deployed by name, until hatrack deploy --auto');
    deploy(sandbox, '--auto');
    expect(sandbox.runCliJson('status').selection.reason).toBe('when');
    sandbox.runCliChecked('undo');
    sandbox.runGit('switch', '-qc', 'other');
    expect(deploy(sandbox)).toBe('work');
    expect(deploy(sandbox, '--auto')).toBe('base');
  });

  test("the project's default applies to the first deploy only", () => {
    const sandbox = createProject('', { [SOURCE_PATH]: '[options]\ndefault = docs\n' });
    expect(deploy(sandbox)).toBe('docs');
    sandbox.replace(SOURCE_PATH, 'docs', 'work');
    expect(deploy(sandbox)).toBe('docs');
  });
});

describe('the next step after a change to a profile', () => {
  const KIT_FILES = { 'kit/SKILL.md': '---\ndescription: Kit.\n---\nKit.\n' };
  const addKit = (sandbox, ...args) => sandbox.runCliChecked('add', './kit', ...args).stdout;

  test('is no deploy by name, which would end the automatic selection', () => {
    const sandbox = createProject('[options]\ndefault = lean,work\n', { ...KIT_FILES, [SOURCE_PATH]: '' });
    expect(addKit(sandbox, '-p', 'work', '--user')).toMatch(/: hatrack deploy\n$/);
    expect(addKit(sandbox, '-p', 'docs', '--user')).toMatch(/: hatrack run docs\n$/);
    expect(addKit(sandbox, '-p', 'team')).toContain('Next: hatrack deploy, then commit');
    sandbox.write({ '../home/.claude/skills/pdf/SKILL.md': 'PDF.\n' });
    expect(sandbox.runCliChecked('profile', 'new', 'slim', '--only', 'skill:pdf').stdout).toMatch(
      /hatrack run slim\n$/,
    );
  });

  test('is a deploy by name without when and default', () => {
    expect(addKit(createProject('', KIT_FILES), '-p', 'docs', '--user')).toMatch(/: hatrack deploy docs\n$/);
  });
});
