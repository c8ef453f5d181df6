import { isObject, type JsonObject } from '../../util/json.ts';
import { interleaveMembers } from '../interleave.ts';
import { detectLineEnding } from '../line-endings.ts';
import { type JsonMember, scanMembers, skipWhitespace } from './scanner.ts';

interface Layout {
  lineEnding: string;
  /** One level of indentation. Empty in a single-line file. */
  indentUnit: string;
}

/** Rewrites `text`, which is valid JSON for `oldRoot`, to represent `newRoot`. Unchanged values retain their formatting. */
export function rewriteJson(text: string, oldRoot: unknown, newRoot: unknown): string {
  const start = skipWhitespace(text, 0);
  const end = text.trimEnd().length;
  const layout = { lineEnding: detectLineEnding(text), indentUnit: detectIndentUnit(text, text.slice(start, end)) };
  const knownEnds = new Map<number, number>();

  /** `indent` is undefined for a value that must be written on one line. */
  function rewriteValue(
    span: { start: number; end: number },
    before: unknown,
    after: unknown,
    indent: string | undefined,
  ): string {
    if (before === after) return text.slice(span.start, span.end);
    const isArray = Array.isArray(before) && Array.isArray(after);
    const members = isArray || (isObject(before) && isObject(after)) ? scanMembers(text, span.start, knownEnds) : [];
    const [first, second] = members;
    if (!first) return serializeValue(after, indent, layout);

    const needsSpace = !first.leadingWhitespace.includes('\n') && text.slice(0, 200).includes(': ');
    const defaultWhitespace = second?.leadingWhitespace ?? (needsSpace ? ' ' : first.leadingWhitespace);
    const colon = first.keyPrefix.slice(first.keyPrefix.lastIndexOf('"') + 1);
    const outputMembers = isArray
      ? matchElements(members, before, after)
      : matchProperties(members, before as JsonObject, after as JsonObject);
    const parts = outputMembers.map(({ member, key, oldValue, newValue }, index) => {
      const ownWhitespace = member && member !== first ? member.leadingWhitespace : defaultWhitespace;
      const leading = index === 0 ? first.leadingWhitespace : ownWhitespace;
      const memberIndent = leading.includes('\n') ? leading.slice(leading.lastIndexOf('\n') + 1) : undefined;
      if (member) {
        const trailing = member === members.at(-1) ? '' : member.trailingWhitespace;
        return leading + member.keyPrefix + rewriteValue(member, oldValue, newValue, memberIndent) + trailing;
      }
      const keyPrefix = key === undefined ? '' : JSON.stringify(key) + colon;
      return leading + keyPrefix + serializeValue(newValue, memberIndent, layout);
    });
    const closingWhitespace = parts.length > 0 ? members.at(-1)?.trailingWhitespace : '';
    // Unlike `join`, concatenation does not copy a large text at each level.
    const content = parts.reduce((joined, part, index) => (index === 0 ? part : `${joined},${part}`), '');
    return `${text[span.start]}${content}${closingWhitespace}${text[span.end - 1]}`;
  }

  const rootText = rewriteValue({ start, end }, oldRoot, newRoot, layout.indentUnit ? '' : undefined);
  return text.slice(0, start) + rootText + text.slice(end);
}

function detectIndentUnit(text: string, rootText: string): string {
  if (/^(\{\s*\}|\[\s*\])$/.test(rootText)) return '  ';
  return /\n([ \t]+)\S/.exec(text)?.[1] ?? (rootText.includes('\n') ? '  ' : '');
}

/** A member of the rewritten container. `member` is its existing text; a new property has `key` instead. */
interface OutputMember {
  member?: JsonMember;
  key?: string;
  oldValue?: unknown;
  newValue?: unknown;
}

function matchProperties(members: JsonMember[], before: JsonObject, after: JsonObject): OutputMember[] {
  // The last occurrence of a duplicate key is the effective one.
  const effectiveMembers = new Map(members.map((member) => [member.key, member]));
  const retained = members
    .filter(({ key }) => Object.hasOwn(after, key))
    .map((member): [string, OutputMember] => {
      const { key } = member;
      return [
        key,
        effectiveMembers.get(key) === member ? { member, oldValue: before[key], newValue: after[key] } : { member },
      ];
    });
  const order = Object.keys(after);
  const added = new Map(
    order.filter((key) => !effectiveMembers.has(key)).map((key) => [key, { key, newValue: after[key] }]),
  );
  return interleaveMembers<OutputMember>(retained, added, order).map(([, outputMember]) => outputMember);
}

function matchElements(members: JsonMember[], before: unknown[], after: unknown[]): OutputMember[] {
  const unmatched = Map.groupBy(members, (_, index) => JSON.stringify(before[index]));
  return after.map((element) => ({
    member: unmatched.get(JSON.stringify(element))?.shift(),
    oldValue: element,
    newValue: element,
  }));
}

function serializeValue(value: unknown, indent: string | undefined, { lineEnding, indentUnit }: Layout): string {
  if (indent === undefined) return JSON.stringify(value);
  return JSON.stringify(value, null, indentUnit).replaceAll('\n', lineEnding + indent);
}
