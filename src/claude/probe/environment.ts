import { join } from 'node:path';
import { getProjectKeyOverride } from '../user-paths.ts';
import type { Stub } from './stub-api.ts';

/** The variables that the client requires in order to start. */
const REQUIRED_VARIABLE_PATTERN =
  /^(PATH|PATHEXT|SYSTEMROOT|WINDIR|COMSPEC|LANG|LC_ALL|VOLTA_HOME|CLAUDE_CODE_GIT_BASH_PATH)$/i;
/** Variables that affect what the client loads, and cannot make it run a program or open a connection. */
const LOADING_VARIABLE_PATTERN = /^CLAUDE_CODE_(DISABLE_AUTO_MEMORY|DISABLE_CLAUDE_MDS|SAFE_MODE|SIMPLE)$/;
const DIRECTORY_VARIABLES = ['HOME', 'USERPROFILE', 'APPDATA', 'LOCALAPPDATA', 'TMPDIR', 'TEMP', 'TMP'];

export function affectsLoading(name: string): boolean {
  return LOADING_VARIABLE_PATTERN.test(name);
}

export function getScratchConfigDirectory(scratchDirectory: string): string {
  return join(scratchDirectory, 'config');
}

/** Builds the environment from an allowlist, because provider, credential and proxy variables are too many to list. */
export function buildProbeEnvironment(scratchDirectory: string, stub: Stub): Record<string, string> {
  const inherited = Object.entries(process.env).filter(([name]) => REQUIRED_VARIABLE_PATTERN.test(name));
  // The stub is the proxy for every other host, so no request leaves the machine.
  const proxies = { HTTP_PROXY: stub.url, HTTPS_PROXY: stub.url, NO_PROXY: new URL(stub.url).host };
  return {
    ...(Object.fromEntries(inherited) as Record<string, string>),
    ...Object.fromEntries(DIRECTORY_VARIABLES.map((name) => [name, scratchDirectory])),
    ...proxies,
    ...Object.fromEntries(Object.entries(proxies).map(([name, value]) => [name.toLowerCase(), value])),
    ...stub.env,
    CLAUDE_CONFIG_DIR: getScratchConfigDirectory(scratchDirectory),
    // Setting `CLAUDE_CONFIG_DIR` would activate a value that the user's own client ignores.
    CLAUDE_CODE_PROJECT_DIR_NAME: getProjectKeyOverride() ?? '',
    DISABLE_AUTOUPDATER: '1',
    GIT_OPTIONAL_LOCKS: '0',
  };
}
