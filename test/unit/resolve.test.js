import { describe, expect, test } from 'vitest';
import { assembleSource } from '../../src/source/assemble.ts';
import { resolveProfile, resolveTeamBase } from '../../src/source/resolve.ts';
import { parseSource } from '../../src/source/syntax/parse.ts';

const FILE_FLAGS = {
  user: { personal: true, isUserSource: true },
  team: { personal: false },
  personal: { personal: true },
};
const GUARD_HOOK = { hooks: [{ type: 'mcp_tool', server: 'policy', tool: 'check' }] };
const GUARD_SECTION = `[hook:PreToolUse]\n${JSON.stringify(GUARD_HOOK)}\n`;

/** Assembles a source from the texts of the `user`, `team` and `personal` files. */
function createSource(texts) {
  const problems = [];
  const parseFile = (label) => [
    parseSource({ label, path: `/${label}`, text: texts[label] ?? '', ...FILE_FLAGS[label] }, '', problems),
  ];
  const layers = {
    user: parseFile('user'),
    root: parseFile('team'),
    scopes: new Map(),
    personal: parseFile('personal'),
  };
  const source = assembleSource(layers, [], problems);
  expect(problems.filter(({ severity }) => severity === 'error')).toEqual([]);
  return source;
}

const resolveTexts = (texts, ...profiles) => resolveProfile(createSource(texts), profiles);
const listBodies = (sections) => [...sections].map(({ body }) => body);
const listNames = (items) => [...items].map(({ kind, name }) => `${kind}:${name}`);

describe('layers', () => {
  test('apply in the order base, parents, listed profiles', () => {
    const team = '[b]\nB\n[a]\nA\n[parent]\nParent\n[base]\nBase\n[other]\nOther\n[profile:a]\nextends = parent\n';
    expect(listBodies(resolveTexts({ team }, 'a', 'b').sections)).toEqual(['Base', 'Parent', 'A', 'B']);
  });

  test('replace an item whose name differs only in letter case', () => {
    const { sections, replaced } = resolveTexts({ team: '[command:x]\nTeam\n', personal: '[command:X]\nPersonal\n' });
    expect(listBodies(sections)).toEqual(['Personal']);
    expect(listBodies(replaced.keys())).toEqual(['Team']);
    expect(listBodies(replaced.values())).toEqual(['Personal']);
  });

  test('contain a section of two listed profiles once', () => {
    const { sections, replaced } = resolveTexts({ team: '[a,b]\nShared\n' }, 'a', 'b');
    expect(listBodies(sections)).toEqual(['Shared']);
    expect(replaced.size).toBe(0);
  });

  test('fall back to the lower item if [exclude] removes the higher one', () => {
    const team = '[command:x]\nBase\n[command:a:x]\nProfile\n[exclude]\ncommand:a:x\n';
    const { sections, excluded } = resolveTexts({ team }, 'a');
    expect(listBodies(sections)).toEqual(['Base']);
    expect(listBodies(excluded.keys())).toEqual(['Profile']);
  });
});

describe('patterns', () => {
  const SKILLS = '[skill:x]\nX\n[skill:y]\nY\n[skill:a:z]\nZ\n';
  const resolveSkills = (option) => resolveTexts({ team: `${SKILLS}[profile:a]\n${option}\n` }, 'a');

  test('with a wildcard exclude only the items of base', () => {
    expect(listNames(resolveSkills('exclude = skill:*').sections)).toEqual(['skill:z']);
  });

  test('with a name also exclude an item of their own layer', () => {
    expect(listNames(resolveSkills('exclude = skill:z').sections)).toEqual(['skill:x', 'skill:y']);
  });

  test('do not exclude an item of a higher layer', () => {
    const team = '[skill:a:z]\nZ\n[profile:parent]\nexclude = skill:z\n[profile:a]\nextends = parent\n';
    expect(listNames(resolveTexts({ team }, 'a').sections)).toEqual(['skill:z']);
  });

  test('with ! re-include an item', () => {
    expect(listNames(resolveSkills('exclude = skill:*, !skill:y').excluded.keys())).toEqual(['skill:x']);
  });

  test('under unlist mask an item without removing it', () => {
    const { sections, masked } = resolveSkills('unlist = skill:x');
    expect(listNames(sections)).toContain('skill:x');
    expect(listNames(masked.keys())).toEqual(['skill:x']);
  });

  test('need a mask only if they have a wildcard or match no section', () => {
    const { maskPatterns } = resolveSkills('exclude = skill:x, skill:y*, skill:installed');
    expect(listNames(maskPatterns)).toEqual(['skill:y*', 'skill:installed']);
  });
});

describe('a team guard', () => {
  const SERVERS = '[mcp:policy]\ncommand: a\n[mcp:other]\ncommand: b\n';

  test('and its server are exempt from wildcards', () => {
    const team = `${GUARD_SECTION}${SERVERS}[profile:a]\nexclude = hook:*, mcp:*\n`;
    expect(listNames(resolveTexts({ team }, 'a').sections)).toEqual(['hook:PreToolUse', 'mcp:policy']);
  });

  test('is excluded by its exact name', () => {
    const team = `${GUARD_SECTION}[profile:a]\nexclude = hook:PreToolUse\n`;
    expect(resolveTexts({ team }, 'a').sections).toEqual([]);
  });

  test('prevents the replacement of its server under a name in different letter case', () => {
    const { sections } = resolveTexts({ team: GUARD_SECTION + SERVERS, personal: '[mcp:Policy]\ncommand: c\n' });
    expect(listNames(sections)).toEqual(['hook:PreToolUse', 'mcp:policy', 'mcp:other']);
  });

  test('that runs the script of an excluded skill leaves the skill masked', () => {
    const hook = '[hook:PreToolUse]\nhooks: [{type: command, command: .claude/skills/x/check.sh}]\n';
    const { masked, excluded } = resolveTexts({ team: `${hook}[skill:x]\nX\n[profile:a]\nexclude = skill:*\n` }, 'a');
    expect(listNames(masked.keys())).toEqual(['skill:x']);
    expect(excluded.size).toBe(0);
  });

  test('outside any section also exempts its server', () => {
    const source = createSource({ team: `${SERVERS}[profile:a]\nexclude = mcp:*\n` });
    expect(resolveProfile(source, ['a']).sections).toEqual([]);
    expect(listNames(resolveProfile(source, ['a'], [GUARD_HOOK]).sections)).toEqual(['mcp:policy']);
  });
});

describe('a user guard', () => {
  const user = `${GUARD_SECTION}[mcp:policy]\ncommand: user\n`;

  test.each(['[profile:a]\nexclude = hook:PreToolUse\n', '[a]\nA\n[exclude]\nhook:base:PreToolUse\n'])(
    'is not excluded by the team source %j',
    (team) => expect(listNames(resolveTexts({ user, team }, 'a').sections)).toContain('hook:PreToolUse'),
  );

  test('is excluded by the personal source', () => {
    const { excluded } = resolveTexts({ user, personal: '[profile:a]\nexclude = hook:PreToolUse\n' }, 'a');
    expect(listNames(excluded.keys())).toEqual(['hook:PreToolUse']);
  });

  test('rejects a team replacement of its server', () => {
    const { sections, rejected } = resolveTexts({ user, team: '[mcp:policy]\ncommand: team\n' });
    expect(listBodies(sections)).toContain('command: user');
    expect(listBodies(rejected)).toEqual(['command: team']);
  });
});

describe('resolveTeamBase', () => {
  test('ignores the sections and exclusions of the user and personal sources', () => {
    const source = createSource({
      user: '[base]\nUser\n',
      team: '[command:x]\nX\n[command:y]\nY\n',
      personal: '[command:x]\nPersonal\n[exclude]\ncommand:base:y\n[profile:base]\nexclude = command:x\n',
    });
    expect(listBodies(resolveTeamBase(source).sections)).toEqual(['X', 'Y']);
  });
});
