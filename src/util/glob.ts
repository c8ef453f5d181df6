// The only glob matcher. A pattern compiled to one regular expression backtracks exponentially, so each token here maps
// a set of offsets in the text to the next set, and the cost is polynomial in the two lengths.

import picomatch from 'picomatch';

export interface GlobOptions {
  ignoreCase?: boolean;
  /** `{a,b}` is an alternation. Braces do not nest. */
  hasBraces?: boolean;
  /** A backslash makes the next character literal. */
  hasEscapes?: boolean;
}

export type Matcher = (text: string) => boolean;

/** Maps the offsets at which a token may start to those at which it may end, both in ascending order. */
type Transition = (text: string, offsets: number[]) => number[];

const GLOBSTAR = /(?<globstar>(?<![^/])\*\*(?:\/|$))/.source;
const BRACKET_EXPRESSION = /\[[!^]?(?:\[:\w+:\]|[^/])(?:\[:\w+:\]|[^\]/]){0,255}\]/.source;
const PLAIN_TOKENS = `${GLOBSTAR}|\\*+|${BRACKET_EXPRESSION}|[^*?[{\\\\]+|.`;

/** Compiles `*`, `**`, `?` and `[…]` to a test of a whole path with forward slashes. Wildcards match dotfiles. */
export function compileGlob(pattern: string, options: GlobOptions = {}): Matcher {
  const normalizeCase = (text: string): string => (options.ignoreCase ? text.toLowerCase() : text);
  const transition = compileSequence(normalizeCase(pattern), options);
  return (text) => {
    const normalized = normalizeCase(text);
    return transition(normalized, [0]).at(-1) === normalized.length;
  };
}

/** Compiles the lines of a file in the format of `.gitignore` to a test of a file's path, relative to that file. */
export function compileIgnoreList(content: string, ignoreCase: boolean): Matcher {
  const rules = content
    .split(/^\uFEFF|\r?\n/)
    .map((line) => line.replace(/(?<![\\ ]) +$/, ''))
    .filter((line) => line && !line.startsWith('#'))
    .map((line) => {
      const pattern = line.replace(/^!|\/$/g, '');
      const anchored = pattern.includes('/') ? pattern.replace(/^\//, '') : `**/${pattern}`;
      const matches = compileGlob(anchored, { ignoreCase, hasEscapes: true });
      return { matches, isNegated: line.startsWith('!'), isDirectoryOnly: line.endsWith('/') };
    });
  const directoryResults = new Map<string, boolean>();
  const isListed = (path: string, isDirectory: boolean): boolean => {
    const parent = path.slice(0, Math.max(path.lastIndexOf('/'), 0));
    if (parent && !directoryResults.has(parent)) directoryResults.set(parent, isListed(parent, true));
    if (directoryResults.get(parent)) return true;
    return rules.findLast((rule) => (isDirectory || !rule.isDirectoryOnly) && rule.matches(path))?.isNegated === false;
  };
  return (path) => isListed(path, false);
}

function compileSequence(pattern: string, options: GlobOptions): Transition {
  const syntax = `${options.hasEscapes ? '\\\\.|' : ''}${options.hasBraces ? '\\{[^{}]*\\}|' : ''}${PLAIN_TOKENS}`;
  const tokens = [...pattern.matchAll(new RegExp(syntax, 'gs'))];
  const transitions = tokens.map((token) =>
    token.groups?.globstar ? compileGlobstar(token[0]) : compileToken(token[0], options),
  );
  return (text, starts) => {
    let offsets = starts;
    for (const transition of transitions) if (offsets.length > 0) offsets = transition(text, offsets);
    return offsets;
  };
}

function compileGlobstar(token: string): Transition {
  if (token === '**')
    return (text, [start = 0]) => Array.from({ length: text.length - start + 1 }, (_, index) => start + index);
  return (text, offsets) => {
    const ends = new Set(offsets);
    for (let index = text.indexOf('/', offsets[0]); index >= 0; index = text.indexOf('/', index + 1))
      ends.add(index + 1);
    return sortOffsets(ends);
  };
}

function compileToken(token: string, options: GlobOptions): Transition {
  if (token.startsWith('*')) return matchStar;
  if (token === '?') return compileCharacterTest(() => true);
  if (/^\[./s.test(token)) return compileCharacterTest(compileBracketExpression(token));
  if (/^\{.*,/s.test(token)) {
    const branches = token
      .slice(1, -1)
      .split(',')
      .map((branch) => compileSequence(branch, options));
    return (text, offsets) => sortOffsets(new Set(branches.flatMap((branch) => branch(text, offsets))));
  }
  if (/^\{./s.test(token)) return compileSequence(token, { ...options, hasBraces: false });
  const literal = token.replace(/^\\(?=.)/s, '');
  return (text, offsets) =>
    offsets.filter((offset) => text.startsWith(literal, offset)).map((offset) => offset + literal.length);
}

function compileBracketExpression(token: string): Matcher {
  // hatrack escapes a character as a one-member bracket expression, so this case avoids loading picomatch.
  if (token.length === 3) return (character) => character === token[1];
  // A reversed range matches nothing, and would make the whole expression invalid.
  const valid = token.replace(/(\w)-(\w)/g, (range, first, last) => (first > last ? '\0' : range));
  const expression = picomatch.makeRe(valid, { dot: true, posix: true, literalBrackets: false, windows: false });
  return (character) => expression.test(character);
}

function compileCharacterTest(matches: Matcher): Transition {
  return (text, offsets) =>
    offsets
      .filter((offset) => offset < text.length && text[offset] !== '/' && matches(text.charAt(offset)))
      .map((offset) => offset + 1);
}

function matchStar(text: string, offsets: number[]): number[] {
  const ends: number[] = [];
  for (const offset of offsets) {
    if (offset <= (ends.at(-1) ?? -1)) continue;
    const slashIndex = text.indexOf('/', offset);
    for (let end = offset; end <= (slashIndex < 0 ? text.length : slashIndex); end++) ends.push(end);
  }
  return ends;
}

function sortOffsets(offsets: Set<number>): number[] {
  return [...offsets].sort((a, b) => a - b);
}
