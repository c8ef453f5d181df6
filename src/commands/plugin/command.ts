import { openProject } from '../../project/open-project.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { createJsonOutput } from '../../terminal/json.ts';
import { formatNotices } from '../../terminal/report.ts';
import { color, escapeControlCharacters, formatCount, formatRow } from '../../terminal/style.ts';
import { UsageError } from '../../util/errors.ts';
import { quoteShellWord } from '../../util/text.ts';
import { buildPlugin } from './build-plugin.ts';

interface PluginBuildJson {
  profile: string;
  name: string;
  path: string;
  files: string[];
  leftOut: string[];
}

export function run(invocation: Invocation): CommandResult {
  if (invocation.profile === undefined)
    throw new UsageError('hatrack plugin build needs <profile>.', [
      'Usage: hatrack plugin build <profile> [--out <directory>]',
    ]);
  const { profile, name, path, files, omitted } = buildPlugin(openProject(invocation.root), invocation.profile, {
    outputDirectory: invocation.getValue('out'),
    canOmitUnsupported: invocation.hasFlag('leaveOut'),
  });
  const notices = omitted.length > 0 ? [`Omitted as personal or unsupported in a plugin: ${omitted.join(', ')}.`] : [];
  const lines = [
    color.bold(escapeControlCharacters(`Built ${profile} as the plugin ${name}`)),
    ...formatRow('wrote', `${formatCount(files.length, 'file')} in ${path}`, color.green),
    ...formatNotices(notices),
    escapeControlCharacters(`Next: claude --plugin-dir ${quoteShellWord(path)}`),
  ];
  return { data: createJsonOutput<PluginBuildJson>({ profile, name, path, files, leftOut: omitted }), lines };
}
