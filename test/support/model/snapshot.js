// Reads the state on disk that the invariants compare.
import { basename, dirname, join } from 'node:path';
import { LOCAL_SETTINGS_PATH } from '../fixtures.js';
import { runInProcess } from '../in-process.js';
import { PERSONAL_PINS, PERSONAL_SOURCE } from './fixture.js';
import { PRIVATE_TOKEN } from './tokens.js';

export function isSourcePath(path) {
  return /\.aictx$|\.pins\.json$|^(~\w*\/)?\.hatrack(\.local)?\//.test(path);
}

export function filterByPath(files, predicate) {
  return Object.fromEntries(Object.entries(files).filter(([path]) => predicate(path)));
}

/** Reads the files that apply to `checkout`. The user source is under `~/`, and what it reads from `main` under `~main/`. */
export function readCheckout(checkout, main = checkout) {
  const addPrefix = (prefix, files) =>
    Object.fromEntries(Object.entries(files).map(([path, text]) => [prefix + path, text]));
  // A linked worktree without a personal source reads the main checkout's, with its items.
  const inheritedFiles = checkout.root === main.root ? {} : filterByPath(main.readTree(), isInheritedPath);
  const files = {
    ...checkout.readTree(),
    ...addPrefix('~/', main.readTree(`${main.home}/.config/hatrack`)),
    ...addPrefix('~main/', inheritedFiles),
  };
  const lines = checkout.runGit('ls-files', '-t', '--cached', '--others', '--exclude-standard').split('\n');
  const statusTags = new Map(lines.map((line) => [line.slice(2), line[0]]));
  const clientState = `${main.home}/.claude.json`;
  const localServers = main.has(clientState) ? main.readJson(clientState).projects?.[main.root]?.mcpServers : undefined;
  return {
    files,
    sources: filterByPath(files, isSourcePath),
    visible: filterByPath(files, (path) => statusTags.has(path)),
    tracked: filterByPath(files, (path) => statusTags.get(path) === 'H'),
    ignored: filterByPath(files, (path) => !statusTags.has(path)),
    localServers: JSON.stringify(localServers ?? {}),
  };
}

function isInheritedPath(path) {
  return path === PERSONAL_SOURCE || path === PERSONAL_PINS || /^\.hatrack(\.local)?\//.test(path);
}

/** Returns the memory directories of `main`, as `hatrack memory list` reports them. */
async function listMemories(main) {
  return (await runInProcess(main, 'memory', 'list')).data.memories;
}

function formatNotes(memories) {
  return memories.flatMap(({ profile, notes }) => notes.map((name) => `${profile}/${name}`)).sort();
}

/** Returns the notes of `main` as `profile/name`. */
export async function listNotes(main) {
  return formatNotes(await listMemories(main));
}

/** Returns the file names of the notes below `directory`. */
export function listNoteNames(main, directory) {
  return Object.keys(main.readTree(directory)).flatMap((path) => (path.endsWith('.md') ? basename(path) : []));
}

/** Returns the `autoMemoryDirectory` of `checkout` as an absolute path, or undefined if it is not set. */
export function readMemorySetting(checkout) {
  const setting = checkout.has(LOCAL_SETTINGS_PATH)
    ? checkout.readJson(LOCAL_SETTINGS_PATH).autoMemoryDirectory
    : undefined;
  return setting?.replace(/^~/, () => checkout.home);
}

/** Returns the contents that `recover` can restore. The history is left out, because its entries expire. */
export function readBackups(main) {
  const indexes = filterByPath(main.readTree('.git/hatrack/store/kept'), (name) => name.endsWith('.json'));
  return Object.values(indexes)
    .flatMap((text) => JSON.parse(text).files)
    .map(({ stored }) => main.read(`.git/hatrack/store/${stored}`));
}

/** Returns each private token that git sees. A profile's tokens belong in the team's source, so those are left out. */
function findExposures(checkoutName, { visible }) {
  return Object.entries(visible).flatMap(([path, text]) =>
    (text.match(PRIVATE_TOKEN) ?? [])
      .filter((token) => !isSourcePath(path) || token.startsWith('PRIVATE_me'))
      .map((token) => ({
        token,
        path,
        isInSource: isSourcePath(path),
        id: `${token} in ${path} of the ${checkoutName} checkout`,
      })),
  );
}

/** Returns the profile that owns the memory directory of `checkout`, or undefined if the disk does not determine one. */
function findMemoryOwner(checkout, main, memories) {
  const directory =
    readMemorySetting(checkout) ?? (checkout === main ? main.getClientProjectPath('memory') : undefined);
  if (!directory || dirname(directory) !== main.getClientProjectPath()) return undefined;
  return basename(directory).split('--')[1] ?? memories.find(({ path }) => path === directory)?.profile;
}

/** Reads the current checkout, and what the invariants need from the other directories of `fixture`. */
export async function takeSnapshot({ checkouts, currentName, main, formerMains, originals }) {
  const entries = Object.entries(checkouts);
  const states = new Map(entries.map(([name, checkout]) => [name, readCheckout(checkout, main)]));
  const memories = await listMemories(main);
  return {
    ...states.get(currentName),
    exposures: [...states].flatMap(([name, state]) => findExposures(name, state)),
    notes: formatNotes(memories),
    allNoteNames: listNoteNames(main, join(main.config, 'projects')),
    memoryOwners: Object.fromEntries(
      entries.map(([name, checkout]) => [name, findMemoryOwner(checkout, main, memories)]),
    ),
    formerMemories: formerMains.map((former) =>
      filterByPath(former.readTree(former.getClientProjectPath()), (path) => path.endsWith('.md')),
    ),
    originals: originals.map((original) => original.readTree()),
  };
}
