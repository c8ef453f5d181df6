import { listMemory } from '../../memory/list.ts';
import { openProject } from '../../project/open-project.ts';
import type { Plan } from '../../reconcile/plan/request.ts';
import { createReport } from '../../reconcile/report.ts';
import type { Project } from '../../state/project.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import {
  createJsonOutput,
  type MemoryListJson,
  type ReportJson,
  toMemoryListJson,
  toReportJson,
} from '../../terminal/json.ts';
import { formatTruncatedList } from '../../terminal/report.ts';
import { runChange } from '../../terminal/run-change.ts';
import { color, escapeControlCharacters, formatCount, formatRow } from '../../terminal/style.ts';
import { UsageError } from '../../util/errors.ts';
import { planMemoryForget, planMemoryRelink, planMemoryRename, planNoteCopy, readProfileNotes } from './operations.ts';

interface MemoryShowJson {
  profile: string;
  path: string;
  notes: { name: string; text: string }[];
}

/** The positional parameters of each subcommand: `<required>` or `[optional]`. */
const PARAMETERS: Record<string, string[]> = {
  list: [],
  show: ['[profile]'],
  copy: ['<note>'],
  rename: ['<old>', '<new>'],
  forget: ['<profile>'],
  relink: ['[path]'],
};

export async function run(invocation: Invocation): Promise<CommandResult> {
  const [subcommand = 'list', ...args] = invocation.args;
  const targetProfile = invocation.getValue('to');
  validateArguments(subcommand, args, targetProfile);
  const [firstArg = '', secondArg = ''] = args;
  switch (subcommand) {
    case 'show':
      return showNotes(openProject(invocation.root), args[0]);
    case 'copy':
      return copyNote(invocation, firstArg, targetProfile as string);
    case 'rename': {
      const plan = await runChange(invocation, (project) => planMemoryRename(project, firstArg, secondArg));
      return createChangeResult(plan, `The memory of ${firstArg} is now ${secondArg}'s`);
    }
    case 'forget': {
      const plan = await runChange(invocation, (project) => planMemoryForget(project, firstArg));
      return createChangeResult(plan, `Forgot the notes of ${firstArg}`);
    }
    case 'relink': {
      const plan = await runChange(invocation, (project) => planMemoryRelink(project, args[0]));
      return createChangeResult(plan, "Relinked every profile's notes to this repository");
    }
    default:
      return listMemories(openProject(invocation.root));
  }
}

function validateArguments(subcommand: string, args: string[], targetProfile: string | undefined): void {
  const parameters = PARAMETERS[subcommand] as string[];
  const requiredCount = parameters.filter((parameter) => parameter.startsWith('<')).length;
  const isCountValid = args.length >= requiredCount && args.length <= parameters.length;
  const isTargetRequired = subcommand === 'copy';
  if (isCountValid && isTargetRequired === (targetProfile !== undefined)) return;
  const usage = [subcommand, ...parameters, ...(isTargetRequired ? ['--to <profile>'] : [])].join(' ');
  throw new UsageError(`Invalid arguments for hatrack memory ${subcommand}.`, [`Usage: hatrack memory ${usage}`]);
}

async function copyNote(invocation: Invocation, noteName: string, targetProfile: string): Promise<CommandResult> {
  const sourceProfile = invocation.getValue('from');
  const plan = await runChange(invocation, (project) => planNoteCopy(project, noteName, targetProfile, sourceProfile));
  const result = createChangeResult(plan, `Copied ${noteName} to ${targetProfile}`);
  if (plan.files.length > 0) return result;
  return { ...result, lines: [color.bold(escapeControlCharacters(`${targetProfile} has that note already`))] };
}

function createChangeResult(plan: Plan, heading: string): CommandResult {
  return {
    data: createJsonOutput<ReportJson>(toReportJson(createReport(plan))),
    lines: [color.bold(escapeControlCharacters(heading)), 'hatrack undo reverts this change.'],
  };
}

function listMemories(project: Project): CommandResult {
  const memoryList = listMemory(project);
  const lines = memoryList.memories.flatMap(({ profile, active, notes, path }) => [
    `${color.bold(escapeControlCharacters(profile ?? 'Set aside'))}${active ? color.green(' (in use)') : ''}  ${color.dim(formatCount(notes.length, 'note'))}`,
    ...(notes.length > 0 ? formatRow('notes', formatTruncatedList(notes)) : []),
    ...(profile ? [] : formatRow('path', path)),
  ]);
  return {
    data: createJsonOutput<MemoryListJson>(toMemoryListJson(memoryList)),
    lines: [
      ...(lines.length > 0 ? lines : ['No profile has a memory yet.']),
      color.dim(escapeControlCharacters(`Stored in ${memoryList.directory}`)),
    ],
  };
}

function showNotes(project: Project, requestedProfile: string | undefined): CommandResult {
  const { profile, path, notes } = readProfileNotes(project, requestedProfile);
  const lines = notes.flatMap(({ name, text }) => [
    color.bold(escapeControlCharacters(name)),
    ...text.trimEnd().split(/\r?\n/),
    '',
  ]);
  return {
    data: createJsonOutput<MemoryShowJson>({
      profile,
      path,
      notes: notes.map((note) => ({ name: note.name, text: note.text })),
    }),
    lines: lines.length > 0 ? lines.slice(0, -1) : [`${escapeControlCharacters(profile)} has no notes.`],
  };
}
