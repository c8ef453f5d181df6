import { join, relative } from 'node:path';
import { asArray, asObject, asString, asStringArray, type JsonObject } from '../../util/json.ts';
import { isInside } from '../../util/paths.ts';
import { estimateTokens } from '../../util/text.ts';
import { getConfigDirectory } from '../user-paths.ts';
import type { ProbeResponses } from './control-protocol.ts';
import type { ModelRequest } from './stub-api.ts';

export interface LoadedItem {
  /** The item's name, followed by its aliases. */
  names: string[];
  /** The settings scope, such as `user`, `project` or `local`. Empty if the client did not report it. */
  scope: string;
}

export interface LoadedSettings {
  /** In ascending order of precedence, without the probe's own layer. */
  layers: { scope: string; settings: JsonObject }[];
  errors: { file: string; path: string; message: string }[];
}

/** The token cost of one item in the request. For an instruction file, `name` is its path. */
export interface LoadedCost {
  kind: 'skill' | 'agent' | 'file' | 'tool';
  name: string;
  tokens: number;
}

/** What the client reported as loaded. A field is undefined if the response had an unknown format. */
export interface ProbeResult {
  version?: string;
  /** All text in the system prompts and messages sent to the model. */
  text?: string;
  /** Commands and skills, which share a namespace. */
  commands?: LoadedItem[];
  agents?: LoadedItem[];
  servers?: LoadedItem[];
  settings?: LoadedSettings;
  memoryDirectory?: string;
  /** The tokens in the first request, in total and by item. */
  costs?: { total: number; items: LoadedCost[] };
}

/** Parses the probe's output. Paths inside `mirrorDirectory` are mapped back to the user's config directory. */
export function parseProbeResult(
  responses: ProbeResponses,
  requests: ModelRequest[],
  mirrorDirectory: string,
): ProbeResult {
  const { init = {}, initialize = {}, get_settings = {}, mcp_status = {}, get_context_usage: usage = {} } = responses;
  const toOriginalPath = (path: string): string =>
    path && isInside(mirrorDirectory, path) ? join(getConfigDirectory(), relative(mirrorDirectory, path)) : path;
  const commands = parseItems(initialize.commands, 'name', 'source');
  // Only this list includes the skills that the user cannot invoke.
  const skills = parseItems(asObject(usage.skills).skillFrontmatter, 'name', 'source') ?? [];
  const agents = parseItems(initialize.agents, 'name', 'source');
  const requestStrings = collectStrings(requests.map(({ system, messages }) => [system, messages]));
  return {
    version: asString(init.claude_code_version ?? initialize.claude_code_version) || undefined,
    text: requestStrings.join('\n') || undefined,
    commands: commands && [...commands, ...skills],
    agents: agents && [...(parseItems(usage.agents, 'agentType', 'source') ?? []), ...agents],
    servers: parseItems(mcp_status.mcpServers, 'name', 'scope'),
    costs: parseCosts(
      usage,
      requests.find(({ tools }) => tools?.length),
      toOriginalPath,
    ),
    settings: parseSettings(get_settings, toOriginalPath),
    memoryDirectory: toOriginalPath(asString(asObject(init.memory_paths).auto)) || undefined,
  };
}

function parseCosts(
  usage: JsonObject,
  request: ModelRequest | undefined,
  toOriginalPath: (path: string) => string,
): ProbeResult['costs'] {
  if (typeof usage.totalTokens !== 'number' || !request) return undefined;
  const parseList = (kind: LoadedCost['kind'], list: unknown, key: string): LoadedCost[] =>
    asArray(list)
      .map(asObject)
      .map((item) => ({ kind, name: asString(item[key]), tokens: Number(item.tokens) || 0 }));
  // The client reports no token count for individual tools or built-in agents, and it counts denied agents.
  const tools = (request.tools ?? []).map(
    (tool): LoadedCost => ({ kind: 'tool', name: tool.name, tokens: estimateTokens(JSON.stringify(tool)) }),
  );
  const agentLines = collectStrings([request.system, request.messages, request.tools])
    .join('\n')
    .matchAll(/^- (\S+): .*\(Tools: .*\)$/gm);
  const agents = [...agentLines].map(
    ([line, name = '']): LoadedCost => ({ kind: 'agent', name, tokens: estimateTokens(line) }),
  );
  const files = parseList('file', usage.memoryFiles, 'path').map((file) => ({
    ...file,
    name: toOriginalPath(file.name),
  }));
  return {
    total: usage.totalTokens,
    items: [...parseList('skill', asObject(usage.skills).skillFrontmatter, 'name'), ...agents, ...files, ...tools],
  };
}

function parseItems(list: unknown, nameKey: string, scopeKey: string): LoadedItem[] | undefined {
  const items = asArray(list).map(asObject);
  if (!Array.isArray(list) || !items.every((item) => asString(item[nameKey]))) return undefined;
  return items.map((item) => ({
    names: [asString(item[nameKey]), ...(asStringArray(item.aliases) ?? [])],
    scope: item.builtin ? 'built-in' : parseScope(item[scopeKey]),
  }));
}

function parseSettings(
  { sources, errors }: JsonObject,
  toOriginalPath: (path: string) => string,
): LoadedSettings | undefined {
  const layers = asArray(sources)
    .map(asObject)
    .map(({ source, settings }) => ({ scope: parseScope(source), settings: asObject(settings) }));
  // Finding the probe's own layer confirms that the response has the expected format.
  if (!layers.some(({ scope, settings }) => scope === 'flag' && settings.disableAllHooks)) return undefined;
  return {
    layers: layers.filter(({ scope }) => scope !== 'flag'),
    errors: parseSettingsErrors(errors).map((error) => ({ ...error, file: toOriginalPath(error.file) })),
  };
}

export function parseSettingsErrors(errors: unknown): LoadedSettings['errors'] {
  return asArray(errors)
    .map(asObject)
    .map(({ file, path, message }) => ({ file: asString(file), path: asString(path), message: asString(message) }))
    .filter(({ file, message }) => file && message);
}

function parseScope(source: unknown): string {
  return asString(source).replace(/Settings$/, '');
}

function collectStrings(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return value && typeof value === 'object' ? Object.values(value).flatMap(collectStrings) : [];
}
