export const FRONTMATTER = /^---[ \t]*\r?\n(|.*?\n)---[ \t]*(?:\r?\n|$)/s;
const MAX_DESCRIPTION_LENGTH = 1024;

const fieldPatterns = new Map<string, RegExp>();

/** Splits off the frontmatter. It is parsed by line, because the client accepts frontmatter that is invalid YAML. */
export function splitFrontmatter(text: string): { fields: string | undefined; rest: string } {
  const match = FRONTMATTER.exec(text);
  return { fields: match?.[1], rest: text.slice(match?.[0].length ?? 0) };
}

/** Returns the unquoted value of the field `key`, including its continuation lines. */
export function readFrontmatterField(fields: string | undefined, key: string): string | undefined {
  return matchField(fields, key)?.[1]
    ?.trim()
    .replace(/^(["'])(.*)\1$/s, '$2');
}

/** Returns the lines of the field `key`, including the key, or an empty string. */
export function readFrontmatterEntry(fields: string | undefined, key: string): string {
  return matchField(fields, key)?.[0] ?? '';
}

function matchField(fields: string | undefined, key: string): RegExpExecArray | null {
  return fieldPatterns.getOrInsertComputed(key, createFieldPattern).exec(removeIndent(fields ?? ''));
}

function getIndent(fields: string): string {
  return /^ */.exec(fields)?.[0] ?? '';
}

/** Removes the common indentation of `fields`, which YAML allows. */
function removeIndent(fields: string): string {
  const indent = getIndent(fields);
  return indent ? fields.slice(indent.length).replaceAll(`\n${indent}`, '\n') : fields;
}

/** A field continues with each indented line or list element, also after blank lines and comments. */
function createFieldPattern(key: string): RegExp {
  const continuedLine = String.raw`[^\n]*\n(?:#[^\n]*\n|\r?\n)*(?=[ \t-])`;
  return new RegExp(String.raw`(?<![^\n])["']?${key}["']?[ \t]*:((?:${continuedLine})*[^\n]*)\n`);
}

export function getItemDescription(text: string): string {
  const { fields, rest } = splitFrontmatter(text);
  const firstLine = /\S.*/.exec(rest)?.[0].replace(/^#+\s+/, '') ?? '';
  return (
    readFrontmatterField(fields, 'description') ||
    [...firstLine.trim().slice(0, 2 * MAX_DESCRIPTION_LENGTH)].slice(0, MAX_DESCRIPTION_LENGTH).join('')
  );
}

/** Returns frontmatter lines for the required `name` and `description` fields that `text` lacks. */
export function buildMissingFields(text: string, name: string): string[] {
  const { fields } = splitFrontmatter(text);
  const lines = readFrontmatterField(fields, 'name') ? [] : [`name: ${quoteYamlScalar(name)}\n`];
  if (!readFrontmatterField(fields, 'description'))
    lines.push(`description: ${quoteYamlScalar(getItemDescription(text) || name)}\n`);
  return lines;
}

export function addFrontmatterFields(text: string, lines: string[]): string {
  if (lines.length === 0) return text;
  const { fields } = splitFrontmatter(text);
  if (fields === undefined) return `---\n${lines.join('')}---\n\n${text}`;
  // Remove blank fields with the same keys, which would become duplicates.
  const otherFields = lines.reduce(
    (remaining, line) => remaining.replace(createFieldPattern(line.split(':')[0] as string), ''),
    fields,
  );
  return insertFrontmatterLines(text, lines, otherFields);
}

/** Returns `text`, which has a frontmatter, with `lines` and then `otherFields` as its fields. */
export function insertFrontmatterLines(text: string, lines: string[], otherFields: string): string {
  const { fields = '' } = splitFrontmatter(text);
  const fieldsStart = text.indexOf('\n') + 1;
  return (
    text.slice(0, fieldsStart) +
    lines.map((line) => getIndent(fields) + line).join('') +
    otherFields +
    text.slice(fieldsStart + fields.length)
  );
}

/** Reverts `addFrontmatterFields`. */
export function removeFrontmatterFields(text: string, lines: string[]): string {
  const { fields, rest } = splitFrontmatter(text);
  if (fields === undefined || lines.length === 0) return text;
  const remainingLines = fields.split(/(?<=\n)/).filter((line) => !lines.includes(line));
  return remainingLines.join('') ? `---\n${remainingLines.join('')}---\n${rest}` : rest.replace(/^\n/, '');
}

/** Returns a YAML scalar that parses to exactly `text`. */
export function quoteYamlScalar(text: string): string {
  const isPlain = /^[A-Za-z][\w ,./()'-]*$/.test(text) && !/ $|---|^(true|false|null|yes|no|on|off|y|n)$/i.test(text);
  if (isPlain) return text;
  // The client ends the frontmatter at any "---", even inside quotes.
  const quoted = JSON.stringify(text).replace(/[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]|-(?=--)/g, (character) => {
    return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  });
  // Prettier uses single quotes if that avoids all escapes.
  return quoted.includes('\\"') && !/\\[^"]/.test(quoted) ? `'${text.replaceAll("'", "''")}'` : quoted;
}
