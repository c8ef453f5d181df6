// An organisation's policy, and a stack policy that includes it, on a loopback git server.
import { TEAM_SOURCE } from './includes.js';
import { createRemote, startGitServer } from './remote.js';
import { createSandbox, SOURCE_PATH } from './sandbox.js';

/** Writes `source` to `remote`, pins its includes there, and publishes the commit as `tag`. */
export function publishPolicy(remote, source, tag) {
  remote.write({ [SOURCE_PATH]: source });
  remote.runCliChecked('update');
  remote.commit();
  remote.runGit('tag', '-f', '-a', '-m', tag, tag);
}

/** Both policies have the tag `v1`. `getAddress` returns the address of a remote by its name. */
export async function createLayeredPolicy(organisationSource = '[base]\nOrganisation one.\n') {
  const sandbox = createSandbox({ [SOURCE_PATH]: TEAM_SOURCE });
  const organisation = createRemote(sandbox, { [SOURCE_PATH]: organisationSource }, { name: 'organisation' });
  const stack = createRemote(sandbox, { [SOURCE_PATH]: '' }, { name: 'stack' });
  const { host } = await startGitServer(sandbox, 'git');
  const getAddress = (name) => `git://${host}/${name}`;
  publishPolicy(stack, `[include]\n${getAddress('organisation')}#v1\n\n[base]\nStack.\n`, 'v1');
  return { sandbox, organisation, stack, getAddress };
}
