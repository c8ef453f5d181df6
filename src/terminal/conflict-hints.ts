import { basename, isAbsolute } from 'node:path';
import { INCLUDED_PLUGINS_DIRECTORY } from '../claude/project-paths.ts';
import type { Conflict } from '../ownership/classify.ts';
import { findUnusedName } from '../project/path-arguments.ts';
import { quoteShellWord } from '../util/text.ts';
import type { Invocation } from './invocation.ts';

/** Matches a skill's directory. Hints rename the directory, because a skill without `SKILL.md` does not load. */
const SKILL_DIRECTORY = /^(.*\/)?\.claude\/skills\/[^/]+(?=\/SKILL\.md$)/;
const RETRYABLE_COMMANDS = ['deploy', 'undo', 'clean', 'profile'];
const FLAGS_OMITTED_ON_RETRY = ['--dry-run', '--json', '--watch'];

export function createHint(command: string, explanation: string): string {
  return `${command}    ${explanation}`;
}

/** Builds the hints for one conflict. Each method returns text; those that return an array may not apply. */
export class ConflictHints {
  readonly isUndo: boolean;
  readonly #conflict: Conflict;
  readonly #root: string;
  readonly #invocation: Invocation;

  constructor(conflict: Conflict, root: string, invocation: Invocation) {
    this.isUndo = invocation.rawArguments.includes('undo');
    this.#conflict = conflict;
    this.#root = root;
    this.#invocation = invocation;
  }

  /** Repeats the command with `flag`. For a command outside `RETRYABLE_COMMANDS`, suggests a deploy instead. */
  retryWithFlag(flag: string, explanation: string): string {
    const { rawArguments, profile } = this.#invocation;
    if (!rawArguments.some((argument) => RETRYABLE_COMMANDS.includes(argument)))
      return this.#runHatrack(profile ? `deploy ${quoteShellWord(profile)} ${flag}` : `deploy ${flag}`, explanation);
    const retryArguments = rawArguments.filter((argument) => !FLAGS_OMITTED_ON_RETRY.includes(argument));
    return createHint(`hatrack ${retryArguments.map(quoteShellWord).join(' ')} ${flag}`, explanation);
  }

  forceChange(effect: string): string {
    // An undo is not recorded in the history, so a later undo cannot revert it.
    const explanation = this.isUndo
      ? 'undoes it, and drops the later changes to that file, after a backup that hatrack recover lists'
      : `${effect}, after a backup that undo restores`;
    return this.retryWithFlag('--force', explanation);
  }

  /** `profile` has no `--keep-memory`. */
  deferMemory(): string[] {
    return this.#invocation.rawArguments[0] === 'profile'
      ? []
      : [this.retryWithFlag('--keep-memory', 'changes the files now, and memory at the next deploy')];
  }

  skipMemory(): string[] {
    return this.#invocation.profile
      ? [this.retryWithFlag('--keep-memory', 'changes the files, and not the memory')]
      : [];
  }

  preserveEdit(): string[] {
    // After an absorb, a repeated undo would revert the absorb.
    if (this.#conflict.isUnabsorbable || this.isUndo) return this.renameWholeFile();
    return [this.#runHatrack(`absorb ${quoteShellWord(this.#conflict.path)}`, 'keeps the edit in the source')];
  }

  runProfile(explanation = 'starts that profile, and writes nothing here'): string[] {
    const { profile } = this.#invocation;
    return profile ? [this.#runHatrack(`run ${quoteShellWord(profile)}`, explanation)] : [];
  }

  runGit(argumentText: string, explanation: string): string {
    const directoryOption = process.cwd() === this.#root ? '' : `-C ${quoteShellWord(this.#root)} `;
    return createHint(`git ${directoryOption}${argumentText}`, explanation);
  }

  renameFile(): string {
    const paths = this.#getRenamePaths().map((path) =>
      process.cwd() === this.#root || isAbsolute(path) ? path : `${this.#root}/${path}`,
    );
    return createHint(`mv ${paths.map(quoteShellWord).join(' ')}`, 'keeps it under another name');
  }

  /** Applies only if the conflict concerns the file as a whole, not a block or JSON value in it. */
  renameWholeFile(): string[] {
    const { type } = this.#conflict.selector;
    return type === 'file' || type === 'head' ? [this.renameFile()] : [];
  }

  renameTeamFile(): string {
    return this.runGit(
      `mv ${this.#getRenamePaths().map(quoteShellWord).join(' ')}`,
      'keeps the team file under another name',
    );
  }

  #runHatrack(argumentText: string, explanation: string): string {
    const { root } = this.#invocation;
    const rootOption = root ? ` --root ${quoteShellWord(root)}` : '';
    return createHint(`hatrack ${argumentText}${rootOption}`, explanation);
  }

  #getRenamePaths(): [from: string, to: string] {
    const { obstacle, path } = this.#conflict;
    const from = obstacle ?? SKILL_DIRECTORY.exec(path)?.[0] ?? path;
    // A file renamed inside a plugin's directory would still load with that plugin.
    const candidate = from.startsWith(`${INCLUDED_PLUGINS_DIRECTORY}/`) ? `.claude/${basename(from)}` : from;
    return [from, findUnusedName(this.#root, candidate, 'own')];
  }
}
