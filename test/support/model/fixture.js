// The repository in which each story starts, and the directories that a story adds to it.
import { buildHook } from '../fixtures.js';
import { createSandbox, SOURCE_PATH } from '../sandbox.js';
import { getTokenPrefix } from './tokens.js';

export const PERSONAL_SOURCE = '.context.local.aictx';
export const PERSONAL_PINS = '.context.local.pins.json';
export const SCOPE_SOURCE = `api/${SOURCE_PATH}`;

const formatServer = (token) => JSON.stringify({ command: token });

/** By name: the source file, the header, and the function that formats a token as the body. */
export const SECTIONS = {
  baseText: [SOURCE_PATH, 'base'],
  baseCommand: [SOURCE_PATH, 'command:base:health'],
  baseServer: [SOURCE_PATH, 'mcp:base:tracker', formatServer],
  baseScopeText: [SCOPE_SOURCE, 'base'],
  debugText: [SOURCE_PATH, 'debug'],
  docsText: [SOURCE_PATH, 'docs'],
  debugCommand: [SOURCE_PATH, 'command:debug:trace'],
  docsCommand: [SOURCE_PATH, 'command:docs:trace'],
  docsSkill: [SOURCE_PATH, 'skill:docs:draw'],
  debugServer: [SOURCE_PATH, 'mcp:debug:monitor', formatServer],
  debugHook: [SOURCE_PATH, 'hook:debug:PreToolUse', (token) => JSON.stringify(buildHook(token))],
  docsSettings: [
    SOURCE_PATH,
    'settings:docs',
    (token) => JSON.stringify({ permissions: { allow: [`Bash(${token})`] } }),
  ],
  debugScopeText: [SCOPE_SOURCE, 'debug'],
  personalText: [PERSONAL_SOURCE, 'base'],
};

export function splitSections(text = '') {
  return text.split(/^(?=\[)/m);
}

export class Fixture {
  /** The sandbox of the main checkout, and that of the linked worktree if there is one. */
  checkouts = { main: createSandbox({}, { git: false }) };
  /** The key in `checkouts` of the checkout in which operations run. */
  currentName = 'main';
  /** The sandboxes of the main checkout's earlier paths, oldest first. */
  formerMains = [];
  /** The checkouts from which the repository was copied. */
  originals = [];
  /** By name: the git remotes that `addInclude` created. */
  remotes = new Map();
  #lastId = 0;

  constructor() {
    this.initHome();
    this.main.write({ [SOURCE_PATH]: '[options]\ncommit = false\nmemory = empty\n[profile:debug]\n[profile:docs]\n' });
    for (const name of Object.keys(SECTIONS)) this.writeSection(name, true);
    this.initRepository();
  }

  get main() {
    return this.checkouts.main;
  }

  get current() {
    return this.checkouts[this.currentName];
  }

  createToken(prefix) {
    return `${prefix}${++this.#lastId}_`;
  }

  /** Returns a sandbox for a sibling path of the main checkout that was never used. */
  allocateDirectory(prefix) {
    return this.main.inDirectory(`../${prefix}${++this.#lastId}`);
  }

  initHome(checkout = this.main) {
    checkout.write({ [`${checkout.home}/.gitconfig`]: '[protocol "file"]\nallow = always\n' });
  }

  initRepository() {
    const { main } = this;
    main.runGit('init', '-q', '-b', 'main', '--template=');
    main.runGit('add', SOURCE_PATH, SCOPE_SOURCE);
    main.runGit('commit', '-qm', 'first');
    main.runGit('branch', 'other');
  }

  /** Gives the section `name` a new token, or deletes it if `isPresent` is false. */
  writeSection(name, isPresent) {
    const { current } = this;
    const [file, header, formatBody = String] = SECTIONS[name];
    const prefix = getTokenPrefix(file === PERSONAL_SOURCE ? 'local' : 'team', /debug|docs|base/.exec(header)[0]);
    const sections = splitSections(current.has(file) ? current.read(file) : '');
    const otherSections = sections.filter((section) => !section.startsWith(`[${header}]`));
    const newSection = isPresent ? `[${header}]\n${formatBody(this.createToken(prefix))}\n` : '';
    current.write({ [file]: otherSections.join('') + newSection });
  }
}
