import { join } from 'node:path';
import { parseAgentIdentity } from '../../claude/aliases.ts';
import { BUILT_IN_COMMANDS } from '../../claude/bundled.ts';
import type { LoadedItem, ProbeResult } from '../../claude/probe/result.ts';
import { isServerEntry, SERVERS_PATH } from '../../claude/project-paths.ts';
import { getConfigDirectory } from '../../claude/user-paths.ts';
import { readFrontmatterField, splitFrontmatter } from '../../documents/frontmatter.ts';
import { ignoreSourceComment } from '../../documents/source-comment.ts';
import { readProjectState } from '../../session/inventory/servers.ts';
import { APPROVAL_HINT, findUnapprovedServers, RESET_APPROVAL_HINTS } from '../../session/server-approvals.ts';
import { readText } from '../../system/files.ts';
import { getValueAt } from '../../util/json.ts';
import { toRelativePath } from '../../util/paths.ts';
import { type Check, checkEachItem, createError, createSkippedCheck, createWarning, type Finding } from './checks.ts';
import type { ExpectedState } from './expected-state.ts';
import { findSettingsFile } from './settings.ts';

const RENAME_HINT = 'Rename one of the two.';

export function checkCommands(kind: 'command' | 'skill', expected: ExpectedState, probe: ProbeResult): Check {
  const { project, session, items, settings } = expected;
  const { commands } = probe;
  if (!commands) return createSkippedCheck(`${kind}s`);
  const expectedCommands = items
    // The probe disables the plugin in a skill, which hides the skill too.
    .filter(({ section }) => section.kind === kind && !section.skillPlugin)
    .map(({ section, path }) => {
      const { fields } = splitFrontmatter(readText(join(project.root, path)) ?? '');
      return { path, name: section.name.replaceAll('/', ':'), fields };
    })
    .filter(({ name, fields }) => isListedAtStart(fields) && getValueAt(settings, ['skillOverrides', name]) !== 'off');

  return checkEachItem(`${kind}s`, expectedCommands, ({ path, name, fields }): Finding[] => {
    const disablingFile = findSettingsFile(project, probe, ['skillOverrides', name], (value) => value === 'off');
    if (disablingFile) return [createError(`/${name} is turned off by skillOverrides in ${disablingFile}.`)];
    const item = findLoadedItem(commands, name) ?? findLoadedItem(commands, readFrontmatterField(fields, 'name'));
    const cause = session.listItems([kind]).find(({ file }) => file === join(project.root, path))?.cause;
    const winner = cause?.type === 'shadowed' ? cause.origin : undefined;
    if (winner?.owner === 'user' || item?.scope === 'user') {
      const userItem = winner?.file ?? `command or skill in ${getConfigDirectory()}`;
      return [createError(`/${name} is shadowed by your own ${userItem}.`, RENAME_HINT)];
    }
    if (winner?.owner === 'project' && winner.file) {
      const skillPath = toRelativePath(project.root, winner.file);
      return [createError(`/${name} is shadowed by the project's skill ${skillPath}.`, RENAME_HINT)];
    }
    if (!item || item.scope === 'built-in') return [createError(`Claude Code did not load /${name}.`)];
    if (item.scope === 'policy')
      return [createError(`/${name} is shadowed by a managed command or skill of that name.`, RENAME_HINT)];
    return BUILT_IN_COMMANDS.includes(name) ? [createWarning(`/${name} shadows Claude Code's built-in /${name}.`)] : [];
  });
}

export function checkAgents({ project, items }: ExpectedState, probe: ProbeResult): Check {
  const { agents } = probe;
  if (!agents) return createSkippedCheck('agents');
  const expectedAgents = items.filter(({ section }) => section.kind === 'agent');
  return checkEachItem('agents', expectedAgents, ({ section, path }) => {
    const text = readText(join(project.root, path)) ?? '';
    if (splitFrontmatter(ignoreSourceComment(path, text)).fields === undefined)
      return [createWarning(`${path} has no frontmatter, so Claude Code does not load it as an agent.`)];
    const { name } = parseAgentIdentity(text, section.name);
    const denyingFile = findSettingsFile(project, probe, ['permissions', 'deny'], (rules) =>
      hasElement(rules, `Agent(${name})`),
    );
    if (denyingFile) return [createError(`The agent ${name} is denied by ${denyingFile}.`)];
    const item = findLoadedItem(agents, name);
    if (!item)
      return [createError(`Claude Code did not load ${path}.`, 'Give it a name and a description in frontmatter.')];
    return item.scope === 'policy'
      ? [createError(`The agent ${name} is shadowed by a managed agent.`, RENAME_HINT)]
      : [];
  });
}

export function checkServers(expected: ExpectedState, probe: ProbeResult): Check {
  const { project, session, settings } = expected;
  const { servers } = probe;
  if (!servers) return createSkippedCheck('servers');
  const projectState = readProjectState(session.context);
  const expectedServers = listExpectedServers(expected);
  const teamServerNames = expectedServers.filter(({ path }) => path === SERVERS_PATH).map(({ name }) => name);
  const { waiting, declined } = findUnapprovedServers(session, teamServerNames, [settings]);
  const check = checkEachItem('servers', expectedServers, ({ path, name }) => {
    const isTeamServer = path === SERVERS_PATH;
    if (isTeamServer && declined.includes(name)) {
      const message = `The server ${name} was declined: it is disabled for this project, by disabledMcpjsonServers.`;
      return [createError(message, ...RESET_APPROVAL_HINTS)];
    }
    if (hasElement(getValueAt(projectState, ['disabledMcpServers']), name))
      return [createError(`The server ${name} is disabled for this project.`, 'Enable it with /mcp in a session.')];
    const item = findLoadedItem(servers, name);
    if (item?.scope === 'local' && isTeamServer)
      return [createError(`The server ${name} is shadowed by a local-scope server of that name.`, RENAME_HINT)];
    const hasServerName = (list: unknown): boolean => JSON.stringify(list).includes(JSON.stringify(name));
    for (const key of ['deniedMcpServers', ...(isTeamServer ? ['disabledMcpjsonServers'] : [])]) {
      const file = findSettingsFile(project, probe, [key], hasServerName);
      if (file) return [createError(`The server ${name} is turned off by ${key} in ${file}.`)];
    }
    return item ? [] : [createError(`Claude Code did not load the server ${name} from ${path}.`)];
  });
  if (waiting.length === 0) return check;
  const approvalWarning = createWarning(`Claude Code waits for you to approve ${waiting.join(', ')}.`, APPROVAL_HINT);
  return {
    ...check,
    summary: `${expectedServers.length} listed, ${waiting.length} not approved yet`,
    findings: [...check.findings, approvalWarning],
  };
}

/** Returns the deployed servers, except team servers that the profile itself replaces or masks. */
function listExpectedServers({ entries, settings }: ExpectedState): { path: string; name: string }[] {
  const servers = entries.flatMap(({ path, selector }) =>
    isServerEntry(selector) ? { path, name: selector.keys.at(-1) as string } : [],
  );
  const localNames = new Set(servers.filter(({ path }) => path !== SERVERS_PATH).map(({ name }) => name));
  return servers.filter(
    ({ path, name }) =>
      path !== SERVERS_PATH || !(localNames.has(name) || hasElement(settings.disabledMcpjsonServers, name)),
  );
}

/** The client lists an item with `paths` only once a file matches, and never one that neither user nor model may invoke. */
function isListedAtStart(fields: string | undefined): boolean {
  const isInvocable =
    readFrontmatterField(fields, 'user-invocable') !== 'false' ||
    readFrontmatterField(fields, 'disable-model-invocation') !== 'true';
  return readFrontmatterField(fields, 'paths') === undefined && isInvocable;
}

/** Prefers an item that is not built in. */
function findLoadedItem(items: LoadedItem[], name: string | undefined): LoadedItem | undefined {
  const matches = items.filter(({ names }) => name !== undefined && names.includes(name));
  return matches.find(({ scope }) => scope !== 'built-in') ?? matches[0];
}

function hasElement(list: unknown, element: string): boolean {
  return Array.isArray(list) && list.includes(element);
}
