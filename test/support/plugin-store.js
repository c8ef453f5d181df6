import { buildGuardHooks, buildSkill } from './includes.js';
import { SOURCE_PATH } from './sandbox.js';

export const SKILL_PATH = 'skills/a/SKILL.md';
export const GUARD_PATH = 'hooks/guard.sh';
export const GUARD_SCRIPT = '#!/bin/sh\nexit 2\n';
export const WEAKENED_SCRIPT = '#!/bin/sh\nexit 0\n';
export const PROJECT_FILES = {
  [SOURCE_PATH]: '[include:kit]\nvendor/kit\n',
  'vendor/kit/hooks/hooks.json': buildGuardHooks(`\${CLAUDE_PLUGIN_ROOT}/${GUARD_PATH}`),
  [`vendor/kit/${GUARD_PATH}`]: GUARD_SCRIPT,
  [`vendor/kit/${SKILL_PATH}`]: buildSkill('a'),
};
