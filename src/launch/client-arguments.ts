import { resolve } from 'node:path';
import type { FlagDocument, SettingSource } from '../session/launch-options.ts';
import { asObject, tryParseJson } from '../util/json.ts';

/** The client's command line, split into the flags that `run` interprets and the rest. */
export interface ClientArguments {
  /** Passed to the client unchanged. */
  passThrough: string[];
  /** The values of `--settings`. The client uses only the last such flag, so these are merged into hatrack's. */
  settings: string[];
  /** The setting sources that the client may load. Empty under `--restricted`. */
  settingSources: SettingSource[];
  /** `--setting-sources` was given. It is not in `passThrough`, because `run` may narrow it. */
  hasSettingSourcesFlag: boolean;
  /** `--bare` or `--safe-mode`: the client discovers no instructions, items or servers, and runs no hooks. */
  isMinimal: boolean;
  isStrictMcp: boolean;
  /** The `Read` rules of `--disallowedTools` that have a path. The client applies no other to instructions. */
  denyRules: string[];
  addDirectories: string[];
  pluginDirectories: string[];
  mcpConfig: FlagDocument[];
  /** The value of `--worktree`; empty if the flag has none. */
  worktree: string | undefined;
  /** A session id or name; empty if the client is to select the session itself. */
  resume: string | undefined;
  isContinuing: boolean;
  isPrint: boolean;
  isBackground: boolean;
  /** The client's environment. */
  env: NodeJS.ProcessEnv;
}

const ALL_SETTING_SOURCES: SettingSource[] = ['user', 'project', 'local'];
/** The variables that have the effect of `--bare` and `--safe-mode`. */
const MINIMAL_MODE_VARIABLES = ['CLAUDE_CODE_SIMPLE', 'CLAUDE_CODE_SAFE_MODE'];

/** `env` is the client's environment. */
export function parseClientArguments(argv: string[], env: NodeJS.ProcessEnv): ClientArguments {
  const parsed: ClientArguments = {
    passThrough: [],
    settings: [],
    settingSources: ALL_SETTING_SOURCES,
    hasSettingSourcesFlag: false,
    isMinimal: MINIMAL_MODE_VARIABLES.some((name) => /^(1|true|yes|on)$/i.test(env[name]?.trim() ?? '')),
    isStrictMcp: false,
    denyRules: [],
    addDirectories: [],
    pluginDirectories: [],
    mcpConfig: [],
    worktree: undefined,
    resume: undefined,
    isContinuing: false,
    isPrint: false,
    isBackground: false,
    env,
  };
  const remaining = [...argv];
  let isRestricted = false;
  for (let argument = remaining.shift(); argument !== undefined; argument = remaining.shift()) {
    if (argument === '--') {
      parsed.passThrough.push(argument, ...remaining);
      break;
    }
    // Short flags can be combined, as in -pw.
    const [, leadingFlags, worktreeFlag] = /^(-[pc]+)(w.*)$/s.exec(argument) ?? [];
    if (leadingFlags) {
      remaining.unshift(leadingFlags, `-${worktreeFlag}`);
      continue;
    }
    const [, flag = argument, inlineValue] =
      /^(--[\w-]+)=(.*)$/s.exec(argument) ?? /^(-[wr])(.+)$/s.exec(argument) ?? [];
    const optionalValue = inlineValue ?? (remaining[0]?.startsWith('-') ? '' : (remaining[0] ?? ''));
    if (flag === '--settings') parsed.settings.push(inlineValue ?? remaining.shift() ?? '');
    else if (flag === '--setting-sources') {
      parsed.settingSources = (inlineValue ?? remaining.shift() ?? '')
        .split(',')
        .map((name) => name.trim() as SettingSource);
      parsed.hasSettingSourcesFlag = true;
    } else if (flag === '--worktree' || flag === '-w') {
      parsed.worktree = optionalValue;
      if (optionalValue && inlineValue === undefined) remaining.shift();
    } else {
      if (flag === '--resume' || /^-[pc]*r$/.test(flag)) parsed.resume = optionalValue;
      if (flag === '--from-pr') parsed.resume ??= '';
      parsed.isContinuing ||= flag === '--continue' || /^-p?cp?$/.test(flag);
      parsed.isPrint ||= flag === '--print' || /^-c?p/.test(flag);
      parsed.isBackground ||= flag === '--bg' || flag === '--background';
      parsed.isMinimal ||= flag === '--bare' || flag === '--safe-mode';
      parsed.isStrictMcp ||= flag === '--strict-mcp-config';
      isRestricted ||= flag === '--restricted';
      const values = listVariadicValues(inlineValue, remaining);
      if (/^--disallowed(T|-t)ools$/.test(flag))
        parsed.denyRules.push(...values.flatMap((value) => value.match(/\bRead\((?!\*\))[^)]+\)/g) ?? []));
      if (flag === '--add-dir') parsed.addDirectories.push(...values.map((value) => resolve(value)));
      if (flag === '--plugin-dir' && optionalValue) parsed.pluginDirectories.push(resolve(optionalValue));
      if (flag === '--mcp-config') parsed.mcpConfig.push(...values.map(parseFlagDocument));
      parsed.passThrough.push(argument);
    }
  }
  return isRestricted ? { ...parsed, settingSources: [] } : parsed;
}

/** The values of a variadic flag extend to the next flag in `remaining`. */
function listVariadicValues(inlineValue: string | undefined, remaining: string[]): string[] {
  if (inlineValue !== undefined) return [inlineValue];
  const endIndex = remaining.findIndex((value) => value.startsWith('-'));
  return endIndex < 0 ? [...remaining] : remaining.slice(0, endIndex);
}

function parseFlagDocument(value: string): FlagDocument {
  return value.trimStart().startsWith('{') ? { values: asObject(tryParseJson(value)) } : { path: resolve(value) };
}
