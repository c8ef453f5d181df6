// Detects superlinear running time: times each command on one source, and on a source of ten times the size.
import { COMMAND_SCENARIOS } from './command-scenarios.js';
import { DEPLOY_OPERATIONS, Project } from './project.js';
import { formatMilliseconds, formatRatio, printTable } from './report.js';
import { limitScaledRunCount, measureInterleaved } from './timing.js';
import { HATRACK } from './tools.js';
import { WORKFLOW_SCENARIOS } from './workflow-scenarios.js';
import { createWorkload, SCALE_FACTOR, SIZES, scaleCounts } from './workload.js';

const DEPLOY_SCENARIOS = Object.fromEntries(
  Object.entries(DEPLOY_OPERATIONS).map(([name, measure]) => [name, (project) => () => measure(project)]),
);

export function runScalingSuite(options) {
  return benchmarkScenarios('Scaling', { ...DEPLOY_SCENARIOS, ...COMMAND_SCENARIOS }, options);
}

export function runWorkflowsSuite(options) {
  return benchmarkScenarios('Workflows', { switch: DEPLOY_SCENARIOS.switch, ...WORKFLOW_SCENARIOS }, options);
}

/**
 * Each of `scenarios` takes a project, prepares it, and returns the case to time. They run in order on the same
 * projects, so each starts from the state that the previous one left.
 */
async function benchmarkScenarios(title, scenarios, { size, runCount: requestedRunCount }) {
  if (size === 'medium') return;
  const runCount = limitScaledRunCount(size, requestedRunCount);
  const originalProject = new Project(HATRACK, createWorkload(SIZES[size]));
  const scaledProject = new Project(HATRACK, createWorkload(scaleCounts(SIZES[size])));
  const rows = [];
  for (const [name, prepareCase] of Object.entries(scenarios)) {
    const cases = { original: prepareCase(originalProject), scaled: prepareCase(scaledProject) };
    const { original, scaled } = await measureInterleaved(cases, runCount);
    rows.push([name, formatMilliseconds(original), formatMilliseconds(scaled), formatRatio(scaled / original)]);
  }
  printTable(`${title}, ${size}, ${runCount} runs`, ['ms', size, `${SCALE_FACTOR} × ${size}`, `÷ ${size}`], rows);
}
