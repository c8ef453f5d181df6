import * as jsonc from 'jsonc-parser';
import * as yaml from 'yaml';
import { readFrontmatterEntry } from '../../documents/frontmatter.ts';
import { MAX_DATA_DEPTH } from '../limits.ts';
import type { Position, Problem, SectionBody } from '../model.ts';
import { createErrorAt, createPositionLookup } from '../problems.ts';

export type DataPath = (string | number)[];

class DataError extends Error {
  readonly offset: number;
  readonly hint: string;

  constructor(message: string, offset: number, hint: string) {
    super(message);
    this.offset = offset;
    this.hint = hint;
  }
}

const locatorCache = new WeakMap<SectionBody, (path: DataPath) => Position>();
const LENIENT_JSON = { allowTrailingComma: true };
/** For a body of this length or more, the depth is checked before any value is built. */
const MAX_FAST_PATH_LENGTH = 64 * 1024;

/** Parses a JSON or YAML body. On an error, adds it to `problems` and returns undefined. */
export function parseData(section: SectionBody, problems: Problem[]): unknown {
  try {
    const json = extractJsonText(section.body);
    const value = json === undefined ? parseYaml(section.body) : parseJson(json);
    checkValue(value, 1);
    return value;
  } catch (error) {
    if (!(error instanceof DataError)) throw error;
    problems.push(createErrorAt(createPositionLookup(section)(error.offset), error.message, error.hint));
    return undefined;
  }
}

/** Returns the position of the value at `path`, or of its nearest existing ancestor. The parsed body is cached. */
export function findValuePosition(section: SectionBody, path: DataPath): Position {
  return locatorCache.getOrInsertComputed(section, createValueLocator)(path);
}

function createValueLocator(section: SectionBody): (path: DataPath) => Position {
  const json = extractJsonText(section.body);
  const jsonTree = json === undefined ? undefined : jsonc.parseTree(json, [], LENIENT_JSON);
  const yamlDocument = jsonTree ? undefined : parseYamlDocument(section.body);
  const getPosition = createPositionLookup(section);
  const findOffset = (path: DataPath): number | undefined => {
    if (jsonTree) return jsonc.findNodeAtLocation(jsonTree, path)?.offset;
    const node = yamlDocument?.getIn(path, true);
    return yaml.isNode(node) ? node.range?.[0] : undefined;
  };
  return (path) => {
    for (let length = path.length; length > 0; length--) {
      const offset = findOffset(path.slice(0, length));
      if (offset !== undefined) return getPosition(offset);
    }
    return getPosition(0);
  };
}

/**
 * If `body` looks like JSON, returns it with its `#` and `;` comment lines blanked. Such a body is not parsed as YAML,
 * which would silently accept a JSON syntax error with a different meaning.
 */
export function extractJsonText(body: string): string | undefined {
  const text = body.replace(/^[ \t]*[#;].*/gm, (comment) => ' '.repeat(comment.length));
  const start = text.search(/[^\s[]/);
  return /^(\{\s*["/]|\/\/)/.test(text.slice(start, start + 200)) ? text : undefined;
}

function parseJson(text: string): unknown {
  try {
    const value = text.length < MAX_FAST_PATH_LENGTH ? JSON.parse(text) : undefined;
    // JSON.parse drops a duplicate key, which reduces the number of colons.
    if (JSON.stringify(value)?.split(':').length === text.split(':', MAX_FAST_PATH_LENGTH).length) return value;
  } catch {
    // Fall through to jsonc-parser, which allows comments and trailing commas, and reports error positions.
  }
  const keyStack: Set<string>[] = [];
  const enterContainer = (offset: number): void => {
    if (keyStack.push(new Set()) > MAX_DATA_DEPTH) throw createDepthError(offset);
  };
  const leaveContainer = (): void => void keyStack.pop();
  const onObjectProperty = (key: string, offset: number): void => addKey(keyStack.at(-1) as Set<string>, key, offset);
  const onError = (code: jsonc.ParseErrorCode, offset: number): never => {
    const reason = jsonc
      .printParseErrorCode(code)
      .replace(/(?<!^)[A-Z]/g, ' $&')
      .toLowerCase();
    throw new DataError(`This is not valid JSON: ${reason}.`, offset, 'Check the quotes, commas and brackets here.');
  };
  const visitor = {
    onObjectBegin: enterContainer,
    onArrayBegin: enterContainer,
    onObjectEnd: leaveContainer,
    onArrayEnd: leaveContainer,
    onError,
  };
  jsonc.visit(text, { ...visitor, onObjectProperty }, LENIENT_JSON);
  return jsonc.parse(text, [], LENIENT_JSON);
}

function parseYaml(text: string): unknown {
  if (/^\s*(```|~~~)/.test(text))
    throw new DataError('This body is inside a code fence.', 0, 'Remove the two fence lines.');
  const document = parseYamlDocument(text);
  const hint = 'Write JSON, or YAML with spaces for indents and quotes around values that contain ": ", "#" or braces.';
  const [issue] = [...document.errors, ...document.warnings];
  if (issue) throw new DataError(`This is not valid YAML: ${issue.message.split('\n')[0]}.`, issue.pos[0], hint);
  yaml.visit(document, { Map: (_, map) => checkKeys(map), Pair: (_, pair) => preserveEnvNumbers(pair) });
  try {
    return document.toJS();
  } catch (error) {
    throw new DataError(`This is not valid YAML: ${(error as Error).message}.`, 0, hint);
  }
}

/** If the frontmatter `fields` are invalid YAML, which the client tolerates, parses only the field `key`. */
export function parseFrontmatter(fields: string, key: string): unknown {
  try {
    const document = parseYamlDocument(fields);
    return (document.errors.length > 0 ? parseYamlDocument(readFrontmatterEntry(fields, key)) : document).toJS();
  } catch {
    return undefined;
  }
}

/** Parses `text` incrementally, in order to throw as soon as the nesting exceeds the limit. */
export function parseYamlDocument(text: string): yaml.Document.Parsed {
  const parser = new yaml.Parser();
  const tokens: yaml.CST.Token[] = [];
  for (const lexeme of new yaml.Lexer().lex(text)) {
    tokens.push(...parser.next(lexeme));
    if (parser.stack.length > MAX_DATA_DEPTH + 2) throw createDepthError(parser.offset);
  }
  tokens.push(...parser.end());
  const [document, secondDocument] = new yaml.Composer({
    uniqueKeys: false,
    merge: true,
    resolveKnownTags: false,
  }).compose(tokens, true, text.length);
  if (secondDocument)
    throw new DataError(
      'This body contains more than one YAML document.',
      secondDocument.range[0],
      'Remove the "---" line.',
    );
  return document as yaml.Document.Parsed;
}

// The library's own check for repeated keys takes quadratic time.
function checkKeys(map: yaml.YAMLMap): void {
  const seenKeys = new Set<string>();
  for (const { key } of map.items) {
    const offset = (yaml.isNode(key) && key.range?.[0]) || 0;
    if (!yaml.isScalar(key)) throw new DataError('This key is not a scalar.', offset, 'Put the value in quotes.');
    addKey(seenKeys, String(key.value), offset);
  }
}

function addKey(seenKeys: Set<string>, key: string, offset: number): void {
  if (seenKeys.has(key)) throw new DataError(`The key "${key}" appears twice.`, offset, 'Remove one of them.');
  seenKeys.add(key);
}

/** Converts numbers under `env` to their source text if parsing would change it, as for `3.10` or `007`. */
function preserveEnvNumbers({ key, value }: yaml.Pair): void {
  if (!yaml.isScalar(key) || key.value !== 'env' || !yaml.isMap(value)) return;
  for (const { value: node } of value.items) {
    if (yaml.isScalar(node) && typeof node.value === 'number' && String(node.value) !== node.source)
      node.value = node.source;
  }
}

function checkValue(value: unknown, depth: number): void {
  if (typeof value === 'number' && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER)) {
    throw new DataError(`A number here (about ${value}) is too large to represent exactly.`, 0, 'Put it in quotes.');
  }
  if (typeof value !== 'object' || value === null) return;
  if (depth > MAX_DATA_DEPTH) throw createDepthError(0);
  for (const member of Object.values(value)) checkValue(member, depth + 1);
}

function createDepthError(offset: number): DataError {
  return new DataError(`This body is nested deeper than the limit of ${MAX_DATA_DEPTH} levels.`, offset, 'Flatten it.');
}
