import { describe, expect, test } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

function createDeployedSandbox() {
  const sandbox = createSandbox({
    [SOURCE_PATH]: `[command:git/push]\nBase.\n[command:debug:git/push]\nDebug.\n[command:docs:adr]\nWrite.
[mcp:github]\ncommand: gh\n[profile:debug]\ndescription = Find faults; fast\nexclude = mcp:github, skill:pdf\nbudget = 2k
[lsp:debug:go]\ncommand: gopls\nextensionToLanguage: {.go: go}\n[base]\nOurs.\n`,
    'api/.context.aictx': '[docs]\nLink.\n[agent:idle]\nWait.\n',
    '.hatrack/docs/skills/draw/SKILL.md': 'Draw.\n',
    '.hatrack/docs/skills/draw/run.sh': 'true\n',
    '.claude/skills/pdf/SKILL.md': 'Read.\n',
    '.claude/commands/mine.md': 'Mine.\n',
  });
  sandbox.runCliChecked('deploy', 'debug');
  return sandbox;
}

describe('explain', () => {
  test('finds a section by output path or by name, and reports the section that it replaces', () => {
    const sandbox = createDeployedSandbox();
    const expectedSection = {
      header: 'command:debug:git/push',
      file: SOURCE_PATH,
      line: 3,
      outputs: [{ path: '.claude/commands/git/push.md', team: false }],
      replaces: [{ header: 'command:_always:git/push', file: SOURCE_PATH, line: 1 }],
      reason: null,
    };
    for (const subject of [
      '.claude/commands/git/push.md',
      sandbox.path('.claude/commands/git'),
      '/git:push',
      'command:git/push',
    ])
      expect(sandbox.runCliJson('explain', subject).sections, subject).toContainEqual(expectedSection);
    expect(sandbox.inDirectory('api').runCliChecked('explain', '../CLAUDE.md').stdout).toMatch(
      /\[base\] at \.context\.aictx:16.*team's/s,
    );
  });

  test('reports why a section or item is not deployed', () => {
    const sandbox = createDeployedSandbox();
    const expectedBySubject = {
      adr: /belongs to docs/,
      '.claude/skills/draw/run.sh': /belongs to docs/,
      '.claude/rules/api.md': /belongs to docs/,
      github: /excluded at \.context\.aictx:11/,
      idle: /dormant/,
      pdf: /aictx:11.*hidden/,
      '.claude/skills/pdf': /aictx:11.*hidden/,
      '.claude/commands/mine.md': /unmanaged/,
      'CLAUDE.local.md': /hatrack generates/,
    };
    for (const [subject, expected] of Object.entries(expectedBySubject))
      expect(sandbox.runCliChecked('explain', subject).stdout.replace(/\s+/g, ' '), subject).toMatch(expected);
    expect(sandbox.runCliJson('explain', 'adr', '--profile', 'docs').sections).toMatchObject([{ reason: null }]);
    expect(sandbox.runCli('explain', 'gihtub')).toMatchObject({ code: 2, stderr: expect.stringContaining('"github"') });
  });
});

describe('list', () => {
  test('prints one line for each profile', () => {
    expect(createDeployedSandbox().runCliChecked('list').stdout).toMatch(
      /^ {2}profile +tokens.*\n {2}base +~[\d.]+k\n\* debug +~[\d.]+k .*Find faults; fast\n {2}docs .*\n$/,
    );
  });

  test('--verbose shows the items and exclusions of each profile', () => {
    const { stdout } = createDeployedSandbox().runCliChecked('list', '--verbose');
    const [base, debug, docs] = stdout.split(/^(?=base|debug|docs)/m);
    expect(base).toMatch(/commands +git\/push.*servers +github/s);
    expect(debug).toMatch(/\(deployed\).*of 2000.*Find faults; fast.*excludes +mcp:github, skill:pdf.*lsp +go/s);
    expect(docs).toMatch(/commands +adr\n.*skills +draw/s);
  });

  test('counts the tokens that load at session start, and none that load later', () => {
    const longText = 'x'.repeat(4000);
    const shortText = 'y'.repeat(400);
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[text]\n${shortText}\n[rule:ruled:r]\n${shortText}
[rule:later:r]\n---\npaths: [a]\n---\n${longText}\n[skill:later:s]\nDo.\n${longText}\n`,
      'api/.context.aictx': `[later]\n${longText}\n`,
    });
    const tokens = Object.fromEntries(sandbox.runCliJson('list').profiles.map(({ name, tokens }) => [name, tokens]));
    expect(tokens).toEqual({ base: 0, text: 100, ruled: 101, later: 2 });
  });
});
