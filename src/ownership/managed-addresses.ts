import {
  isInItemDirectory,
  isLanguageServersFile,
  isScopeRule,
  isServerEntry,
  PERSONAL_INSTRUCTIONS_PATH,
  PERSONAL_SETTINGS_PATH,
  RULES_DIRECTORY,
  SERVERS_PATH,
  TEAM_SETTINGS_PATH,
  WORKTREE_INCLUDE_PATH,
} from '../claude/project-paths.ts';
import { GIT_ATTRIBUTES_PATH } from '../documents/markers.ts';
import { isTeamInstructions } from './audience.ts';
import type { Address } from './entries.ts';

/** Whether `path` is the team's settings file of the root or of a workspace directory. */
export function isTeamSettingsPath(path: string): boolean {
  return path === TEAM_SETTINGS_PATH || (path.endsWith(`/${TEAM_SETTINGS_PATH}`) && !path.startsWith('.claude/'));
}

/** Whether a deploy can write to this address. Stored records with any other address are rejected. */
export function isManagedAddress({ path, selector }: Omit<Address, 'layer'>): boolean {
  if (/(^|\/)(\.{0,2}|\.git)(\/|$)|\0/i.test(path) || (process.platform === 'win32' && /[\\:]/.test(path)))
    return false;
  const isRule = path.startsWith(`${RULES_DIRECTORY}/`) && path.endsWith('.md');
  switch (selector.type) {
    case 'file':
      return isInItemDirectory(path);
    case 'head':
      return isRule;
    case 'block':
      return (
        isRule ||
        isScopeRule(path) ||
        path === GIT_ATTRIBUTES_PATH ||
        isTeamInstructions(path) ||
        [PERSONAL_INSTRUCTIONS_PATH, WORKTREE_INCLUDE_PATH].includes(path)
      );
    default:
      return (
        path === PERSONAL_SETTINGS_PATH ||
        isTeamSettingsPath(path) ||
        isLanguageServersFile(path) ||
        (path === SERVERS_PATH && isServerEntry(selector))
      );
  }
}
