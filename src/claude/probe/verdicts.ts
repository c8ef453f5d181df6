import { mkdtempSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fsExtra from 'fs-extra';
import { VERDICTS } from '../../source/model.ts';
import { readJsonObject } from '../../system/files.ts';
import { Refusal } from '../../util/errors.ts';
import { compileGlob } from '../../util/glob.ts';
import { asArray, asObject, asString, asStringArray, getValueAt, type JsonObject } from '../../util/json.ts';
import { listAncestorDirectories } from '../../util/paths.ts';
import { startClient } from '../executable.ts';
import { createEnablementTest } from '../precedence.ts';
import { listProjectEntryNames } from '../user-paths.ts';
import { STREAM_FLAGS } from './control-protocol.ts';
import { buildProbeEnvironment, getScratchConfigDirectory } from './environment.ts';
import { buildProviderOverrides } from './overrides.ts';
import { isUsingStub } from './probe.ts';
import { type LoadedSettings, parseSettingsErrors } from './result.ts';
import { startStub } from './stub-api.ts';
import { readVerdictRecord, writeVerdictPlugin } from './verdict-plugin.ts';
import { type CallTrace, runVerdictSession } from './verdict-session.ts';

/** Part of the input validation error for an `Edit` or `Write` of a path that a `Read` deny rule covers. */
const READ_DENIAL_TEXT = 'covered by a Read deny rule';

export interface ToolCall {
  tool: string;
  input: JsonObject;
}

export interface VerdictRequest {
  /** The client's scratch home. It may contain the local-scope servers of a deploy. */
  homeDirectory: string;
  worktreeRoot: string;
  /** The start directory, followed by the other directories whose settings the client reads. */
  directories: [string, ...string[]];
  calls: ToolCall[];
  /** The servers that the client lists without starting them. */
  disabledServers: string[];
}

export interface CallVerdict {
  /** Undefined if the client reached no verdict. */
  decision: (typeof VERDICTS)[number] | undefined;
  /** The rule or hook that decided, or else the client's reason. */
  cause: string;
  hookFailures: string[];
}

export interface VerdictResult {
  settingsErrors: LoadedSettings['errors'];
  disablesHooks: boolean;
  /** The client's `init` event, and one verdict for each call. Undefined if the handshake failed. */
  session?: { init: JsonObject; verdicts: CallVerdict[] };
}

/** Starts the client once, and returns its permission verdict for each of `request.calls` without executing any. */
export async function queryVerdicts(executable: string, request: VerdictRequest): Promise<VerdictResult> {
  const { homeDirectory, directories, calls } = request;
  const stub = await startStub(calls.map((call) => [call]));
  using cleanup = new DisposableStack();
  cleanup.defer(() => stub.close());
  const env = { ...buildProbeEnvironment(homeDirectory, stub), CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1' };
  const sessionDirectory = mkdtempSync(join(homeDirectory, 'session-'));
  const pluginDirectory = join(sessionDirectory, 'plugin');
  const recordDirectory = join(sessionDirectory, 'records');
  const overridesPath = join(sessionDirectory, 'overrides.json');
  writeVerdictPlugin(pluginDirectory, recordDirectory);
  writeProjectEntries(request);
  fsExtra.writeJsonSync(overridesPath, {
    ...buildProviderOverrides(directories, env),
    disabledMcpjsonServers: listOuterServers(request),
  });
  const args = [
    ...STREAM_FLAGS,
    ...['--no-session-persistence', '--include-hook-events', '--permission-prompt-tool', 'stdio'],
    ...['--settings', overridesPath, '--plugin-dir', pluginDirectory],
  ];
  const client = startClient(executable, args, { cwd: directories[0], env, stdio: 'pipe' });
  const { responses, hasHandshake, traces } = await runVerdictSession(
    client,
    calls.length,
    recordDirectory,
    (initial) => isUsingStub(stub.url, initial),
  );
  const settings = asObject(responses.get_settings?.effective);
  const result = {
    settingsErrors: parseSettingsErrors(responses.get_settings?.errors),
    disablesHooks: settings.disableAllHooks === true,
  };
  if (!hasHandshake) return result;
  if (!responses.init) throw new Refusal("No call was tested, because Claude Code does not use hatrack's stub API.");
  if (traces.length !== calls.length)
    throw new Refusal(`Claude Code requested ${traces.length} of the ${calls.length} calls under test.`, [
      'A PreToolUse hook of type agent needs a model, and cannot be tested.',
    ]);
  const { init } = responses;
  const verdicts = traces.map((trace, index): CallVerdict => {
    const verdict = {
      ...readVerdict(calls[index] as ToolCall, trace, recordDirectory, settings),
      hookFailures: trace.hookFailures,
    };
    // The client applies this mode after the permission check.
    return verdict.decision === 'ask' && init.permissionMode === 'dontAsk'
      ? { ...verdict, decision: 'deny', cause: 'the mode dontAsk denies each call that would prompt' }
      : verdict;
  });
  // The event also lists the agents that a deny rule hides from the model.
  const isEnabled = createEnablementTest(settings);
  const agents = asStringArray(init.agents)?.filter(
    (name) => isEnabled({ kind: 'agent', name, owner: 'project', enabled: true }) !== false,
  );
  return { ...result, session: { init: { ...init, agents }, verdicts } };
}

/** Lists the servers that only a `.mcp.json` above the copy defines. The temporary directory may be in the real home. */
function listOuterServers({ worktreeRoot, directories }: VerdictRequest): string[] {
  const listServers = (directory: string): string[] =>
    Object.keys(asObject(readJsonObject(join(directory, '.mcp.json'))?.mcpServers));
  const projectServers = directories.flatMap(listServers);
  return listAncestorDirectories(dirname(worktreeRoot))
    .flatMap(listServers)
    .filter((name) => !projectServers.includes(name));
}

/** Records trust for the copy, because the client ignores the committed allow rules of an untrusted project. */
function writeProjectEntries({ homeDirectory, worktreeRoot, directories, disabledServers }: VerdictRequest): void {
  const path = join(getScratchConfigDirectory(homeDirectory), '.claude.json');
  const state = readJsonObject(path) ?? {};
  const projects = asObject(state.projects);
  for (const name of [worktreeRoot, ...directories].flatMap((directory) => listProjectEntryNames(directory)))
    projects[name] = { ...asObject(projects[name]), hasTrustDialogAccepted: true, disabledMcpServers: disabledServers };
  fsExtra.outputJsonSync(path, { ...state, projects });
}

function readVerdict(
  { tool }: ToolCall,
  trace: CallTrace,
  recordDirectory: string,
  settings: JsonObject,
): Omit<CallVerdict, 'hookFailures'> {
  const rulesRecord = readVerdictRecord(recordDirectory, trace.id, 'rules');
  // The client rejects a denied path while it validates the input, before the hooks and the final verdict.
  const record =
    readVerdictRecord(recordDirectory, trace.id, 'final') ??
    (rulesRecord?.decision === 'deny' ? rulesRecord : undefined);
  if (record) return { decision: VERDICTS.find((verdict) => verdict === record.decision), cause: formatCause(record) };
  if (trace.result?.includes(READ_DENIAL_TEXT)) return { decision: 'deny', cause: 'a Read deny rule decided' };
  const rule = findToolDenyRule(tool, settings);
  if (rule) return { decision: 'deny', cause: formatCause({ rule }) };
  return { decision: undefined, cause: trace.result || 'Claude Code gave no reason' };
}

/** The client removes a tool that a rule denies as a whole, and then reports it like an unknown tool. */
function findToolDenyRule(tool: string, settings: JsonObject): string | undefined {
  const rules = asStringArray(asArray(getValueAt(settings, ['permissions', 'deny']))) ?? [];
  return rules.find((rule) => {
    const name = rule.replace(/\(\*\)$/, '');
    return !name.includes('(') && (tool.startsWith(`${name}__`) || compileGlob(name)(tool));
  });
}

function formatCause({ rule, hook, reason }: JsonObject): string {
  const [reasonLine] = asString(reason).trim().split('\n');
  if (hook) return `a ${hook} hook decided${reasonLine ? `: ${reasonLine}` : ''}`;
  return rule ? `the rule ${rule} decided` : `no rule or hook decided${reasonLine ? `: ${reasonLine}` : ''}`;
}
