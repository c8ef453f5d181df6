import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { readJsonObject, statIfExists } from '../system/files.ts';
import { findRepository } from '../system/repository.ts';
import { getValueAt } from '../util/json.ts';

/** The client truncates a longer key to this length and appends a hash of the full path. */
export const MAX_PROJECT_KEY_LENGTH = 200;

const DIRECTORY_NAME_PATTERN = /^(?!(con|prn|aux|nul|com\d|lpt\d)$)[\w-]{1,64}$/i;

const configOverrideCache = new Map<string, string | undefined>();

function resolveConfigDirectory(variable: string | undefined): string {
  return resolve(variable || join(homedir(), '.claude')).normalize('NFC');
}

/** Returns `env.CLAUDE_CONFIG_DIR` from the user settings of a client started with `CLAUDE_CONFIG_DIR=variable`. */
function readConfigOverride(variable: string | undefined): string | undefined {
  const file = join(resolveConfigDirectory(variable), 'settings.json');
  if (!configOverrideCache.has(file)) {
    const override = getValueAt(readJsonObject(file), ['env', 'CLAUDE_CONFIG_DIR']);
    configOverrideCache.set(file, typeof override === 'string' ? override : undefined);
  }
  return configOverrideCache.get(file);
}

function getEffectiveConfigVariable(): string | undefined {
  return readConfigOverride(process.env.CLAUDE_CONFIG_DIR) ?? process.env.CLAUDE_CONFIG_DIR;
}

export function getConfigDirectory(): string {
  return resolveConfigDirectory(getEffectiveConfigVariable());
}

/**
 * Returns the path of `.claude.json`, which stores local-scope servers. The client resolves it before reading settings.
 */
export function getClientStatePath(): string {
  const { CLAUDE_CONFIG_DIR: environmentValue, CLAUDECODE } = process.env;
  // A session exports the `env` of its settings to hooks and commands, although it was not started with those values.
  const isInheritedFromSettings =
    CLAUDECODE &&
    environmentValue &&
    environmentValue === readConfigOverride(undefined) &&
    !statIfExists(join(environmentValue, '.claude.json'));
  const variable = isInheritedFromSettings ? undefined : environmentValue;
  const legacyPath = join(resolveConfigDirectory(variable), '.config.json');
  return statIfExists(legacyPath) ? legacyPath : resolve(variable || homedir(), '.claude.json');
}

/** Returns `CLAUDE_CODE_PROJECT_DIR_NAME`, which replaces every project key, but only if `CLAUDE_CONFIG_DIR` is set. */
export function getProjectKeyOverride(): string | undefined {
  const name = process.env.CLAUDE_CODE_PROJECT_DIR_NAME ?? '';
  return DIRECTORY_NAME_PATTERN.test(name) && getEffectiveConfigVariable() ? name : undefined;
}

/** Returns the client's directory name under `projects/` for the real path `path`. */
export function getProjectKey(path: string, platform: string = process.platform): string {
  return getProjectKeyOverride() ?? encodeProjectKey(platform === 'darwin' ? path.normalize('NFC') : path);
}

function encodeProjectKey(path: string): string {
  const key = path.replace(/[^a-zA-Z0-9]/g, '-');
  if (key.length <= MAX_PROJECT_KEY_LENGTH) return key;
  let hash = 0;
  for (let index = 0; index < path.length; index++) hash = (hash * 31 + path.charCodeAt(index)) | 0;
  return `${key.slice(0, MAX_PROJECT_KEY_LENGTH)}-${Math.abs(hash).toString(36)}`;
}

export function getClientProjectDirectory(path: string): string {
  return join(getConfigDirectory(), 'projects', getProjectKey(path));
}

/** Returns the path whose memory and local-scope servers a client started in `directory` uses. */
export function getClientProjectPath(directory: string): string {
  return findRepository(directory)?.mainRoot ?? directory;
}

/** Returns the key of `path` under `projects` in `.claude.json`. */
export function getProjectEntryName(path: string, platform: string = process.platform): string {
  if (platform === 'darwin') return path.normalize('NFC');
  return platform === 'win32' ? path.replaceAll('\\', '/') : path;
}

/** Lists every key under which a client may look up `path`, starting with the result of `getProjectEntryName`. */
export function listProjectEntryNames(path: string, platform: string = process.platform): string[] {
  const name = getProjectEntryName(path, platform);
  if (platform !== 'win32' || !/^[a-z]:/i.test(name)) return [name];
  // VS Code starts the client with a lowercase drive letter, and a terminal with an uppercase one.
  const drive = name.charAt(0);
  return [...new Set([drive, drive.toUpperCase(), drive.toLowerCase()])].map((letter) => letter + name.slice(1));
}

const MANAGED_DIRECTORIES: Record<string, string> = {
  darwin: '/Library/Application Support/ClaudeCode',
  win32: 'C:\\Program Files\\ClaudeCode',
};

export function getUserSettingsPath(): string {
  return join(getConfigDirectory(), 'settings.json');
}

export function getProjectSettingsPath(root: string): string {
  return join(root, '.claude', 'settings.json');
}

export function getManagedSettingsPath(): string {
  return join(MANAGED_DIRECTORIES[process.platform] ?? '/etc/claude-code', 'managed-settings.json');
}

/** Returns the value of `CLAUDE_PLUGIN_DATA` for the plugin `<name>@<marketplace>`. */
export function getPluginDataDirectory(pluginId: string): string {
  return join(getConfigDirectory(), 'plugins', 'data', pluginId.replace(/[^\w-]/g, '-'));
}
