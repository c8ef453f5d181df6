import type { UnmanagedAddition } from '../deploy/unmanaged-additions.ts';
import { BASE_PROFILE } from '../source/model.ts';
import { formatTruncatedList } from './report.ts';
import { color, escapeControlCharacters, formatRow } from './style.ts';

const ROW_LABELS = { item: 'items', file: 'files', server: 'servers', 'allow rule': 'allowed' };

/** Lists `additions` by profile, followed by the distinct commands that import them. */
export function formatUnmanagedAdditions(additions: UnmanagedAddition[]): string[] {
  return [...Map.groupBy(additions, ({ profile }) => profile)].flatMap(([profile, group]) => {
    const rows = Object.entries(ROW_LABELS).flatMap(([type, label]) => {
      const names = group.filter((addition) => addition.type === type).map(({ name }) => name);
      return names.length > 0 ? formatRow(label, formatTruncatedList(names), color.yellow) : [];
    });
    const commands = new Set(group.map(({ command }) => command));
    return [
      color.bold(escapeControlCharacters(`Added manually under ${profile}, and loaded in every profile`)),
      ...rows,
      escapeControlCharacters(
        profile === BASE_PROFILE ? 'To keep them in the source:' : `To limit them to ${profile}:`,
      ),
      ...commands.values().map((command) => `  ${escapeControlCharacters(command)}`),
    ];
  });
}
