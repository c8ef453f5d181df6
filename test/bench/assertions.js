// Verifies the output of every timed run, so that an incomplete run cannot produce a measurement.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { findMarkers, getOtherProfile, getProfileMarkers } from './workload.js';

/** Lists the files at or under `path`. Follows symlinks, because some tools link their outputs. */
export function listFiles(path) {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats?.isFile() ? [path] : [];
  return readdirSync(path, { withFileTypes: true }).flatMap((entry) =>
    entry.isFile() ? join(path, entry.name) : listFiles(join(path, entry.name)),
  );
}

function readMarkers(sandbox, paths) {
  const files = paths.flatMap((path) => listFiles(sandbox.resolvePath(path)));
  const textFiles = files.filter((file) => /\.(md|json|aictx)$/.test(file));
  return new Set(textFiles.flatMap((file) => findMarkers(readFileSync(file, 'utf8'))));
}

/** Throws if the iterable `values` has an element. */
export function assertEmpty(description, values) {
  const list = [...values];
  if (list.length > 0) throw new Error(`${description}: ${list.length}, including ${list.slice(0, 3).join(', ')}`);
}

/** Asserts that the files that Claude Code reads have every marker of `profile`, and none of the other profile. */
export function assertDeployed({ name, retainsOldServers }, sandbox, workload, profile) {
  const scopeOutputs = workload.scopes.map((scope) => `${scope.path}/CLAUDE.md`);
  const rootOutputs = ['CLAUDE.md', 'CLAUDE.local.md', '.claude', '.mcp.json', join(sandbox.home, '.claude.json')];
  const otherProfile = getOtherProfile(profile);
  const actual = readMarkers(sandbox, [...rootOutputs, ...scopeOutputs]);
  const expected = getProfileMarkers(workload, profile);
  if (retainsOldServers) {
    for (const marker of findMarkers(JSON.stringify(workload.profiles[otherProfile].servers))) actual.delete(marker);
  }
  const stale = getProfileMarkers(workload, otherProfile).intersection(actual).difference(expected);
  assertEmpty(`Markers of ${profile} missing from the output of ${name}`, expected.difference(actual));
  assertEmpty(`Stale markers of ${otherProfile} in the output of ${name}`, stale);
}

/** Asserts that each marker in `expectedContent`, a JSON-serializable value, is in a file under one of `paths`. */
export function assertMarkers(subject, sandbox, paths, expectedContent) {
  const expected = new Set(findMarkers(JSON.stringify(expectedContent)));
  assertEmpty(`Markers missing from ${subject}`, expected.difference(readMarkers(sandbox, paths)));
}

/** Asserts that `text` contains the name of each of `items` as a whole word. */
export function assertNames(subject, text, items) {
  const expected = new Set(items.map(({ name }) => name));
  assertEmpty(`Names missing from ${subject}`, expected.difference(new Set(text.match(/\w[\w-]*/g))));
}

export function assertEqual(subject, actual, expected) {
  if (actual === expected) return;
  throw new Error(`${subject}: expected ${JSON.stringify(expected)}, got ${JSON.stringify(actual)}`);
}

export function assertContains(subject, text, substring) {
  if (!text.includes(substring)) throw new Error(`${subject} does not contain "${substring}":\n${text.slice(0, 2000)}`);
}
