// Compares hatrack with other tools on the same workload.
import { DEPLOY_OPERATIONS, Project } from './project.js';
import { formatMilliseconds, formatRatio, printTable } from './report.js';
import { canMeasureMemory } from './sandbox.js';
import { measureInterleaved } from './timing.js';
import { EMPTY_NODE_COMMAND, EXECUTABLE, HATRACK } from './tools.js';
import { createWorkload, SIZES } from './workload.js';

/** `[numerator, denominator]`, by tool name. */
const RATIOS = [
  ['aictl', 'hatrack'],
  ['aictl', 'executable'],
  ['executable', 'agentsync'],
  ['ruler', 'hatrack'],
  ['rulesync', 'hatrack'],
];

export async function runPeersSuite({ size, runCount, peers }) {
  const workload = createWorkload(SIZES[size]);
  const projects = [HATRACK, EXECUTABLE, ...peers].map((tool) => new Project(tool, workload));
  const names = [...projects.map(({ tool }) => tool.name), 'node -e 0'];
  const ratios = RATIOS.filter((pair) => pair.every((name) => names.includes(name)));
  const timeRows = [];
  const ratioRows = [];
  for (const [operation, measure] of Object.entries(DEPLOY_OPERATIONS)) {
    const cases = Object.fromEntries(projects.map((project) => [project.tool.name, () => measure(project)]));
    cases['node -e 0'] = () => projects[0].sandbox.runCommand(EMPTY_NODE_COMMAND).ms;
    const medians = await measureInterleaved(cases, runCount);
    timeRows.push([operation, ...names.map((name) => formatMilliseconds(medians[name]))]);
    ratioRows.push([
      operation,
      ...ratios.map(([numerator, denominator]) => formatRatio(medians[numerator] / medians[denominator])),
    ]);
  }
  printTable(`Peers, ${size}`, ['ms', ...names], timeRows);
  for (const { caveat } of peers) console.log(`\n${caveat}`);
  if (ratios.length > 0) printTable(`Time ratios, ${size}`, ['', ...ratios.map((pair) => pair.join(' ÷ '))], ratioRows);
  if (size === 'large') printPeakMemory(projects);
}

function printPeakMemory(projects) {
  if (!canMeasureMemory) {
    console.log('\nPeak memory is omitted, because GNU time is not on the PATH.');
    return;
  }
  const rows = projects.map((project) => {
    const measurePeak = (profile) =>
      project.sandbox.measurePeakMemory((wrapCommand) =>
        project.deployProfile(profile, wrapCommand(project.buildDeployCommand(profile))),
      );
    project.reset();
    const peaks = [measurePeak('debug'), measurePeak('debug'), measurePeak(project.nextProfile)];
    return [project.tool.name, ...peaks.map((peak) => peak.toFixed(0))];
  });
  printTable('Peak memory, large', ['MiB', ...Object.keys(DEPLOY_OPERATIONS)], rows);
}
