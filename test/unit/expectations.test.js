import { describe, expect, test } from 'vitest';
import { assignToProfiles } from '../../src/includes/profile-assignment.ts';
import { assembleSource } from '../../src/source/assemble.ts';
import { resolveExpectations } from '../../src/source/expectations.ts';
import { parseSource } from '../../src/source/syntax/parse.ts';

/** `included` is the text of an `[include:docs]`. */
function loadText(text, included = '') {
  const problems = [];
  const parseText = (label, content) => parseSource({ label, path: label, text: content }, '', problems);
  const root = [assignToProfiles(parseText('included', included), ['docs'], false), parseText('root', text)];
  return assembleSource({ user: [], root, scopes: new Map(), personal: [] }, [], problems);
}

const getOutcomes = (source, profile) =>
  Object.fromEntries(resolveExpectations(source, [profile]).map(({ text, outcome }) => [text, outcome]));

describe('[expect]', () => {
  test('a profile inherits from base and from its parents, and overrides the same call', () => {
    const source = loadText(`[profile:audit]\nextends = review\n[review]\nText.
[expect:review]\ndeny: ["Edit(a.ts)"]
[expect]\nallow: ["Edit(a.ts)", "Bash(ls)"]`);

    expect(getOutcomes(source, 'base')).toEqual({ 'Edit(a.ts)': 'allow', 'Bash(ls)': 'allow' });
    expect(getOutcomes(source, 'audit')).toEqual({ 'Edit(a.ts)': 'deny', 'Bash(ls)': 'allow' });
  });

  test("an include's expectations apply to the profile that includes it", () => {
    const source = loadText('[docs]\nText.', '[expect]\nloaded: [skill:pdf]');

    expect(getOutcomes(source, 'base')).toEqual({});
    expect(getOutcomes(source, 'docs')).toEqual({ 'skill:pdf': 'loaded' });
  });

  test('a bracketed sentence that starts with the keyword stays text', () => {
    expect(loadText('[base]\n[expect: a green build]').sections[0].body).toBe('[expect: a green build]');
  });

  test.for([
    ['[expect:reveiw]\ndeny: ["Bash(ls)"]', 'There is no profile "reveiw".'],
    ['[expect]\ndenny: ["Bash(ls)"]', 'Unknown key "denny".'],
    ['[expect]\n- Bash(ls)', 'The body of [expect] is not a mapping.'],
    ['[expect]\ndeny: Bash(ls)', '"deny" is not a list.'],
    ['[expect]\ndeny: [Bash(echo a, b)]', '"Bash(echo a" is not a tool call.'],
    ['[expect]\ndeny: ["Edit(src/**)"]', '"Edit(src/**)" is not one call.'],
    ['[expect]\ndeny: ["WebFetch(domain:example.com)"]', '"WebFetch(domain:example.com)" is not one call.'],
    ['[expect]\ndeny: ["mcp__a__b(x)"]', 'The input of mcp__a__b is not a JSON object.'],
    ['[expect]\ndeny: ["Agent(Plan)"]', 'A call of Agent has no verdict of its own.'],
    ['[expect]\ndeny: ["Bash(ls)"]\nask: ["Bash(ls)"]', 'Bash(ls) is under both deny and ask.'],
    ['[expect]\nhidden: [skill: pdf]', 'This element is not a string.'],
    ['[expect]\nhidden: ["skill:*"]', '"skill:*" does not name one item.'],
  ])('rejects %j', ([text, message]) => {
    expect(loadText(text).problems[0]).toMatchObject({ severity: 'error', message });
  });
});
