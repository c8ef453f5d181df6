import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { compileProfile } from '../../src/compile/compile-profile.ts';
import { openDocument } from '../../src/documents/open.ts';
import { validateSource } from '../../src/load/validate.ts';
import { assembleSource } from '../../src/source/assemble.ts';
import { parseSource } from '../../src/source/syntax/parse.ts';
import { escapeBody } from '../../src/source/syntax/split.ts';
import { MalformedDocumentError } from '../../src/util/errors.ts';
import { hashJson } from '../../src/util/json.ts';

const RUN_OPTIONS = {
  seed: Number(process.env.HATRACK_TEST_SEED ?? 1),
  numRuns: Number(process.env.HATRACK_TEST_RUNS ?? 1500),
};
const COMPILE_CONTEXT = {
  root: '/r',
  worktreeRoot: '/r',
  teamFiles: new Set(),
  teamAgents: new Set(),
  trackedItemPaths: [],
  contents: new Map(),
  instructionsPath: 'CLAUDE.md',
  maskedInstructionPaths: [],
  inheritedItems: [],
  unmanagedItems: [],
  externalGuardHooks: [],
  unmanagedGuards: { userGuards: [], userSettings: [], userServers: [], teamGuards: [], nestedSettings: [] },
  workspaceDirectories: [],
  isTrusted: () => true,
};

const splitWords = (text) => text.split(/\s+/);
const createTextArbitrary = (tokens, separators) =>
  fc
    .array(
      fc.tuple(
        fc.oneof({ weight: 9, arbitrary: fc.constantFrom(...tokens) }, fc.string()),
        fc.constantFrom(...separators),
      ),
    )
    .map((parts) => parts.flat().join(''));

const HEADERS =
  splitWords(`[base] [a] [a,b] [command:a:x] [skill:x] [agent:b:x] [rule:x/y] [memory:a] [mcp:x] [lsp:x] [hook:Stop]
  [hook:a:PreToolUse] [settings] [settings:a] [profile:a] [profile:b] [options] [inherit] [exclude] [:] [__proto__]`);
const PROSE = [
  ...HEADERS,
  ...splitWords('\\[a] \\\\[a] ``` ```` ~~~ --- name: @a.md <<<<<<< # é \\ [ ]'),
  '    ',
  '\t',
  '',
];
const DATA =
  splitWords(`{ } [ ] , : " - ? | > &a *a !!set !!binary !x <<: null 1e999 .nan __proto__: constructor: "hooks": hooks:
  command: type: env: permissions: allow: extends= exclude= memory= default= budget= recursive: mcp:x a b {} [] // /*`);

function parseAndValidate(text) {
  const file = { label: 'f', path: '/r/f', text, directory: '.', personal: false, isPackaged: false };
  const problems = [];
  const layers = { user: [], root: [parseSource(file, '', problems)], scopes: new Map(), personal: [] };
  const source = assembleSource(layers, [], problems);
  return { source, problems: [...problems, ...validateSource(source)] };
}

/**
 * Adds `entries`, reads them back and removes them. A file that cannot be edited must throw `MalformedDocumentError`.
 */
function expectRoundTrip(path, content, entries) {
  const selectors = entries.map(({ selector }) => selector);
  const openText = (text) => openDocument({ path, selector: selectors[0] }, text);
  const formatFlags = new Set();
  let editedContent;
  try {
    fc.pre(
      !openText(content).listMarkedSelectors?.().length &&
        selectors.every((selector) => openText(content).read(selector) === undefined),
    );
    editedContent = openText(content).edit(entries, selectors, formatFlags);
  } catch (error) {
    if (!(error instanceof MalformedDocumentError)) throw error;
    return;
  }
  expect(selectors.map((selector) => openText(editedContent).read(selector))).toEqual(entries.map(({ body }) => body));
  const removals = selectors.map((selector) => ({ selector, body: undefined }));
  expect(openText(editedContent).edit(removals, [], formatFlags)).toBe(content);
}

describe('the source parser', () => {
  test('yields outputs for any input, or problems that each have a position, a message and a hint', () => {
    const keys = fc.constantFrom(
      ...splitWords('hooks type command args env url permissions allow matcher Stop __proto__'),
    );
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 4 },
        fc.constantFrom(null, 1, true, 'command', 'http'),
        fc.array(tie('value'), { maxLength: 2 }),
        fc.dictionary(keys, tie('value'), { maxKeys: 3 }),
      ),
    }));
    const body = fc.oneof(
      createTextArbitrary(PROSE, ['\n', '\n', '']),
      createTextArbitrary(DATA, [' ', '\n', '\n  ', '']),
      value.map((data) => JSON.stringify(data)),
    );
    const sections = fc.array(fc.tuple(fc.constantFrom(...HEADERS), body), { minLength: 1, maxLength: 3 });
    const property = fc.property(sections, (parts) => {
      const text = parts.flat().join('\n');
      const { source, problems } = parseAndValidate(text);
      for (const { line, column, message, hint } of problems) {
        expect(column).toBeGreaterThan(0);
        expect(column).toBeLessThanOrEqual(text.split('\n')[line - 1].length + 1);
        expect(message).toBeTruthy();
        expect(hint).toBeTruthy();
      }
      if (problems.some(({ severity }) => severity === 'error')) return;
      for (const profile of source.profiles.keys())
        for (const entry of compileProfile(source, profile, COMPILE_CONTEXT).entries)
          expect(entry.body).toBeTypeOf('string');
    });
    return fc.assert(property, RUN_OPTIONS);
  });

  test('parses any escaped text as a single body, or reports an error', () => {
    const property = fc.property(createTextArbitrary(PROSE, ['\n', '\n', '']), (middle) => {
      const text = `first\n${middle}\nlast`;
      const { source, problems } = parseAndValidate(`[base]\n${escapeBody(text)}\n`);
      fc.pre(!problems.some(({ message }) => /fence|conflict marker/.test(message)));
      expect(source.sections.map(({ body }) => body)).toEqual([text]);
    });
    return fc.assert(property, RUN_OPTIONS);
  });

  test('does not overflow the stack on lines or frontmatter with millions of characters', () => {
    const manyLines = 'a\n'.repeat(7e6);
    const { source, problems } = parseAndValidate(`[base]\n@${'a'.repeat(1e7)}\n[skill:s]\n---\n${manyLines}`);
    expect(problems).toEqual([]);
    expect(compileProfile(source, 'base', COMPILE_CONTEXT).entries).toHaveLength(2);
    expect(
      openDocument({ path: 'CLAUDE.md', selector: { type: 'head' } }, `---\n${manyLines}`).listMarkedSelectors(),
    ).toEqual([]);
  });
});

describe('adding and removing entries', () => {
  test.each(['CLAUDE.md', 'CLAUDE.local.md'])('restores any %s byte for byte', (path) => {
    const markers = ['<!-- hatrack:begin x -->', '<!-- hatrack:end x -->'];
    const content = fc.tuple(
      fc.constantFrom('', '\uFEFF', '---\na\n---'),
      createTextArbitrary([...PROSE, ...markers], ['\n', '\n\n', '\r\n', '']),
    );
    const bodies = fc.array(createTextArbitrary([...PROSE, ...markers], ['\n']), { minLength: 1, maxLength: 3 });
    const property = fc.property(content, bodies, (parts, texts) => {
      const entries = texts.map((text, index) => ({
        selector: { type: 'block', id: `b${index}` },
        body: `a\n${text}z`,
      }));
      expectRoundTrip(path, parts.join(''), entries);
    });
    return fc.assert(property, RUN_OPTIONS);
  });

  test('restores any JSON file byte for byte', () => {
    const key = fc.constantFrom('a', 'b', '7', '__proto__', 'é"\\');
    const space = fc.constantFrom('', '', ' ', '\n', '\n  ', '\r\n\t');
    const padWithWhitespace = (inner) => fc.tuple(space, inner, space).map((parts) => parts.join(''));
    const { object } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom('1.0', '1e400', '"\\u00e9}"', 'null'),
        tie('object'),
        tie('list'),
      ),
      list: fc.array(padWithWhitespace(tie('value')), { maxLength: 3 }).map((members) => `[${members}]`),
      object: fc
        .uniqueArray(fc.tuple(key, space, padWithWhitespace(tie('value'))), {
          maxLength: 3,
          selector: ([name]) => name,
        })
        .map(
          (members) =>
            `{${members.map(([name, whitespace, value]) => `${whitespace}${JSON.stringify(name)}:${value}`)}}`,
        ),
    }));
    const content = fc.oneof(
      { weight: 9, arbitrary: padWithWhitespace(object) },
      fc.constantFrom('', '\uFEFF{}', '{ }', '{\n}\n', '{"a": [ ]}'),
      createTextArbitrary(DATA, ['']),
    );
    const entryArbitrary = fc
      .tuple(fc.array(key, { minLength: 1, maxLength: 2 }), fc.boolean())
      .map(([keys, isEntry]) => ({
        selector: isEntry ? { type: 'entry', keys } : { type: 'element', keys, id: hashJson({ new: [1] }) },
        body: '{"new":[1]}',
      }));
    const entriesArbitrary = fc.uniqueArray(entryArbitrary, {
      minLength: 1,
      maxLength: 3,
      selector: ({ selector }) => selector.keys[0],
    });
    return fc.assert(
      fc.property(content, entriesArbitrary, (text, entries) => expectRoundTrip('a.json', text, entries)),
      RUN_OPTIONS,
    );
  });
});
