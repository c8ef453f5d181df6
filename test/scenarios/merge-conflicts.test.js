import { describe, expect, test } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const HUNK = '<<<<<<< HEAD\nOurs.\n=======\nTheirs.\n>>>>>>> topic\n';

/** Merges two branches that each deployed their own source, and resolves only the source. */
function createMergeConflict({ createSource, config = [], createFiles = () => ({}) }) {
  const sandbox = createSandbox();
  if (config.length > 0) sandbox.runGit('config', ...config);
  const commitVersion = (version) => {
    sandbox.write({ [SOURCE_PATH]: createSource(version), ...createFiles(version) });
    sandbox.runCliChecked('deploy');
    sandbox.commit();
  };
  commitVersion('original');
  sandbox.runGit('checkout', '-qb', 'topic');
  commitVersion('theirs');
  sandbox.runGit('checkout', '-q', 'main');
  commitVersion('ours');
  sandbox.exec('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid', 'merge', 'topic']);
  sandbox.write({ [SOURCE_PATH]: createSource('resolved') });
  return sandbox;
}

const createText = (version) => `[base]\nText ${version}.\n`;
const createServers = (version) =>
  `[options]\ncommit = all\n\n[base]\nText.\n\n[mcp:base:wiki]\n{"command": "${version}"}\n`;

describe.each([
  ['a block', 'CLAUDE.md', { createSource: createText }],
  ['a block, in diff3 style', 'CLAUDE.md', { createSource: createText, config: ['merge.conflictStyle', 'diff3'] }],
  ['a block, with CRLF', 'CLAUDE.md', { createSource: createText, config: ['core.autocrlf', 'true'] }],
  [
    'a block, with longer markers',
    'CLAUDE.md',
    { createSource: createText, createFiles: () => ({ '.gitattributes': '*.md conflict-marker-size=12\n' }) },
  ],
  ['a code fence', 'CLAUDE.md', { createSource: (version) => `[base]\n\`\`\`\nmake ${version}\n\`\`\`\n` }],
  [
    'a whole file',
    '.claude/commands/ship.md',
    { createSource: (version) => `[options]\ncommit = all\n\n[command:base:ship]\nShip ${version}.\n` },
  ],
  ['a JSON entry', '.mcp.json', { createSource: createServers }],
  [
    'a JSON list',
    '.claude/settings.json',
    {
      createSource: (version) =>
        `[options]\ncommit = all\n\n[settings:base]\n{"permissions": {"deny": ["Bash(${version})"]}}\n`,
    },
  ],
])('conflict markers in %s', (_, path, scenario) => {
  test('are reported as a merge conflict, and the hinted command resolves it', () => {
    const sandbox = createMergeConflict(scenario);
    const { conflicts } = sandbox.runCliJson('deploy').error;
    expect(conflicts).toMatchObject([{ path, cause: 'merge-conflict', message: expect.stringMatching(/on line \d/) }]);
    expect(conflicts[0].ways).toEqual([expect.stringMatching(/^hatrack deploy --force /)]);
    sandbox.runCliChecked('deploy', '--force');
    expect(sandbox.read(path)).toContain('resolved');
    expect(sandbox.read(path)).not.toMatch(/<<<|\|\|\||===|>>>|ours|theirs/);
    expect(sandbox.runCli('check').code).toBe(0);
  });
});

describe('a merge conflict', () => {
  test.each(['absorb', 'check', 'status'])('is reported by %s', (command) => {
    expect(createMergeConflict({ createSource: createText }).runCli(command).output).toContain('merge conflict');
  });

  test('is backed up when the source was resolved to one side', () => {
    const sandbox = createMergeConflict({ createSource: createServers });
    sandbox.write({ [SOURCE_PATH]: createServers('ours') });
    const conflictedContent = sandbox.read('.mcp.json');
    sandbox.runCliChecked('deploy', '--force');
    sandbox.runCliChecked('recover', '.mcp.json', '--to', 'backup.txt');
    expect(sandbox.readJson('.mcp.json').mcpServers.wiki.command).toBe('ours');
    expect(sandbox.read('backup.txt')).toBe(conflictedContent);
  });

  test('around an intact block is resolved by --force', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: createText('original') });
    sandbox.runCliChecked('deploy');
    const deployed = sandbox.read('CLAUDE.md');
    sandbox.write({ 'CLAUDE.md': `<<<<<<< HEAD\n${deployed}=======\n>>>>>>> topic\n` });
    expect(sandbox.runCli('deploy').stderr).toContain('merge conflict');
    sandbox.runCliChecked('deploy', '--force');
    expect(sandbox.read('CLAUDE.md')).toBe(deployed);
  });

  test('in an unmanaged JSON entry is not resolved by --force', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: createServers('original') });
    sandbox.runCliChecked('deploy');
    sandbox.replace('.mcp.json', '{\n', '{\n<<<<<<< HEAD\n"own": 1,\n=======\n"own": 2,\n>>>>>>> topic\n');
    const conflictedContent = sandbox.read('.mcp.json');
    expect(sandbox.runCli('deploy', '--force').stderr).toContain('merge conflict');
    expect(sandbox.read('.mcp.json')).toBe(conflictedContent);
  });
});

describe('conflict markers that are not a merge conflict in generated text', () => {
  test('in a code fence of the source are deployed and updated', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: `[base]\n\`\`\`\n${HUNK}\`\`\`\n` });
    sandbox.runCliChecked('deploy');
    sandbox.replace(SOURCE_PATH, 'Ours.', 'Changed.');
    sandbox.runCliChecked('deploy');
    expect(sandbox.read('CLAUDE.md')).toContain('<<<<<<< HEAD\nChanged.');
  });

  test('in unmanaged Markdown are preserved', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: createText('original'), 'CLAUDE.md': HUNK });
    sandbox.runCliChecked('deploy');
    expect(sandbox.read('CLAUDE.md')).toContain(HUNK);
  });
});
