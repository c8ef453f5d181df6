import { findWrappedFile } from '../compile/item-paths.ts';
import { createSectionFinder } from '../compile/origins.ts';
import type { ProjectContext } from '../deploy/plan-deploy.ts';
import { computeDigest } from '../documents/digest.ts';
import { getHookValues, listGuards } from '../guards/guards.ts';
import type { DesiredEntry } from '../ownership/entries.ts';
import { BASE_PROFILE } from '../source/model.ts';
import { Refusal } from '../util/errors.ts';
import { quoteShellWord } from '../util/text.ts';
import { createEntryReader } from '../workspace/snapshot.ts';

/**
 * Throws if a guard in `settingsLayers` reaches one of `sessionEntries` through a wrapper, whose paths cannot be
 * rewritten. A deployed file of base is found at its project path, and remains there after a switch.
 */
export function assertWrappersFindFiles(
  { workspace, source }: ProjectContext,
  profile: string,
  settingsLayers: unknown[],
  sessionEntries: DesiredEntry[],
): void {
  const hooks = getHookValues(settingsLayers.flatMap(listGuards));
  const entries = sessionEntries.filter(
    ({ selector, path }) => selector.type === 'file' && path.startsWith('.claude/'),
  );
  const findFile = (candidates: DesiredEntry[]): string | undefined =>
    findWrappedFile(
      hooks,
      candidates.map(({ path }) => path.slice('.claude/'.length)),
      source.readProjectFile,
    );
  if (!findFile(entries)) return;
  const readEntry = createEntryReader(workspace.snapshot);
  const findSection = createSectionFinder(source);
  const isDeployedInBase = (entry: DesiredEntry): boolean => {
    const body = findSection(entry.origin)?.profiles.includes(BASE_PROFILE) ? readEntry(entry) : undefined;
    return body !== undefined && computeDigest(entry, body) === computeDigest(entry, entry.body);
  };
  const file = findFile(entries.filter((entry) => !isDeployedInBase(entry)));
  if (!file) return;
  throw new Refusal(
    `Profile "${profile}" was not started. A guard hook runs a wrapper script or task that would not find .claude/${file}, so the hook would allow every call.`,
    [
      'Run that file from the hook itself, or store it in base and deploy base. Or switch to the profile:',
      `hatrack deploy ${quoteShellWord(profile)}`,
    ],
  );
}
