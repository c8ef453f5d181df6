// The expected state, derived from the operations of a story and not from hatrack's records.
import { SOURCE_PATH } from '../sandbox.js';
import { PERSONAL_PINS, PERSONAL_SOURCE, SCOPE_SOURCE, splitSections } from './fixture.js';
import { filterByPath } from './snapshot.js';
import { findTokens, PRIVATE_TOKEN, SOURCE_TOKEN } from './tokens.js';

export class ReferenceModel {
  /** User tokens that have been in a source. Outside a source they are hatrack's output. */
  adoptedTokens = new Set();
  /** Private tokens that the user committed, ejected or recovered, and that hatrack therefore no longer manages. */
  releasedTokens = new Set();
  /** Tokens that were imported as personal items. */
  importedTokens = new Set();
  /** The ids of the exposures that the user caused, as by deleting `.git`. */
  userExposureIds = new Set();
  /** By commit hash: the token in that commit of a remote. */
  remoteTokens = new Map();
  /** By checkout name: the profile under which a session writes its notes. */
  memoryOwners = { main: 'base' };
  /** After `memory rename` or the deletion of `.git`, a checkout's memory owner can differ from its profile. */
  canOwnerDifferFromProfile = false;
  /** False from the deletion of `.git` to the next deploy. The home directory then has the only records, and is kept. */
  hasRecordsInGit = true;
  /** The notes of the repository at its current path, as `profile/name`. */
  notes = [];
  /** By earlier path of the repository: its notes. */
  formerNotes = new Map();
  /** Each `profile/name` that has been correct at some time. */
  validNotes = new Set();

  releaseTokens(texts) {
    this.releasedTokens = this.releasedTokens.union(findTokens(texts, PRIVATE_TOKEN));
  }

  setNotes(notes) {
    this.notes = [...new Set(notes)].sort();
    this.validNotes = this.validNotes.union(new Set(notes));
  }

  /** Adds `note` to the current path, or to `formerRoot` if that is given. */
  addNote(note, formerRoot) {
    this.validNotes.add(note);
    if (formerRoot) this.formerNotes.get(formerRoot).push(note);
    else this.setNotes([...this.notes, note]);
  }

  /** The client keys memory by path, so the notes stay at `formerRoot`. */
  relocate(formerRoot) {
    this.formerNotes.set(formerRoot, this.notes);
    this.notes = [];
  }

  clearNotes() {
    this.notes = [];
    for (const root of this.formerNotes.keys()) this.formerNotes.set(root, []);
  }

  renameMemory(from, to) {
    this.canOwnerDifferFromProfile = true;
    this.setNotes(this.notes.map((note) => note.replace(new RegExp(`^${from}/`), `${to}/`)));
    for (const [name, owner] of Object.entries(this.memoryOwners)) if (owner === from) this.memoryOwners[name] = to;
  }

  /** Sets the memory owner after a command that reported `profile` as deployed, and left `observedOwner` on disk. */
  followProfile(checkoutName, profile, observedOwner) {
    this.memoryOwners[checkoutName] = (this.canOwnerDifferFromProfile && observedOwner) || profile;
  }

  /** Returns the tokens that a deploy of `profile` from the sources in `files` must write, and those that it may write. */
  resolveProfile(profile, files, { hasServers }) {
    const personalPrefix = PERSONAL_SOURCE in files ? '' : '~main/';
    const pinsBySource = {
      [SOURCE_PATH]: '.hatrack/pins.json',
      [SCOPE_SOURCE]: '.hatrack/pins.json',
      [`~/${SOURCE_PATH}`]: '~/.hatrack/pins.json',
      [personalPrefix + PERSONAL_SOURCE]: personalPrefix + PERSONAL_PINS,
    };
    const activeHeader = new RegExp(`^\\[(include\\]|(\\w+:)?(base|${profile})[\\]:])`);
    const texts = Object.entries(pinsBySource).flatMap(([source, pins]) =>
      splitSections(files[source])
        .filter((section) => activeHeader.test(section))
        .flatMap((section) => (section.startsWith('[include') ? this.#resolveIncludes(section, files[pins]) : section)),
    );
    const itemPath = new RegExp(`^(~\\w*/)?\\.hatrack(\\.local)?/(base|${profile})/`);
    const items = Object.values(filterByPath(files, (path) => itemPath.test(path)));
    const requiredTexts = texts.filter((text) => hasServers || !text.startsWith('[mcp'));
    return {
      requiredTokens: findTokens(requiredTexts, SOURCE_TOKEN),
      allowedTokens: findTokens([...texts, ...items], PRIVATE_TOKEN).union(this.releasedTokens),
    };
  }

  /** Returns the token of the pinned commit of each address in `section`. */
  #resolveIncludes(section, pinsText = '{}') {
    return Object.entries(JSON.parse(pinsText).git ?? {})
      .filter(([address]) => section.includes(address))
      .map(([, { commit }]) => this.remoteTokens.get(commit));
  }
}
