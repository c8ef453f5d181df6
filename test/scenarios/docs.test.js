import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { COMMANDS } from '../../src/cli/table.ts';
import { getCommandName } from '../../src/terminal/usage.ts';
import { GIT_IDENTITY, readCodeBlocks, readPage } from '../support/docs.js';
import { createSandbox, PROJECT_ROOT, readExampleFiles, SOURCE_PATH } from '../support/sandbox.js';

function runShellBlocks(sandbox, name) {
  // The README's test runs the commands that need a policy repository.
  const blocks = readCodeBlocks(name, 'sh').filter((block) => !block.includes('acme/policy'));
  const result = sandbox.exec('bash', ['-ec', blocks.join('')], { env: GIT_IDENTITY });
  expect(result).toMatchObject({ code: 0, stderr: '' });
  return result.stdout;
}

describe('documented examples', () => {
  test('the quick start works as written', () => {
    const sandbox = createSandbox({ 'package.json': { name: 'shop', scripts: { test: 'vitest' } } });
    const output = runShellBlocks(sandbox, 'docs/quick-start.md');
    for (const expectedOutput of readCodeBlocks('docs/quick-start.md', 'text'))
      expect(output).toContain(expectedOutput);
    expect(output).toMatch(/Switched from debug to docs.*Absorbed 1 edit.*Undid.*Cleaned/s);
    expect(sandbox.read(SOURCE_PATH)).toContain('explain it.\nQuote the line that you mean.\n');
    expect(sandbox.getGitStatus()).toBe(` M ${SOURCE_PATH}\n`);
  });

  test('the guide to adopting config works as written', () => {
    const sandbox = createSandbox({
      'CLAUDE.md': 'Mine.\n',
      '.claude/commands/trace.md': 'Trace.\n',
      '.claude/skills/flame-graph/SKILL.md': 'Flame.\n',
    });
    const [importScript, ...splitScripts] = readCodeBlocks('docs/adopting.md', 'sh');
    const script = [importScript, 'git add -A; git commit -qm import\n', ...splitScripts].join('');
    expect(sandbox.exec('bash', ['-ec', script], { env: GIT_IDENTITY })).toMatchObject({ code: 0, stderr: '' });

    expect(sandbox.read('.claude/commands/trace.md')).toBe('Trace.\n');
    sandbox.commit();
    sandbox.runCliChecked('deploy', 'base');
    expect(sandbox.has('.claude')).toBe(false);
    expect(sandbox.getGitStatus()).toBe('');
    expect(sandbox.runCli('check').code).toBe(0);
  });

  test('the examples of the team guide, the format and the library work as written', () => {
    const sandbox = createSandbox({
      ...readExampleFiles(),
      [SOURCE_PATH]: readCodeBlocks('docs/format.md', 'ini')[0] + readCodeBlocks('docs/team.md', 'ini')[0],
    });
    sandbox.link('../node_modules/hatrack', PROJECT_ROOT);
    sandbox.write({ '../use.mjs': readCodeBlocks('docs/commands.md', 'js')[0] });
    expect(sandbox.exec('node', ['../use.mjs']).stdout).toContain('.claude/commands/trace.md');
    expect(runShellBlocks(sandbox, 'docs/team.md')).toContain('Check passed');
  });
});

describe('the command reference', () => {
  test('the help omits hook, which still has its own help', () => {
    const sandbox = createSandbox();
    expect(sandbox.runCliChecked('--help').stdout).not.toMatch(/^ {2}hook /m);
    expect(sandbox.runCliChecked('hook', '--help').stdout).toContain('Usage: hatrack hook');
  });

  test('lists every command of the help with each of its flags', () => {
    const rows = readPage('docs/commands.md').split('## Completion')[0].split('\n');
    const missing = COMMANDS.filter(({ group }) => group).flatMap((command) => {
      const commandRows = rows.filter((row) => new RegExp(`^\\|.*\`${getCommandName(command)}[ \`]`).test(row)).join();
      const flags = (command.flags ?? []).map(([syntax]) => /--[\w-]+/.exec(syntax)[0]);
      return [getCommandName(command), ...flags]
        .filter((word) => !commandRows.includes(word))
        .map((word) => [getCommandName(command), word]);
    });
    expect(missing).toEqual([]);
  });
});

describe('documentation links', () => {
  test('resolve to an existing file and heading', () => {
    const pages = [
      'README.md',
      'CHANGELOG.md',
      ...readdirSync(join(PROJECT_ROOT, 'docs'))
        .filter((name) => name.endsWith('.md'))
        .map((name) => `docs/${name}`),
    ];
    const listAnchors = (name) =>
      readPage(name)
        .match(/^#+ .*/gm)
        .map((heading) =>
          heading
            .replace(/^#+ /, '')
            .toLowerCase()
            .replace(/[^\w -]/g, '')
            .replaceAll(' ', '-'),
        );
    const brokenLinks = pages.flatMap((name) =>
      [
        ...readPage(name)
          .replace(/`[^`\n]*`/g, '')
          .matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g),
      ].flatMap(([link, path, anchor]) => {
        const target = path ? join(dirname(name), path) : name;
        return existsSync(join(PROJECT_ROOT, target)) && (!anchor || listAnchors(target).includes(anchor))
          ? []
          : `${name}: ${link}`;
      }),
    );
    expect(brokenLinks).toEqual([]);
  });
});
