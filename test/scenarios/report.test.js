import { describe, expect, test } from 'vitest';
import { createProfilesSandbox } from '../support/fixtures.js';
import { createRemote } from '../support/remote.js';

const formatSkill = (name) => `---\nname: ${name}\ndescription: D\n---\nBody.\n`;
const getChangeLines = ({ stdout }) => stdout.split('\n').slice(1, -1);

describe('change report', () => {
  test('lists a skill as updated when a file is added or removed', () => {
    const skillDirectory = '.hatrack/debug/skills/s';
    const sandbox = createProfilesSandbox('', {
      [`${skillDirectory}/SKILL.md`]: formatSkill('s'),
      [`${skillDirectory}/old.md`]: 'Old.\n',
    });
    expect(sandbox.runCliChecked('deploy', 'debug').stdout).not.toContain('changes');
    sandbox.remove(`${skillDirectory}/old.md`);
    expect(getChangeLines(sandbox.runCliChecked('deploy'))).toEqual(['  changes   skill s']);
    sandbox.write({ [`${skillDirectory}/new.md`]: 'New.\n' });
    expect(getChangeLines(sandbox.runCliChecked('deploy'))).toEqual(['  changes   skill s']);
    expect(sandbox.runCliChecked('deploy', 'base').stdout).toMatch(/removes .*skills flame, s;/);
  });

  test('lists a plugin as updated when a skill is removed, and advises /reload-plugins', () => {
    const sandbox = createProfilesSandbox();
    const skills = { 'skills/one/SKILL.md': formatSkill('one'), 'skills/two/SKILL.md': formatSkill('two') };
    sandbox.runGit('config', '--global', 'protocol.file.allow', 'always');
    sandbox.runCliChecked(
      'add',
      createRemote(sandbox, { '.claude-plugin/plugin.json': { name: 'pg' }, ...skills }).address,
      '-p',
      'plan',
    );
    sandbox.runCliChecked('deploy', 'plan');
    sandbox.append('.context.aictx', '\n[profile:plan]\nexclude = skill:pg:two\n');
    expect(getChangeLines(sandbox.runCliChecked('deploy'))).toEqual([
      '  changes   plugin pg',
      expect.stringMatching(/^Next: type \/reload-plugins in/),
    ]);
  });

  test('counts a long list of masks by item kind', () => {
    const sandbox = createProfilesSandbox('[profile:less]\nexclude = skill:own-*, tool:WebFetch, mcp:*');
    for (const name of 'abcdefg')
      sandbox.write({ [`${sandbox.home}/.claude/skills/own-${name}/SKILL.md`]: formatSkill(`own-${name}`) });
    sandbox.write({ [`${sandbox.home}/.claude.json`]: { mcpServers: { a: { command: 'a' }, b: { command: 'b' } } } });
    const text = sandbox.runCliChecked('deploy', 'less', '--verbose').stdout.replace(/\s+/g, ' ');
    expect(text).toContain('hides 7 skills; servers a, b; tool WebFetch');
    expect(text).toContain('.claude/settings.local.json: entries for 7 skills, 1 tool, 2 servers');
  });

  test('counts the scripts of an include by directory, and abbreviates the home directory', () => {
    const sandbox = createProfilesSandbox();
    const scriptFiles = Object.fromEntries([...'abcdefg'].map((name) => [`tests/${name}/run.sh`, '']));
    const { address } = createRemote(sandbox, {
      '.claude-plugin/plugin.json': { name: 'pg' },
      'hooks/go.sh': '',
      ...scriptFiles,
    });
    sandbox.runGit('config', '--global', 'protocol.file.allow', 'always');
    expect(sandbox.runCliChecked('init', '--user').stdout).toContain('created   ~/.config/hatrack/.context.aictx');
    expect(
      sandbox.runCliChecked('add', address, '-p', 'plan', '--user').stdout.match(/(?<= {2}script {4}).*/g),
    ).toEqual(['pg/hooks/go.sh', 'pg/tests/ (7 scripts)']);
    expect(sandbox.runCliChecked('undo').stdout).not.toContain(sandbox.home);
  });
});
