// The `claude` function runs before every session, so a launch with nothing due loads none of the planner.
import { findClient, mergeClientArguments, replaceWithClient } from '../claude/executable.ts';
import { readCachedArguments } from '../commands/launch/launch-cache.ts';
import { parseLaunchInput } from '../commands/launch/launch-input.ts';
// These modules define reads that a launch record may contain.
import '../system/git.ts';
import '../system/glob.ts';
import '../system/processes.ts';

/** Starts the client if `argv` is a launch with nothing due. Otherwise returns false, and has no effect. */
export function tryCachedLaunch([command, separator, ...userArguments]: string[]): boolean {
  if (command !== 'launch' || separator !== '--') return false;
  let clientPath: string;
  let profileArguments: string[] | undefined;
  try {
    clientPath = findClient();
    profileArguments = readCachedArguments(parseLaunchInput(userArguments));
  } catch {
    // The `launch` command reports the error, or replaces a damaged record.
    return false;
  }
  if (!profileArguments) return false;
  void replaceWithClient(clientPath, mergeClientArguments(profileArguments, userArguments)).then((exitCode) => {
    process.exitCode = exitCode;
  });
  return true;
}
