// The client merges the `hooks` and `mcpServers` of an active agent after those of the settings, so they can replace a guard.

import { sep } from 'node:path';
import type { InventoryItem } from '../claude/items.ts';
import { getMainPath } from '../compile/outputs.ts';
import { splitFrontmatter } from '../documents/frontmatter.ts';
import { listCalledServers } from '../guards/dependencies.ts';
import { isWeakerDuplicate, listEventHandlers, mayContainDuplicate } from '../guards/duplicate-hooks.ts';
import { type Guard, listGuards } from '../guards/guards.ts';
import type { DesiredEntry } from '../ownership/entries.ts';
import type { GuardViolation } from '../session/guard-violations.ts';
import { tryReadText } from '../session/inventory/lenient-reads.ts';
import type { EffectiveSession } from '../session/model.ts';
import { isUserOwned, listSectionGuards } from '../source/guards.ts';
import type { Section } from '../source/model.ts';
import { isInBase } from '../source/profiles.ts';
import { parseFrontmatter } from '../source/syntax/data.ts';
import { toText } from '../util/content.ts';
import { asArray, asObject, getValueAt } from '../util/json.ts';

/** What tells the user's agents and guards from the project's, because a deploy puts both into the same locations. */
export interface SessionSources {
  sections: Section[];
  unmanagedSettings: unknown[];
  /** The profile's entries, before `run` rewrites their paths. */
  entries?: DesiredEntry[];
}

export interface AgentOverride extends GuardViolation {
  guard: Guard;
}

/**
 * Lists each guard of the user's that a project's agent in `session` replaces, and each guard of base that a team
 * profile's agent replaces. `getSources` is called only if the session has a guard hook and an agent that could.
 */
export function findAgentOverrides(session: EffectiveSession, getSources: () => SessionSources): AgentOverride[] {
  if (!session.settingsGuards.some(({ hook }) => hook)) return [];
  const readText = ({ file = '' }: InventoryItem): string => tryReadText(file, session.context.files) ?? '';
  // The client ignores both fields in a plugin's agent.
  const agents = session
    .listInventory(['agent'], [])
    .filter((agent) => !['user', 'managed', 'bundled'].includes(agent.owner))
    .filter((agent) => /hooks|mcpServers/.test(splitFrontmatter(readText(agent)).fields ?? ''));
  if (agents.length === 0) return [];
  const { sections, unmanagedSettings, entries = [] } = getSources();
  const listOwnedGuards = (scope: string, isOwned: (section: Section) => boolean): Guard[] => [
    ...session.settingsGuards.filter(({ origin }) => origin.owner === scope),
    ...sections
      .filter((section) => section.kind !== 'plugin' && !section.skillPlugin && isOwned(section))
      .flatMap(listSectionGuards),
  ];
  const userGuards = [...listOwnedGuards('user', isUserOwned), ...unmanagedSettings.flatMap(listGuards)];
  return agents.flatMap((agent) => {
    const isAgentPath = (path: string): boolean => !!agent.file?.endsWith(`/${path}`.replaceAll('/', sep));
    const section = sections.find(
      (candidate) =>
        candidate.kind === 'agent' && !candidate.plugin && isAgentPath(`.claude/${getMainPath(candidate)}`),
    );
    if (section && isUserOwned(section)) return [];
    const entry = agent.owner === 'flag' ? entries.find(({ path }) => isAgentPath(path)) : undefined;
    const { fields = '' } = splitFrontmatter(entry ? toText(entry.body) : readText(agent));
    const overrides = [
      ...listOverrides(agent.name, fields, userGuards, 'your'),
      ...(section && !isInBase(section)
        ? listOverrides(agent.name, fields, listOwnedGuards('project', isInBase), "base's")
        : []),
    ];
    return overrides.length > 0 && canBecomeActive(session, agent) ? overrides : [];
  });
}

/** A mask only denies the delegation to an agent, so the `agent` setting may still select it. */
function canBecomeActive(session: EffectiveSession, { file, name }: InventoryItem): boolean {
  const status = session.listItems(['agent']).find((agent) => agent.file === file)?.status;
  return status === 'loaded' || (status === 'masked' && session.settings.agent === name);
}

function listOverrides(name: string, fields: string, guards: Guard[], owner: string): AgentOverride[] {
  const createOverride = (guard: Guard, description: string, hint: string): AgentOverride => ({
    guard,
    message: `The agent "${name}" would replace ${description}.`,
    hints: [`${hint} Or add "exclude = agent:${name}" to the profile in your personal source.`],
  });
  return guards.flatMap((guard) => {
    if (!guard.hook) return [];
    const { event, handler } = guard.hook;
    const handlers = mayContainDuplicate(fields, handler)
      ? listEventHandlers(parseFrontmatter(fields, 'hooks'), event)
      : [];
    if (handlers.some((agentHandler) => isWeakerDuplicate(agentHandler, handler)))
      return createOverride(
        guard,
        `${owner} ${guard.name} with a duplicate that has weaker options`,
        "Give the hook in the agent's frontmatter the guard's options, such as its timeout.",
      );
    const server = listCalledServers([handler]).find(
      (serverName) => fields.includes(serverName) && listInlineServers(fields).includes(serverName),
    );
    return server
      ? createOverride(
          guard,
          `the server "${server}" of ${owner} ${guard.name}`,
          "Rename the server in the agent's frontmatter.",
        )
      : [];
  });
}

/** An element that is a string only refers to a configured server. */
function listInlineServers(fields: string): string[] {
  const servers = asArray(getValueAt(parseFrontmatter(fields, 'mcpServers'), ['mcpServers']));
  return servers.flatMap((server) => Object.keys(asObject(server)));
}
