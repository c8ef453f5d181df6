import { mergeSettings } from '../../claude/settings-merge.ts';
import type { CompiledProfile } from '../../compile/compile-profile.ts';
import { getMainPath } from '../../compile/outputs.ts';
import type { DeployPlan } from '../../deploy/plan-deploy.ts';
import { WHOLE_FILE } from '../../documents/selector.ts';
import { type DesiredEntry, getAddressKey } from '../../ownership/entries.ts';
import type { EffectiveSession } from '../../session/model.ts';
import { resolveWorkspaceSession } from '../../session/workspace-session.ts';
import type { Section } from '../../source/model.ts';
import type { Project } from '../../state/project.ts';
import type { Workspace } from '../../workspace/workspace.ts';

/** What the client should load: the compiled profile, without entries that have a pending change, conflict or manual edit. */
export interface ExpectedState {
  project: Project;
  /** The model of what the client loads from the disk. */
  session: EffectiveSession;
  entries: DesiredEntry[];
  /** Commands, skills, agents and rules, each with the root-relative path of its main file. */
  items: { section: Section; path: string }[];
  /** The profile's own settings. An item that they mask is not expected to load. */
  settings: Record<string, unknown>;
}

export function buildExpectedState(workspace: Workspace, plan: DeployPlan, compiled: CompiledProfile): ExpectedState {
  const uncertainKeys = new Set([...plan.changes, ...plan.conflicts, ...plan.edits].map(getAddressKey));
  const isFileCertain = (path: string): boolean => !uncertainKeys.has(getAddressKey({ path, selector: WHOLE_FILE }));
  const entries = compiled.entries.filter(
    (entry) => !uncertainKeys.has(getAddressKey(entry)) && isFileCertain(entry.path),
  );
  const entryPaths = new Set(entries.map(({ path }) => path));
  const items = compiled.resolved.sections
    .filter(({ isCompanion }) => !isCompanion)
    .map((section) => ({ section, path: `.claude/${getMainPath(section)}` }))
    .filter(({ path }) => entryPaths.has(path));
  return {
    project: workspace.project,
    session: resolveWorkspaceSession(workspace),
    entries,
    items,
    settings: mergeSettings(compiled.settings),
  };
}
