import { posix } from 'node:path';
import {
  applyCloneEntries,
  type Clone,
  compileCloneProfile,
  resolveCloneSession,
} from '../../deploy/clone-sessions.ts';
import { type LoadedSource, loadIncludedSource } from '../../load/load-source.ts';
import { isTeamLayer } from '../../ownership/layers.ts';
import { EMPTY_TREE } from '../../session/clone-tree.ts';
import type { EffectiveSession } from '../../session/model.ts';
import { BASE_PROFILE, type IncludePatch, type NameReference, type Problem, type Source } from '../../source/model.ts';
import { createErrorAt } from '../../source/problems.ts';
import { listProfileLayers } from '../../source/profiles.ts';
import { type GitAddress, parseGitAddress } from '../../source/syntax/git-address.ts';
import { UsageError } from '../../util/errors.ts';
import { SOURCE_FILE_NAME } from '../../util/file-names.ts';
import { quoteShellWord } from '../../util/text.ts';
import { createFileError } from './drift.ts';
import { findPolicyViolations } from './policy-violations.ts';

const PLAIN_CLONE = 'a clone without hatrack';
const PREFIXED_SPECIFIER = /^(npm|builtin)\s*:\s*/i;

/** Reports each of `specifiers` that `source` does not include, and each guard of one that is not in force. */
export function findUnmetRequirements(clone: Clone, source: LoadedSource, specifiers: string[]): Problem[] {
  const teamLines = source.includes.filter(({ file }) => !file.personal);
  return [...new Set(specifiers)].flatMap((specifier) => {
    const lines = teamLines.filter(createLineMatcher(specifier));
    if (lines.length === 0) return { ...createMissingIncludeError(specifier), ...buildRefHint(teamLines, specifier) };
    return lines.flatMap((line) => findLostGuards(clone, source, line, specifier));
  });
}

export function createMissingIncludeError(specifier: string): Problem {
  const message = `The team's source does not include ${specifier}, which is required.`;
  // `add` would convert a shorthand, or a path from the working directory, to a line that `specifier` does not match.
  const hint =
    parseGitAddress(specifier) || PREFIXED_SPECIFIER.test(specifier)
      ? `Run hatrack add ${quoteShellWord(specifier)}.`
      : 'Add the line under [include]. --require reads this value as a path from the root. For a repository, pass its whole address, such as github:owner/repo.';
  return createFileError(SOURCE_FILE_NAME, message, hint);
}

/** Returns a hint if one of `lines` differs from `specifier` only in its ref, because `add` would keep both refs. */
function buildRefHint(lines: NameReference[], specifier: string): { hint: string } | undefined {
  const required = parseGitAddress(specifier);
  if (!required || 'message' in required || !required.ref) return undefined;
  const line = lines.filter(({ file }) => !file.isPackaged).find(createLineMatcher(specifier, true));
  return (
    line && { hint: `Run hatrack update ${quoteShellWord(getLineText(line))} --to ${quoteShellWord(required.ref)}.` }
  );
}

function getLineText({ name }: NameReference): string {
  return name.replace(/^(["'])(.*)\1$/, '$2');
}

/**
 * Matches whole names, since any repository can contain a part of one. An address without a ref matches every ref, and
 * one without a plugin matches every plugin.
 */
function createLineMatcher(specifier: string, ignoresRef = false): (line: NameReference) => boolean {
  const required = parseGitAddress(specifier);
  if (required && 'message' in required) throw new UsageError(`--require: ${required.message}`, [required.hint]);
  const getRepositoryKey = ({ url, path }: GitAddress): string => `${url.replace(/\.git$/, '')}#${path}`;
  const getPathKey = (text: string, directory: string): string =>
    PREFIXED_SPECIFIER.test(text)
      ? text.replace(PREFIXED_SPECIFIER, (_, scheme: string) => `${scheme.toLowerCase()}:`)
      : `/${posix.join(directory, text.replaceAll('\\', '/'), '.')}`;
  return (line) => {
    const { file } = line;
    const text = getLineText(line);
    const address = parseGitAddress(text);
    if (address || required) {
      if (!address || !required || 'message' in address) return false;
      return (
        getRepositoryKey(address) === getRepositoryKey(required) &&
        [address.plugin, undefined].includes(required.plugin) &&
        (ignoresRef || [address.ref, undefined].includes(required.ref))
      );
    }
    // A path in a package is not a path in this repository.
    if (file.isPackaged && !PREFIXED_SPECIFIER.test(text)) return false;
    return getPathKey(text, file.directory) === getPathKey(specifier, '.');
  };
}

/**
 * Compares each session of the project with the session that the include gives an otherwise empty repository, so the
 * result does not depend on how a guard was lost.
 */
function findLostGuards(clone: Clone, source: LoadedSource, line: NameReference, specifier: string): Problem[] {
  const { workspace } = clone;
  const { project } = workspace;
  const includedSource = loadIncludedSource(project, workspace.discovery, source, line);
  // The project's options decide which outputs are committed, unless the include commits its guards.
  const commitOptions = includedSource.options.commitsSettings && { commit: true, commitsSettings: true };
  const policy = { ...includedSource, options: { ...source.options, ...commitOptions } };
  const resolveActual = createSessionResolver(clone, source);
  const resolveExpected = createSessionResolver({ ...clone, files: EMPTY_TREE }, policy);

  const profilesByViolation = new Map<string, Set<string>>();
  for (const name of [...source.profiles.keys(), PLAIN_CLONE]) {
    // A profile of the include keeps the waivers that the include declares for it. No other profile inherits them.
    const expectedNames =
      name === PLAIN_CLONE || policy.profiles.has(name)
        ? [name]
        : listProfileLayers(source, [name]).filter((layer) => policy.profiles.has(layer));
    for (const expectedName of expectedNames)
      for (const violation of findPolicyViolations(resolveExpected(expectedName), resolveActual(name), workspace))
        profilesByViolation.getOrInsert(JSON.stringify(violation), new Set()).add(name);
  }
  if (profilesByViolation.size === 0) return [];

  // A patch is a cause if the include loses the guard with that patch alone.
  const listLostGuards = (patch: IncludePatch): string[] => {
    const patchedSource = loadIncludedSource(project, workspace.discovery, source, line, patch);
    const resolvePatched = createSessionResolver(
      { ...clone, files: EMPTY_TREE },
      { ...patchedSource, options: policy.options },
    );
    return [...policy.profiles.keys()]
      .flatMap((name) =>
        findPolicyViolations(
          resolveExpected(name),
          resolvePatched(patchedSource.profiles.has(name) ? name : BASE_PROFILE),
          workspace,
        ),
      )
      .map(({ guard }) => guard);
  };
  const includedLabels = new Set(includedSource.sections.map(({ file }) => file.patchSet?.label));
  const lostGuardsByPatch = new Map(
    source.patchSets
      .filter(({ label, isPersonal }) => !isPersonal && includedLabels.has(label))
      .flatMap(({ patches }) => [...patches.values()].map((patch) => [patch.label, listLostGuards(patch)] as const)),
  );
  return [...profilesByViolation].map(([violation, names]) => {
    const { guard, cause } = JSON.parse(violation);
    const patchLabels = [...lostGuardsByPatch].flatMap(([label, guards]) => (guards.includes(guard) ? label : []));
    const patchHint = patchLabels.length > 0 ? `Check the patches ${patchLabels.join(', ')}. ` : '';
    const hint = `${patchHint}Remove the cause, or make the change in ${specifier}.`;
    const message = `The ${guard} of ${specifier} is not in force in ${[...names].join(', ')}, because ${cause}.`;
    return createErrorAt(findEditableLine(line), message, hint);
  });
}

/** Returns a memoized function that resolves the session of a profile, or of `PLAIN_CLONE`. */
function createSessionResolver(clone: Clone, source: Source): (name: string) => EffectiveSession {
  const sessions = new Map<string, EffectiveSession>();
  return (name) =>
    sessions.getOrInsertComputed(name, () => {
      const { entries } = compileCloneProfile(clone, source, name === PLAIN_CLONE ? BASE_PROFILE : name);
      return resolveCloneSession(
        applyCloneEntries(clone, name === PLAIN_CLONE ? entries.filter(isTeamLayer) : entries),
      );
    });
}

function findEditableLine(line: NameReference): NameReference {
  return line.file.isPackaged && line.file.includedBy ? findEditableLine(line.file.includedBy) : line;
}
