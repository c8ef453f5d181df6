// Prints benchmark results as Markdown. Only a failing command or incorrect output fails the run.
import { availableParallelism, cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { runCommandsSuite } from './commands.js';
import { runIncludesSuite } from './includes.js';
import { runPeersSuite } from './peers.js';
import { runPluginSuite } from './plugin.js';
import { removeSandboxes } from './sandbox.js';
import { runScalingSuite, runWorkflowsSuite } from './scaling.js';
import { runSessionsSuite } from './sessions.js';
import { runShapesSuite } from './shapes.js';
import { PEERS } from './tools.js';
import { runUserConfigSuite } from './user-config.js';
import { SIZES } from './workload.js';

const SUITES = {
  peers: runPeersSuite,
  commands: runCommandsSuite,
  shapes: runShapesSuite,
  scaling: runScalingSuite,
  workflows: runWorkflowsSuite,
  plugin: runPluginSuite,
  'user-config': runUserConfigSuite,
  includes: runIncludesSuite,
  sessions: runSessionsSuite,
};
const CHOICES = { suites: Object.keys(SUITES), sizes: Object.keys(SIZES), peers: PEERS.map(({ name }) => name) };
const USAGE = `Usage: npm run bench -- [suite…] [size…] [peer…] [--runs N]
${Object.entries(CHOICES)
  .map(([category, names]) => `  ${category}: ${names.join(', ')}`)
  .join('\n')}
A category without an argument defaults to all of its values.`;

function parseArguments() {
  const options = { runs: { type: 'string', default: '11' } };
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const unknownArgument = positionals.find((argument) => !Object.values(CHOICES).flat().includes(argument));
  if (unknownArgument !== undefined) throw new Error(`Unknown argument "${unknownArgument}".`);
  if (!/^[1-9]\d*$/.test(values.runs)) throw new Error(`--runs must be a positive integer, got "${values.runs}".`);
  const selections = Object.entries(CHOICES).map(([category, names]) => {
    const selectedNames = names.filter((name) => positionals.includes(name));
    return [category, selectedNames.length > 0 ? selectedNames : names];
  });
  return { ...Object.fromEntries(selections), runCount: Number(values.runs) };
}

async function runBenchmark({ suites, sizes, peers: peerNames, runCount }) {
  console.log(`# hatrack benchmark\n
Node ${process.version} on ${process.platform} ${process.arch}; ${cpus()[0]?.model ?? 'unknown CPU'}, ${availableParallelism()} cores.
Times are medians of ${runCount} interleaved runs after a warm-up round.`);
  if (process.config.variables.node_use_node_snapshot === false) {
    console.log('\nThis Node was built without its startup snapshot. It starts slowly, which skews every ratio.');
  }
  const selectedPeers = suites.includes('peers') ? PEERS.filter(({ name }) => peerNames.includes(name)) : [];
  for (const { name, isMissing } of selectedPeers) {
    if (isMissing) console.log(`\n${name} is skipped, because it is not on the PATH.`);
  }
  const peers = selectedPeers.filter(({ isMissing }) => !isMissing);
  for (const suite of suites) {
    for (const size of sizes) {
      await SUITES[suite]({ size, runCount, peers });
      removeSandboxes();
    }
  }
}

function exitWithError(exitCode, message) {
  console.error(message);
  process.exit(exitCode);
}

process.on('exit', removeSandboxes);
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => exitWithError(1, `Interrupted by ${signal}.`));
}

let selection;
try {
  selection = parseArguments();
} catch (error) {
  exitWithError(2, `${error.message}\n${USAGE}`);
}
await runBenchmark(selection).catch((error) => exitWithError(1, error.message));
