import { cpSync, mkdirSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import fsExtra from 'fs-extra';
import { readJsonObject, realPathIfExists, statIfExists } from '../../system/files.ts';
import { asObject, asStringArray, type JsonObject } from '../../util/json.ts';
import { listAncestorDirectories } from '../../util/paths.ts';
import { createInstructionExcludeTest } from '../precedence.ts';
import { PERSONAL_SETTINGS_PATH } from '../project-paths.ts';
import {
  getClientStatePath,
  getConfigDirectory,
  getProjectEntryName,
  getUserSettingsPath,
  listProjectEntryNames,
} from '../user-paths.ts';
import { findFatalSettingsIssue } from '../voided-settings.ts';
import { affectsLoading } from './environment.ts';
import { readProjectFile } from './overrides.ts';

/** The user settings that affect what a project loads. None of them runs a program or opens a connection. */
const MIRRORED_SETTINGS = `allowedMcpServers autoMemoryDirectory autoMemoryEnabled claudeMdExcludes deniedMcpServers
  disableAllHooks disableBundledSkills disableWorkflows disabledMcpjsonServers permissions skillOverrides`.split(/\s+/);

/** Returns the `projects` object of the user's `.claude.json`. */
export function readClientProjects(): JsonObject {
  return asObject(readJsonObject(getClientStatePath())?.projects);
}

/**
 * Creates `configDirectory` with the parts of the user's configuration that can shadow or mask a project's items. Omits
 * credentials, plugins and hooks.
 */
export function mirrorConfig(configDirectory: string, directories: string[], clientProjectPath: string): void {
  mkdirSync(configDirectory);
  const masks = directories.flatMap(
    (directory) => asStringArray(readProjectFile(join(directory, PERSONAL_SETTINGS_PATH)).claudeMdExcludes) ?? [],
  );
  const isMasked = createInstructionExcludeTest({ claudeMdExcludes: masks });
  for (const name of ['commands', 'skills', 'agents', 'output-styles']) {
    const originalPath = join(getConfigDirectory(), name);
    if (statIfExists(originalPath)?.isDirectory()) symlinkSync(originalPath, join(configDirectory, name), 'junction');
  }
  // A mask matches the original path and not the mirrored one, so masked files are not copied.
  for (const name of ['CLAUDE.md', 'rules']) {
    const originalPath = realPathIfExists(join(getConfigDirectory(), name));
    if (originalPath)
      cpSync(originalPath, join(configDirectory, name), {
        recursive: true,
        dereference: true,
        filter: (path) =>
          !!statIfExists(path) && !isMasked(join(getConfigDirectory(), name, relative(originalPath, path))),
      });
  }
  fsExtra.writeJsonSync(join(configDirectory, 'settings.json'), buildMirroredSettings());
  fsExtra.writeJsonSync(join(configDirectory, '.claude.json'), {
    projects: buildProjectEntries(directories, clientProjectPath),
  });
}

function buildMirroredSettings(): JsonObject {
  const settings = readJsonObject(getUserSettingsPath()) ?? {};
  if (findFatalSettingsIssue(getUserSettingsPath())) {
    // The client usually still applies the deny and ask rules of an invalid file.
    const { deny, ask } = asObject(settings.permissions);
    return { permissions: { deny: asStringArray(deny), ask: asStringArray(ask) } };
  }
  const env = Object.entries(asObject(settings.env)).filter(([name]) => affectsLoading(name));
  return { ...Object.fromEntries(MIRRORED_SETTINGS.map((key) => [key, settings[key]])), env: Object.fromEntries(env) };
}

/** Builds the mirror's `projects` object. Every server is disabled, so the client lists it without starting it. */
function buildProjectEntries(directories: string[], clientProjectPath: string): JsonObject {
  const localServers = asObject(asObject(readClientProjects()[getProjectEntryName(clientProjectPath)]).mcpServers);
  const serverFiles = directories
    .flatMap(listAncestorDirectories)
    .map((directory) => readProjectFile(join(directory, '.mcp.json')));
  const disabledMcpServers = [localServers, ...serverFiles.map((file) => asObject(file.mcpServers))].flatMap(
    Object.keys,
  );
  return Object.fromEntries(
    directories.flatMap((directory) =>
      listProjectEntryNames(directory).map((name) => [
        name,
        { mcpServers: directory === clientProjectPath ? localServers : {}, disabledMcpServers },
      ]),
    ),
  );
}
