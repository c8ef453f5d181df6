import { join } from 'node:path';
import type { ProbeResult } from '../../claude/probe/result.ts';
import { readFrontmatterField, splitFrontmatter } from '../../documents/frontmatter.ts';
import { readText } from '../../system/files.ts';
import { toText } from '../../util/content.ts';
import { type Check, checkEachItem, createError, createSkippedCheck } from './checks.ts';
import type { ExpectedState } from './expected-state.ts';
import { findSettingsFile } from './settings.ts';

/** Checks that every line of the instructions that load at session start is in the request to the model. */
export function checkText({ project, entries, items }: ExpectedState, probe: ProbeResult): Check {
  const { text } = probe;
  if (text === undefined) return createSkippedCheck('text');
  const rulePaths = new Set(items.filter(({ section }) => section.kind === 'rule').map(({ path }) => path));
  const linesByFile = new Map<string, string[]>();
  for (const { path, selector, body, origin } of entries) {
    const isRootBlock = selector.type === 'block' && !origin?.name && path.endsWith('.md');
    if (!isRootBlock && !(selector.type === 'file' && rulePaths.has(path))) continue;
    const { fields, rest } = splitFrontmatter(toText(body));
    const lines = listVisibleLines(rest);
    if (lines.length > 0 && (isRootBlock || readFrontmatterField(fields, 'paths') === undefined))
      linesByFile.set(path, (linesByFile.get(path) ?? []).concat(lines));
  }
  return checkEachItem('text', [...linesByFile], ([path, lines]) => {
    const missingLine = lines.find((line) => !text.includes(line));
    if (missingLine === undefined) return [];
    const excludingFile = findSettingsFile(project, probe, ['claudeMdExcludes']);
    const hasOpenComment = /<!--(?:(?!-->)[\s\S])*<!--/.test(readText(join(project.root, path)) ?? '');
    const hints = [
      ...(excludingFile ? [`See whether claudeMdExcludes in ${excludingFile} matches it.`] : []),
      ...(hasOpenComment ? ['Close the unterminated HTML comment in that file.'] : []),
    ];
    return [createError(`Text of ${path} did not reach the model, from "${missingLine.slice(0, 40)}".`, ...hints)];
  });
}

/** Returns the non-empty lines of `text` outside HTML comments, which the client strips. */
function listVisibleLines(text: string): string[] {
  return text
    .split(/<!--[\s\S]*?-->|\n/)
    .map((line) => line.trim())
    .filter(Boolean);
}
