import { describe, expect, test } from 'vitest';
import { HOOK_EVENTS } from '../../src/claude/schema/hooks.ts';
import { checkLanguageServer } from '../../src/claude/schema/language-servers.ts';
import { filterProjectSettings } from '../../src/claude/schema/project-settings.ts';
import { getRestrictedVariables } from '../../src/claude/schema/restricted-variables.ts';
import { checkServer } from '../../src/claude/schema/servers.ts';
import { checkSettings } from '../../src/claude/schema/settings.ts';
import { mergeSettings } from '../../src/claude/settings-merge.ts';
import { queryClientSettings, readClientSchema, runClient } from '../support/client.js';
import { createSandbox } from '../support/sandbox.js';

const SETTINGS_PATH = '.claude/settings.local.json';
const COMMAND_HOOK = { type: 'command', command: 'true' };
const filterErrors = (issues) => issues.filter((issue) => !issue.warning);
const listFatalIssues = (settings) =>
  checkSettings(settings).filter((issue) => issue.message.includes('whole settings file'));
const listTopLevelKeys = (paths) => [...new Set(paths.map((path) => path[0]))].sort();

function queryLocalSettings(settings, extraFiles = {}) {
  return queryClientSettings(createSandbox({ [SETTINGS_PATH]: settings, ...extraFiles }, { git: false }));
}

describe('validation matches the client', () => {
  test('for every hook event, and every key whose invalid value invalidates the file', async () => {
    const { properties } = await readClientSchema();
    expect([...HOOK_EVENTS].sort()).toEqual(properties.hooks.propertyNames.enum.sort());
    // The client stops validating at invalid `hooks`, and treats `allowedMarketplaces` as an alias.
    const keys = Object.keys(properties).filter((key) => key !== 'hooks' && key !== 'allowedMarketplaces');
    for (const value of [null, 7, 'x', true, [7]]) {
      const settings = Object.fromEntries(keys.map((key) => [key, value]));
      const rejectedPaths = queryLocalSettings(settings).errors.map(({ path }) => path.split('.'));
      expect(listTopLevelKeys(listFatalIssues(settings).map(({ path }) => path)), JSON.stringify(value)).toEqual(
        listTopLevelKeys(rejectedPaths),
      );
    }
  });

  test('for every nested key of the schema', async () => {
    /** Builds a value for `schema` that has `leaf` at every key and element `depth` levels below it. */
    const buildValue = (schema, depth, leaf) => {
      if (depth === 0) return leaf;
      const { properties, items, additionalProperties } = schema.anyOf?.find((option) => option.properties) ?? schema;
      const children =
        properties ?? (additionalProperties?.type || additionalProperties?.anyOf ? { a: additionalProperties } : {});
      if (items) return [buildValue(items, depth - 1, leaf)].filter((element) => element !== undefined);
      const entries = Object.entries(children)
        .map(([key, child]) => [key, buildValue(child, depth - 1, leaf)])
        .filter(([, value]) => value !== undefined);
      return entries.length > 0 ? Object.fromEntries(entries) : undefined;
    };
    const { hooks, allowedMarketplaces, ...properties } = (await readClientSchema()).properties;
    // The client and hatrack report these unions at different depths.
    const unionKeys = ['attribution', 'disabledMcpjsonServers', 'enabledMcpjsonServers', 'pluginConfigs'];
    // The client accepts a string for a deny list, where hatrack requires a list. For any other invalid deny list, it
    // drops the allow lists without validating them.
    const isComparable = (path, leaf) =>
      !(
        path[0] === 'sandbox' &&
        (leaf === 'x' ? /^(deny(Read|Write)?|deniedDomains)$/ : /^allow(Read|Write)$/).test(path[2])
      );
    const listPaths = (paths, depth, leaf) =>
      [
        ...new Set(
          paths
            .filter((path) => isComparable(path, leaf))
            .map((path) => path.slice(0, unionKeys.includes(path[0]) ? 1 : depth).join('.')),
        ),
      ].sort();
    for (const depth of [2, 3, 4])
      for (const leaf of [7, 'x', true]) {
        const settings = buildValue({ properties }, depth, leaf);
        // The client exits if the sandbox may be required and is unavailable.
        Object.assign(settings.sandbox, { enabled: false, failIfUnavailable: false });
        const rejectedPaths = queryLocalSettings(settings).errors.map(({ path }) => path.split('.'));
        const fatalPaths = listFatalIssues(settings).map(({ path, missingPath }) => missingPath ?? path);
        expect
          .soft(listPaths(fatalPaths, depth, leaf), `${leaf} at depth ${depth}`)
          .toEqual(listPaths(rejectedPaths, depth, leaf));
      }

    const uncheckedHookKeys = hooks.additionalProperties.items.properties.hooks.items.anyOf.flatMap((option) =>
      Object.keys(option.properties).filter((key) => {
        const hook = { type: option.properties.type.const, [key]: null };
        return !checkSettings({ hooks: { PreToolUse: [{ hooks: [hook] }] } }).some(({ path }) => path.at(-1) === key);
      }),
    );
    expect(uncheckedHookKeys).toEqual([]);
  });

  test.each([
    [
      { model: 'opus', env: { A: 1 }, unheardOf: 1, attribution: false, permissions: { defaultMode: 'manual' } },
      'valid',
    ],
    [{ effortLevel: 'huge', hooks: { Stop: [{ command: 'true' }] } }, 'partly valid'],
    [{ extraKnownMarketplaces: { a: { source: { source: 'x' } } } }, 'invalid'],
    [{ hooks: { PreToolUse: [{ hooks: [{ ...COMMAND_HOOK, bindResolvedPaths: 'yes' }] }] } }, 'partly valid'],
    [{ permissions: { allow: 'Bash' } }, 'invalid'],
    [{ permissions: { defaultMode: 'acceptedits' } }, 'invalid'],
    [{ sandbox: { network: { allowedDomains: 'example.test' } } }, 'invalid'],
    [{ sandbox: { network: { filteredOutside: 'yes' } } }, 'invalid', { losesDenyRules: true }],
    [{ hooks: { PreToolUse: [{ matcher: 'Bash', command: 'true' }] } }, 'invalid'],
    [{ hooks: { PermissionRequest: [{ hooks: [{ ...COMMAND_HOOK, timeout: '5' }] }] } }, 'invalid'],
    [{ PreToolUse: [{ hooks: [COMMAND_HOOK] }] }, 'invalid'],
  ])(
    'for the hooks and deny rules of a file with %j (%s)',
    async (extra, validity, { losesDenyRules = false } = {}) => {
      const settings = {
        ...extra,
        permissions: { deny: ['Write'], ...extra.permissions },
        hooks: { SessionStart: [{ hooks: [{ ...COMMAND_HOOK, command: 'touch hook-ran' }] }], ...extra.hooks },
      };
      const sandbox = createSandbox({ [SETTINGS_PATH]: settings });
      const { init } = await runClient(sandbox);
      expect(init.tools.includes('Write')).toBe(losesDenyRules);
      expect(sandbox.has('hook-ran')).toBe(validity !== 'invalid');
      expect(listFatalIssues(settings).length > 0).toBe(validity === 'invalid');
      expect(checkSettings(settings).length === 0).toBe(validity === 'valid');
    },
  );

  test('for permission rules', () => {
    const rules = [
      ...['Bash', 'bash', 'my_tool', '', '*', 'B*', 7, 'Bash(', 'Bash()', 'Bash(a) b', 'Bash(a))', 'Bash(a\\)'],
      ...['Bash(npm:*)', 'Bash(:*)', 'Bash(*)', 'Read(src/**)', 'Read(a:*)', 'Write(a:*)', 'Glob(a:*)', 'Grep(a:*)'],
      ...['NotebookRead(a:*)', 'NotebookEdit(a:*)', 'WebFetch(domain:a.test)', 'WebFetch(a.test)', 'WebFetch(*)'],
      ...['WebSearch(a*)', 'WebSearch(a)', 'mcp__a', 'mcp__a__*', 'mcp__a*', 'mcp__*__b', 'mcp__a(x)', 'Agent(a)'],
      ...[
        'WebFetch(domain:https://a.test)',
        'WebFetch(domain:http.test)',
        'Cd(a:*)',
        'élan',
        'mcp__a(x:y)',
        'mcp__a__*(x:y)',
      ],
      ...['x:y', 'x', 'x:', ':y', 'x:*', '*', 'a b:y', ' x : y '].map((pattern) => `mcp__a__b(${pattern})`),
    ];
    const { effective } = queryLocalSettings({ permissions: { allow: rules, ask: rules, deny: rules } });
    for (const list of ['allow', 'ask', 'deny']) {
      const validRules = rules.filter((rule) => checkSettings({ permissions: { [list]: [rule] } }).length === 0);
      expect(validRules, list).toEqual(effective.permissions[list]);
    }
  });

  test('for MCP servers', async () => {
    const local = { command: 'true' };
    const remote = { type: 'http', url: 'http://127.0.0.1:1/' };
    const buildVariants = (server, changes) => changes.map((change) => ({ ...server, ...change }));
    const servers = [
      { url: remote.url },
      ...buildVariants(local, [{}, { command: '' }, { type: 'stdio' }, { type: null }, { args: 'a' }, { args: [1] }]),
      ...buildVariants(local, [
        { env: { A: '${A}' } },
        { env: { A: 1 } },
        { env: [] },
        { timeout: 1.5 },
        { tools: ['*'] },
      ]),
      ...buildVariants(remote, [{}, { url: '${A:-http://127.0.0.1:1}' }, { url: undefined }, { headers: { A: 1 } }]),
      ...buildVariants(remote, [
        { oauth: false },
        { oauth: { scopes: 'a' } },
        { oauth: { scopes: ['a'] } },
        { tools: ['*'] },
      ]),
      ...['streamable-http', 'streamableHttp', 'ws', 'sse', 'HTTP', 'sdk'].map((type) => ({ ...remote, type })),
      ...['allow', 'ask', 'blocked', 'deny'].map((a) => ({ ...remote, toolPermissions: { a } })),
      ...['always_allow', 'always_ask', 'always_deny', 'ask'].map((permission_policy) => ({
        ...remote,
        tools: [{ name: 'a', permission_policy }],
      })),
    ];
    const mcpServers = Object.fromEntries(servers.map((server, index) => [`s${index}`, server]));
    const session = await runClient(createSandbox({ '.mcp.json': { mcpServers } }));
    const listedServers = servers.filter((_, index) => session.servers.includes(`s${index}`));
    expect(servers.filter((server) => filterErrors(checkServer(server)).length === 0)).toEqual(listedServers);
  });

  test.each([
    [{ args: ['-v'], maxRestarts: 0, settings: {} }, true],
    [{ command: 'true -v' }, false],
    [{ extensionToLanguage: { b: 'b' } }, false],
    [{ description: 'an unknown key' }, false],
  ])('for a language server with %j (valid: %s)', async (change, isValid) => {
    const good = { command: 'true', extensionToLanguage: { '.a': 'a' } };
    const other = { command: 'true', extensionToLanguage: { '.b': 'b' }, ...change };
    const sandbox = createSandbox({
      '.claude/skills/x/.claude-plugin/plugin.json': { name: 'x' },
      '.claude/skills/x/.lsp.json': { good, other },
    });
    sandbox.write({
      [`${sandbox.home}/.claude.json`]: { projects: { [sandbox.root]: { hasTrustDialogAccepted: true } } },
    });
    expect((await runClient(sandbox)).init.tools.includes('LSP')).toBe(isValid);
    expect(checkLanguageServer(other).length === 0).toBe(isValid);
  });

  test('for nested values that invalidate the file', () => {
    const buildMasks = (base, changes) => changes.map((change) => ({ mode: 'mask', ...base, ...change }));
    const common = [
      ...['(a)', '(?<n>a)', '(', 'a', '\\(a\\)', '[(]', '(?:a)', 'a)(b', ''].map((extract) => ({ extract })),
      ...[['a'], [], ['']].flatMap((maskClaims) => [{ maskClaims }, { maskClaims, decode: 'jwt' }]),
      ...[{ extract: '(a)' }, { onExtractNoMatch: 'deny' }, { onExtractNoMatch: 'warn' }].map((fields) => ({
        ...fields,
        decode: 'jwt',
      })),
      { mode: 'deny', extract: '(' },
    ];
    const files = buildMasks({ path: 'a' }, [...common, { path: '~/.aws/' }, { path: '~/.aws/', mode: 'deny' }]);
    const listPathPrefixes = (paths) => [...new Set(paths.map((path) => path.slice(0, 4).join('.')))].sort();
    for (const settings of [
      {
        sandbox: {
          credentials: { files, envVars: buildMasks({ name: 'A' }, common) },
          filesystem: { deny: [{ path: [] }] },
        },
      },
      {
        breakReminder: { enabled: 1, intervalMinutes: 0, breakThresholdMinutes: 1.5, message: '' },
        quietHours: { enabled: true, start: '7:00', end: '24:00' },
        remoteTools: { allowUnattendedServing: 'yes' },
        totalTokensReminderBudget: 0,
      },
    ]) {
      const rejectedPaths = queryLocalSettings(settings).errors.map(({ path }) => path.split('.'));
      expect(listPathPrefixes(listFatalIssues(settings).map(({ path }) => path))).toEqual(
        listPathPrefixes(rejectedPaths),
      );
    }
  });

  test('for the entries of allowedMcpServers and deniedMcpServers', () => {
    const names = ['a', 'a b', 'plugin:a:b', ''].map((serverName) => ({ serverName }));
    const entries = [
      ...names,
      {},
      'a',
      { serverName: 'a', serverUrl: 'b' },
      { serverCommand: [] },
      { serverCommand: ['a'] },
    ];
    const { effective } = queryLocalSettings({ allowedMcpServers: entries, deniedMcpServers: entries });
    for (const key of ['allowedMcpServers', 'deniedMcpServers'])
      expect(entries.filter((entry) => checkSettings({ [key]: [entry] }).length === 0)).toEqual(effective[key]);
  });
});

describe('filterProjectSettings', () => {
  test('drops exactly the boolean settings that the client ignores in project settings', async () => {
    const listBooleanPaths = ({ properties = {} }, parentPath = []) =>
      Object.entries(properties).flatMap(([key, child]) =>
        child.type === 'boolean' ? [[...parentPath, key]] : listBooleanPaths(child, [...parentPath, key]),
      );
    const paths = listBooleanPaths(await readClientSchema()).filter(
      ([key]) => !/^(statusLine|modelPicker|policyHelper|attribution|inferenceIdpOidc)$/.test(key),
    );
    const settings = mergeSettings(
      paths.map((path) => ({ value: path.reduceRight((value, key) => ({ [key]: value }), false) })),
    );
    const listMissingKeys = (retained) =>
      paths
        .filter((path) => path.reduce((value, key) => value?.[key], retained) === undefined)
        .map((path) => path.join('.'));
    // The client reports these as effective, but its schema says that they are ignored.
    const reportedButIgnored =
      /^(disableClaudeAiConnectors|permissions.(denyInsteadOfPrompting|webFetchAllowRulesSkipAsk)|.*tlsTerminate.*)$/;
    for (const [file, { effective }] of [
      ['local', queryLocalSettings(settings)],
      ['shared', queryLocalSettings({}, { '.claude/settings.json': settings })],
    ]) {
      expect(listMissingKeys(effective).length).toBeGreaterThan(25);
      expect(
        listMissingKeys(filterProjectSettings(settings, file)).filter((key) => !reportedButIgnored.test(key)),
      ).toEqual(listMissingKeys(effective));
    }
  });

  test.each(['auto', 'bypassPermissions', 'plan'])(
    'retains defaultMode %s only if a project can set it',
    async (defaultMode) => {
      const settings = { permissions: { defaultMode }, skipDangerousModePermissionPrompt: true };
      const { init } = await runClient(createSandbox({ [SETTINGS_PATH]: settings }));
      expect(filterProjectSettings(settings).permissions.defaultMode ?? 'default').toBe(init.permissionMode);
    },
  );

  test.each(['0', '1', 'true', 'off', 'none'])(
    'drops exactly the variables that the client ignores with the value %j',
    async (value) => {
      // The client ignores CLAUDE_CODE_PROJECT_DIR_NAME without logging it.
      const names = [
        ...getRestrictedVariables().keys(),
        'OTEL_EXPORTER_OTLP_LOGS_HEADERS',
        'OTEL_SERVICE_NAME',
        'TmpDir',
        'CUSTOM_VARIABLE',
      ].filter((name) => name !== 'CLAUDE_CODE_PROJECT_DIR_NAME');
      const env = Object.fromEntries(names.map((name) => [name, value]));
      const sandbox = createSandbox({ [SETTINGS_PATH]: { env } });
      await runClient(sandbox, { args: ['--debug-file', sandbox.path('../debug.log')] });
      const log = sandbox.read('../debug.log');
      const retained = names.filter((name) => !log.includes(`] ${name} in `));
      expect(Object.keys(filterProjectSettings({ env }).env)).toEqual(retained);
    },
  );
});

describe('mergeSettings', () => {
  test('merges layers as the client merges its settings files', () => {
    const buildLayer = (name, fields) => ({
      fallbackModel: [name, 'sonnet'],
      availableModels: [name],
      spinnerVerbs: { mode: 'append', verbs: [name] },
      extraKnownMarketplaces: { m: { source: { source: 'directory', path: name }, ...fields } },
    });
    const [lower, upper] = [buildLayer('haiku', { autoUpdate: false }), buildLayer('opus')];
    expect(mergeSettings([{ value: lower }, { value: upper }])).toEqual(
      queryLocalSettings(upper, { '.claude/settings.json': lower }).effective,
    );
  });
});
