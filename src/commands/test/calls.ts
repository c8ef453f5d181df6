import { join, resolve } from 'node:path';
import type { ToolCall } from '../../claude/probe/verdicts.ts';
import { TOOL_ARGUMENTS } from '../../source/expectations.ts';
import { readText, statIfExists } from '../../system/files.ts';
import { asString } from '../../util/json.ts';

const PLACEHOLDER_TEXT = 'hatrack test';

/** Adds the parameters that the client requires to `call`, and resolves its path against `root` or `homeDirectory`. */
export function completeCall({ tool, input }: ToolCall, root: string, homeDirectory: string): ToolCall {
  if (tool === 'WebFetch') return { tool, input: { ...input, prompt: PLACEHOLDER_TEXT } };
  if (TOOL_ARGUMENTS.get(tool)?.parameter !== 'file_path') return { tool, input };
  const path = asString(input.file_path);
  const file_path = path.startsWith('~/') ? join(homeDirectory, path.slice(2)) : resolve(root, path);
  if (tool === 'Read') return { tool, input: { file_path } };
  if (tool === 'Write') return { tool, input: { file_path, content: PLACEHOLDER_TEXT } };
  // `old_string` must occur in an existing file, and be empty for a missing one.
  const old_string = (statIfExists(file_path)?.isFile() && /\S/u.exec(readText(file_path) ?? '')?.[0]) || '';
  return { tool, input: { file_path, old_string, new_string: PLACEHOLDER_TEXT, replace_all: true } };
}
