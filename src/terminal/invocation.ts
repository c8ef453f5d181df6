/** A parsed command line. Flag names are in camel case, and flag values are always strings. */
export interface Invocation {
  args: string[];
  /** The arguments after `--`. */
  passThroughArguments: string[];
  /** The requested profile, from `--profile` or a positional argument. */
  profile: string | undefined;
  /** `--root`. */
  root: string | undefined;
  /** The unparsed arguments before `--`. */
  rawArguments: string[];
  hasFlag: (flag: string) => boolean;
  getValue: (flag: string) => string | undefined;
  getValues: (flag: string) => string[];
}

declare const JSON_OUTPUT: unique symbol;

/** What a command prints under `--json`. Only `createJsonOutput` returns one. */
export interface JsonOutput {
  readonly [JSON_OUTPUT]: true;
}

/** The result of a command. `main` prints `data` under `--json`, and `lines` otherwise. */
export interface CommandResult {
  data: JsonOutput | Record<string, never>;
  lines: string[];
  /** Workflow commands for GitHub Actions, printed before `lines`. */
  annotations?: string[];
  /** Text for stdout that is printed unescaped, after `lines`, because a program needs its exact bytes. */
  verbatim?: string;
  /** Lines for stderr. */
  errorLines?: string[];
  /** `lines` is machine-readable, and is printed under `--json` too. */
  isRaw?: boolean;
  exitCode?: number;
}
