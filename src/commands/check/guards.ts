import { join } from 'node:path';
import { TEAM_SETTINGS_PATH } from '../../claude/project-paths.ts';
import { flattenSettings, toSettingsLayer } from '../../claude/settings-merge.ts';
import { formatOriginPosition } from '../../compile/origins.ts';
import { applyCloneEntries, type Clone, resolveCloneSession } from '../../deploy/clone-sessions.ts';
import { getSelectorKey, isHookSelector, nestSetting } from '../../documents/selector.ts';
import { listGuards } from '../../guards/guards.ts';
import type { DesiredEntry } from '../../ownership/entries.ts';
import { createDiskTree } from '../../session/file-tree.ts';
import { describeVoidedFile, readDirectorySettings } from '../../session/inventory/settings.ts';
import { BASE_PROFILE, type Problem, type Source } from '../../source/model.ts';
import { createWarningAt, formatPosition } from '../../source/problems.ts';
import { resolveTeamBase } from '../../source/resolve.ts';
import { findValuePosition } from '../../source/syntax/data.ts';
import { hashJson, parseJson } from '../../util/json.ts';
import { createEntryReader } from '../../workspace/snapshot.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { createFileError } from './drift.ts';

/** Warns about base's guards that are not in the team settings. Without `commit = all`, they apply only after a deploy. */
export function findUncommittedGuards({ snapshot }: Workspace, source: Source): Problem[] {
  if (source.options.commitsSettings) return [];
  const sections = resolveTeamBase(source).sections.filter(({ kind }) => kind === 'hook' || kind === 'settings');
  const readEntry = createEntryReader(snapshot);
  return flattenSettings(sections.map(toSettingsLayer)).flatMap(({ selector, value, section }) => {
    const [guard] = listGuards(nestSetting({ selector, value }));
    const committedBody = readEntry({ layer: 'project', path: TEAM_SETTINGS_PATH, selector });
    if (!guard || !section || (selector.type === 'element' && !selector.id)) return [];
    if (committedBody && hashJson(parseJson(committedBody)) === hashJson(value)) return [];
    const position = section.kind === 'hook' ? section : findValuePosition(section, selector.keys);
    const message = `A clone without hatrack, or a cloud session, lacks base's ${guard.hook ? `${guard.hook.event} hook` : guard.name}.`;
    // An excerpt could contain a secret.
    return { ...createWarningAt(position, message, 'Set commit = all under [options], then deploy.'), excerpt: '' };
  });
}

/** Reports each settings file of `teamEntries` whose guards the client ignores, because another value is invalid. */
export function findVoidedTeamSettings({ project }: Workspace, teamEntries: DesiredEntry[]): Problem[] {
  const files = createDiskTree();
  const paths = [...new Set(teamEntries.map(({ path }) => path))].filter((path) =>
    `/${path}`.endsWith(`/${TEAM_SETTINGS_PATH}`),
  );
  return paths.flatMap((path) =>
    readDirectorySettings(files, join(project.root, path, '../..')).flatMap((file) => {
      const cause = file.owner === 'project' && listGuards(file.declaredValues).length > 0 && describeVoidedFile(file);
      if (!cause) return [];
      const message = `A clone without hatrack lacks the guards in this file, because ${cause.description}.`;
      return createFileError(path, message, 'Correct or remove the value.');
    }),
  );
}

/** Warns about each `disableAllHooks` setting that takes effect in a profile, if base has hooks. */
export function findDisabledHooks(
  clone: Clone,
  source: Source,
  entriesByProfile: Map<string, DesiredEntry[]>,
): Problem[] {
  if (!entriesByProfile.get(BASE_PROFILE)?.some(({ selector }) => isHookSelector(selector))) return [];
  const keys = ['disableAllHooks'];
  const message = "disableAllHooks disables base's hooks";
  const hint = 'Remove it, or exclude individual hooks.';
  const positions = new Set<string>();
  let isSetInTeamSettings = false;
  for (const entries of entriesByProfile.values()) {
    const { hooks } = resolveCloneSession(applyCloneEntries(clone, entries));
    const owner = hooks.find(({ cause }) => cause?.type === 'hooks-disabled')?.cause?.origin?.owner;
    if (!owner || owner === 'managed') continue;
    const entry = entries.find(({ selector }) => getSelectorKey(selector) === getSelectorKey({ type: 'entry', keys }));
    if (entry) positions.add(formatOriginPosition(entry.origin));
    else isSetInTeamSettings = true;
  }
  const warnings = source.sections
    .filter((section) => positions.has(formatPosition(section)))
    .map((section) =>
      createWarningAt(findValuePosition(section, keys), `${message} in ${section.profiles.join(', ')}.`, hint),
    );
  if (isSetInTeamSettings)
    warnings.push({ ...createFileError(TEAM_SETTINGS_PATH, `${message}.`, hint), severity: 'warning' });
  return warnings;
}
