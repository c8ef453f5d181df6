// The input format and deploy command of each tool. Node.js tools use the runtime that runs the benchmark.
import { join } from 'node:path';
import {
  generateAgentsyncFiles,
  generateAictlFiles,
  generateHatrackFiles,
  generateRulerFiles,
  generateRulesyncFiles,
} from './layouts.js';
import { findExecutable } from './sandbox.js';

const DIST_DIRECTORY = join(import.meta.dirname, '../../dist');
const aictlPath = findExecutable('aictl');
const agentsyncPath = findExecutable('agentsync');

function buildPackageCommand(packageName, ...args) {
  return [process.execPath, join(import.meta.dirname, 'node_modules', packageName, 'dist/cli/index.js'), ...args];
}

export const LIBRARY_PATH = join(DIST_DIRECTORY, 'index.cjs');
export const EMPTY_NODE_COMMAND = [process.execPath, '-e', '0'];
export const buildHatrackCommand = (...args) => [process.execPath, join(DIST_DIRECTORY, 'hatrack.cjs'), ...args];
export const buildExecutableCommand = (...args) => [join(DIST_DIRECTORY, 'bin/hatrack'), ...args];
export const buildDotagentsCommand = (...args) => buildPackageCommand('@sentry/dotagents', ...args);

export const HATRACK = {
  name: 'hatrack',
  generateFiles: generateHatrackFiles,
  buildDeployCommand: (profile) => buildHatrackCommand('deploy', '--profile', profile),
  // hatrack withholds the servers of an untrusted project.
  trustArgs: ['--trust'],
  hasProfiles: true,
  hasProfileMemory: true,
};

export const EXECUTABLE = {
  ...HATRACK,
  name: 'executable',
  buildDeployCommand: (profile) => buildExecutableCommand('deploy', '--profile', profile),
};

export const PEERS = [
  {
    name: 'aictl',
    generateFiles: generateAictlFiles,
    buildDeployCommand: (profile) => [
      aictlPath,
      'ctx',
      'deploy',
      '--root',
      '.',
      '--profile',
      profile,
      '--emit',
      'claude',
    ],
    // Without a TTY, aictl otherwise refuses to overwrite a file.
    env: { AICTL_ASSUME_YES: '1' },
    hasProfiles: true,
    hasProfileMemory: true,
    retainsOldServers: true,
    isMissing: !aictlPath,
    caveat: "aictl's switch leaves the previous profile's servers in .mcp.json, which the verification allows.",
  },
  {
    name: 'agentsync',
    generateFiles: generateAgentsyncFiles,
    buildDeployCommand: (profile, root) => {
      const configPath = join(root, `.agents/${profile}.toml`);
      return [agentsyncPath, 'apply', '--offline', '--clean', '--config', configPath];
    },
    env: { AGENTSYNC_NO_UPDATE_CHECK: '1' },
    hasProfiles: true,
    isMissing: !agentsyncPath,
    caveat: 'agentsync has no profiles or memory. Its switch applies another config file, with one symlink per item.',
  },
  {
    name: 'ruler',
    generateFiles: generateRulerFiles,
    buildDeployCommand: () => buildPackageCommand('@intellectronica/ruler', 'apply', '--agents', 'claude', '--nested'),
    caveat: 'ruler has no profiles, so its switch is a redeploy.',
  },
  {
    name: 'rulesync',
    generateFiles: generateRulesyncFiles,
    buildDeployCommand: (profile) => [
      ...buildPackageCommand('rulesync', 'generate', '-t', 'claudecode', '-f', 'rules,commands,skills,mcp', '--delete'),
      ...['--input-roots', '.rulesync', `profiles/${profile}`],
    ],
    hasProfiles: true,
    caveat: "rulesync's switch selects another input root, and does not switch memory.",
  },
];
