// Measures what many user skills and plugins add to a switch. The small project shows that overhead most clearly.
import { join } from 'node:path';
import { assertEmpty } from './assertions.js';
import { formatSkillFile, generateHatrackFiles, LOCAL_SETTINGS_PATH } from './layouts.js';
import { Project } from './project.js';
import { printRelativeTable } from './report.js';
import { measureInterleaved } from './timing.js';
import { HATRACK } from './tools.js';
import { createArray, createItem, createWorkload, formatIndexedName, SIZES } from './workload.js';

const SKILL_NAMES = createArray(500, (index) => formatIndexedName('user', index));
const PLUGIN_NAMES = createArray(30, (index) => formatIndexedName('kit', index));
const SKILLS_PER_PLUGIN = 5;
/** Each profile allows only the skills and plugins whose names end in its digit, which is a tenth of them. */
const ALLOWED_DIGITS = { debug: '1', docs: '2' };

export async function runUserConfigSuite({ size, runCount }) {
  if (size !== 'small') return;
  const workload = createWorkload(SIZES[size]);
  const preamble = Object.entries(ALLOWED_DIGITS)
    .map(
      ([name, digit]) =>
        `[profile:${name}]\nexclude = skill:*, !skill:user*${digit}, plugin:*, !plugin:kit*${digit}\n\n`,
    )
    .join('');
  const emptyHomeProject = new Project(HATRACK, workload);
  const unmaskedProject = new Project(HATRACK, workload);
  const maskedProject = new Project(HATRACK, workload, { files: generateHatrackFiles(workload, { preamble }) });
  for (const { sandbox } of [unmaskedProject, maskedProject]) {
    sandbox.writeFiles(generateUserConfig(join(sandbox.home, '.claude')));
  }
  const cases = {
    'empty home': () => emptyHomeProject.measureSwitch(),
    'no wildcards': () => unmaskedProject.measureSwitch(),
    wildcards: () => measureMaskedSwitch(maskedProject),
  };
  const title = `A switch with ${SKILL_NAMES.length} user skills and ${PLUGIN_NAMES.length} plugins, small`;
  printRelativeTable(title, await measureInterleaved(cases, runCount), 'empty home');
}

function measureMaskedSwitch(project) {
  const ms = project.measureSwitch();
  const { skillOverrides, enabledPlugins } = JSON.parse(project.sandbox.readFile(LOCAL_SETTINGS_PATH));
  const isAllowed = (name) => name.endsWith(ALLOWED_DIGITS[project.deployedProfile]);
  assertEmpty('Skills and plugins with an incorrect mask', [
    ...SKILL_NAMES.filter((name) => (skillOverrides[name] === 'off') === isAllowed(name)),
    ...PLUGIN_NAMES.filter((name) => (enabledPlugins[`${name}@market`] === false) === isAllowed(name)),
  ]);
  return ms;
}

/** Yields the files of `configDirectory`, with the plugins in the layout that Claude Code uses for a marketplace. */
function* generateUserConfig(configDirectory) {
  const createJsonFile = (path, value) => [join(configDirectory, path), JSON.stringify(value, null, 2)];
  const createSkillFile = (directory, name) => [
    join(configDirectory, directory, 'skills', name, 'SKILL.md'),
    formatSkillFile(createItem(name, 40)),
  ];
  const mapPlugins = (createValue) =>
    Object.fromEntries(PLUGIN_NAMES.map((name) => [`${name}@market`, createValue(name)]));
  const getPluginDirectory = (name) => `plugins/cache/market/${name}/1.0.0`;
  const marketplaceDirectory = 'plugins/marketplaces/market';
  for (const name of SKILL_NAMES) yield createSkillFile('', name);
  for (const name of PLUGIN_NAMES) {
    const directory = getPluginDirectory(name);
    yield createJsonFile(`${directory}/.claude-plugin/plugin.json`, { name, version: '1.0.0' });
    yield* createArray(SKILLS_PER_PLUGIN, (index) => createSkillFile(directory, `${name}-skill${index}`));
  }
  yield createJsonFile('settings.json', { enabledPlugins: mapPlugins(() => true) });
  yield createJsonFile('plugins/installed_plugins.json', {
    version: 2,
    plugins: mapPlugins((name) => [
      { scope: 'user', installPath: join(configDirectory, getPluginDirectory(name)), version: '1.0.0' },
    ]),
  });
  yield createJsonFile('plugins/known_marketplaces.json', {
    market: {
      source: { source: 'github', repo: 'acme/market' },
      installLocation: join(configDirectory, marketplaceDirectory),
    },
  });
  yield createJsonFile(`${marketplaceDirectory}/.claude-plugin/marketplace.json`, {
    name: 'market',
    plugins: PLUGIN_NAMES.map((name) => ({ name, source: `./plugins/${name}` })),
  });
}
