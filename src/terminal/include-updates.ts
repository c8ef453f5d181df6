import type { IncludeContentChange } from '../deploy/include-changes.ts';
import type { IncludeUpdate } from '../deploy/source-writes.ts';
import { BASE_PROFILE } from '../source/model.ts';
import { color, escapeControlCharacters, formatCount, formatRow } from './style.ts';

/** Kinds that can run code, grant permissions or hide text. Each change gets its own line, neither wrapped nor truncated. */
const SENSITIVE_KINDS = ['hook', 'server', 'permission', 'setting', 'script', 'shell', 'invisible'];
const MAX_LISTED_SCRIPTS = 5;

/** Formats the pin and content changes of an include. `headingProfiles` are the profiles that the caller's heading names. */
export function formatIncludeUpdate(
  { from, to, changes, isComparison, omitted }: IncludeUpdate,
  headingProfiles: string[] = [],
): string[] {
  const abbreviatePin = (pin: string): string => (/^[\da-f]{40}/.test(pin) ? pin.slice(0, 12) : pin);
  const otherKinds = [...new Set(changes.map(({ kind }) => kind))].filter((kind) => !SENSITIVE_KINDS.includes(kind));
  const showsProfiles = changes.some(({ profiles }) => profiles.join() !== headingProfiles.join());
  const collapsedChanges = collapseScripts(changes);
  const describeChanges = (kind: string): string[] =>
    collapsedChanges
      .filter((change) => change.kind === kind)
      .map(({ action, name, profiles }) => {
        const profileSuffix =
          showsProfiles && kind !== 'text' && profiles.join() !== BASE_PROFILE ? ` [${profiles.join()}]` : '';
        return `${isComparison ? `${action}: ` : ''}${name}${profileSuffix}`;
      });
  const formatUnwrappedRow = (kind: string, text: string): string =>
    `  ${color.yellow(kind.padEnd(9))} ${escapeControlCharacters(text).replaceAll('\n', '\\n')}`;
  return [
    ...(to ? formatRow('pin', (from ? [from, to] : [to]).map(abbreviatePin).join(' → ')) : []),
    ...(from && !isComparison ? formatRow('content', 'all of it, because the previous content is unavailable') : []),
    ...otherKinds.flatMap((kind) => formatRow(kind, describeChanges(kind).join(', '))),
    ...SENSITIVE_KINDS.flatMap((kind) => describeChanges(kind).map((text) => formatUnwrappedRow(kind, text))),
    ...[...Map.groupBy(omitted, ({ reason }) => reason)].flatMap(([reason, files]) => {
      const subject = files.map(({ path }) => path).join(', ') + (files.length > 1 ? ': each' : '');
      return formatRow('left out', `${subject} ${reason}`, color.yellow);
    }),
  ];
}

/** Replaces the scripts of a directory with a count if there are many, so that the hooks remain on screen. */
function collapseScripts(changes: IncludeContentChange[]): IncludeContentChange[] {
  const getScriptDirectory = ({ kind, name }: IncludeContentChange): string | undefined =>
    kind === 'script' ? /^([^/]+\/){1,2}/.exec(name)?.[0] : undefined;
  const groups = Map.groupBy(changes, (change, index) =>
    JSON.stringify([getScriptDirectory(change) ?? index, change.action, change.profiles]),
  );
  return [...groups.values()].flatMap((group) => {
    if (group.length <= MAX_LISTED_SCRIPTS) return group;
    const first = group[0] as IncludeContentChange;
    return { ...first, name: `${getScriptDirectory(first)} (${formatCount(group.length, 'script')})` };
  });
}
