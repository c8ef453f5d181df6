// The `claude` function, and the conditions that select its profile.
import * as fc from 'fast-check';
import { expect } from 'vitest';
import { installFakeClient } from '../../fake-client.js';
import { runInProcess } from '../../in-process.js';
import { SOURCE_PATH } from '../../sandbox.js';
import { splitSections } from '../fixture.js';
import { assertProfileDeployed, assertTeamFilesUnchanged } from '../invariants.js';
import { filterByPath, isSourcePath } from '../snapshot.js';
import { findTokens, USER_TOKEN } from '../tokens.js';

/** Replaces the condition of `profile` in the user source. */
export const setCondition = {
  weight: 3,
  parameters: [fc.constantFrom('debug', 'docs'), fc.constantFrom('branch:main', 'branch:other', 'path:/**')],
  run(story, profile, condition) {
    const { main } = story.fixture;
    const header = `[profile:${profile}]`;
    const sections = splitSections(story.snapshot.files[`~/${SOURCE_PATH}`]);
    const otherText = sections.filter((section) => !section.startsWith(header)).join('');
    return story.runAction(() =>
      main.write({ [`${main.home}/.config/hatrack/${SOURCE_PATH}`]: `${otherText}${header}\nwhen = ${condition}\n` }),
    );
  },
};

/** Uses a child process, because `launch` replaces its process with the client. */
async function executeLaunch(checkout) {
  const { code, stdout, stderr } = installFakeClient(checkout, 'echo started').runCli('launch');
  if (code !== 0) {
    expect(stderr, 'reason that the client did not start').toContain('Claude Code was not started');
    return { refusal: new Error(stderr) };
  }
  expect(stdout, 'output of the client').toBe('started\n');
  const isDeployed = !/using hatrack run|files as they are/.test(stderr);
  if (!isDeployed) return { data: { profile: null } };
  const { data } = await runInProcess(checkout, 'launch', '--dry-run');
  expect(data.action, 'action of the next launch').toBe('start');
  return { data };
}

export const launchClient = {
  weight: 5,
  async run(story) {
    const { fixture, model } = story;
    const updateModel = ({ data: { profile } }) => {
      if (profile) {
        model.memoryOwners[fixture.currentName] = profile;
        model.hasRecordsInGit ||= fixture.currentName === 'main';
      }
      return { skipsCheckout: !profile };
    };
    const result = await story.runCommand(['launch'], { execute: executeLaunch, updateModel });
    if (!result) return;
    const { before, after, data } = result;
    assertTeamFilesUnchanged(result);
    // An output that git saw only because its exclude list was deleted becomes git-ignored again.
    const isVisible = (path) => path in before.visible || path in after.visible;
    const getVisibleFiles = ({ files }) => filterByPath(files, isVisible);
    expect(getVisibleFiles(after), 'files visible to git after launch').toEqual(getVisibleFiles(before));
    if (!data.profile) return;
    const outputs = filterByPath(after.files, (path) => !isSourcePath(path));
    const options = { hasServers: fixture.currentName === 'main', hasEdits: findTokens(outputs, USER_TOKEN).size > 0 };
    assertProfileDeployed(data.profile, after, model, options);
  },
};
