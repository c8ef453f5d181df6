// Changes that the user or a client session makes to files.
import { dirname, join } from 'node:path';
import * as fc from 'fast-check';
import { buildHook, LOCAL_SETTINGS_PATH } from '../../fixtures.js';
import { SOURCE_PATH } from '../../sandbox.js';
import { PERSONAL_SOURCE, SECTIONS } from '../fixture.js';
import { readMemorySetting } from '../snapshot.js';
import { anyOutputPath } from './parameters.js';

export const editSection = {
  weight: 4,
  parameters: [fc.constantFrom(...Object.keys(SECTIONS)), fc.boolean()],
  run: (story, name, isPresent) =>
    // Git sees a personal source that was created by hand until hatrack next runs.
    story.runAction(() => story.fixture.writeSection(name, isPresent), {
      canExpose: ({ path }) => path === PERSONAL_SOURCE,
    }),
};

export const toggleCommitOption = {
  weight: 2,
  run(story) {
    const { current } = story.fixture;
    const text = current.read(SOURCE_PATH).replace(/true|false/, (value) => value === 'false');
    return story.runAction(() => current.write({ [SOURCE_PATH]: text }));
  },
};

/** Changes text that hatrack wrote. */
export const editOutput = {
  weight: 5,
  parameters: [anyOutputPath],
  async run(story, path) {
    const { fixture, model } = story;
    if (!fixture.current.has(path)) return;
    const text = fixture.current.read(path).replace(/shared|PRIVATE/, `${fixture.createToken('USER')}$&`);
    // A permission rule is identified by its text, so an edited rule is a new rule of the user's.
    model.releaseTokens(text.match(/Bash\(USER.*/g) ?? []);
    await story.runAction(() => fixture.current.write({ [path]: text }));
  },
};

/** Appends text, a hook or a server to `path`, which is created if it does not exist. */
export const addUserContent = {
  weight: 5,
  parameters: [anyOutputPath],
  run(story, path) {
    const { current } = story.fixture;
    const content = appendToken(path, current.has(path) ? current.read(path) : '', story.fixture.createToken('USER'));
    return story.runAction(() => current.write({ [path]: content }));
  },
};

function appendToken(path, text, token) {
  if (!path.endsWith('.json')) return `${text}${token}\n`;
  const value = JSON.parse(text || '{}');
  if (path === LOCAL_SETTINGS_PATH)
    return { ...value, hooks: { PreToolUse: [...(value.hooks?.PreToolUse ?? []), buildHook(token)] } };
  return { ...value, mcpServers: { ...value.mcpServers, [token]: { command: 'x' } } };
}

export const removeFile = {
  weight: 1,
  parameters: [anyOutputPath],
  run: (story, path) => story.runAction(() => story.fixture.current.remove(path)),
};

/** Writes a note where the client would. A checkout without `autoMemoryDirectory` shares the main checkout's memory. */
export const writeNote = {
  weight: 8,
  run(story) {
    const { fixture, model } = story;
    const name = `${fixture.createToken('NOTE')}.md`;
    const setting = readMemorySetting(fixture.current);
    const directory = setting ?? fixture.main.getClientProjectPath('memory');
    const formerMain = fixture.formerMains.find((former) => former.getClientProjectPath() === dirname(directory));
    model.addNote(`${model.memoryOwners[setting ? fixture.currentName : 'main']}/${name}`, formerMain?.root);
    return story.runAction(() => fixture.main.write({ [join(directory, name)]: name }));
  },
};
