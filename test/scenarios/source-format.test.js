import { describe, expect, test } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

function deploySource(source, profile = 'base', files = {}) {
  const sandbox = createSandbox({ [SOURCE_PATH]: source, ...files });
  sandbox.runCliChecked('deploy', profile);
  return sandbox;
}

const listProfileNames = (sandbox) => sandbox.runCliJson('list').profiles.map(({ name }) => name);

describe('headers', () => {
  test('may have up to three spaces of indentation, any letter case and spaces around their parts', () => {
    const sandbox = deploySource(
      '# A comment\n; another\n\n   [ DEBUG ]  \nDig.\n[ Command : Debug , docs : Trace ]\nGo.\n',
      'docs',
    );
    expect(listProfileNames(sandbox)).toEqual(['base', 'debug', 'docs']);
    expect(sandbox.read('.claude/commands/Trace.md')).toBe('Go.\n');
  });

  test('treat _always, base and an omitted profile as equivalent', () => {
    const sandbox = deploySource(
      '[command:_always:a]\nA\n[command:base:b]\nB\n[command:c]\nC\n[settings]\nmodel: opus\n',
    );
    expect(sandbox.list('.claude/commands')).toEqual(['a.md', 'b.md', 'c.md']);
    expect(sandbox.readJson('.claude/settings.local.json')).toEqual({ model: 'opus' });
    expect(listProfileNames(sandbox)).toEqual(['base']);
  });

  test('are not parsed from lines that only resemble one', () => {
    const text = [
      ...['[two words]', '[text](url)', '[debug] first', '    [debug]', '[Note: read this]', '[1, 2]', '[ ]', '[]'],
      ...['```ini', '[debug]', '\\[debug]', '<<<<<<< ours', '```', '~~~', '```', '[docs]', '~~~'],
      ...[
        '````md',
        '```sh',
        '[docs]',
        '```',
        '````',
        '- ```',
        '  [docs]',
        '  ```',
        '```not a fence``` here',
        '=======',
      ],
    ].join('\n');
    const sandbox = deploySource(`[command:a]\n${text}\n\\[debug]\n\\\\[debug]\n\\[two words]\n`);
    expect(sandbox.read('.claude/commands/a.md')).toBe(`${text}\n[debug]\n\\[debug]\n\\[two words]\n`);
    expect(listProfileNames(sandbox)).toEqual(['base']);
  });
});

describe('Markdown bodies', () => {
  test('are copied unchanged, except for leading and trailing blank lines', () => {
    const body =
      '---\nargument-hint: [env] | --fast\nunheard-of: 1\n---\n\n\n\tRun $ARGUMENTS $1 $& ${HOME} @a.md  \n# ; é  ';
    const sandbox = deploySource(`[command:git/push]\n\n \n${body}\n\t\n\n[rule:style/ts]\n  Indented.\n`);
    expect(sandbox.read('.claude/commands/git/push.md')).toBe(`${body}\n`);
    expect(sandbox.read('.claude/rules/style/ts.md')).toBe('  Indented.\n');
  });

  test('of a skill or agent receive only the missing frontmatter fields', () => {
    const sandbox = deploySource(`[skill:bare]\n# Read a profile\nMore.
[agent:half]\n---\nmodel: haiku\nname: other\n---\nFind: the cause
[agent:blank]\n---\nname:\ndescription: ""\n---\nFilled in
[agent:inset]\n---\n  description: Mine\n---\nGo.
[skill:whole]\n---\ndescription: >\n  Mine\nname: whole\n---\nGo.\n`);
    expect(sandbox.readTree('.claude')).toEqual({
      'skills/bare/SKILL.md': '---\nname: bare\ndescription: Read a profile\n---\n\n# Read a profile\nMore.\n',
      'agents/half.md': '---\ndescription: "Find: the cause"\nmodel: haiku\nname: other\n---\nFind: the cause\n',
      'agents/blank.md': '---\nname: blank\ndescription: Filled in\n---\nFilled in\n',
      'agents/inset.md': '---\n  name: inset\n  description: Mine\n---\nGo.\n',
      'skills/whole/SKILL.md': '---\ndescription: >\n  Mine\nname: whole\n---\nGo.\n',
    });
  });

  test('have relative imports rebased to the output file, and other uses of @ unchanged', () => {
    const unchangedText = `@alice, me@a.md, \`see @b.md\`, \`\`a \` @b.md\`\`, @~/c.md, @/d.md, @types/node, @${'長'.repeat(100)}\n~~~\n@e.md\n~~~`;
    const sandbox = deploySource('', 'base', {
      'api/.context.aictx': `[base]\n@README.md and @../top.md#part\n${unchangedText}\n`,
    });
    expect(sandbox.read('api/.claude/rules/hatrack-scope.md')).toContain(
      `\n@../../README.md and @../../../top.md#part\n${unchangedText}\n`,
    );
  });
});

describe('JSON and YAML bodies', () => {
  test('define the same server in either format, with variables unexpanded', () => {
    const headers = { Authorization: 'Bearer ${TOKEN}' };
    const sandbox = createSandbox(
      {
        [SOURCE_PATH]: `[mcp:json]\n# Ours\n{"type": "http", // remote\n"url": "https://a.test", "headers": ${JSON.stringify(headers)},}\n; Next
[mcp:yaml]\ntype: http # remote\nurl: https://a.test\nheaders:\n  Authorization: Bearer \${TOKEN}\n`,
      },
      { env: { TOKEN: 'the-real-one' } },
    );
    sandbox.runCliChecked('deploy');
    const server = { type: 'http', url: 'https://a.test', headers };
    expect(sandbox.readJson('.mcp.json')).toEqual({ mcpServers: { json: server, yaml: server } });
  });

  test('preserve the text of numeric env values in YAML, and support merge keys', () => {
    const sandbox = deploySource(
      '[settings]\nshared: &shared {A: a}\nenv:\n  <<: *shared\n  PYTHON: 3.10\n  PIN: 007\n  N: 7\n',
    );
    expect(sandbox.readJson('.claude/settings.local.json').env).toEqual({ A: 'a', PYTHON: '3.10', PIN: '007', N: 7 });
  });

  test('accept a single hook or a list of hooks, under an event name in any letter case', () => {
    const createHook = (command) => ({ matcher: 'Bash', hooks: [{ type: 'command', command }] });
    const sandbox = deploySource(
      `[hook:PreToolUse]\n${JSON.stringify(createHook('a'))}\n[hook:pretooluse]\n${JSON.stringify([createHook('b')], null, 2)}\n`,
    );
    expect(sandbox.readJson('.claude/settings.local.json')).toEqual({
      hooks: { PreToolUse: [createHook('a'), createHook('b')] },
    });
  });

  test('replace an earlier fallbackModel list, including its order', () => {
    const lists = { base: ['haiku', 'sonnet'], a: ['opus'], b: ['sonnet', 'haiku'] };
    const sandbox = deploySource(
      Object.entries(lists)
        .map(([name, list]) => `[settings:${name}]\nfallbackModel: [${list}]\n`)
        .join(''),
    );
    for (const name of ['b', 'a', 'base']) {
      sandbox.runCliChecked('deploy', name);
      expect(sandbox.readJson('.claude/settings.local.json')).toEqual({ fallbackModel: lists[name] });
    }
  });
});

describe('source discovery', () => {
  test('uses the outermost source as the project root, unless --root is given', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[base]\nTop.\n',
      'api/.context.aictx': '[base]\nAPI.\n[command:a]\nA\n',
    });
    sandbox.inDirectory('api').runCliChecked('deploy');
    expect(sandbox.read('CLAUDE.md')).toContain('Top.');
    expect(sandbox.has('.claude/commands')).toBe(false);
    expect(sandbox.runCliChecked('status').stdout).toMatch(/dormant.*\ba\b/is);
    sandbox.runCliChecked('deploy', '--root', 'api');
    expect(sandbox.read('api/.claude/commands/a.md')).toBe('A\n');
  });

  test.each([true, false])('skips ignored directories and nested repositories (in git: %s)', (git) => {
    const scopes = Object.fromEntries(
      ['api', 'node_modules/x', 'inner'].map((directory) => [`${directory}/${SOURCE_PATH}`, '[base]\nHi.\n']),
    );
    const sandbox = createSandbox({ [SOURCE_PATH]: '', '.gitignore': 'node_modules\n' }, { git });
    sandbox.write(scopes);
    sandbox.inDirectory('inner').runGit('init', '-q');
    sandbox.runCliChecked('deploy');
    expect(sandbox.list('.claude/rules')).toEqual(['api.md']);
  });
});

describe('directives', () => {
  test.each([
    '[profile:x]\nexclude = command:c#, command:a;b',
    '[profile:x]\nexclude = command:c#, command:a;b # not command:c',
    '[profile:x]\nexclude = "command:c#", command:a\\;b\t; why',
    '[x]\nX\n[exclude]\ncommand:base:c# ; why\ncommand:base:a;b',
  ])('start a comment at # or ; only after whitespace: %j', (lines) => {
    const sandbox = deploySource(`[command:c]\nA\n[command:c#]\nB\n[command:a;b]\nC\n${lines}\n`, 'x');
    expect(sandbox.list('.claude/commands')).toEqual(['c.md']);
  });

  test.each(['[profile:bare]', '[profile:other]\nextends = bare', '[options]\ndefault = bare'])(
    'suppress the profile typo warning if %j also names the profile',
    (lines) => {
      expect(
        createSandbox({ [SOURCE_PATH]: `${lines}\n[settings:bare]\nmodel: opus\n` }).runCliJson('deploy').problems,
      ).toEqual([]);
    },
  );
});
