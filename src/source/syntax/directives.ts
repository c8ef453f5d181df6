import { unsafe as parseIniValue } from 'ini';
import packageJson from '../../../package.json' with { type: 'json' };
import { suggestName } from '../../util/suggestions.ts';
import { isNewerVersion } from '../../util/versions.ts';
import { HEADER_KINDS, KINDS, type Kind, parseKind } from '../kinds.ts';
import {
  BASE_PROFILE,
  type Exclusion,
  type ItemPattern,
  type NameReference,
  type Position,
  type Problem,
  type Profile,
  type SectionBody,
  type SourceOptions,
} from '../model.ts';
import { normalizeProfileName, normalizeUnicode } from '../names.ts';
import { HEADERLESS_KINDS, ITEM_ORIGINS, ONLY_KINDS } from '../patterns.ts';
import { createErrorAt } from '../problems.ts';
import { parseArguments, parseCondition } from './launch-directives.ts';

export interface Inheritance {
  recursive: Kind[];
  parent: Kind[];
}

interface Line extends Position {
  text: string;
  indent: number;
}

interface Setting extends Position {
  key: string;
  value: string;
  /** The unprocessed value. It is used for prose, in which `#` and `;` do not start a comment. */
  raw: string;
  rawColumn: number;
}

const BOOLEAN_VALUES: Record<string, boolean> = {
  true: true,
  yes: true,
  on: true,
  false: false,
  no: false,
  off: false,
};
const MAX_PATTERN_LENGTH = 800;
/** The options that change team files. */
const TEAM_OPTION_KEYS = ['commit', 'instructions', 'workspaces'];
const OPTION_KEYS = [...TEAM_OPTION_KEYS, 'default', 'budget', 'memory', 'requires'];
const PROFILE_KEYS = ['description', 'extends', 'only', 'exclude', 'unlist', 'memory', 'budget', 'when', 'args'];
/** The keys whose value is a list, which may continue on indented lines. */
const LIST_KEYS = ['workspaces', 'extends', 'only', 'exclude', 'unlist', 'when', 'args', 'recursive', 'parent'];
const INSTRUCTION_FILE_NAMES = ['CLAUDE.md', 'AGENTS.md'] as const;
const MEMORY_MODES = ['copy', 'empty', 'shared'] as const;

/** Lists the lines of `body` that are neither blank nor comments. */
export function listContentLines({ file, body, bodyLine }: SectionBody): Line[] {
  const lines = body
    .split('\n')
    .map((text, index) => ({ file, line: bodyLine + index, text: text.trim(), indent: text.search(/\S/) }));
  return lines.filter(({ text }) => text && !/^[#;]/.test(text));
}

export function parseOptions(section: SectionBody, problems: Problem[]): SourceOptions {
  const options: SourceOptions = {};
  for (const setting of parseSettings(section, OPTION_KEYS, problems)) {
    if (section.file.personal && TEAM_OPTION_KEYS.includes(setting.key)) {
      const message = `Only the team's source can set ${setting.key}.`;
      problems.push(createErrorAt(setting, message, 'Move this line to .context.aictx.'));
      continue;
    }
    if (setting.key === 'instructions') options.instructions = parseChoice(setting, INSTRUCTION_FILE_NAMES, problems);
    if (setting.key === 'requires') {
      const minVersion = parseRequiredVersion(setting, problems);
      if (!section.file.personal && !section.file.isPackaged) options.minVersion = minVersion;
    }
    if (setting.key === 'workspaces') options.workspaces = parseWorkspaces(setting, problems);
    if (setting.key === 'default') options.default = createProfileReference(setting, setting.value);
    if (setting.key === 'budget') options.budget = parseBudget(setting, problems);
    if (setting.key === 'memory') options.memory = parseChoice(setting, MEMORY_MODES, problems);
    if (setting.key !== 'commit') continue;
    const word = setting.value.toLowerCase();
    if (word === 'all' || Object.hasOwn(BOOLEAN_VALUES, word)) {
      options.commit = BOOLEAN_VALUES[word] ?? true;
      options.commitsSettings = word === 'all';
    } else parseChoice(setting, ['all', 'true', 'false'], problems);
  }
  return options;
}

function parseWorkspaces(setting: Setting, problems: Problem[]): SourceOptions['workspaces'] {
  const reportError = (message: string, hint: string): undefined =>
    void problems.push(createErrorAt(setting, message, hint));
  const patterns = splitList(setting.value).map((pattern) => pattern.replace(/^\.\/(?=.)|(?<=.)\/$/g, ''));
  const invalidPattern = patterns.find((pattern) => /(^|\/)\.{0,2}(\/|$)|^[!~]|[\\:{}]/.test(pattern));
  if (invalidPattern !== undefined)
    return reportError(
      `"${invalidPattern}" is not a directory below the project root.`,
      'Write relative paths with forward slashes, and without braces or "!", as in apps/*, tools/cli.',
    );
  return patterns.length > 0 ? { file: setting.file, line: setting.line, patterns } : undefined;
}

function parseRequiredVersion(setting: Setting, problems: Problem[]): string | undefined {
  const { version } = packageJson;
  const [, minVersion] = /^(?:>=|\^)?\s*v?(\d+(?:\.\d+){0,2})$/i.exec(setting.value) ?? [];
  if (minVersion === undefined) {
    problems.push(createErrorAt(setting, `"${setting.value}" is not a version.`, `Write it as requires = ${version}.`));
  } else if (isNewerVersion(minVersion, version)) {
    const message = `This source needs hatrack ${minVersion} or later, and this is ${version}.`;
    const hint =
      'Update hatrack the way that you installed it: npm install -g with the newer tarball or git URL, or the newer binary.';
    problems.push(createErrorAt(setting, message, hint));
  }
  return minVersion;
}

export function parseProfile(section: SectionBody, problems: Problem[]): Profile {
  const profile: Profile = { extends: [], exclude: [] };
  for (const setting of parseSettings(section, PROFILE_KEYS, problems)) {
    if (setting.key === 'description') profile.description = stripQuotes(setting.raw);
    if (setting.key === 'memory') profile.memory = createProfileReference(setting, setting.value);
    if (setting.key === 'budget') profile.budget = parseBudget(setting, problems);
    if (setting.key === 'only') profile.only ??= { file: setting.file, line: setting.line, patterns: [] };
    if (setting.key === 'args') {
      const words = parseArguments(setting, setting.raw, problems);
      profile.args = [...(profile.args ?? []), { file: setting.file, line: setting.line, words }];
    }
    let end = 0;
    for (const word of splitList(setting.value)) {
      const start = setting.raw.indexOf(word, end);
      if (start >= 0) end = start + word.length;
      const column = start < 0 ? undefined : setting.rawColumn + start;
      if (setting.key === 'extends') profile.extends.push(createProfileReference(setting, word));
      if (setting.key === 'only') profile.only?.patterns.push(...parsePattern({ ...setting, column }, word, problems));
      if (setting.key === 'when')
        profile.when = [...(profile.when ?? []), ...parseCondition({ ...setting, column }, word, problems)];
      if (setting.key === 'exclude' || setting.key === 'unlist')
        profile.exclude.push(...parsePattern({ ...setting, column }, word, problems));
    }
  }
  return profile;
}

export function parseInheritance(section: SectionBody, problems: Problem[]): Inheritance {
  const inheritance: Inheritance = { recursive: [], parent: [] };
  for (const setting of parseSettings(section, ['recursive', 'parent'], problems)) {
    const kinds = splitList(setting.value).flatMap((word) => parseKindOrReport(setting, word, problems) ?? []);
    inheritance[setting.key as keyof Inheritance].push(...new Set(kinds));
  }
  return inheritance;
}

export function parseExclusions(section: SectionBody, problems: Problem[]): Exclusion[] {
  return listContentLines(section).flatMap(({ file, line, text }) => {
    const [word = '', ...rest] = stripComment(text)
      .replace(/^\[|\]$/g, '')
      .split(':');
    const kind = parseKindOrReport({ file, line }, word, problems);
    if (!kind) return [];
    const name = KINDS[kind].name === 'none' ? '' : rest.pop()?.trim();
    if (name === undefined || rest.length > 1) {
      problems.push(createErrorAt({ file, line }, 'This line names no section.', 'Write it as kind:profile:name.'));
      return [];
    }
    return (rest[0] || BASE_PROFILE)
      .split(',')
      .map((profile) => ({ file, line, kind, name: normalizeUnicode(name), profile: normalizeProfileName(profile) }));
  });
}

/** Each continuation line of a list becomes another setting with the list's key. */
function parseSettings(section: SectionBody, keys: string[], problems: Problem[]): Setting[] {
  const settings: Setting[] = [];
  let openList: { key: string; indent: number } | undefined;
  for (const { file, line, text, indent } of listContentLines(section)) {
    const addSetting = (key: string, raw: string): void => {
      const rawColumn = indent + text.length - raw.length + 1;
      settings.push({ file, line, key, raw, rawColumn, value: stripQuotes(stripComment(raw)).trim() });
    };
    const separatorIndex = text.search(/[=:]/);
    const key = (separatorIndex < 0 ? text : text.slice(0, separatorIndex)).trim().toLowerCase();
    // Settings may be indented too, and a misspelled key must not pass for a list element.
    const isSetting = (separatorIndex >= 0 && keys.includes(key)) || /^[\w-]+\s*=/.test(text);
    if (openList && indent > openList.indent && !isSetting) {
      addSetting(openList.key, text);
      continue;
    }
    openList = keys.includes(key) && LIST_KEYS.includes(key) ? { key, indent } : undefined;
    if (!keys.includes(key)) {
      const hint = suggestName(key, keys, `This section takes ${keys.join(', ')}.`);
      problems.push(createErrorAt({ file, line }, `Unknown option "${key}".`, hint));
    } else if (separatorIndex < 0) {
      problems.push(createErrorAt({ file, line }, `"${key}" has no value.`, `Write it as ${key} = value.`));
    } else {
      addSetting(key, text.slice(separatorIndex + 1).trim());
    }
  }
  return settings;
}

/**
 * Removes a trailing comment as in an INI file, except that `#` and `;` start one only after whitespace and outside
 * quotes.
 */
function stripComment(text: string): string {
  const literalText = /(?<![^\s,[])("[^"]*"|'[^']*')|(?<=[^\s\\])[#;]/g;
  // The appended `;` prevents ini from parsing a list of quoted names as one quoted value.
  return parseIniValue(`${text.replace(literalText, (match) => match.replace(/[#;]/g, '\\$&'))} ;`);
}

function stripQuotes(text: string): string {
  return text.replace(/^(["'])([^"']*)\1$/, '$2');
}

function splitList(value: string): string[] {
  const words = value.replace(/^\[(.*)\]$/, '$1').split(',');
  return words.map((word) => word.trim().replace(/^["']|["']$/g, '')).filter(Boolean);
}

function createProfileReference({ file, line }: Position, name: string): NameReference {
  return { file, line, name: normalizeProfileName(name) };
}

/** `extraKinds` are listed in the hint only. */
function parseKindOrReport(
  position: Position,
  word: string,
  problems: Problem[],
  extraKinds: readonly string[] = [],
): Kind | undefined {
  const kind = parseKind(word);
  if (kind) return kind;
  const validKinds = [...HEADER_KINDS, ...extraKinds];
  const hint = suggestName(word.trim(), validKinds, `The kinds are ${validKinds.join(', ')}.`);
  problems.push(createErrorAt(position, `Unknown kind "${word.trim()}".`, hint));
  return undefined;
}

function parsePattern({ file, line, column, key }: Setting, text: string, problems: Problem[]): ItemPattern[] {
  const reportError = (message: string, hint: string): [] => {
    problems.push(createErrorAt({ file, line, column }, message, hint));
    return [];
  };
  const isNegated = text.startsWith('!');
  const fields = text
    .replace(/^!/, '')
    .split(':')
    .map((field) => field.trim());
  const origin = ITEM_ORIGINS.find((candidate) => candidate === fields[0]?.toLowerCase());
  if (origin && fields.length < 3)
    return reportError(`"${text}" names no item.`, `Write ${origin}:kind:name, as in ${origin}:skill:*.`);
  const [word = '', ...parts] = fields.slice(origin ? 1 : 0);
  const name = normalizeUnicode(parts.join(':').replace(/^["']|["']$/g, ''));
  const headerlessKind = HEADERLESS_KINDS.find((candidate) =>
    [candidate, `${candidate}s`].includes(word.toLowerCase()),
  );
  const kind = headerlessKind ?? parseKindOrReport({ file, line, column }, word, problems, HEADERLESS_KINDS);
  if (!kind) return [];
  if (!name || parts.includes('') || /\s!?\w+:/.test(name) || kind === 'settings' || kind === 'memory')
    return reportError(
      `"${text}" names no item.`,
      'Write kind:name with commas between, as in mcp:github, skill:*, !skill:pdf.',
    );
  if (kind === 'tool' && name.includes('('))
    return reportError('exclude takes only whole tools.', `Write ${name} in permissions.deny, under [settings].`);
  if (/\{[^}]*$/.test(name))
    return reportError('Brace expansion is not supported here.', `Write each in full, as in ${kind}:a, ${kind}:b.`);
  if (name.length > MAX_PATTERN_LENGTH)
    return reportError(`This name is longer than the limit of ${MAX_PATTERN_LENGTH} characters.`, 'Shorten it.');
  if (key === 'unlist' && kind !== 'skill' && kind !== 'command')
    return reportError('Only a skill or a command can be unlisted.', `Move ${text} to exclude.`);
  if (key !== 'only') return [{ file, line, column, kind, name, origin, isNegated, isUnlisting: key === 'unlist' }];
  if (isNegated) return reportError('only takes no negated pattern.', `Move ${text.slice(1)} to exclude.`);
  if (!ONLY_KINDS.includes(kind) || (origin ?? 'user') !== 'user')
    return reportError(
      `only takes the user's ${ONLY_KINDS.join(', ')} items, and ${text} is none of those.`,
      'Remove it: only does not hide it. Use exclude for other kinds and origins.',
    );
  return [{ file, line, column, kind, name, origin: 'user', isNegated: true, isFromOnly: true }];
}

function parseBudget(setting: Setting, problems: Problem[]): Profile['budget'] {
  const match = /^(\d+|\d{1,3}(?:[,_ ]\d{3})+)(k?)$/i.exec(setting.value);
  if (match) {
    const tokens = Number((match[1] as string).replace(/\D/g, '')) * (match[2] ? 1000 : 1);
    return { file: setting.file, line: setting.line, tokens };
  }
  problems.push(
    createErrorAt(
      setting,
      `The budget "${setting.value}" is not a whole number of tokens.`,
      'Write it as budget = 4000.',
    ),
  );
  return undefined;
}

function parseChoice<T extends string>(setting: Setting, choices: readonly T[], problems: Problem[]): T | undefined {
  const choice = choices.find((candidate) => candidate.toLowerCase() === setting.value.toLowerCase());
  if (choice) return choice;
  const hint = suggestName(setting.value, choices, `Use one of ${choices.join(', ')}.`);
  problems.push(createErrorAt(setting, `${setting.key} cannot be "${setting.value}".`, hint));
  return undefined;
}

/** Lists the valid settings of an `[options]` or `[profile:…]` section, for an edit. */
export function listSettings(section: SectionBody, type: 'options' | 'profile'): Setting[] {
  return parseSettings(section, type === 'options' ? OPTION_KEYS : PROFILE_KEYS, []);
}
