// The commands that write to a source.
import * as fc from 'fast-check';
import { expect } from 'vitest';
import { createRemote } from '../../remote.js';
import { SOURCE_PATH } from '../../sandbox.js';
import { getTokenPrefix } from '../tokens.js';
import { anyOutputPath, anyProfile, anySourceOwner, formatTargetFlags, OUTPUT_PATHS } from './parameters.js';

const FAKE_SECRET = `ghp_${'a1B2c3D4e5F6'.repeat(3)}`;

function runImport(story, target, profile, owner) {
  const { fixture, model } = story;
  // An import ends with a deploy, of the profile that it reports.
  const updateModel = ({ after, data }) => {
    if (data.profile) model.followProfile(fixture.currentName, data.profile, after.memoryOwners[fixture.currentName]);
  };
  const args = ['import', ...(target ? [target] : []), ...formatTargetFlags(profile, owner)];
  return story.runCommand(args, { updateModel });
}

export const importToTeamSource = {
  weight: 3,
  parameters: [fc.option(anyOutputPath, { freq: 3 }), fc.constantFrom(null, 'debug')],
  run: runImport,
};

export const importToOwnSource = {
  weight: 2,
  parameters: [fc.constantFrom('settings', ...OUTPUT_PATHS), anyProfile, fc.constantFrom('local', 'user')],
  run: runImport,
};

/** Writes a command and imports it as a personal item. In the team's source, a secret in the text makes it personal. */
export const importPersonalItem = {
  weight: 3,
  parameters: [anyProfile, anySourceOwner],
  async run(story, profile, owner) {
    const { fixture, model } = story;
    const token = fixture.createToken('PRIVATE_me');
    const path = `.claude/commands/${fixture.createToken('item').slice(0, -1)}.md`;
    const text = owner === 'team' ? `${token}\nUse the token ${FAKE_SECRET}\n` : `${token}\n`;
    await story.runAction(() => fixture.current.write({ [path]: text }), {
      canExpose: (exposure) => exposure.token === token,
    });
    if (!(await runImport(story, path, profile, owner))) return story.runAction(() => fixture.current.remove(path));
    model.importedTokens.add(token);
    const exposures = story.snapshot.exposures.filter((exposure) => exposure.token === token);
    expect(exposures, 'imported personal item visible to git').toEqual([]);
    model.userExposureIds = new Set([...model.userExposureIds].filter((id) => !id.startsWith(token)));
  },
};

export const absorbEdits = {
  weight: 3,
  run: (story) => story.runCommand(['absorb']),
};

/** Commits a source with a new token to the remote of `owner` and `profile`, which is created if needed. */
function publishRemote({ fixture, model }, owner, profile) {
  const name = `${owner}-${profile}`;
  const token = fixture.createToken(getTokenPrefix(owner, profile));
  const files = { [SOURCE_PATH]: `[command:${name}]\n${token}\n` };
  const existing = fixture.remotes.get(name)?.repository;
  existing?.write(files);
  existing?.commit();
  const repository = existing ?? createRemote(fixture.main, files, { name });
  const commit = repository.head();
  fixture.remotes.set(name, { repository, owner, profile, commit });
  model.remoteTokens.set(commit, token);
  return fixture.remotes.get(name);
}

export const addInclude = {
  weight: 2,
  parameters: [anyProfile, anySourceOwner],
  async run(story, profile, owner) {
    const { repository, commit } = publishRemote(story, owner, profile);
    const result = await story.runCommand(['add', repository.address, ...formatTargetFlags(profile, owner)]);
    if (result) expect(Object.values(result.after.sources).join(), 'pins after add').toContain(commit);
  },
};

export const removeInclude = {
  weight: 1,
  parameters: [anyProfile, anySourceOwner],
  async run(story, profile, owner) {
    const remote = story.fixture.remotes.get(`${owner}-${profile}`);
    if (!remote) return;
    const result = await story.runCommand(['remove', remote.repository.address, `--${owner}`]);
    if (result) expect(Object.values(result.after.sources).join(), 'pins after remove').not.toContain(remote.commit);
  },
};

/** Commits to every remote, then updates the pins. */
export const updateIncludes = {
  weight: 2,
  async run(story) {
    const remotes = [...story.fixture.remotes.values()].map(({ owner, profile }) =>
      publishRemote(story, owner, profile),
    );
    const result = await story.runCommand(['update']);
    if (!result) return;
    const { files, sources } = result.after;
    const teamAndUserSources = [files[SOURCE_PATH], files[`~/${SOURCE_PATH}`]].join();
    for (const { repository, commit } of remotes) {
      // A line with a tag does not follow the branch.
      if (!teamAndUserSources.includes(`${repository.address}\n`)) continue;
      expect(Object.values(sources).join(), `pins after the update of ${repository.address}`).toContain(commit);
    }
  },
};

/** Tags a new commit of one remote, and changes the include's line to that tag. */
export const updateIncludeToTag = {
  weight: 2,
  parameters: [fc.nat(5)],
  async run(story, index) {
    const { fixture } = story;
    const remotes = [...fixture.remotes.values()];
    if (remotes.length === 0) return;
    const { owner, profile } = remotes[index % remotes.length];
    const { repository, commit } = publishRemote(story, owner, profile);
    const tag = fixture.createToken('tag');
    repository.runGit('tag', tag);
    const result = await story.runCommand(['update', repository.address, '--to', tag]);
    if (!result) return;
    const sourceText = Object.values(result.after.sources).join();
    expect(sourceText, 'include line after update --to').toContain(`${repository.address}#${tag}`);
    expect(sourceText, 'pins after update --to').toContain(commit);
  },
};
