import { describe, expect, test } from 'vitest';
import { formatPattern } from '../../src/source/patterns.ts';
import { parseProfile } from '../../src/source/syntax/directives.ts';

function parseDeclaration(body) {
  const problems = [];
  const file = { label: 'source', text: body };
  return { ...parseProfile({ file, line: 1, bodyLine: 1, body }, problems), problems };
}

describe('continuation lines', () => {
  test('a list continues on indented lines, with or without commas', () => {
    const { only } = parseDeclaration('only = skill:a,\n  skill:b # why\n\n  # comment\n\tmcp:c, mcp:d\nbudget = 1');
    expect(only.patterns.map(formatPattern)).toEqual(['skill:a', 'skill:b', 'mcp:c', 'mcp:d']);
  });

  test('a pattern has the position of its own line', () => {
    expect(parseDeclaration('exclude =\n  !user:skill:a').exclude).toMatchObject([
      { line: 2, column: 3, origin: 'user' },
    ]);
  });

  test('an indented setting is still a setting', () => {
    expect(parseDeclaration('exclude = skill:a\n  memory: debug\n  budget = 5')).toMatchObject({
      exclude: [{ name: 'a' }],
      memory: { name: 'debug' },
      budget: { tokens: 5 },
    });
  });
});

describe('errors', () => {
  test.each([
    ['extends = a\n  exlude = skill:a', 'Unknown option "exlude".'],
    ['exclude = skill:a\nskill:b', 'Unknown option "skill".'],
    ['description = a\n  skill:b', 'Unknown option "skill".'],
    ['exclude = user:*', '"user:*" names no item.'],
    ['only = !skill:a', 'only takes no negated pattern.'],
    ['only = tool:Bash', 'tool:Bash is none of those'],
    ['only = project:skill:a', 'project:skill:a is none of those'],
  ])('%j reports %s', (body, message) => {
    expect(parseDeclaration(body).problems).toMatchObject([{ message: expect.stringContaining(message) }]);
  });
});
