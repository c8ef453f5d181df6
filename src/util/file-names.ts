export const SOURCE_FILE_NAME = '.context.aictx';
export const PERSONAL_SOURCE_FILE_NAME = '.context.local.aictx';
export const HATRACK_DIRECTORY = '.hatrack';
/** Contains the stored items of the personal source, and a `.gitignore` that ignores the whole directory. */
export const PERSONAL_DIRECTORY = '.hatrack.local';
export const PINS_PATH = `${HATRACK_DIRECTORY}/pins.json`;
export const PERSONAL_PINS_PATH = '.context.local.pins.json';
/** The entries of a project root that make up the personal source. */
export const PERSONAL_NAMES = [PERSONAL_SOURCE_FILE_NAME, PERSONAL_DIRECTORY, PERSONAL_PINS_PATH];
/** In `.hatrack/` and `.hatrack.local/`. The dot keeps it from being a profile. */
export const PATCHES_DIRECTORY = '.patches';
export const AICTL_SOURCE_FILE_NAME = '.context.toml';
export const AGENTS_FILE_NAME = 'AGENTS.md';

/** The same in every directory, so that git can ignore it and a later run can find it after a crash. */
export const TEMPORARY_FILE_NAME = '.hatrack-tmp';

/** Whether `path`, which uses forward slashes, is inside a personal directory. */
export function isInPersonalDirectory(path: string): boolean {
  return `/${path}`.includes(`/${PERSONAL_DIRECTORY}/`);
}

/** Matches each repository path that hatrack or the client reads as configuration. */
export const CONFIGURATION_PATH =
  /(^|\/)(\.claude(-plugin)?|\.hatrack|CLAUDE\.md|AGENTS\.md|(\.mcp|package)\.json|\.git(modules|attributes))(\/|$)|\.aictx$/;
