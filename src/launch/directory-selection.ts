import { join } from 'node:path';
import { PERSONAL_INSTRUCTIONS_PATH } from '../claude/project-paths.ts';
import { findInstructionDenyRule } from '../claude/read-rules.ts';
import { readItemField } from '../guards/hooks.ts';
import type { DesiredEntry } from '../ownership/entries.ts';
import { KINDS } from '../source/kinds.ts';
import type { Project } from '../state/project.ts';
import { Refusal } from '../util/errors.ts';
import { getValueAt } from '../util/json.ts';
import { isInside } from '../util/paths.ts';
import { rewriteRuleForSession } from './guard-paths.ts';
import { buildCollisionHints } from './name-collisions.ts';
import { SESSION_INSTRUCTION_PATHS } from './session-layer.ts';

export interface ReadableLocation {
  directory: string;
  /** The instruction file, relative to `directory`. */
  instructionsPath: string;
  notices: string[];
}

/** Selects the first of `directories` that no deny rule covers. The client silently drops instructions that it may not read. */
export function selectReadableLocation(
  directories: string[],
  settings: unknown[],
  root: string,
  cwd: string,
): ReadableLocation {
  const denyRules = settings.flatMap((values) => getValueAt(values, ['permissions', 'deny']) ?? []);
  const listForms = (rule: unknown): unknown[] => [
    rule,
    ...directories.flatMap((directory) => rewriteRuleForSession(rule, root, directory) ?? []),
  ];
  const findDenyRule = (path: string): unknown =>
    denyRules.find((rule) =>
      listForms(rule).some((form) => findInstructionDenyRule([{ permissions: { deny: [form] } }], path, cwd)),
    );
  const candidates = SESSION_INSTRUCTION_PATHS.flatMap((instructionsPath) =>
    directories.map((directory) => ({ directory, instructionsPath, notices: [] })),
  );
  const matchingRules = candidates.map(({ directory, instructionsPath }) =>
    findDenyRule(join(directory, instructionsPath)),
  );
  const readable = candidates[matchingRules.indexOf(undefined)];
  if (readable) return readable;
  const message = `Claude Code may not read the profile's instructions, because the settings deny ${[...new Set(matchingRules)].join(' and ')}.`;
  // A deploy's instructions would be denied too, so refusing would not help.
  if (findDenyRule(join(root, PERSONAL_INSTRUCTIONS_PATH)))
    return { ...(candidates[0] as ReadableLocation), notices: [message] };
  throw new Refusal(message, [`Allow reading ${directories.join(' or ')}, or use hatrack deploy.`]);
}

/**
 * Returns `entries` by session directory. An agent's hooks run only from inside the trusted repository, so if one has
 * hooks, the agents stay beside `trustedDirectory`, the first candidate, even if `directory` is the second.
 */
export function assignSessionDirectories(
  project: Project,
  profile: string,
  trustedDirectory: string,
  entries: DesiredEntry[],
  directory: string,
): Map<string, DesiredEntry[]> {
  const isAgent = ({ path }: DesiredEntry): boolean => path.startsWith(`.claude/${KINDS.agent.directory}/`);
  const agents = entries.filter(isAgent);
  const agentWithHooks = project.isInGit && agents.find(({ body }) => readItemField(body, 'hooks'));
  if (agentWithHooks && !isInside(project.clientProjectPath, trustedDirectory)) {
    throw new Refusal(
      `The hooks of ${agentWithHooks.path} would not run, because this repository's git directory is outside the project.`,
      buildCollisionHints(profile, false),
    );
  }
  if (directory === trustedDirectory || !agentWithHooks) return new Map([[directory, entries]]);
  return new Map([
    [directory, entries.filter((entry) => !isAgent(entry))],
    [`${trustedDirectory}-agents`, agents],
  ]);
}
