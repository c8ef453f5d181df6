import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { getPackageDirectory } from '../../system/locations.ts';
import type { ProjectInfo } from './detect.ts';

export interface TeamSourceOptions {
  team: boolean;
  builtInProfiles: string[];
  /** Lines for `[exclude]`. */
  excluded: string[];
  /** The content of `[base]`. Undefined if the project already has instructions. */
  base: ProjectInfo | undefined;
  hasPreflight: boolean;
}

const PURPOSE_LABELS = { build: 'Build', test: 'Test', lint: 'Lint' };

export function renderTeamSource({ team, builtInProfiles, excluded, base, hasPreflight }: TeamSourceOptions): string {
  const commands = base?.commands
    .map(({ purpose, command }) => `- ${PURPOSE_LABELS[purpose]}: \`${command}\``)
    .join('\n');
  const text = renderTemplate('source', {
    commit: team ? 'all' : 'false',
    ...getIncludeValues(builtInProfiles, excluded),
    base: base ? `# ${escapeProjectName(base.name)}\n\n${commands}` : '',
    preflight: commands && hasPreflight ? renderTemplate('preflight', { commands }) : '',
  });
  return normalizeBlankLines(text);
}

/** Renders the personal or the user source. */
export function renderPersonalSource(
  scope: 'local' | 'user',
  builtInProfiles: string[],
  excluded: string[] = [],
): string {
  return normalizeBlankLines(renderTemplate(scope, getIncludeValues(builtInProfiles, excluded)));
}

function getIncludeValues(builtInProfiles: string[], excluded: string[]): Record<string, string> {
  return {
    includes: builtInProfiles.map((name) => `builtin:${name}`).join('\n'),
    exclusions: excluded.length > 0 ? renderTemplate('exclusions', { items: excluded.join('\n') }) : '',
  };
}

function normalizeBlankLines(text: string): string {
  return `${text.replace(/\n{3,}/g, '\n\n').trimEnd()}\n`;
}

/** Substitutes in a single pass, so that a value is never interpreted as a placeholder or a replacement pattern. */
function renderTemplate(template: string, values: Record<string, string>): string {
  const text = readFileSync(join(getPackageDirectory('templates'), `${template}.aictx`), 'utf8');
  return text.replace(/\{\{(\w+)\}\}/g, (_, placeholder: string) => values[placeholder] as string);
}

/** Outside a code span, the client would parse `@scope/name` as an import and `<!--` as a comment. */
function escapeProjectName(name: string): string {
  if (/^[\p{L}\p{M}\p{N} ./_-]+$/u.test(name)) return name;
  let delimiter = '`';
  while (name.includes(delimiter)) delimiter += '`';
  return delimiter.length > 1 ? `${delimiter} ${name} ${delimiter}` : `\`${name}\``;
}
