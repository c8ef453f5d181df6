// A deterministic, tool-neutral workload. Each text contains a unique `MARK-<id>-END` marker for output verification.

export const SIZES = {
  small: { scopes: 2, commands: 3, skills: 2, servers: 1, files: 50, directories: 5, ignoredFiles: 0 },
  medium: { scopes: 20, commands: 30, skills: 15, servers: 5, files: 5000, directories: 500, ignoredFiles: 0 },
  large: { scopes: 200, commands: 300, skills: 150, servers: 20, files: 50000, directories: 5000, ignoredFiles: 20000 },
};
export const SCALE_FACTOR = 10;

export const createArray = (length, createElement) => Array.from({ length }, (_, index) => createElement(index));
export const getOtherProfile = (profile) => (profile === 'debug' ? 'docs' : 'debug');

export const formatIndexedName = (prefix, index) => `${prefix}${String(index).padStart(3, '0')}`;
const formatMarker = (id) => `MARK-${id}-END`;

export function generateText(id, lineCount) {
  const formatLine = (index) => `- Note ${index + 1} for ${id}: keep changes small and run the tests first.\n`;
  return `# ${id}\n\n${formatMarker(id)}\n\n${createArray(lineCount, formatLine).join('')}`;
}

export function createItem(name, lineCount) {
  return { name, description: `Use for ${name}`, body: generateText(name, lineCount) };
}

export const createServer = (name) => ({ name, command: 'node', args: ['server.js', formatMarker(name)] });

/** Multiplies the source's counts by `SCALE_FACTOR`. The number of filler files is unchanged. */
export function scaleCounts(counts) {
  const scaledEntries = ['scopes', 'commands', 'skills', 'servers'].map((key) => [key, counts[key] * SCALE_FACTOR]);
  return { ...counts, ...Object.fromEntries(scaledEntries) };
}

export function createWorkload(counts, profileNames = ['debug', 'docs']) {
  const mapProfiles = (createValue) => Object.fromEntries(profileNames.map((name) => [name, createValue(name)]));
  return {
    counts,
    base: generateText('root-base', 40),
    profiles: mapProfiles((profile) => ({
      text: generateText(`root-${profile}`, 15),
      commands: createArray(counts.commands, (index) => createItem(formatIndexedName(`${profile}-cmd`, index), 15)),
      skills: createArray(counts.skills, (index) => createItem(formatIndexedName(`${profile}-skill`, index), 40)),
      servers: createArray(counts.servers, (index) => createServer(formatIndexedName(`${profile}-srv`, index))),
    })),
    scopes: createArray(counts.scopes, (index) => {
      const name = formatIndexedName('svc', index);
      const profiles = mapProfiles((profile) => generateText(`${name}-${profile}`, 6));
      return { name, path: `services/${name}`, base: generateText(`${name}-base`, 12), profiles };
    }),
  };
}

/** Yields `[path, content]` for the unrelated files among which a tool must discover the scopes. */
export function* generateFillerFiles({ counts, scopes }) {
  yield ['.gitignore', 'node_modules/\n'];
  for (let index = 0; index < counts.files; index++) {
    const directoryIndex = index % counts.directories;
    const path = `${scopes[directoryIndex % scopes.length].path}/mod${directoryIndex}/file${index}.js`;
    yield [path, `export const value${index} = ${index};\n`];
  }
  for (let index = 0; index < counts.ignoredFiles; index++) {
    yield [`node_modules/pkg${index % (counts.ignoredFiles / 10)}/file${index}.js`, `module.exports = ${index};\n`];
  }
}

export const findMarkers = (text) => text.match(/MARK-[\w-]+?-END/g) ?? [];

/** Returns the set of markers in base and in `profile`. */
export function getProfileMarkers({ base, profiles, scopes }, profile) {
  const scopeTexts = scopes.map((scope) => [scope.base, scope.profiles[profile]]);
  return new Set(findMarkers(JSON.stringify([base, profiles[profile], scopeTexts])));
}
