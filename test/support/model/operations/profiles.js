// The commands that create, edit, rename and delete a profile.
import * as fc from 'fast-check';
import { expect, vi } from 'vitest';
import { runInProcess } from '../../in-process.js';
import { assertProfileDeployed } from '../invariants.js';
import { filterByPath, isSourcePath } from '../snapshot.js';
import { deploy } from './deploy.js';
import { anySourceOwner } from './parameters.js';

/** No other operation deploys these names. */
const anyExtraProfile = fc.constantFrom('extra', 'spare');

export const createProfile = {
  weight: 2,
  parameters: [anyExtraProfile, anySourceOwner],
  run: (story, name, owner) => story.runCommand(['profile', 'new', name, '--only', '', `--${owner}`]),
};

export const renameProfile = {
  weight: 1,
  parameters: [anyExtraProfile, anyExtraProfile],
  run: (story, from, to) => story.runCommand(['profile', 'rename', from, to]),
};

/** Restores the name afterwards, because the other operations use it. */
export const renameDeployedProfile = {
  weight: 2,
  parameters: [fc.constantFrom('debug', 'docs')],
  async run(story, name) {
    const rename = async (from, to) => {
      const updateModel = () => story.model.renameMemory(from, to);
      if (!(await story.runCommand(['profile', 'rename', from, to], { updateModel }))) return false;
      const { data } = await runInProcess(story.fixture.current, 'status');
      expect(data.profile, 'deployed profile after its rename').toBe(to);
      expect(data.pending, 'pending changes after a rename').toMatchObject({ created: [], updated: [], removed: [] });
      const options = { hasServers: story.fixture.currentName === 'main', hasEdits: data.edited.length > 0 };
      assertProfileDeployed(to, story.snapshot, story.model, options);
      return true;
    };
    if ((await deploy.run(story, name)) && (await rename(name, 'renamed')))
      expect(await rename('renamed', name), 'success of the reverse rename').toBe(true);
  },
};

export const deleteProfile = {
  weight: 1,
  parameters: [anyExtraProfile],
  run: (story, name) => story.runCommand(['profile', 'delete', name]),
};

/** The editor receives `+<line>` and the path, and appends an empty line. */
export const editProfile = {
  weight: 1,
  parameters: [fc.constantFrom('debug', 'docs')],
  async run(story, name) {
    const execute = (checkout, ...args) => {
      vi.stubEnv('EDITOR', `sh -c 'echo >> "$2"' sh`);
      return runInProcess(checkout, ...args);
    };
    const result = await story.runCommand(['profile', 'edit', name], { execute, skipsCheckout: true });
    if (!result) return;
    const getOutputs = ({ files }) => filterByPath(files, (path) => !isSourcePath(path));
    expect(getOutputs(result.after), 'outputs after profile edit').toEqual(getOutputs(result.before));
    expect(result.after.files, 'files after profile edit').not.toEqual(result.before.files);
  },
};
