import { findNearestName, getEditDistance } from '../../util/suggestions.ts';
import { HEADER_KINDS, KINDS, type Kind } from '../kinds.ts';
import { BASE_PROFILE } from '../model.ts';
import {
  findFileNameError,
  findPathError,
  findProfileNameError,
  isProfileNameLike,
  normalizeProfileName,
  normalizeUnicode,
} from '../names.ts';

const DIRECTIVES = ['options', 'inherit', 'exclude'] as const;
const STANDALONE_KEYWORDS = [...DIRECTIVES, 'include', 'settings'];
const PREFIX_KEYWORDS: string[] = [...HEADER_KINDS, 'profile', 'expect'];
const ESCAPE_HINT = 'To keep the line as text, put a backslash before it.';

/** The profiles of each list that has been validated. A large source repeats a few lists in thousands of headers. */
const validProfileLists = new Map<string | undefined, string[]>();
/** The single-word headers that were found to be neither prose nor a misspelled keyword. Each scope repeats them. */
const profileWords = new Set<string>();

export type Header =
  | { type: 'section'; kind: Kind; profiles: string[]; name: string }
  | { type: (typeof DIRECTIVES)[number] }
  | { type: 'profile' | 'include' | 'expect'; profiles: string[] }
  | { type: 'invalid'; message: string; hint: string };

/** Parses `content`, the text between the brackets. Returns undefined if the line is ordinary text. */
export function parseHeader(content: string): Header | undefined {
  const rest = content.split(':').map((part) => part.trim());
  const first = rest.shift() as string;
  const word = first.toLowerCase();
  const kind = HEADER_KINDS[HEADER_KINDS.indexOf(word as Kind)];
  if (kind) return parseSectionHeader(kind, rest);
  // A space between words, as in [include: the logs], indicates prose.
  if ((word === 'include' || word === 'expect') && !/[^\s,]\s+[^\s,]/.test(rest.join())) {
    if (rest.length > 1)
      return createInvalidHeader(`This ${word} header has too many parts.`, `Write it as [${word}:profile].`);
    return parseProfileList(rest[0], (profiles) => ({ type: word, profiles }));
  }
  if (word === 'profile') {
    if (rest.length !== 1)
      return createInvalidHeader('[profile] needs one profile name.', 'Write it as [profile:debug].');
    return parseProfileList(rest[0], (profiles) => ({ type: 'profile', profiles }));
  }
  return rest.length === 0 ? parseSingleWordHeader(word) : parseUnknownKind(first, rest, content);
}

export function formatHeader({ kind, profiles, name }: { kind: Kind; profiles: string[]; name: string }): string {
  if (kind === 'text') return profiles.join(',');
  const profileList = profiles.map((profile) => (profile === BASE_PROFILE ? '_always' : profile)).join(',');
  return name ? `${kind}:${profileList}:${name}` : `${kind}:${profileList}`;
}

function parseSingleWordHeader(word: string): Header | undefined {
  const directive = DIRECTIVES.find((keyword) => keyword === word);
  if (directive) return { type: directive };
  const createHeader = (profiles: string[]): Header => ({ type: 'section', kind: 'text', profiles, name: '' });
  if (profileWords.has(word)) return parseProfileList(word, createHeader);
  const parts = word.split(',').map((part) => part.trim());
  const isListOfNumbers = parts.length > 1 && parts.every((part) => /^[\d.]+$/.test(part));
  if (isListOfNumbers || !parts.every(isProfileNameLike)) return undefined;
  const intendedKeyword = STANDALONE_KEYWORDS.find(
    (keyword) => Math.abs(keyword.length - word.length) < 2 && getEditDistance(word, keyword) === 1,
  );
  if (intendedKeyword)
    return createInvalidHeader(`Unknown section [${word}].`, `Did you mean [${intendedKeyword}]? ${ESCAPE_HINT}`);
  profileWords.add(word);
  return parseProfileList(word, createHeader);
}

function parseUnknownKind(word: string, rest: string[], content: string): Header | undefined {
  if (!/^[a-z]+$/i.test(word)) return undefined;
  const nearestKeyword = findNearestName(word, PREFIX_KEYWORDS);
  const hasSpaces = /\s/.test(content.trim());
  const isProse =
    rest.some((part) => /\s|^\/\//.test(part)) ||
    (hasSpaces && (!nearestKeyword || getEditDistance(word.toLowerCase(), nearestKeyword) > 1));
  if (isProse) return undefined;
  const hint = nearestKeyword
    ? `Did you mean [${[nearestKeyword, ...rest].join(':')}]?`
    : `The kinds are ${PREFIX_KEYWORDS.join(', ')}. ${ESCAPE_HINT}`;
  return createInvalidHeader(`Unknown kind of section "${word}".`, hint);
}

function parseSectionHeader(kind: Kind, parts: string[]): Header {
  const nameFormat = KINDS[kind].name;
  const maxPartCount = nameFormat === 'none' ? 1 : 2;
  const namePlaceholder = kind === 'hook' ? 'Event' : 'name';
  const syntax = nameFormat === 'none' ? `[${kind}:profile]` : `[${kind}:profile:${namePlaceholder}]`;
  if (parts.length > maxPartCount) {
    const nestingHint = nameFormat === 'nested' ? ' Nest a name with "/".' : '';
    return createInvalidHeader(`This ${kind} header has too many parts.`, `Write it as ${syntax}.${nestingHint}`);
  }
  const name = nameFormat === 'none' ? '' : normalizeUnicode(parts.at(-1) ?? '');
  if (nameFormat !== 'none') {
    if (!name) return createInvalidHeader(`This ${kind} has no name.`, `Write it as ${syntax}. ${ESCAPE_HINT}`);
    const nameError = nameFormat === 'nested' ? findPathError(name) : findFileNameError(name);
    if (nameError)
      return createInvalidHeader(
        `The name "${name}" ${nameError}.`,
        'Use a name that is a safe file name on Linux, macOS and Windows.',
      );
  }
  return parseProfileList(parts.length === maxPartCount ? parts[0] : '', (profiles) => ({
    type: 'section',
    kind,
    profiles,
    name,
  }));
}

function parseProfileList(list: string | undefined, createHeader: (profiles: string[]) => Header): Header {
  const knownProfiles = validProfileLists.get(list);
  if (knownProfiles) return createHeader(knownProfiles.slice());
  const profiles = [...new Set((list || BASE_PROFILE).split(',').map(normalizeProfileName))];
  for (const profile of profiles) {
    const nameError = findProfileNameError(profile);
    if (nameError)
      return createInvalidHeader(`The profile name "${profile}" ${nameError}.`, `Choose another name. ${ESCAPE_HINT}`);
  }
  validProfileLists.set(list, [...profiles]);
  return createHeader(profiles);
}

function createInvalidHeader(message: string, hint: string): Header {
  return { type: 'invalid', message, hint };
}
