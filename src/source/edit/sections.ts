import type { SectionBody } from '../model.ts';
import { escapeBody } from '../syntax/split.ts';

/** Returns `sourceText` with the bodies in `newBodies` replaced. All other bytes are unchanged. */
export function replaceBodies(sourceText: string, newBodies: Map<SectionBody, string>): string {
  const lines = splitLines(sourceText);
  const lineEnding = detectSourceLineEnding(sourceText);
  for (const [section, body] of [...newBodies].sort(([a], [b]) => b.bodyLine - a.bodyLine)) {
    const lineCount = section.body.split('\n').length;
    const lastLineEnding = /\r?\n?$/.exec((lines[section.bodyLine + lineCount - 2] ?? '').slice(-2))?.[0];
    lines.splice(section.bodyLine - 1, lineCount, escapeBody(body).replaceAll('\n', lineEnding) + lastLineEnding);
  }
  return lines.join('');
}

/** Returns `sourceText` with `sections` appended. */
export function appendSections(sourceText: string, sections: [header: string, body: string][]): string {
  const lineEnding = detectSourceLineEnding(sourceText);
  let text = sourceText;
  for (const [header, body] of sections) {
    const blankLine = /[\r\n]$/.test(text) ? '\n' : '\n\n';
    const separator = text === '' ? '' : blankLine;
    text += `${separator}[${header}]\n${body && `${escapeBody(body)}\n`}`.replaceAll('\n', lineEnding);
  }
  return text;
}

/** Unlike the generated documents, a source may use CR alone as its line ending. */
function detectSourceLineEnding(text: string): string {
  return /\r\n?|\n/.exec(text)?.[0] ?? '\n';
}

/** Returns `sourceText` with `line` appended to `section`, or under a new `header` if `section` is missing or empty. */
export function appendLine(sourceText: string, section: SectionBody | undefined, header: string, line: string): string {
  if (!section?.body) return appendSections(sourceText, [[header, line]]);
  return replaceBodies(sourceText, new Map([[section, `${section.body}\n${line}`]]));
}

/** Splits `sourceText` into lines that retain their line endings. */
export function splitLines(sourceText: string): string[] {
  return sourceText.split(/(?<=\n|\r(?!\n))/);
}
