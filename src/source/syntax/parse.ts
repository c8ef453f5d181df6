import { isInstructionKind, KINDS } from '../kinds.ts';
import type {
  Exclusion,
  Expectation,
  NameReference,
  Problem,
  Profile,
  Section,
  SourceFile,
  SourceOptions,
} from '../model.ts';
import { createErrorAt, createWarningAt } from '../problems.ts';
import { findOverlongChain } from '../profiles.ts';
import { parseData } from './data.ts';
import {
  type Inheritance,
  listContentLines,
  parseExclusions,
  parseInheritance,
  parseOptions,
  parseProfile,
} from './directives.ts';
import { parseExpectations } from './expectations.ts';
import { formatHeader } from './header.ts';
import { type RawSection, splitSource } from './split.ts';

/** The declarations of one source file. */
export interface ParsedSource {
  sections: Section[];
  profiles: [name: string, Profile][];
  options: SourceOptions;
  includes: (NameReference & { profiles: string[] })[];
  inheritance: Inheritance;
  exclusions: Exclusion[];
  expectations: Expectation[];
  /** A header, or the body of a settings or hook section, is invalid. */
  hasUnknownGuards?: boolean;
}

/**
 * The profile count at which `extends` chains are first checked, so that a huge chain is rejected before the rest of
 * the file is parsed. The count doubles after each check, so the total cost is linear.
 */
const FIRST_CHAIN_CHECK_COUNT = 1000;

export function createEmptyParsedSource(): ParsedSource {
  return {
    sections: [],
    profiles: [],
    options: {},
    includes: [],
    inheritance: { recursive: [], parent: [] },
    exclusions: [],
    expectations: [],
  };
}

export function parseSource(file: SourceFile, scope: string, problems: Problem[]): ParsedSource {
  const parsed = createEmptyParsedSource();
  let nextCheckCount = FIRST_CHAIN_CHECK_COUNT;
  for (const rawSection of splitSource(file, problems)) {
    const { header } = rawSection;
    switch (header.type) {
      case 'invalid':
        problems.push(createErrorAt(rawSection, header.message, header.hint));
        parsed.hasUnknownGuards = true;
        break;
      case 'section': {
        const problemCount = problems.length;
        parsed.sections.push(parseSection(rawSection, header, scope, problems));
        if (problems.length > problemCount && ['settings', 'hook'].includes(header.kind))
          parsed.hasUnknownGuards = true;
        break;
      }
      case 'profile': {
        const profile = parseProfile(rawSection, problems);
        for (const name of header.profiles) parsed.profiles.push([name, profile]);
        if (parsed.profiles.length < nextCheckCount) break;
        nextCheckCount *= 2;
        const chainError = findOverlongChain(parsed.profiles);
        if (!chainError) break;
        problems.push(chainError);
        return createEmptyParsedSource();
      }
      case 'options':
        Object.assign(parsed.options, parseFileOptions(rawSection, problems));
        break;
      case 'include':
        for (const { line, text } of listContentLines(rawSection))
          parsed.includes.push({ file, line, name: text, profiles: header.profiles });
        break;
      case 'inherit': {
        const { recursive, parent } = parseInheritance(rawSection, problems);
        parsed.inheritance.recursive.push(...recursive);
        parsed.inheritance.parent.push(...parent);
        break;
      }
      case 'expect':
        parsed.expectations = parsed.expectations.concat(parseExpectations(rawSection, header.profiles, problems));
        if (scope)
          problems.push(
            createWarningAt(rawSection, '[expect] has no effect in a scope.', 'Move it to the root source.'),
          );
        break;
      case 'exclude':
        for (const exclusion of parseExclusions(rawSection, problems)) parsed.exclusions.push(exclusion);
    }
  }
  return parsed;
}

/** A package that a personal source includes may set the team's options for its team users, so those are ignored there. */
function parseFileOptions(rawSection: RawSection, problems: Problem[]): SourceOptions {
  const { file } = rawSection;
  if (!file.isPackaged || !file.personal) return parseOptions(rawSection, problems);
  const { commit, commitsSettings, workspaces, instructions, ...options } = parseOptions(
    { ...rawSection, file: { ...file, personal: false } },
    problems,
  );
  return options;
}

function parseSection(
  rawSection: RawSection,
  header: Pick<Section, 'kind' | 'profiles' | 'name'>,
  scope: string,
  problems: Problem[],
): Section {
  const { kind, profiles, name } = header;
  const { file, line, body, bodyLine } = rawSection;
  const section: Section = { kind, profiles, name, header: formatHeader(header), scope, file, line, body, bodyLine };
  if (body) {
    if (KINDS[kind].body === 'data') section.data = parseData(rawSection, problems);
  } else if (!isInstructionKind(kind) && kind !== 'settings') {
    problems.push(
      createErrorAt(
        rawSection,
        `The ${kind} "${name}" is empty.`,
        'Write its body below the header, or remove the header.',
      ),
    );
  }
  return section;
}
