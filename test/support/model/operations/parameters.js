// The fast-check arbitraries that several operations share.
import * as fc from 'fast-check';
import { HEALTH_COMMAND_PATH, LOCAL_SETTINGS_PATH, TRACE_COMMAND_PATH } from '../../fixtures.js';

export const OUTPUT_PATHS = [
  'CLAUDE.md',
  'CLAUDE.local.md',
  'AGENTS.md',
  HEALTH_COMMAND_PATH,
  TRACE_COMMAND_PATH,
  '.claude/skills/draw/SKILL.md',
  '.claude/skills/draw/notes.md',
  '.claude/rules/api.md',
  '.claude/rules/api.local.md',
  '.mcp.json',
  LOCAL_SETTINGS_PATH,
];

export const anyOutputPath = fc.constantFrom(...OUTPUT_PATHS);
export const anyProfile = fc.constantFrom('base', 'debug', 'docs');
export const anySourceOwner = fc.constantFrom('team', 'local', 'user');

/** Returns the flags of `add` and `import` that select `profile` in the source of `owner`. */
export function formatTargetFlags(profile, owner = 'team') {
  return [...(profile ? ['--profile', profile] : []), ...(owner === 'team' ? [] : [`--${owner}`])];
}
