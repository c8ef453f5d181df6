import { LSP_PLUGIN, TEAM_SETTINGS_PATH } from '../claude/project-paths.ts';
import { checkHookEntries, checkHookEvent, findHookEvent } from '../claude/schema/hooks.ts';
import { findIneffectiveHooks, findIneffectiveSettings } from '../claude/schema/ineffective-settings.ts';
import type { ValidationIssue } from '../claude/schema/issues.ts';
import { checkLanguageServer } from '../claude/schema/language-servers.ts';
import { checkProjectSettings } from '../claude/schema/project-settings.ts';
import { checkServer } from '../claude/schema/servers.ts';
import { checkSettings } from '../claude/schema/settings.ts';
import { getHookEntries, replacesLowerLayer } from '../claude/settings-merge.ts';
import { containsEndMarker } from '../documents/markers.ts';
import { isInstructionKind, type Kind } from '../source/kinds.ts';
import type { Problem, Section, Source } from '../source/model.ts';
import { createErrorAt, createWarningAt } from '../source/problems.ts';
import { resolveProfile, resolveTeamBase } from '../source/resolve.ts';
import { getBlockId } from '../source/section-identity.ts';
import { findValuePosition } from '../source/syntax/data.ts';
import { getValueAt, isObject, type KeyPath } from '../util/json.ts';
import { checkPluginDependencies } from './plugin-dependencies.ts';
import { checkWorkspaceRules } from './workspace-rules.ts';

const BODY_CHECKS: Partial<Record<Kind, (section: Section) => ValidationIssue[]>> = {
  mcp: ({ data }) => checkServer(data),
  lsp: ({ data }) => checkLanguageServer(data),
  settings: ({ data, file }) => [
    ...checkSettings(data ?? {}),
    ...checkProjectSettings(data),
    ...downgradeIfPackaged(file, findIneffectiveSettings(data)),
  ],
  hook: (section) => {
    const event = findHookEvent(section.name) ?? section.name;
    const entries = getHookEntries(section);
    const issues = [
      ...checkHookEntries(event, entries),
      ...downgradeIfPackaged(section.file, findIneffectiveHooks(event, entries)),
    ];
    return Array.isArray(section.data) ? issues : issues.map((issue) => ({ ...issue, path: issue.path.slice(1) }));
  },
};

/** The user cannot edit a published source, so `issues` that leave its other content working are warnings. */
function downgradeIfPackaged({ isPackaged }: Section['file'], issues: ValidationIssue[]): ValidationIssue[] {
  return isPackaged ? issues.map((issue) => ({ ...issue, isWarning: true })) : issues;
}

/** Returns a problem for each part of `source` that the client would ignore or reject. */
export function validateSource(source: Source): Problem[] {
  const isSetByLowerLayer = createLowerLayerTest(source);
  const sectionProblems = source.sections.flatMap((section) => {
    const issues = section.data === undefined ? [] : (BODY_CHECKS[section.kind]?.(section) ?? []);
    // A section may set part of an object, such as `statusLine.padding`, if a lower layer sets the required keys.
    const bodyIssues = issues.filter(
      ({ missingPath }) => !(missingPath && section.kind === 'settings' && isSetByLowerLayer(section, missingPath)),
    );
    return [
      ...checkSectionIdentity(section).map((issue) => toProblem(issue, section)),
      ...bodyIssues.map((issue) => toProblem(issue, findValuePosition(section, issue.path))),
    ];
  });
  return [
    ...sectionProblems,
    ...checkCommittedHooks(source),
    ...checkWorkspaceRules(source),
    ...checkPluginDependencies(source),
  ];
}

/** Rejects exclusions of base hooks under `commit = all`: they run from the team settings, where no mask applies. */
function checkCommittedHooks(source: Source): Problem[] {
  if (!source.options.commitsSettings) return [];
  const committedHooks = resolveTeamBase(source).sections.filter(({ kind }) => kind === 'hook');
  const canExcludeHooks =
    source.exclusions.length > 0 ||
    source.profiles.values().some(({ exclude }) => exclude.some(({ kind }) => kind === 'hook'));
  if (committedHooks.length === 0 || !canExcludeHooks) return [];
  return [...source.profiles.keys()].flatMap((profile) => {
    const { excluded } = resolveProfile(source, [profile]);
    return committedHooks.flatMap((section) => {
      const line = excluded.get(section);
      const message = `[${section.header}] is committed in ${TEAM_SETTINGS_PATH}, and Claude Code cannot hide one hook there.`;
      return line ? createErrorAt(line, message, 'Move the hook from base into the profiles that need it.') : [];
    });
  });
}

/** Returns a predicate for whether, in every profile of a settings `section`, an earlier section sets `keyPath`. */
function createLowerLayerTest(source: Source): (section: Section, keyPath: KeyPath) => boolean {
  const indexesByProfile = new Map<string, Map<Section, number>>();
  const getSectionIndexes = (profile: string): Map<Section, number> =>
    indexesByProfile.getOrInsertComputed(
      profile,
      () => new Map(resolveProfile(source, [profile]).sections.map((section, index) => [section, index])),
    );
  let sectionsByKeyPath: Map<string, Section[]> | undefined;
  return (section, keyPath) => {
    const parentPaths = keyPath.map((_, length) => keyPath.slice(0, length).map(String));
    const isReplacement = parentPaths.some((keys) => replacesLowerLayer(keys, getValueAt(section.data, keys)));
    if (section.profiles.length === 0 || isReplacement) return false;
    sectionsByKeyPath ??= indexSettingsByKeyPath(source.sections);
    const candidates = sectionsByKeyPath.get(JSON.stringify(keyPath)) ?? [];
    return section.profiles
      .map(getSectionIndexes)
      .every((indexes) => candidates.some((other) => (indexes.get(other) ?? Infinity) < (indexes.get(section) ?? 0)));
  };
}

/** Maps each JSON-encoded key path to the settings sections that set it. Array elements merge whole, so are not indexed. */
function indexSettingsByKeyPath(sections: Section[]): Map<string, Section[]> {
  const sectionsByKeyPath = new Map<string, Section[]>();
  const indexValue = (section: Section, value: unknown, keys: string[]): void => {
    sectionsByKeyPath.getOrInsertComputed(JSON.stringify(keys), () => []).push(section);
    if (isObject(value)) for (const [key, child] of Object.entries(value)) indexValue(section, child, [...keys, key]);
  };
  for (const section of sections) if (section.kind === 'settings') indexValue(section, section.data, []);
  return sectionsByKeyPath;
}

/** Checks that the name of `section` is valid, and that its body does not contain the end marker of its own block. */
function checkSectionIdentity(section: Section): ValidationIssue[] {
  const { kind, name, body } = section;
  if (kind === 'hook') return findHookEvent(name) ? [] : checkHookEvent(name);
  const isReserved =
    (kind === 'skill' && name.toLowerCase() === LSP_PLUGIN) || (kind === 'rule' && /^hatrack(\.local)?$/i.test(name));
  if (isReserved)
    return [{ path: [], message: `The name "${name}" is reserved for hatrack.`, hint: `Rename this ${kind}.` }];
  if (!isInstructionKind(kind) || !body.includes('<!--') || !containsEndMarker(getBlockId(section), body)) return [];
  const message = 'This section contains the marker that would end its own block.';
  return [{ path: [], message, hint: 'Remove the marker, or change a word in it.' }];
}

function toProblem(
  { message, hint, isWarning }: ValidationIssue,
  position: Parameters<typeof createErrorAt>[0],
): Problem {
  return (isWarning ? createWarningAt : createErrorAt)(position, message, hint);
}
