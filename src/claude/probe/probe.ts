import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fsExtra from 'fs-extra';
import { createTemporaryDirectory } from '../../system/temporary-directory.ts';
import { asObject } from '../../util/json.ts';
import { isInside, listAncestorDirectories } from '../../util/paths.ts';
import { startClient } from '../executable.ts';
import { type ProbeResponses, queryClient, STREAM_FLAGS } from './control-protocol.ts';
import { affectsLoading, buildProbeEnvironment, getScratchConfigDirectory } from './environment.ts';
import { assertManagedSettingsSafe } from './managed-settings.ts';
import { mirrorConfig } from './mirror.ts';
import { buildProbeOverrides } from './overrides.ts';
import { type ProbeResult, parseProbeResult } from './result.ts';
import { startStub } from './stub-api.ts';

export interface ProbeLocation {
  root: string;
  worktreeRoot: string;
  clientProjectPath: string;
  /** Whether a custom memory directory is configured, which the client would create. */
  hasCustomMemoryDirectory: boolean;
}

/**
 * Runs the client once in `location.root`, isolated from the user's account, programs and files, and returns what it
 * loaded.
 */
export async function probeClient(executable: string, location: ProbeLocation): Promise<ProbeResult> {
  assertManagedSettingsSafe();
  const ancestors = listAncestorDirectories(location.root).filter((directory) =>
    isInside(location.worktreeRoot, directory),
  );
  const directories = [...new Set([...ancestors, location.clientProjectPath])];
  using temporaryDirectory = createTemporaryDirectory(join(tmpdir(), 'hatrack-doctor-'));
  const scratchDirectory = temporaryDirectory.path;
  const stub = await startStub();
  using cleanup = new DisposableStack();
  cleanup.defer(() => stub.close());
  const loadingVariables = Object.entries(process.env).filter(([name]) => affectsLoading(name)) as [string, string][];
  const env = { ...Object.fromEntries(loadingVariables), ...buildProbeEnvironment(scratchDirectory, stub) };
  const configDirectory = getScratchConfigDirectory(scratchDirectory);
  const overridesPath = join(scratchDirectory, 'overrides.json');
  const memoryOverride = location.hasCustomMemoryDirectory
    ? { autoMemoryDirectory: join(scratchDirectory, 'memory') }
    : {};
  mirrorConfig(configDirectory, directories, location.clientProjectPath);
  fsExtra.writeJsonSync(overridesPath, {
    ...buildProbeOverrides(directories, env, scratchDirectory),
    ...memoryOverride,
  });
  const args = [...STREAM_FLAGS, '--no-session-persistence', '--settings', overridesPath];
  const client = startClient(executable, args, { cwd: location.root, env, stdio: 'pipe' });
  const responses = await queryClient(client, (initialResponses) => isUsingStub(stub.url, initialResponses));
  return parseProbeResult(responses, stub.requests, configDirectory);
}

/** Whether the client reports that it uses the stub at `url`. This is the final check against a billed request. */
export function isUsingStub(url: string, { initialize, get_settings }: ProbeResponses): boolean {
  const { ANTHROPIC_BASE_URL = url } = asObject(asObject(get_settings?.effective).env);
  return asObject(initialize?.account).apiProvider === 'firstParty' && ANTHROPIC_BASE_URL === url;
}
