// Git repositories on disk that a project can include.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { formatSkillFile } from './layouts.js';
import { Sandbox } from './sandbox.js';
import { createArray, createItem, formatIndexedName, generateText } from './workload.js';

export class Remote extends Sandbox {
  constructor(files) {
    super();
    this.files = files;
    this.writeFiles(files);
    this.initRepository();
    this.url = pathToFileURL(this.root).href;
    this.includeSpecifier = `git+${this.url}`;
  }

  /** Creates a collection of `skillCount` skills, each with two supporting files. */
  static createSkillCollection(skillCount) {
    const skills = createArray(skillCount, (index) => createItem(formatIndexedName('shared', index), 40));
    const files = skills.flatMap((skill) => [
      [`skills/${skill.name}/SKILL.md`, formatSkillFile(skill)],
      ...['guide', 'examples'].map((name) => [
        `skills/${skill.name}/${name}.md`,
        generateText(`${skill.name}-${name}`, 80),
      ]),
    ]);
    return Object.assign(new Remote(files), { skills });
  }

  get headCommit() {
    return this.runGit('rev-parse', 'HEAD').trim();
  }
}

/** hatrack fetches a `file:` include of the team's source only if git's configuration allows that protocol. */
export function allowFileProtocol(sandbox) {
  sandbox.writeFiles([[join(sandbox.home, '.gitconfig'), '[protocol "file"]\nallow = always\n']]);
}
