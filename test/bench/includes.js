// Compares fetching and installing a git include with dotagents, and measures what an include adds to a switch.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { assertContains, assertMarkers } from './assertions.js';
import { createStoredItemFiles, PINS_PATH, SOURCE_PATH } from './layouts.js';
import { Project } from './project.js';
import { allowFileProtocol, Remote } from './remote.js';
import { formatMilliseconds, formatRatio, printRelativeTable, printTable } from './report.js';
import { Sandbox } from './sandbox.js';
import { measureInterleaved } from './timing.js';
import { buildDotagentsCommand, buildExecutableCommand, buildHatrackCommand, HATRACK } from './tools.js';
import { createWorkload, SIZES } from './workload.js';

const describeHatrackInstaller = (buildCommand) => ({
  configFile: [SOURCE_PATH, '[base]\nKeep changes small.\n'],
  buildAddCommand: (remote) => buildCommand('add', remote.includeSpecifier),
  installCommand: buildCommand('deploy'),
  pinsPath: PINS_PATH,
  cacheDirectory: '.cache',
});

const INSTALLERS = {
  hatrack: describeHatrackInstaller(buildHatrackCommand),
  executable: describeHatrackInstaller(buildExecutableCommand),
  dotagents: {
    configFile: ['agents.toml', 'version = 1\nagents = ["claude"]\n'],
    // dotagents warns unless these paths are ignored.
    gitignore: 'agents.lock\n.agents/.gitignore\n',
    buildAddCommand: (remote) => buildDotagentsCommand('add', `git:${remote.url}`, '--all'),
    installsOnAdd: true,
    installCommand: buildDotagentsCommand('install'),
    pinsPath: 'agents.lock',
    cacheDirectory: '.local',
  },
};

export async function runIncludesSuite({ size, runCount }) {
  if (size === 'medium') return;
  await benchmarkInstallers(size, runCount);
  await benchmarkIncludeSwitch(size, runCount);
}

/** One tool in a project that contains only the tool's configuration. */
class Installer {
  constructor(name, remote) {
    Object.assign(this, { name, remote, tool: INSTALLERS[name], sandbox: new Sandbox() });
    const { sandbox, tool } = this;
    allowFileProtocol(sandbox);
    // Without a recent result in this file, dotagents queries the registry for its latest version.
    const updateCheck = JSON.stringify({ lastCheck: Date.now(), latestVersion: '1.19.0' });
    sandbox.writeFiles([[join(sandbox.home, '.dotagents/update-check.json'), updateCheck], tool.configFile]);
    sandbox.writeFiles([['.gitignore', tool.gitignore ?? '']]);
    sandbox.initRepository();
    sandbox.runGit('branch', 'before-add');
    sandbox.runCommand(tool.buildAddCommand(remote));
    sandbox.commitAll();
    this.originPath = join(sandbox.tempDirectory, 'origin.git');
    sandbox.runGit('clone', '-q', '--bare', '.', this.originPath);
  }

  /** Replaces the project with a new clone of `branch`, and removes Claude Code's state. */
  #cloneBranch(branch) {
    const { sandbox } = this;
    sandbox.moveToTrash('.', join(sandbox.home, '.claude'), join(sandbox.home, '.claude.json'));
    mkdirSync(sandbox.root);
    sandbox.runGit('clone', '-q', '-b', branch, this.originPath, '.');
  }

  #assertInstalled() {
    assertMarkers(`the skills that ${this.name} installed`, this.sandbox, ['.claude/skills'], this.remote.files);
  }

  /** Starts with an empty cache. */
  measureAdd({ includesInstall = false } = {}) {
    const { sandbox, tool, remote } = this;
    const cacheDirectory = join(sandbox.home, tool.cacheDirectory);
    this.#cloneBranch('before-add');
    sandbox.moveToTrash(cacheDirectory);
    let { ms } = sandbox.runCommand(tool.buildAddCommand(remote));
    assertContains(`The pins of ${this.name}`, sandbox.readFile(tool.pinsPath), remote.headCommit);
    assertMarkers(`the cache of ${this.name}`, sandbox, [cacheDirectory], remote.files);
    if (includesInstall && !tool.installsOnAdd) ms += sandbox.runCommand(tool.installCommand).ms;
    if (includesInstall || tool.installsOnAdd) this.#assertInstalled();
    return ms;
  }

  /** Starts with the remote in the cache. */
  measureInstall() {
    this.#cloneBranch('main');
    const { ms } = this.sandbox.runCommand(this.tool.installCommand);
    this.#assertInstalled();
    return ms;
  }
}

async function benchmarkInstallers(size, runCount) {
  const remote = Remote.createSkillCollection(SIZES[size].skills);
  const installers = Object.keys(INSTALLERS).map((name) => new Installer(name, remote));
  const operations = {
    'add, cold cache': (installer) => installer.measureAdd(),
    'add and install, cold cache': (installer) => installer.measureAdd({ includesInstall: true }),
    'install in a new clone, warm cache': (installer) => installer.measureInstall(),
  };
  const rows = [];
  for (const [operation, measure] of Object.entries(operations)) {
    const cases = Object.fromEntries(installers.map((installer) => [installer.name, () => measure(installer)]));
    const medians = await measureInterleaved(cases, runCount);
    rows.push([
      operation,
      ...Object.values(medians).map(formatMilliseconds),
      formatRatio(medians.dotagents / medians.hatrack),
      formatRatio(medians.dotagents / medians.executable),
    ]);
  }
  printTable(
    `Including ${remote.skills.length} skills in ${remote.files.length} files, ${size}`,
    ['ms', ...Object.keys(INSTALLERS), 'dotagents ÷ hatrack', 'dotagents ÷ executable'],
    rows,
  );
  console.log("\ndotagents's add also installs. hatrack's add does not, so the second row includes a deploy.");
}

async function benchmarkIncludeSwitch(size, runCount) {
  const workload = createWorkload(SIZES[size]);
  const { sourceFiles, itemFiles } = createStoredItemFiles(workload);
  const baselineProject = new Project(HATRACK, workload, { files: [...sourceFiles, ...itemFiles] });
  const includeProject = new Project(HATRACK, workload, { files: sourceFiles });
  allowFileProtocol(includeProject.sandbox);
  includeProject.sandbox.runCommand(buildHatrackCommand('add', new Remote(itemFiles).includeSpecifier));
  includeProject.sandbox.commitAll();
  const cases = {
    'items in .hatrack/': () => baselineProject.measureSwitch(),
    'items included from git': () => includeProject.measureSwitch(),
  };
  const medians = await measureInterleaved(cases, runCount);
  printRelativeTable(`A switch with a cached include, ${size}`, medians, 'items in .hatrack/');
}
