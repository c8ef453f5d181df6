// One tool in one sandbox. Each operation returns its wall time in ms, and verifies its output outside that time.
import { existsSync } from 'node:fs';
import { assertDeployed } from './assertions.js';
import { Sandbox } from './sandbox.js';
import { getOtherProfile } from './workload.js';

export class Project {
  constructor(tool, workload, { files = tool.generateFiles(workload), usesGit = true } = {}) {
    this.tool = tool;
    this.workload = workload;
    this.sandbox = Sandbox.fromWorkload(workload, files, { usesGit });
    this.deployedProfile = undefined;
  }

  /** Only a first deploy has the tool's `trustArgs`, because the tool records the trust. */
  buildDeployCommand(profile) {
    const { buildDeployCommand, trustArgs = [] } = this.tool;
    return [...buildDeployCommand(profile, this.sandbox.root), ...(this.deployedProfile ? [] : trustArgs)];
  }

  deployProfile(profile, command = this.buildDeployCommand(profile)) {
    const { name, env, hasProfileMemory } = this.tool;
    const previousProfile = this.deployedProfile;
    const { ms } = this.sandbox.runCommand(command, { env });
    this.deployedProfile = profile;
    assertDeployed(this.tool, this.sandbox, this.workload, profile);
    const stashPath = `${this.sandbox.memoryDirectory}--${previousProfile}`;
    if (hasProfileMemory && previousProfile && previousProfile !== profile && !existsSync(stashPath)) {
      throw new Error(`${name} did not stash the memory of ${previousProfile} at ${stashPath}`);
    }
    return ms;
  }

  /** The target of the next switch. For a tool without profiles, a switch is a redeploy. */
  get nextProfile() {
    return this.tool.hasProfiles ? getOtherProfile(this.deployedProfile) : 'debug';
  }

  ensureDeployed(profile) {
    if (this.deployedProfile !== profile) this.deployProfile(profile);
  }

  reset() {
    this.sandbox.reset();
    this.deployedProfile = undefined;
  }

  measureFirstDeploy() {
    this.reset();
    return this.deployProfile('debug');
  }

  measureRedeploy() {
    this.ensureDeployed('debug');
    return this.deployProfile('debug');
  }

  measureSwitch() {
    if (!this.deployedProfile) this.deployProfile('debug');
    return this.deployProfile(this.nextProfile);
  }
}

export const DEPLOY_OPERATIONS = {
  'first deploy': (project) => project.measureFirstDeploy(),
  redeploy: (project) => project.measureRedeploy(),
  switch: (project) => project.measureSwitch(),
};
