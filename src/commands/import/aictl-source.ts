import { parse, TomlError } from 'smol-toml';
import { appendSections } from '../../source/edit/sections.ts';
import { createErrorAt, SourceError } from '../../source/problems.ts';
import { asObject, isObject } from '../../util/json.ts';

export interface ConvertedSource {
  text: string;
  /** The tables and keys that have no hatrack equivalent or target other tools. */
  skippedKeys: string[];
}

type Table = Record<string, unknown>;

/** A converted section, or the name of a table that was not converted. */
type Conversion = { header: string; body: unknown } | { skippedKey: string };

const TEXT_TABLE_PREFIXES = { instructions: '', memory: 'memory:' };
const MARKDOWN_TABLES = { commands: 'command', agents: 'agent', skills: 'skill' };
const KNOWN_TABLES = [
  ...Object.keys(TEXT_TABLE_PREFIXES),
  ...Object.keys(MARKDOWN_TABLES),
  'mcp',
  'lsp',
  'hooks',
  'settings',
  'permissions',
  'env',
  'inherit',
  'exclude',
];

/** Converts an aictl `.context.toml` to a source that deploys the same Claude Code configuration. */
export function convertAictlSource(label: string, toml: string): ConvertedSource {
  const tables = parseToml(label, toml);
  const unknownTables = Object.keys(tables).filter((name) => !KNOWN_TABLES.includes(name));
  const skippedKeys = unknownTables.map((name) => `[${name}]`);
  const sections: [header: string, body: string][] = [];
  const conversions = [
    ...convertTextTables(tables),
    ...convertItemTables(tables),
    ...convertSettingsTables(tables),
    ...convertDirectives(tables),
  ];
  for (const conversion of conversions) {
    if ('skippedKey' in conversion) {
      skippedKeys.push(conversion.skippedKey);
      continue;
    }
    const body = typeof conversion.body === 'string' ? conversion.body.replace(/\r\n?/g, '\n').trim() : '';
    if (body) sections.push([conversion.header, body]);
  }
  return { text: appendSections('', sections), skippedKeys };
}

function* convertTextTables(tables: Table): Generator<Conversion> {
  for (const [tableName, prefix] of Object.entries(TEXT_TABLE_PREFIXES)) {
    for (const [key, body] of listEntries(tables[tableName])) {
      const [profile, tool = 'claude'] = key.split('@');
      if (tool.toLowerCase() === 'claude') yield { header: prefix + profile, body };
      else yield { skippedKey: `[${tableName}] ${key}` };
    }
  }
}

function* convertItemTables(tables: Table): Generator<Conversion> {
  for (const [tableName, kind] of Object.entries({ ...MARKDOWN_TABLES, mcp: 'mcp', lsp: 'lsp' })) {
    for (const [profile, items] of listEntries(tables[tableName])) {
      for (const [name, value] of listEntries(items)) {
        const { tools, not_tools: excludedTools, ...item }: Table = isObject(value) ? value : { content: value };
        const body = tableName in MARKDOWN_TABLES ? item.content : formatJson(item);
        if (isEnabledForClaude(tools, excludedTools)) yield { header: `${kind}:${profile}:${name}`, body };
        else yield { skippedKey: `[${tableName}.${profile}.${name}]` };
      }
    }
  }
}

function* convertSettingsTables(tables: Table): Generator<Conversion> {
  for (const [profile, events] of listEntries(tables.hooks)) {
    for (const [event, rules] of listEntries(events))
      yield { header: `hook:${profile}:${event}`, body: typeof rules === 'string' ? rules : formatJson(rules) };
  }
  for (const [profile, allow] of listEntries(tables.permissions))
    yield { header: `settings:${profile}`, body: formatJson({ permissions: { allow } }) };
  for (const [profile, variables] of listEntries(tables.env)) {
    const env = Object.fromEntries(listEntries(variables).map(([name, value]) => [name, String(value)]));
    yield { header: `settings:${profile}`, body: formatJson({ env }) };
  }
  for (const [profile, settings] of listEntries(tables.settings))
    yield { header: `settings:${profile}`, body: formatJson(settings) };
}

function convertDirectives(tables: Table): Conversion[] {
  const inheritLines = listEntries(tables.inherit).map(
    ([direction, kinds]) => `${direction}: ${[kinds].flat().join(', ')}`,
  );
  return [
    { header: 'inherit', body: inheritLines.join('\n') },
    { header: 'exclude', body: [tables.exclude ?? []].flat().join('\n') },
  ];
}

/** An empty or missing `tools` list selects every tool. */
function isEnabledForClaude(tools: unknown, excludedTools: unknown): boolean {
  const toolNames = parseToolNames(tools);
  return !parseToolNames(excludedTools).includes('claude') && (toolNames.length === 0 || toolNames.includes('claude'));
}

function parseToolNames(value: unknown): string[] {
  return [value ?? []].flat().map((tool) => String(tool).trim().toLowerCase());
}

function listEntries(table: unknown): [string, unknown][] {
  return Object.entries(asObject(table));
}

function formatJson(value: unknown): string {
  return JSON.stringify(value, null, 2);
}

function parseToml(label: string, text: string): Table {
  try {
    return parse(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const position = { file: { label, text }, line: error.line, column: error.column };
    throw new SourceError([
      createErrorAt(position, `${error.message.split('\n')[0]}.`, 'Fix the TOML syntax, then import again.'),
    ]);
  }
}
