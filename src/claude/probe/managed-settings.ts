import { spawnSync } from 'node:child_process';
import { userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { listDirectory, lstatIfExists, readJsonObject } from '../../system/files.ts';
import { Refusal } from '../../util/errors.ts';
import { getManagedSettingsPath } from '../user-paths.ts';
import { isExecutableSetting, MARKETPLACE_KEYS } from './overrides.ts';

const UNSAFE_KEYS = ['env', 'hooks', 'enabledPlugins', 'managedMcpServers', 'autoMemoryDirectory', ...MARKETPLACE_KEYS];

/** Throws if managed settings could start a program or select a provider, because `--settings` cannot override them. */
export function assertManagedSettingsSafe(mainFile: string = getManagedSettingsPath()): void {
  const throwRefusal = (cause: string): never => {
    throw new Refusal(`Claude Code was not started: ${cause}, and managed settings cannot be overridden.`, [
      'In a session, /context and /status show what is loaded.',
    ]);
  };
  const directory = dirname(mainFile);
  const dropInDirectory = join(directory, 'managed-settings.d');
  const dropInFiles = listDirectory(dropInDirectory).flatMap(({ name }) =>
    name.endsWith('.json') ? join(dropInDirectory, name) : [],
  );
  for (const file of [mainFile, ...dropInFiles].filter(lstatIfExists)) {
    const settings = readJsonObject(file) ?? throwRefusal(`${file} cannot be read`);
    const unsafeKeys = Object.keys(settings).filter(
      (key) => UNSAFE_KEYS.includes(key) || isExecutableSetting(key) || key.startsWith('forceLogin'),
    );
    if (unsafeKeys.length > 0) throwRefusal(`${file} sets ${unsafeKeys.join(', ')}`);
  }
  const serversFile = join(directory, 'managed-mcp.json');
  if (lstatIfExists(serversFile)) throwRefusal(`${serversFile} defines servers`);
  const policy = findSystemPolicy();
  if (policy) throwRefusal(`${policy} contains a policy that hatrack cannot read`);
}

function findSystemPolicy(): string | undefined {
  if (process.platform === 'darwin') {
    const plistPaths = ['', userInfo().username].map((user) =>
      join('/Library/Managed Preferences', user, 'com.anthropic.claudecode.plist'),
    );
    return plistPaths.find(lstatIfExists);
  }
  if (process.platform !== 'win32') return undefined;
  const regExecutable = join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', 'reg.exe');
  const keys = ['HKLM', 'HKCU'].map((hive) => `${hive}\\SOFTWARE\\Policies\\ClaudeCode`);
  return keys.find((key) => spawnSync(regExecutable, ['query', key], { stdio: 'ignore' }).status === 0);
}
