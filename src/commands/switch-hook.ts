import { SWITCH_COMMAND } from '../claude/switch-command.ts';
import { followPendingRenames } from '../deploy/pending-renames.ts';
import { listProfiles } from '../deploy/profile-list.ts';
import { openProject } from '../project/open-project.ts';
import { createDiskTree } from '../session/file-tree.ts';
import { createDefaultLaunch } from '../session/launch-options.ts';
import { resolveSession } from '../session/resolve-session.ts';
import { createErrorResult } from '../terminal/errors.ts';
import type { Invocation } from '../terminal/invocation.ts';
import { COLOR_MARKER, escapeControlCharacters } from '../terminal/style.ts';
import { asObject, tryParseJson } from '../util/json.ts';
import { deployProfile } from './deploy/command.ts';

/** Handles the `UserPromptExpansion` hook `input`. Returns the text to show, or undefined for another command. */
export async function handleSwitchCommand(input: string, invocation: Invocation): Promise<string | undefined> {
  const { command_name: name, command_args: args = '' } = asObject(tryParseJson(input));
  if (name !== SWITCH_COMMAND.name) return undefined;
  // The hook's working directory follows the session's shell, which may have left the project.
  process.chdir(process.env.CLAUDE_PROJECT_DIR ?? '.');
  const project = openProject(invocation.root);
  const items = resolveSession(createDiskTree(), createDefaultLaunch(project, process.cwd())).listItems([
    'skill',
    'command',
  ]);
  if (!items.some((item) => item.status === 'loaded' && item.isSwitchCommand)) return undefined;

  const argument = String(args).trim();
  const isAutomatic = argument === '--auto';
  const deployInvocation: Invocation = {
    ...invocation,
    profile: isAutomatic ? undefined : argument,
    rawArguments: ['deploy', argument],
    hasFlag: (flag) => flag === 'auto' && isAutomatic,
  };
  try {
    const renameLines = await followPendingRenames(project);
    if (argument) {
      const result = await deployProfile(deployInvocation);
      return formatResult({ ...result, lines: [...renameLines, ...result.lines] });
    }
    const names = listProfiles(project).profiles.map(({ name, isActive }) => (isActive ? `${name} (deployed)` : name));
    return formatResult({ lines: [...renameLines, `Type /profile <name>, with one of ${names.join(', ')}.`] });
  } catch (error) {
    return formatResult(createErrorResult(error, deployInvocation));
  }
}

function formatResult({ lines, errorLines = [] }: { lines: string[]; errorLines?: string[] }): string {
  // The parts at odd indexes are color sequences.
  const removeColors = (line: string): string =>
    line
      .split(COLOR_MARKER)
      .filter((_, index) => index % 2 === 0)
      .map(escapeControlCharacters)
      .join('');
  return [...lines, ...errorLines].map(removeColors).join('\n');
}
