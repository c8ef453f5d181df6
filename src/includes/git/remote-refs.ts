import { join } from 'node:path';
import type { GitAddress } from '../../source/syntax/git-address.ts';
import { withScratchDirectory } from './cache.ts';
import { createGitFailureError, type RemoteOptions, runRemoteCommand } from './download.ts';
import { FETCH_LIMITS } from './limits.ts';
import { createBareRepository } from './objects.ts';

/** Returns the commit of each tag of the remote, and of each ref that `address.ref` may name, keyed by full ref name. */
export function listRemoteRefs(address: GitAddress, options: RemoteOptions): Promise<Map<string, string>> {
  return withScratchDirectory(async (scratchDirectory) => {
    const gitDirectory = join(scratchDirectory, 'objects.git');
    createBareRepository(gitDirectory, false);
    const args = ['ls-remote', 'include', address.ref ?? 'HEAD', 'refs/tags/*'];
    const { stdout, errorOutput } = await runRemoteCommand(gitDirectory, address, args, options, FETCH_LIMITS);
    if (errorOutput !== undefined) throw createGitFailureError(address, errorOutput);
    // The commit of an annotated tag follows the tag object, as "<name>^{}", and replaces it.
    const rows = stdout.matchAll(/^([\da-f]+)\t([^\s^]+)/gm);
    return new Map(rows.map(([, commit, name]) => [name as string, commit as string]));
  });
}
