// Measures what a large plugin, included from git and already installed, adds to a switch.
import { assertEqual, assertMarkers } from './assertions.js';
import { formatSkillFile, LOCAL_SETTINGS_PATH } from './layouts.js';
import { Project } from './project.js';
import { allowFileProtocol, Remote } from './remote.js';
import { printRelativeTable } from './report.js';
import { limitScaledRunCount, measureInterleaved } from './timing.js';
import { buildHatrackCommand, HATRACK } from './tools.js';
import {
  createArray,
  createItem,
  createWorkload,
  formatIndexedName,
  generateText,
  getOtherProfile,
  SCALE_FACTOR,
  SIZES,
  scaleCounts,
} from './workload.js';

const FILE_COUNT = 2000;
const SKILL_COUNT = 20;
const PLUGIN_PROFILE = 'docs';

export async function runPluginSuite({ size, runCount }) {
  if (size === 'medium') return;
  const remote = new Remote(createPluginFiles());
  await benchmarkPluginSwitch(remote, size, SIZES[size], runCount);
  const scaledRunCount = limitScaledRunCount(size, runCount);
  await benchmarkPluginSwitch(remote, `${SCALE_FACTOR} × ${size}`, scaleCounts(SIZES[size]), scaledRunCount);
}

/** Returns a manifest, `SKILL_COUNT` skills, and enough supporting files to total `FILE_COUNT`. */
function createPluginFiles() {
  const skills = createArray(SKILL_COUNT, (index) => createItem(formatIndexedName('kit-skill', index), 40));
  return [
    ['.claude-plugin/plugin.json', JSON.stringify({ name: 'kit', version: '1.0.0' })],
    ...skills.map((skill) => [`skills/${skill.name}/SKILL.md`, formatSkillFile(skill)]),
    ...createArray(FILE_COUNT - SKILL_COUNT - 1, (index) => [
      `skills/${skills[index % SKILL_COUNT].name}/reference${index}.md`,
      generateText(`kit-reference${index}`, 20),
    ]),
  ];
}

async function benchmarkPluginSwitch(remote, sizeLabel, counts, runCount) {
  const workload = createWorkload(counts);
  const baselineProject = new Project(HATRACK, workload);
  const pluginProject = new Project(HATRACK, workload);
  allowFileProtocol(pluginProject.sandbox);
  pluginProject.sandbox.runCommand(buildHatrackCommand('add', remote.includeSpecifier, '-p', PLUGIN_PROFILE));
  pluginProject.sandbox.commitAll();
  const cases = {
    'no plugin': () => baselineProject.measureSwitch(),
    'to the profile with the plugin': () => measurePluginSwitch(pluginProject, remote, PLUGIN_PROFILE),
    'from that profile': () => measurePluginSwitch(pluginProject, remote, getOtherProfile(PLUGIN_PROFILE)),
  };
  const title = `A switch with a plugin of ${FILE_COUNT} files, ${sizeLabel}, ${runCount} runs`;
  printRelativeTable(title, await measureInterleaved(cases, runCount), 'no plugin');
}

function measurePluginSwitch(project, remote, profile) {
  const { sandbox } = project;
  project.ensureDeployed(getOtherProfile(profile));
  const ms = project.deployProfile(profile);
  const settings = sandbox.hasFile(LOCAL_SETTINGS_PATH) ? JSON.parse(sandbox.readFile(LOCAL_SETTINGS_PATH)) : {};
  const enabledIds = Object.keys(settings.enabledPlugins ?? {}).filter((id) => settings.enabledPlugins[id]);
  assertEqual(`The number of enabled plugins in ${profile}`, enabledIds.length, profile === PLUGIN_PROFILE ? 1 : 0);
  for (const id of enabledIds) {
    const { path } = settings.extraKnownMarketplaces[id.split('@')[1]].source;
    assertMarkers('the installed plugin', sandbox, [path], remote.files);
  }
  return ms;
}
