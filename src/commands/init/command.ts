import { parseSourceScope } from '../../project/source-locations.ts';
import { abbreviateHome } from '../../system/locations.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { createJsonOutput } from '../../terminal/json.ts';
import { formatNotices } from '../../terminal/report.ts';
import { runChange } from '../../terminal/run-change.ts';
import { color, escapeControlCharacters, formatRow, wrapText } from '../../terminal/style.ts';
import { formatRootFlag } from '../../util/text.ts';
import { planInit } from './plan-init.ts';
import { createUserSource } from './user-source.ts';

interface InitJson {
  path: string;
  name: string;
  commands: { purpose: string; command: string }[];
  team: boolean;
  profiles: string[];
  existing: string[];
  excluded: string[];
  notices: string[];
}

interface InitUserJson {
  path: string;
  profiles: string[];
}

export async function run(invocation: Invocation): Promise<CommandResult> {
  const scope = parseSourceScope(invocation.hasFlag);
  if (scope === 'user') return initUserSource();
  const { summary } = await runChange(invocation, (project) => planInit(project, scope));
  const { path, name, commands, team, profiles, existing, excluded, notices } = summary;
  const rootOption = formatRootFlag(invocation.root);
  const nextStep = profiles.length > 0 ? 'hatrack deploy debug' : `edit ${path}, then run hatrack deploy`;
  const lines = [
    color.bold(escapeControlCharacters(`Created a ${scope === 'local' ? 'personal ' : ''}source for ${name}`)),
    ...formatRow('created', path, color.green),
    ...(profiles.length > 0 ? formatRow('profiles', profiles.join(', ')) : []),
    ...commands.flatMap(({ purpose, command }) => formatRow(purpose, command)),
    ...(existing.length > 0 ? formatRow('kept', existing.join(', ')) : []),
    ...(excluded.length > 0 ? formatRow('left out', `${excluded.join(', ')} (you have your own)`) : []),
    ...formatNotices(notices),
    ...(existing.length > 0
      ? wrapText(`Your config works as it is. To adopt it, run hatrack import${rootOption}.`)
      : []),
    ...wrapText(`Next: ${nextStep}${rootOption}${team ? ', then commit what git status shows.' : ''}`),
  ];
  const data = createJsonOutput<InitJson>({
    path,
    name,
    commands: commands.map((entry) => ({ purpose: entry.purpose, command: entry.command })),
    team,
    profiles,
    existing,
    excluded,
    notices,
  });
  return { data, lines };
}

function initUserSource(): CommandResult {
  const { path, profiles } = createUserSource();
  const lines = [
    color.bold('Created a source for all your projects'),
    ...formatRow('created', abbreviateHome(path), color.green),
    ...formatRow('profiles', profiles.join(', ')),
    'Next, in any project: hatrack deploy debug',
  ];
  return { data: createJsonOutput<InitUserJson>({ path, profiles }), lines };
}
