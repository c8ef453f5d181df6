import { basename, dirname } from 'node:path';
import { isPersonalByName, PERSONAL_SETTINGS_PATH } from '../claude/project-paths.ts';
import { KEY_COLLISION_HINT } from '../memory/model.ts';
import type { Conflict } from '../ownership/classify.ts';
import { describeEntry } from '../reconcile/report.ts';
import { quoteShellWord } from '../util/text.ts';
import { ConflictHints, createHint } from './conflict-hints.ts';
import type { Invocation } from './invocation.ts';
import { color, escapeControlCharacters, LINE_WIDTH, wrapText } from './style.ts';

export interface ConflictDescription {
  path: string;
  cause: Conflict['cause'];
  message: string;
  ways: string[];
}

const NOT_FORCEABLE = '--force does not change that.';

type ConflictText = Omit<ConflictDescription, 'path' | 'cause'>;

/** Explains `conflict`, with hints whose commands run from the current working directory. */
export function describeConflict(conflict: Conflict, root: string, invocation: Invocation): ConflictDescription {
  const hints = new ConflictHints(conflict, root, invocation);
  return { path: conflict.path, cause: conflict.cause, ...describeCause(conflict, hints) };
}

function describeCause(conflict: Conflict, hints: ConflictHints): ConflictText {
  const { path, cause, detail } = conflict;
  switch (cause) {
    case 'edited-and-dropped':
      return createText(
        `${formatSubject(conflict)} was edited manually, and would now be removed.`,
        ...hints.preserveEdit(),
        hints.forceChange('resets it'),
      );
    case 'edited-and-changed':
      if (hints.isUndo)
        return createText(
          `${formatSubject(conflict)} was edited after the change that is to be undone.`,
          hints.forceChange('resets it'),
        );
      return createText(
        `${formatSubject(conflict)} was edited manually, and ${formatOrigin(conflict)} would now overwrite it.`,
        ...hints.preserveEdit(),
        hints.forceChange('resets it'),
      );
    case 'in-the-way': {
      const suffix = conflict.origin ? `and ${formatOrigin(conflict)} would overwrite it` : 'or its record is lost';
      return createText(
        `${formatSubject(conflict)} is not managed by hatrack, ${suffix}.`,
        ...hints.renameWholeFile(),
        hints.forceChange('replaces it'),
      );
    }
    case 'teams-file':
      return describeTeamFile(conflict, hints);
    case 'exposed':
      return describeExposedFile(conflict, hints);
    case 'live-session':
    case 'unreachable-worktree':
    case 'key-collision':
      return describeMemoryConflict(conflict, hints);
    case 'hidden-elsewhere':
      return createText(
        `${path} is untracked in another worktree. Hiding this profile's file of that name would hide that one too.`,
        createHint(
          `git -C ${quoteShellWord(dirname(path))} add -- ${quoteShellWord(basename(path))}`,
          'tracks it, so that git still shows it',
        ),
        hints.renameFile(),
      );
    case 'merge-conflict':
      return createText(
        `${detail}.`,
        conflict.isRegenerable
          ? hints.retryWithFlag('--force', 'regenerates it from the source, after a backup that hatrack recover lists')
          : `It includes text that hatrack did not generate. Resolve it in ${path}, then run the command again.`,
      );
    case 'unusable':
      return createText(
        `${detail}. ${NOT_FORCEABLE}`,
        conflict.obstacle ? hints.renameFile() : `Fix ${path}, then run the command again.`,
      );
  }
}

function describeTeamFile(conflict: Conflict, hints: ConflictHints): ConflictText {
  const { path, origin, reason, selector } = conflict;
  const section = formatOrigin(conflict);
  const untrackHint = hints.runGit(`rm --cached ${quoteShellWord(path)}`, 'untracks it');
  if (reason === 'deleted')
    return createText(
      `Git still tracks the deleted ${path}, which ${section} would write.`,
      hints.runGit('add --update', 'stages each deletion, and your other changes to tracked files'),
    );
  if (reason === 'generated' && selector.type === 'file')
    return createText(`Git tracks the generated ${path}, and ${section} would make it personal.`, untrackHint);
  if (reason === 'tracked' && selector.type === 'file' && !isPersonalByName(path)) {
    const message = `${path} is a team file, because git tracks it, and ${section} would overwrite it. ${NOT_FORCEABLE}`;
    if (origin?.isPackaged)
      return createText(
        message,
        `That item is from an include, so rename the team file${origin.kind === 'script' ? ', and update its path in the hooks that should run it' : ''}:`,
        hints.renameTeamFile(),
        ...hints.runProfile(),
      );
    // Renaming the team's script would break the hooks that run it.
    return origin?.kind === 'script'
      ? createText(message, `Rename ${origin.file}, and update its path in the hooks that should run it.`)
      : createText(message, `Rename ${section}, or:`, hints.renameTeamFile());
  }
  const message = `${path} is a team file, because it is visible to git, and ${section} would put personal content in it. ${NOT_FORCEABLE}`;
  switch (reason) {
    case 'base':
      return createText(
        message,
        `${origin?.isPackaged ? 'Move' : `Rename ${section}, or move`} base's item of that name into the profiles that need it.`,
      );
    case 'generated':
      return createText(message, untrackHint);
    case 'tracked':
      return isPersonalByName(path)
        ? createText(message, untrackHint, ...hints.runProfile())
        : createText(message, hints.renameTeamFile());
    case 'untracked':
      return createText(message, hints.renameFile());
    default:
      return createText(message);
  }
}

function describeExposedFile({ path, detail }: Conflict, hints: ConflictHints): ConflictText {
  if (detail)
    return createText(
      `The personal file ${path} would be visible to git, because of ${detail}.`,
      'Remove or narrow that line, then run the command again.',
      ...hints.runProfile(),
    );
  return createText(
    `${path} would become a team file, and its unmanaged content would be visible to git.`,
    'Move that content to .context.local.aictx, or:',
    hints.runGit(`add --force ${quoteShellWord(path)}`, 'shares all of it'),
  );
}

function describeMemoryConflict({ cause, detail }: Conflict, hints: ConflictHints): ConflictText {
  if (cause === 'live-session')
    return createText(
      `Claude Code is running, and would write its notes into the wrong profile: ${detail}.`,
      ...hints.runProfile('starts that profile in a separate session'),
      ...hints.deferMemory(),
      hints.retryWithFlag('--force', 'moves the memory anyway'),
    );
  const fixes =
    cause === 'key-collision'
      ? [KEY_COLLISION_HINT]
      : [
          createHint('git worktree repair <new path>', 'if the worktree has moved'),
          createHint('git worktree prune', 'if it is deleted'),
          `Otherwise make its ${PERSONAL_SETTINGS_PATH} writable, valid JSON.`,
        ];
  return createText(`${detail}. ${NOT_FORCEABLE}`, ...fixes, ...hints.skipMemory());
}

function createText(message: string, ...hints: string[]): ConflictText {
  return { message, ways: hints };
}

function formatSubject(conflict: Conflict): string {
  const { path, selector } = conflict;
  const { entry } = describeEntry(conflict);
  if (entry) return `${entry} in ${path}`;
  return selector.type === 'block' ? `The block ${selector.id} in ${path}` : path;
}

function formatOrigin({ origin }: Conflict): string {
  return origin ? `[${origin.header}] at ${origin.file}:${origin.line}` : 'the profile';
}

/** Consecutive conflicts with the same hints print them once, after the last conflict. */
export function formatConflicts(conflicts: ConflictDescription[]): string[] {
  return conflicts.flatMap(({ message, ways }, index) => [
    ...wrapText(message, 'conflict: ', color.red),
    ...(conflicts[index + 1]?.ways.join() === ways.join() ? [] : ways.flatMap(formatHint)),
  ]);
}

/** Formats a hint. Its command is never wrapped, so that it can be copied. */
export function formatHint(text: string): string[] {
  const [command = '', explanation] = text.split(/ {4,}/);
  if (explanation === undefined)
    return /^(hatrack|git) /.test(text) ? [`  ${color.cyan(escapeControlCharacters(text))}`] : wrapText(text, '  ');
  if (text.length <= LINE_WIDTH - 2)
    return [
      `  ${color.cyan(escapeControlCharacters(command))}${color.dim(escapeControlCharacters(text.slice(command.length)))}`,
    ];
  return [`  ${color.cyan(escapeControlCharacters(command))}`, ...wrapText(explanation, '      ').map(color.dim)];
}
