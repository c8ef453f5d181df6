import { describe, expect, test } from 'vitest';
import { runClient } from '../support/client.js';
import { createSandbox } from '../support/sandbox.js';

const PROFILES = ['debug', 'docs', 'review', 'security', 'test'];

function createInitializedSandbox(files) {
  const sandbox = createSandbox(files);
  sandbox.runCliChecked('init');
  return sandbox;
}

function listProfileItems(sandbox, profile) {
  const profiles = sandbox.runCliJson('list').profiles.filter(({ name }) => !profile || name === profile);
  return profiles.flatMap(({ items }) => items).filter(({ kind }) => kind !== 'settings');
}

describe('built-in profiles', () => {
  test.each(PROFILES)('the client loads every item of %s and no item of another profile', async (profile) => {
    const sandbox = createInitializedSandbox();
    sandbox.runCliChecked('deploy', profile);
    const items = listProfileItems(sandbox, profile);
    const command = items.find(({ kind }) => kind === 'command').name;
    const skill = items.find(({ kind }) => kind === 'skill').name;
    const session = await runClient(sandbox, { prompt: `/${command} the-subject` });

    const loadedItems = listProfileItems(sandbox).filter(({ name }) => session.commands.includes(name));
    expect(loadedItems).toEqual(items);
    const instruction = /^- .*/m.exec(sandbox.read('CLAUDE.local.md'))[0];
    expect(session.text).toContain(JSON.stringify(instruction).slice(1, -1));
    expect(session.text).toContain(
      `${skill}: ${/description: (.*)/.exec(sandbox.read(`.claude/skills/${skill}/SKILL.md`))[1]}`,
    );
    expect(session.text).toContain(': the-subject');
    expect(session.text).not.toMatch(/hatrack (compiles|deploy)/);
  });

  test('no item name collides with a client command, including aliases and terminal-only commands', async () => {
    const sandbox = createInitializedSandbox({ 'Cargo.toml': '' });
    const names = [...new Set(listProfileItems(sandbox).map(({ name }) => name))];
    // The client runs its own commands, or rejects them without a terminal. It sends an unknown name to the model as
    // text.
    const clientCommands = [];
    for (const name of ['help', 'quit', 'debug', 'checkup', ...names]) {
      const { commands, requests, text } = await runClient(sandbox, { prompt: `/${name}` });
      if (commands.includes(name) || requests.length === 0 || text.includes('<command-name>/'))
        clientCommands.push(name);
    }
    expect(clientCommands).toEqual(['help', 'quit', 'debug', 'checkup']);
  });

  test.each([
    ['review', { 'a.txt': 'old\n' }],
    ['test', { 'a.txt': 'new\n', 'b.txt': 'new\n' }],
  ])('Edit and Write calls under profile %s result in %j', async (profile, files) => {
    const sandbox = createInitializedSandbox({ 'src/a.txt': 'old\n' });
    sandbox.runCliChecked('deploy', profile);
    const file_path = sandbox.path('src/a.txt');
    const turns = [
      [{ tool: 'Read', input: { file_path } }],
      [{ tool: 'Edit', input: { file_path, old_string: 'old', new_string: 'new' } }],
      [{ tool: 'Write', input: { file_path: sandbox.path('src/b.txt'), content: 'new\n' } }],
      [{ tool: 'Write', input: { file_path: sandbox.getClientProjectPath('memory/note.md'), content: 'new\n' } }],
    ];
    const { init } = await runClient(sandbox, { turns, args: ['--permission-mode', 'acceptEdits'] });
    expect(sandbox.readTree('src')).toEqual(files);
    expect(sandbox.has(sandbox.getClientProjectPath('memory/note.md'))).toBe(profile !== 'review');
    expect(init.tools.includes('NotebookEdit')).toBe(profile !== 'review');
  });

  test.each(['deploy', 'run'])(
    'review denies shell commands that change files, from a subdirectory, under %s',
    async (command) => {
      const sandbox = createInitializedSandbox({
        'src/a.txt': 'old\n',
        'src/b.txt': 'old\n',
        'src/sub/c.txt': 'MARK-read\n',
      });
      sandbox.runCliChecked('deploy', command === 'deploy' ? 'review' : 'base');
      const tree = sandbox.readTree('src');
      const commands = ['echo x > f', 'echo x > ../f', 'sed -i s/old/new/ ../a.txt', 'rm ../b.txt', 'cat c.txt'];
      const { text } = await runClient(sandbox.inDirectory('src/sub'), {
        turns: commands.map((shellCommand) => [{ tool: 'Bash', input: { command: shellCommand } }]),
        args: ['--allowedTools', 'Bash'],
        through: command === 'run' ? ['hatrack', 'run', 'review', '--'] : undefined,
      });
      expect(sandbox.readTree('src')).toEqual(tree);
      expect(text).toContain('MARK-read');
    },
  );
});

describe('init', () => {
  test('a project name that starts with @ is not treated as an import', async () => {
    const sandbox = createInitializedSandbox({
      'package.json': { name: '@acme/shop' },
      'acme/shop': 'not for the model',
    });
    sandbox.runCliChecked('deploy');
    const { text } = await runClient(sandbox);
    expect(text).toContain('@acme/shop');
    expect(text).not.toContain('not for the model');
  });
});
