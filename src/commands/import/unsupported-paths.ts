import { join, posix } from 'node:path';
import {
  INSTRUCTIONS_PATH,
  PERSONAL_INSTRUCTIONS_PATH,
  PERSONAL_SETTINGS_PATH,
  TEAM_SETTINGS_PATH,
} from '../../claude/project-paths.ts';
import { matchesPathArgument } from '../../project/path-arguments.ts';
import type { Kind } from '../../source/kinds.ts';
import { BASE_PROFILE } from '../../source/model.ts';
import { formatHeader } from '../../source/syntax/header.ts';
import { lstatIfExists } from '../../system/files.ts';
import { HATRACK_DIRECTORY, isInPersonalDirectory, SOURCE_FILE_NAME } from '../../util/file-names.ts';
import type { ImportContext, ImportResult } from './import-result.ts';

export const UNSUPPORTED_REASON = 'it is not an item, CLAUDE.md, .mcp.json or settings.local.json';

/** A configuration file that the import steps do not process by default. */
interface UnsupportedFile {
  path: string;
  reason: string;
  /** How to move its content manually. */
  hint?: string;
}

/** Lists the selected paths that no import step adopted or skipped, each with a reason. */
export function listUnsupportedPaths(context: ImportContext, result: ImportResult): ImportResult['skipped'] {
  const { workspace, selection, records } = context;
  const { project } = workspace;
  const hasMatch = (entries: { path: string }[], argument: string): boolean =>
    entries.some(({ path }) => matchesPathArgument(project, argument, path));
  const processed = [...result.adopted, ...result.skipped];
  const skippedFiles = listUnsupportedFiles(context).flatMap(({ path, reason, hint }) => {
    if (!selection.includes(path) || !lstatIfExists(join(project.root, path)) || hasMatch(processed, path)) return [];
    // A file with managed entries can also have unmanaged content, which an explicit argument refers to.
    if (hint && selection.paths.includes(path)) return { path, reason: `${reason}; ${hint}` };
    return hasMatch(records, path) ? [] : { path, reason };
  });
  const reported = [...processed, ...skippedFiles];
  // A file of a skill is matched by the skill's directory.
  const otherPaths = selection.paths.filter(
    (path) => !hasMatch(reported, /^\.claude\/skills\/[^/]+/.exec(path)?.[0] ?? path),
  );
  return [
    ...skippedFiles,
    ...otherPaths.map((path) => ({ path, reason: getSkipReason(path, hasMatch(records, path)) })),
  ];
}

function listUnsupportedFiles({ workspace, profile, targets }: ImportContext): UnsupportedFile[] {
  const formatMoveHint = (subject: string, kind: Kind, sourceLabel: string): string =>
    `cut ${subject} from it, and put that under [${formatHeader({ kind, profiles: [profile], name: '' })}] in ${sourceLabel}`;
  const nestedPaths = workspace.discovery
    .findFilesNamed(INSTRUCTIONS_PATH)
    .filter((path) => path !== INSTRUCTIONS_PATH);
  const movableSetting = profile === BASE_PROFILE ? 'a setting' : 'a setting that is not a guard';
  return [
    ...nestedPaths.map((path) => ({
      path,
      reason: 'nested instructions are not imported',
      hint: formatMoveHint('the text', 'text', posix.join(posix.dirname(path), SOURCE_FILE_NAME)),
    })),
    {
      path: TEAM_SETTINGS_PATH,
      reason: 'team settings are not imported',
      hint: formatMoveHint(movableSetting, 'settings', targets.team.label),
    },
    { path: PERSONAL_SETTINGS_PATH, reason: 'it is personal; hatrack import settings imports it' },
    {
      path: PERSONAL_INSTRUCTIONS_PATH,
      reason: 'personal instructions are not imported',
      hint: formatMoveHint('your text', 'text', targets.personal.label),
    },
  ];
}

function getSkipReason(path: string, isManaged: boolean): string {
  if (!isManaged && !path.startsWith(`${HATRACK_DIRECTORY}/`) && !isInPersonalDirectory(path))
    return UNSUPPORTED_REASON;
  const isItem = /^\.(claude|hatrack|hatrack\.local)\/.+\//.test(`${path}/`);
  const hint = isItem
    ? '--profile moves it to base or another profile'
    : `change its header in ${SOURCE_FILE_NAME} to move it`;
  return `it comes from the source already; ${hint}`;
}
