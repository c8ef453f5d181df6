// Times hatrack's switch on variants of the default workload.
import { createHash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { assertContains, listFiles } from './assertions.js';
import { formatJsonServer, formatYamlServer, generateHatrackFiles } from './layouts.js';
import { Project } from './project.js';
import { formatMebibytes, formatRatio, printRelativeTable, printTable } from './report.js';
import { measureInterleaved, yieldToEventLoop } from './timing.js';
import { HATRACK } from './tools.js';
import { createArray, createServer, createWorkload, SIZES } from './workload.js';

export async function runShapesSuite({ size, runCount }) {
  const workload = createWorkload(SIZES[size]);
  const longHistoryProject = new Project(HATRACK, workload);
  await repeatSwitch(longHistoryProject, 50);
  const bytesAfter50 = getStateSize(longHistoryProject);
  await repeatSwitch(longHistoryProject, 150);
  const bytesAfter200 = getStateSize(longHistoryProject);
  const profileNames = ['debug', 'docs', ...createArray(48, (index) => `extra${index}`)];
  const projects = {
    baseline: new Project(HATRACK, workload),
    '50 profiles': new Project(HATRACK, createWorkload(SIZES[size], profileNames)),
    'YAML servers': new Project(HATRACK, workload, {
      files: generateHatrackFiles(workload, { formatServer: formatYamlServer }),
    }),
    'commit = true, 5 MB .claude.json': createTeamProject(workload),
    '20 MB of skill files per profile': createLargeSkillsProject(workload),
    'no git': new Project(HATRACK, workload, { usesGit: false }),
    'after 200 switches': longHistoryProject,
  };
  const cases = Object.fromEntries(
    Object.entries(projects).map(([name, project]) => [name, () => project.measureSwitch()]),
  );
  printRelativeTable(`A switch by workload shape, ${size}`, await measureInterleaved(cases, runCount), 'baseline');
  printTable(
    `State size on disk, ${size}`,
    ['', '50 switches', '200 switches', 'ratio'],
    [
      [
        '.git/hatrack',
        ...[bytesAfter50, bytesAfter200].map(formatMebibytes),
        formatRatio(bytesAfter200 / bytesAfter50),
      ],
    ],
  );
}

async function repeatSwitch(project, switchCount) {
  for (let index = 0; index < switchCount; index++) {
    project.measureSwitch();
    await yieldToEventLoop();
  }
}

function getStateSize({ sandbox }) {
  return listFiles(sandbox.resolvePath('.git/hatrack')).reduce((bytes, file) => bytes + statSync(file).size, 0);
}

/** A committed base server makes `.mcp.json` a team file, so each switch must rewrite `~/.claude.json`. */
function createTeamProject(workload) {
  const preamble = `[options]\ncommit = true\n\n[mcp:base:team]\n${formatJsonServer(createServer('team'))}\n`;
  const project = new Project(HATRACK, workload, { files: generateHatrackFiles(workload, { preamble }) });
  const { sandbox } = project;
  const history = createArray(100, (index) => ({
    display: `Prompt ${index}: ${'find out why the test fails. '.repeat(5)}`,
    pastedContents: {},
  }));
  const projects = Object.fromEntries(
    createArray(215, (index) => [`/projects/project${index}`, { allowedTools: [], history, mcpServers: {} }]),
  );
  const clientStatePath = join(sandbox.home, '.claude.json');
  sandbox.writeFiles([[clientStatePath, JSON.stringify({ projects }, null, 2), 0o600]]);
  project.deployProfile('debug');
  assertContains('.claude.json', sandbox.readFile(clientStatePath), workload.profiles.debug.servers[0].name);
  sandbox.commitAll();
  return project;
}

function createLargeSkillsProject(workload) {
  // Pseudorandom bytes defeat compression and content deduplication.
  const generateBytes = (seed) => createHash('shake256', { outputLength: 2_000_000 }).update(seed).digest();
  const listAssets = (profile) =>
    createArray(10, (index) => `skills/${workload.profiles[profile].skills[index % 2].name}/asset${index}.bin`);
  const paths = ['debug', 'docs'].flatMap((profile) =>
    listAssets(profile).map((asset) => `.hatrack/${profile}/${asset}`),
  );
  const files = [...generateHatrackFiles(workload), ...paths.map((path) => [path, generateBytes(path)])];
  const project = new Project(HATRACK, workload, { files });
  project.deployProfile('debug');
  for (const asset of listAssets('debug')) {
    const actual = readFileSync(project.sandbox.resolvePath(`.claude/${asset}`));
    if (!actual.equals(generateBytes(`.hatrack/debug/${asset}`))) throw new Error(`${asset} differs from its source`);
  }
  return project;
}
