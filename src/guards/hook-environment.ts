// The environment variables that affect the process of a hook. The client itself ignores a project's `HOME` and `XDG_*`.

/** Variables that replace or wrap the program of a hook or server. */
const LAUNCH_VARIABLE = /^(CLAUDE_CODE_SHELL_(PREFIX|LAUNCHER_SCRIPT)|PATH|BASH_ENV|SHELLOPTS|LD_PRELOAD)$/i;

/**
 * Name patterns of the variables that configure a runtime. A hook that crashes allows the call, so an invalid value is
 * as harmful as one that loads code. A runtime that owns a prefix is matched by that prefix.
 */
const RUNTIME_PATTERNS = {
  shell: 'ENV|BASHOPTS|BASH_(FUNC_.*|COMPAT)|POSIXLY_CORRECT|EXECIGNORE|FUNCNEST|CDPATH|ZDOTDIR',
  loader: '(DY)?LD_.+|GCONV_PATH|GLIBC_TUNABLES|OPENSSL_(CONF.*|MODULES|ENGINES)',
  javascript: 'NODE_(OPTIONS|PATH|ICU_DATA|CHANNEL_FD|COMPILE_CACHE|PRESERVE_SYMLINKS)|BUN_OPTIONS|DENO_V8_FLAGS',
  python: 'PYTHON.+',
  perl: 'PERL(5.+|LIB|IO|_UNICODE)',
  ruby: 'RUBY(OPT|LIB|PATH|GEMS_GEMDEPS)',
  java: 'JAVA_TOOL_OPTIONS|(JDK)?_JAVA_OPTIONS|CLASSPATH',
  php: 'PHPRC|PHP_INI_SCAN_DIR',
  dotnet: 'DOTNET_STARTUP_HOOKS',
  git: 'GIT_.+',
  npm: 'NPM_CONFIG_(SCRIPT_SHELL|NODE_OPTIONS|(USER|GLOBAL)CONFIG)',
  make: '(GNU)?MAKEFLAGS|MAKEFILES',
};
const RUNTIME_VARIABLE = new RegExp(`^(${Object.values(RUNTIME_PATTERNS).join('|')})$`, 'i');

/** Common values of runtime variables that cannot change the verdict of a hook. */
const HARMLESS_VALUES: [name: RegExp, value: RegExp][] = [
  [/^NODE_OPTIONS$/i, /^( *--max[-_]old[-_]space[-_]size=\d{3,})+ *$/],
  [/^(GNU)?MAKEFLAGS$/i, /^( *(-j\d*|--jobs=\d+|-s|--silent|--no-print-directory)(?= |$))+ *$/],
  [/^PYTHON(UNBUFFERED|DONTWRITEBYTECODE|FAULTHANDLER|BREAKPOINT|_(VERSION|PATH|ENV|COLORS))$/i, /^/],
  [/^PYTHON(UTF8|HASHSEED)$/i, /^[01]$/],
  [/^PYTHONIOENCODING$/i, /^utf-?8$/i],
  [/^PYTHONWARNINGS$/i, /^(ignore|default)(::\w+)?$/],
  [/^GIT_((AUTHOR|COMMITTER)_(NAME|EMAIL)|(SEQUENCE_)?EDITOR|PAGER|MERGE_AUTOEDIT|LFS_SKIP_SMUDGE)$/i, /^/],
  [/^GIT_(TERMINAL_PROMPT|OPTIONAL_LOCKS)$/i, /^(0|1|true|false)$/],
];

/** Variables for which an empty value has an effect of its own. */
const EMPTY_SENSITIVE_VARIABLE = /^(PATH|POSIXLY_CORRECT|GIT_.+)$/i;

export function isLaunchVariable(name: string): boolean {
  return LAUNCH_VARIABLE.test(name);
}

export function isRuntimeVariable(name: string): boolean {
  return RUNTIME_VARIABLE.test(name);
}

/** Whether an empty value is equivalent to an unset variable. A settings file cannot unset a variable. */
export function canClearVariable(name: string): boolean {
  return !EMPTY_SENSITIVE_VARIABLE.test(name);
}

/** Whether `value` of the launch or runtime variable `name` leaves the verdict of a hook unchanged. */
export function isHarmlessValue(name: string, value: unknown): boolean {
  if (value === '' && canClearVariable(name)) return true;
  return HARMLESS_VALUES.some(([names, values]) => names.test(name) && values.test(String(value)));
}
