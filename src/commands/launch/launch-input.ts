import { isClientSubcommand } from '../../claude/executable.ts';
import { parseClientArguments } from '../../launch/client-arguments.ts';

/** All that a launch decision knows of a command line. It is part of a launch record's key. */
export interface LaunchInput {
  /** The value of hatrack's `--root`. */
  root: string | undefined;
  isSubcommand: boolean;
  /** The value of `--worktree`, which is empty if the client is to generate a name. */
  worktree: string | undefined;
  /** The value of `--resume`, which is empty if the client is to show its picker. */
  resume: string | undefined;
  hasSettingsFlag: boolean;
  isPrint: boolean;
}

export function parseLaunchInput(clientArguments: string[], root?: string): LaunchInput {
  const { worktree, resume, settings, isPrint } = parseClientArguments(clientArguments, {});
  return {
    root,
    isSubcommand: isClientSubcommand(clientArguments),
    worktree,
    resume,
    hasSettingsFlag: settings.length > 0,
    isPrint,
  };
}
