import { mergeSettings } from '../claude/settings-merge.ts';
import type { CompiledProfile } from '../compile/compile-profile.ts';
import type { Grant } from '../compile/grants.ts';
import { resolveWorkspaceSession } from '../session/workspace-session.ts';
import { asObject, getValueAt, type JsonObject } from '../util/json.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** `${NAME}` or `${NAME:-default}`, as the client expands them in a server's definition. */
const VARIABLE_REFERENCE = /\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g;
/** The client sets these itself. */
const CLIENT_VARIABLE = /^CLAUDE_(PROJECT_DIR|PLUGIN_\w+)$/;

/** Returns the `env` setting of the profile. */
export function getProfileEnv({ settings }: CompiledProfile): JsonObject {
  return asObject(mergeSettings(settings.filter(({ value }) => getValueAt(value, ['env']))).env);
}

/** Lists the entries of an `env` setting whose values refer to a variable. */
export function listVariableSettings(env: unknown): [name: string, value: string][] {
  return Object.entries(asObject(env)).filter(
    (entry): entry is [string, string] => typeof entry[1] === 'string' && entry[1].search(VARIABLE_REFERENCE) >= 0,
  );
}

/** Lists the variables that `text` refers to without a default, and that `env` lacks. */
export function listUnsetVariables(text: string, env: Record<string, unknown>): string[] {
  const references = [...text.matchAll(VARIABLE_REFERENCE)].filter(([, , fallback]) => fallback === undefined);
  return [...new Set(references.map(([, name]) => name as string))].filter((name) => env[name] === undefined);
}

export function expandVariables(text: string, env: NodeJS.ProcessEnv): string {
  return text.replace(VARIABLE_REFERENCE, (_, name: string, fallback = '') => env[name] || fallback);
}

/**
 * Returns a message for each server of the profile that refers to a variable that neither `env` nor a setting has. The
 * servers in `withheld` do not start, and are skipped.
 */
export function describeUnsetServerVariables(
  workspace: Workspace,
  compiled: CompiledProfile,
  env: NodeJS.ProcessEnv = process.env,
  withheld: Grant[] = compiled.untrustedGrants.withheld,
): string[] {
  const isSetBySettings = (name: string): boolean =>
    Object.hasOwn(getProfileEnv(compiled), name) ||
    resolveWorkspaceSession(workspace).settingsFiles.some(
      ({ values }) => getValueAt(values, ['env', name]) !== undefined,
    );
  return compiled.resolved.sections.flatMap((section) => {
    const { kind, name, data } = section;
    if (kind !== 'mcp' || withheld.some((grant) => grant.section === section)) return [];
    const names = listUnsetVariables(JSON.stringify(data ?? null), env).filter(
      (variable) => !CLIENT_VARIABLE.test(variable) && !isSetBySettings(variable),
    );
    if (names.length === 0) return [];
    return `The server ${name} needs ${names.join(', ')}, which ${names.length > 1 ? 'are' : 'is'} not set, so it would get the literal text.`;
  });
}

/** The client does not expand variables in `env`, and a deploy must not write their values to a file. */
export function buildLiteralEnvNotices(env: JsonObject): string[] {
  const names = listVariableSettings(env).map(([name]) => `env.${name}`);
  if (names.length === 0) return [];
  return [
    `Only hatrack run and the claude function of hatrack activate expand the variables in ${names.join(', ')}. Any other launch gets the literal text.`,
  ];
}
