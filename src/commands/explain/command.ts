import { openProject } from '../../project/open-project.ts';
import { runSpeculatively } from '../../reconcile/speculative-planning.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { color, escapeControlCharacters, formatRow, wrapText } from '../../terminal/style.ts';
import { quoteShellWord } from '../../util/text.ts';
import { type Explanation, explainSubject, type SectionExplanation, type UnmanagedMatch } from './explain.ts';
import { toExplainJson } from './json.ts';

const MAX_UNMANAGED_ITEMS = 20;
const OWNER_LABELS = {
  managed: 'managed',
  user: 'in your user configuration',
  project: 'unmanaged',
  local: 'unmanaged',
  flag: 'from a command-line flag',
  plugin: 'from a plugin',
  bundled: 'built into Claude Code',
};

export async function run(invocation: Invocation): Promise<CommandResult> {
  const subject = invocation.args[0] as string;
  const explanation = await runSpeculatively(openProject(invocation.root), (project) =>
    explainSubject(project, subject, invocation.profile),
  );
  return { data: toExplainJson(explanation), lines: formatExplanation(subject, explanation) };
}

function formatExplanation(subject: string, { profile, sections, isGenerated, unmanagedItems }: Explanation): string[] {
  if (sections.length > 0) return sections.flatMap((section) => formatSection(section, profile));
  const isInProject = unmanagedItems.every(({ owner }) => owner === 'project' || owner === 'local');
  const isProjectPath = isInProject && (unmanagedItems.length === 0 || subject.includes('.'));
  if (!isProjectPath)
    return unmanagedItems.slice(0, MAX_UNMANAGED_ITEMS).flatMap((item) => formatUnmanagedItem(item, profile));
  if (isGenerated) return wrapText(`hatrack generates ${subject} under ${profile}, but not from a single section.`);
  return wrapText(
    `${subject} is unmanaged: no section of ${profile} writes it. hatrack import ${quoteShellWord(subject)} adopts it.`,
  );
}

function formatUnmanagedItem({ kind, name, owner, file, maskingRoot }: UnmanagedMatch, profile: string): string[] {
  const heading = `${kind}:${name} is ${OWNER_LABELS[owner]}, and no line of ${profile} excludes it`;
  const lines = [color.bold(escapeControlCharacters(heading))];
  if (file) lines.push(...formatRow('in', file));
  if (maskingRoot) {
    const reason = `The profile in ${maskingRoot} hides it here too. hatrack run loads it.`;
    lines.push(...formatRow('off', reason, color.yellow));
  }
  return lines;
}

function formatSection(section: SectionExplanation, profile: string): string[] {
  const { header, file, line, outputs, replacedSections, itemOrigin, patches = [] } = section;
  const heading = itemOrigin ? `${header}, matched at ${file}:${line}` : `[${header}] at ${file}:${line}`;
  return [
    color.bold(escapeControlCharacters(heading)),
    ...(itemOrigin ? formatRow('from', itemOrigin) : []),
    ...patches.flatMap((label) => formatRow('patch', label, color.yellow)),
    ...outputs.flatMap(({ path, isTeam }, index) =>
      formatRow(index === 0 ? 'goes to' : '', `${path} (${isTeam ? "the team's" : 'personal'})`, color.green),
    ),
    ...replacedSections.flatMap((replaced) =>
      formatRow('replaces', `[${replaced.header}] at ${replaced.file}:${replaced.line}`),
    ),
    ...formatReason(section, profile),
  ];
}

function formatReason({ reason, isStillLoaded, outputs, itemOrigin }: SectionExplanation, profile: string): string[] {
  if (!reason) return [];
  if (isStillLoaded) return formatRow('loads', reason, color.yellow);
  const state = outputs.length > 0 || itemOrigin ? 'loaded' : 'deployed';
  return formatRow('off', `Not ${state} under ${profile}. ${reason}`, color.yellow);
}
