import { isObject } from '../../util/json.ts';
import { createIssue, type ValidationIssue } from './issues.ts';
import * as is from './shapes.ts';
import { validateShape } from './validate.ts';

const DROP_OUTCOME = 'silently drop this server';

/** Checks one entry of `mcpServers`. */
export function checkServer(value: unknown): ValidationIssue[] {
  if (!isObject(value)) return validateShape(value, is.object({}), 'A server', () => DROP_OUTCOME);
  const mistake = findCommonMistake(value);
  if (mistake) return [mistake];
  return [
    ...validateShape(value, buildServerShape(value.type), 'A server', () => DROP_OUTCOME),
    ...findWarnings(value),
  ];
}

function buildServerShape(type: unknown): is.Shape {
  const commonFields = { type: is.string(), timeout: is.integer(1), alwaysLoad: is.boolean() };
  if (type === undefined || type === 'stdio') {
    return is.object(
      { command: is.nonEmptyString() },
      { ...commonFields, args: is.stringList(), env: is.record(is.string()) },
    );
  }
  const remoteFields = { ...commonFields, headers: is.record(is.string()), headersHelper: is.string() };
  if (type === 'ws') return is.object({ url: is.string() }, remoteFields);
  if (type !== 'http' && type !== 'streamable-http' && type !== 'sse') {
    return is.object({ type: is.oneOf('stdio http streamable-http sse ws') });
  }
  const oauth = {
    clientId: is.string(),
    callbackPort: is.integer(1),
    scopes: is.nonEmptyString(),
    authServerMetadataUrl: is.matching('an https:// URL', /^https:\/\/./),
  };
  const policy = is.oneOf('always_allow always_ask always_deny');
  return is.object(
    { url: is.string() },
    {
      ...remoteFields,
      oauth: is.object({}, oauth),
      tools: is.list(is.object({ name: is.string() }, { permission_policy: policy })),
      toolPermissions: is.record(is.oneOf('allow ask blocked')),
      discoveryCache: is.boolean(),
    },
  );
}

/** Detects the mistakes for which the generic error "command is missing" would be misleading. */
function findCommonMistake(server: Record<string, unknown>): ValidationIssue | undefined {
  if (server.type !== undefined || server.command !== undefined) return undefined;
  if (server.url !== undefined) {
    const type = inferServerType(String(server.url));
    return createIssue(['url'], 'A server with a "url" needs a "type".', DROP_OUTCOME, `Add "type": "${type}".`);
  }
  const wrapperKey = Object.entries(server).find(
    ([key, child]) => isObject(child) && (key === 'mcpServers' || 'command' in child || 'url' in child),
  )?.[0];
  if (wrapperKey === undefined) return undefined;
  return createIssue(
    [wrapperKey],
    `The server is wrapped in "${wrapperKey}".`,
    DROP_OUTCOME,
    'Write the entry alone, such as {"command": "npx", "args": […]}: the header gives its name.',
  );
}

function inferServerType(url: string): string {
  if (/^wss?:/.test(url)) return 'ws';
  return /\/sse\/?$/.test(url) ? 'sse' : 'http';
}

/** Returns warnings for values that the client accepts but that are probably unintended. */
function findWarnings({ type, url, disabled }: Record<string, unknown>): ValidationIssue[] {
  const issues: ValidationIssue[] = [];
  const isRemote = type !== undefined && type !== 'stdio';
  if (isRemote && typeof url === 'string' && !url.includes('${') && !URL.canParse(url)) {
    const message = '"url" is not a full URL. Claude Code would list this server and fail to connect.';
    issues.push({ path: ['url'], message, hint: 'Start it with https://.', isWarning: true });
  }
  if (disabled === true) {
    const message = 'Claude Code ignores "disabled", and would start this server.';
    issues.push({ path: ['disabled'], message, hint: 'Remove the server, or exclude it.', isWarning: true });
  }
  return issues;
}
