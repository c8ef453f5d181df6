import { dirname, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { getSkillOverride } from '../../../src/claude/precedence.ts';
import { resolveSession } from '../../../src/session/resolve-session.ts';
import { createMemoryTree } from '../memory-tree.js';
import { listMarkers } from './generate-case.js';

const GENERATED_NAME = /(^|:)(alpha|beta|gamma|delta|debug)$/;
/** The client prefixes a skill with its directory if another skill has its name. */
const DIRECTORY_PREFIX = /^(?!kit:|box:)[^:]+:/;
/** What a matcher is tested against: the start's source, and the one tool that the stub calls. */
const MATCHED_VALUES = { SessionStart: 'startup', PreToolUse: 'Read' };
const FLAGS = {
  settings: { type: 'string' },
  'setting-sources': { type: 'string' },
  'project-config-root': { type: 'string' },
  'strict-mcp-config': { type: 'boolean' },
  'add-dir': { type: 'string', multiple: true },
  'plugin-dir': { type: 'string', multiple: true },
  'mcp-config': { type: 'string', multiple: true },
};

const sortDistinct = (values) => [...new Set(values)].sort();

/** Returns what the client loaded in `recording`, in the shape of `summarizeSession`. */
export function summarizeClient({ observed }) {
  return {
    commands: sortDistinct(
      observed.commands.filter((name) => GENERATED_NAME.test(name)).map((name) => name.replace(DIRECTORY_PREFIX, '')),
    ),
    plugins: sortDistinct(observed.plugins.filter(({ path }) => path !== 'builtin').map(({ source }) => source)),
    servers: sortDistinct(observed.servers.filter(({ status }) => status !== 'disabled').map(({ name }) => name)),
    promptMarkers: observed.promptMarkers,
    processMarkers: observed.processMarkers,
    memoryDirectory: observed.memoryDirectory && resolve(observed.memoryDirectory),
  };
}

/** `HOME` must be `recording.home` while the result is used. */
export function resolveRecordedSession({ scratch, files, cwd, checkout, args, env }) {
  const { values: flags } = parseArgs({ args, options: FLAGS });
  const toDocument = (value) => (value.startsWith('{') ? { values: JSON.parse(value) } : { path: value });
  return resolveSession(createMemoryTree(scratch, files), {
    cwd,
    checkout,
    settings: flags.settings && toDocument(flags.settings),
    settingSources: flags['setting-sources']?.split(',').filter(Boolean),
    addDirectories: flags['add-dir'],
    hasAddedInstructions: !!env.CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD,
    pluginDirectories: flags['plugin-dir'],
    mcpConfig: flags['mcp-config']?.map(toDocument),
    isStrictMcpConfig: flags['strict-mcp-config'],
    configRoot: flags['project-config-root'],
  });
}

export function summarizeSession(session) {
  const listLoaded = (...kinds) =>
    session.items.filter(({ kind, status }) => kinds.includes(kind) && status === 'loaded');
  const listNames = (...kinds) => sortDistinct(listLoaded(...kinds).map(({ name }) => name));
  // A masked command also takes a plugin's item of its name off the slash commands, though the model still gets that item.
  const isHiddenCommand = (name) =>
    session.items.some((item) => item.name === name && getSkillOverride(item, session.settings) === 'off');
  const readText = (file) => session.context.files.read(file) ?? '';
  const readWithImports = (file) =>
    readText(file).replace(/^@(\S+)$/gm, (_, path) => readText(join(dirname(file), path)));
  const promptTexts = listLoaded('skill', 'command', 'agent', 'instructions', 'rule', 'output-style')
    .filter((item) => item.file && getSkillOverride(item, session.settings) !== 'user-invocable-only')
    .map(({ file }) => readWithImports(file));
  const firedHooks = session.hooks.filter(
    ({ isActive, event, matcher }) =>
      isActive && (!matcher || matcher === '*' || matcher.split('|').includes(MATCHED_VALUES[event])),
  );
  const processes = [
    ...firedHooks.map(({ handler }) => handler),
    ...listLoaded('mcp').map(({ definition }) => definition),
  ];
  return {
    commands: listNames('skill', 'command').filter((name) => GENERATED_NAME.test(name) && !isHiddenCommand(name)),
    plugins: listNames('plugin'),
    servers: listNames('mcp'),
    promptMarkers: listMarkers(promptTexts.join('\n')),
    processMarkers: listMarkers(JSON.stringify(processes)),
    memoryDirectory: session.settings.autoMemoryEnabled === false ? undefined : session.memoryDirectory,
  };
}
