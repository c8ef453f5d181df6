import { toRuleAnchor } from '../claude/file-rules.ts';
import { formatPrompt, type InstructionFragment, splitHookOutput } from '../compile/instruction-fragments.ts';
import type { PluginFile } from '../compile/plugin-files.ts';
import { hashContent } from '../util/content.ts';
import { quoteShellWord } from '../util/text.ts';

const MAX_EXPANDED_PATTERNS = 64;
const SCRIPT_PATH = 'due/once.sh';

/** The marker is a directory, because `mkdir` succeeds for only one of two concurrent hooks. */
const PRINT_ONCE_SCRIPT = `# Prints the file $1 once for each agent of a session. Without an argument, deletes the session's markers.
input=$(head -c 4096; cat >/dev/null)
read_field() { printf %s "$input" | grep -o "\\"$1\\":\\"[^\\"]*" | head -n 1 | tr -cd 'A-Za-z0-9'; }
markers="\${TMPDIR:-/tmp}/hatrack-due-$(read_field session_id)"
[ -n "$1" ] || exec rm -rf "$markers"
mkdir -p "$markers"
marker="$markers/$(read_field agent_id)-$(basename "$1")"
if mkdir "$marker" 2>/dev/null || [ ! -d "$marker" ]; then cat "$1"; fi
`;

/** A rule's `paths` never match in an `--add-dir` directory, so a hook adds its text when a matching file is read. */
export function buildScopedInstructionHooks(
  fragments: InstructionFragment[],
  root: string,
  sessionDirectory: string,
): { files: PluginFile[]; hooks?: object } {
  const groups = Map.groupBy(fragments, ({ pathPatterns }) => String(pathPatterns));
  const outputs = [...groups.values()].flatMap((group) => {
    const patterns = group[0]?.pathPatterns ?? [];
    const prompt = formatPrompt(group.map((fragment) => ({ ...fragment, pathPatterns: undefined })));
    return splitHookOutput(prompt).map((text) => {
      const additionalContext = `Instructions for ${patterns.join(', ')}:\n\n${text}`;
      const content = JSON.stringify({ hookSpecificOutput: { hookEventName: 'PostToolUse', additionalContext } });
      return { path: `due/${hashContent(content)}.json`, content, patterns };
    });
  });
  if (outputs.length === 0) return { files: [] };
  const buildHook = (...paths: string[]): object => ({
    type: 'command',
    command: ['sh', ...[SCRIPT_PATH, ...paths].map((path) => quoteShellWord(`${sessionDirectory}/${path}`))].join(' '),
  });
  const readHooks = outputs.flatMap(({ path, patterns }) =>
    patterns
      .flatMap(toRulePatterns)
      .map((pattern) => ({ ...buildHook(path), if: `Read(/${toRuleAnchor(root)}/${pattern})` })),
  );
  const resetHooks = [{ hooks: [buildHook()] }];
  return {
    files: [{ path: SCRIPT_PATH, content: PRINT_ONCE_SCRIPT }, ...outputs],
    hooks: { PostToolUse: [{ matcher: 'Read', hooks: readHooks }], PostCompact: resetHooks, SessionEnd: resetHooks },
  };
}

/** Converts a `.gitignore`-style `pattern` to root-relative patterns for a permission rule, which expands no braces. */
function toRulePatterns(pattern: string): string[] {
  let patterns = pattern.startsWith('!') ? [] : [pattern];
  while (patterns.length <= MAX_EXPANDED_PATTERNS && patterns.some((glob) => /\{[^{}]*\}/.test(glob)))
    patterns = patterns.flatMap(expandFirstBraces);
  return patterns.map((glob) => {
    const unescaped = glob.replace(/\\.|[()]/g, '?').replace(/\/$/, '/**');
    // A pattern without a slash matches at any depth.
    return unescaped.replace(/\/\*\*$/, '').includes('/') ? unescaped.replace(/^\//, '') : `**/${unescaped}`;
  });
}

function expandFirstBraces(glob: string): string[] {
  const group = /\{([^{}]*)\}/.exec(glob);
  return group?.[1]?.split(',').map((alternative) => glob.replace(group[0], () => alternative)) ?? [glob];
}
