import type { SourceFile } from '../model.ts';
import { listSettings } from '../syntax/directives.ts';
import { splitSource } from '../syntax/split.ts';
import { appendLine, appendSections, splitLines } from './sections.ts';

const MAX_LINE_LENGTH = 100;

/** Returns `sourceText` with a `[profile:name]` section appended. `only` is omitted if it is undefined. */
export function appendProfile(sourceText: string, name: string, only: string[] | undefined): string {
  const singleLine = only ? `only = ${only.join(', ')}`.trimEnd() : '';
  const body = singleLine.length <= MAX_LINE_LENGTH ? singleLine : `only =\n  ${only?.join(',\n  ')}`;
  return appendSections(sourceText, [[`profile:${name}`, body]]);
}

/** Returns `sourceText` with the option `default` set to `name`. `file` is the parsed form of `sourceText`. */
export function setDefaultProfile(sourceText: string, file: SourceFile, name: string): string {
  const sections = [...splitSource(file, [])].filter(({ header }) => header.type === 'options');
  const setting = sections
    .flatMap((section) => listSettings(section, 'options'))
    .findLast(({ key }) => key === 'default');
  if (!setting) return appendLine(sourceText, sections.at(-1), 'options', `default = ${name}`);
  const lines = splitLines(sourceText);
  const line = lines[setting.line - 1] as string;
  const valueIndex = setting.rawColumn - 1;
  const value = line.slice(valueIndex).replace(/^.*?(?=\s+[#;]|\s*$)/, () => name);
  return lines.with(setting.line - 1, line.slice(0, valueIndex) + value).join('');
}
