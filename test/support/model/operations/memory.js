// The commands that move notes, and `recover`, which can restore them.
import * as fc from 'fast-check';
import { runInProcess } from '../../in-process.js';
import { assertTeamFilesUnchanged } from '../invariants.js';
import { listNoteNames } from '../snapshot.js';
import { anyProfile } from './parameters.js';

async function runMemoryCommand(story, args, options) {
  const result = await story.runCommand(['memory', ...args], options);
  if (result) assertTeamFilesUnchanged(result);
}

export const copyNote = {
  weight: 1,
  parameters: [anyProfile, anyProfile],
  run(story, from, to) {
    const { model } = story;
    const name = model.notes.find((note) => note.startsWith(`${from}/`))?.split('/')[1] ?? 'missing';
    const updateModel = () => model.addNote(`${to}/${name}`);
    return runMemoryCommand(story, ['copy', name, '--from', from, '--to', to], { updateModel });
  },
};

export const renameMemory = {
  weight: 1,
  parameters: [anyProfile, anyProfile],
  run: (story, from, to) =>
    runMemoryCommand(story, ['rename', from, to], { updateModel: () => story.model.renameMemory(from, to) }),
};

export const forgetMemory = {
  weight: 1,
  parameters: [anyProfile],
  run(story, profile) {
    const { model } = story;
    const updateModel = () => model.setNotes(model.notes.filter((note) => !note.startsWith(`${profile}/`)));
    return runMemoryCommand(story, ['forget', profile], { updateModel });
  },
};

/** Relinks the earlier path that is `age` relocations before the latest. With `age` null, hatrack selects the path. */
export const relinkMemory = {
  weight: 3,
  parameters: [fc.option(fc.nat(1), { freq: 3 })],
  async run(story, age = null) {
    const { fixture, model } = story;
    if (fixture.formerMains.length === 0) return;
    if (age === null)
      return runMemoryCommand(story, ['relink'], { canChangeFormerMemories: true, hasUnpredictedNotes: true });
    const former = fixture.formerMains.at(-1 - (age % fixture.formerMains.length));
    const names = listNoteNames(former, former.getClientProjectPath());
    const formerNotes = model.formerNotes.get(former.root).filter((note) => names.includes(note.split('/')[1]));
    await runMemoryCommand(story, ['relink', former.root], {
      updateModel: () => model.setNotes([...model.notes, ...formerNotes]),
      canChangeFormerMemories: !former.has('.'),
    });
  },
};

/** Restores the path at `index`, modulo their count, among the paths that have a backup. */
export const recoverBackup = {
  weight: 3,
  parameters: [fc.nat(5)],
  async run(story, index) {
    const { fixture, model } = story;
    const { kept } = (await runInProcess(fixture.current, 'recover')).data;
    const paths = [...new Set(kept.map(({ path }) => path))].sort();
    if (paths.length === 0) return;
    const options = { hasUnpredictedNotes: true, canChangeFormerMemories: true };
    const result = await story.runCommand(['recover', paths[index % paths.length]], options);
    if (result) model.releaseTokens(result.data.restored.map(({ copy }) => fixture.main.read(copy)));
  },
};
