import { spawnSync } from 'node:child_process';
import { loadSource } from '../../load/load-source.ts';
import { loadValidSource } from '../../load/load-valid-source.ts';
import { discoverFiles } from '../../project/discover.ts';
import { readManifest } from '../../project/manifest.ts';
import { BASE_PROFILE, type Source } from '../../source/model.ts';
import { splitSource } from '../../source/syntax/split.ts';
import type { Project } from '../../state/project.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { createJsonOutput, type ProblemJson, toProblemJson } from '../../terminal/json.ts';
import { formatProblems } from '../../terminal/problems.ts';
import { formatProfileCommand } from '../../terminal/profile-command.ts';
import { color, escapeControlCharacters, isTerminal } from '../../terminal/style.ts';
import { isUserRoot, openProjectOrUserSource } from '../../terminal/user-root.ts';
import { Refusal, UsageError } from '../../util/errors.ts';
import { quoteShellWord } from '../../util/text.ts';
import { readEditableSources } from './definitions.ts';
import { parseExistingProfileName } from './names.ts';

interface ProfileEditJson {
  profile: string;
  path: string;
  line: number;
  problems: ProblemJson[];
}

interface Definition {
  profile: string;
  path: string;
  line: number;
}

const DEFAULT_EDITOR = process.platform === 'win32' ? 'notepad' : 'vi';

export function runEdit(invocation: Invocation, nameArgument: string | undefined): CommandResult {
  const project = openProjectOrUserSource(invocation.root);
  const { profile, path, line } = findDefinition(project, nameArgument);
  runEditor(path, line, invocation.hasFlag('json'));
  const source = loadValidSource(project, discoverFiles(project));
  const { problems } = source;
  return {
    data: createJsonOutput<ProfileEditJson>({ profile, path, line, problems: problems.map(toProblemJson) }),
    lines: [color.bold('The source is valid'), escapeControlCharacters(formatNextStep(project, source, profile))],
    errorLines: formatProblems(problems),
  };
}

function formatNextStep(project: Project, source: Source, profile: string): string {
  return `Next${isUserRoot(project) ? ', in any project' : ''}: ${formatProfileCommand(source, profile)}`;
}

/** Finds the profile's `[profile:name]` header, or else its first other header. The source may have errors. */
function findDefinition(project: Project, nameArgument: string | undefined): Definition {
  const source = loadSource(project, discoverFiles(project));
  const currentProfile = readManifest(project).profile ?? source.options.default?.name ?? BASE_PROFILE;
  const profile = parseExistingProfileName(source, nameArgument ?? (currentProfile.split(',')[0] as string));
  const sections = readEditableSources(project, source)
    .flatMap(({ file }) => [...splitSource(file, [])])
    .filter(({ header }) => 'profiles' in header && header.profiles.includes(profile));
  const section = sections.findLast(({ header }) => header.type === 'profile') ?? sections[0];
  if (section) return { profile, path: section.file.path, line: section.line };
  throw new Refusal(`No source file that you can edit has a section of "${profile}".`, [
    `To extend that profile, add a [profile:${profile}] section to one of your sources.`,
  ]);
}

/** `VISUAL` and `EDITOR` are shell commands, which may have arguments. */
function runEditor(path: string, line: number, isStdoutReserved: boolean): void {
  const editor = process.env.VISUAL || process.env.EDITOR || (isTerminal(0) && DEFAULT_EDITOR);
  if (!editor) throw new UsageError('Neither VISUAL nor EDITOR is set.', [`Set one, or open ${path} at line ${line}.`]);
  const quote = process.platform === 'win32' ? (word: string) => `"${word}"` : quoteShellWord;
  const command = [editor, ...getEditorArguments(editor, path, line).map(quote)].join(' ');
  const { status, signal, error } = spawnSync(command, { shell: true, stdio: [0, isStdoutReserved ? 2 : 1, 2] });
  if (error) throw error;
  if (status !== 0) throw new Refusal(`The editor "${editor}" exited with ${status ?? signal}.`);
}

function getEditorArguments(editor: string, path: string, line: number): string[] {
  const words = editor.toLowerCase().split(/["'\s]+/);
  const programs = new Set(words.map((word) => word.replace(/^.*[\\/]|\.(exe|cmd)$/g, '')));
  const isOneOf = (...names: string[]): boolean => names.some((name) => programs.has(name));
  if (isOneOf('code', 'code-insiders', 'codium', 'cursor', 'windsurf')) return ['--goto', `${path}:${line}`];
  if (isOneOf('subl', 'zed', 'hx')) return [`${path}:${line}`];
  return isOneOf('notepad', 'notepad++', 'open') ? [path] : [`+${line}`, path];
}
