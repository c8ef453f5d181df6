// Assertions that compare snapshots with each other and with the reference model.
import { expect } from 'vitest';
import { filterByPath, isSourcePath } from './snapshot.js';
import { findTokens, PRIVATE_TOKEN, SOURCE_TOKEN, USER_TOKEN } from './tokens.js';

function omitValues(values, ...excludedSets) {
  return [...values].filter((value) => !excludedSets.some((excluded) => excluded.has(value)));
}

/** Asserts that git sees no private token that it did not see `before`, except where `isAllowed(exposure)` is true. */
export function assertNoNewExposure(before, after, isAllowed) {
  const ids = after.exposures.filter((exposure) => !isAllowed(exposure)).map(({ id }) => id);
  expect(omitValues(ids, new Set(before.exposures.map(({ id }) => id))), 'private text visible to git').toEqual([]);
}

/** Asserts that each note belongs to the profile under which it was written, and that the next note would too. */
export function assertMemoryOwners(snapshot, model) {
  expect(snapshot.notes, 'notes by profile').toEqual(model.notes);
  for (const [name, owner] of Object.entries(snapshot.memoryOwners)) {
    if (owner === undefined) continue;
    expect(owner, `owner of the memory directory of the ${name} checkout`).toBe(model.memoryOwners[name]);
  }
}

/** For commands whose exact effect on notes the model does not predict. */
export function assertNotesValid({ notes }, model) {
  expect(omitValues(notes, model.validNotes), 'notes under another profile').toEqual([]);
}

export function assertNoNoteLost(before, after, backups) {
  const remaining = [...after.allNoteNames, ...backups].join();
  const lostNames = before.allNoteNames.filter((name) => !remaining.includes(name));
  expect(lostNames, 'lost notes').toEqual([]);
}

/** With `canMoveToBackup`, a user token that is only in `backups` is not lost. */
export function assertNoUserTextLost(before, after, { adoptedTokens }, { backups, canMoveToBackup, skipsCheckout }) {
  const sourceTokens = findTokens(before.sources, USER_TOKEN);
  const userTokens = findTokens(before.files, USER_TOKEN).difference(adoptedTokens.difference(sourceTokens));
  const backupTokens = findTokens(backups, USER_TOKEN);
  const remainingTokens = findTokens(after.files, USER_TOKEN).union(canMoveToBackup ? backupTokens : new Set());
  expect(omitValues(userTokens, remainingTokens), 'lost user text').toEqual([]);
  if (skipsCheckout) return;
  const ignoredTokens = findTokens(after.ignored, USER_TOKEN);
  expect(omitValues(ignoredTokens, backupTokens, adoptedTokens), 'git-ignored user text without a backup').toEqual([]);
}

export function assertOtherProjectsUnchanged(before, after, { canChangeOriginals, canChangeFormerMemories }) {
  if (!canChangeOriginals)
    expect(after.originals, 'checkouts from which the repository was copied').toEqual(before.originals);
  if (!canChangeFormerMemories) expect(after.formerMemories, 'memory at earlier paths').toEqual(before.formerMemories);
}

export function assertUnchangedByRefusal(before, after, refusal) {
  const selectState = ({ files, localServers, notes }) => ({ files, localServers, notes });
  expect(selectState(after), `state after the refusal "${refusal.message}"`).toEqual(selectState(before));
}

export function assertTeamFilesUnchanged({ before, after }) {
  const isTeamFile = (path) => path in before.tracked || (path in before.visible && isSourcePath(path));
  expect(filterByPath(after.files, isTeamFile), 'team files').toEqual(filterByPath(before.files, isTeamFile));
}

/** Asserts that the outputs hold all of `profile` and nothing of another. With `hasEdits`, content may be missing. */
export function assertProfileDeployed(profile, snapshot, model, { hasServers, hasEdits }) {
  const { files, visible, tracked } = snapshot;
  const { requiredTokens, allowedTokens } = model.resolveProfile(profile, files, { hasServers });
  const outputs = filterByPath(files, (path) => !isSourcePath(path));
  const deployedTokens = findTokens([...Object.values(outputs), snapshot.localServers], SOURCE_TOKEN);
  if (!hasEdits) expect(omitValues(requiredTokens, deployedTokens), `missing content of ${profile}`).toEqual([]);

  const untrackedOutputs = filterByPath(outputs, (path) => !(path in tracked));
  const managedTexts = [...Object.values(untrackedOutputs), hasServers ? snapshot.localServers : ''];
  expect(omitValues(findTokens(managedTexts, PRIVATE_TOKEN), allowedTokens), 'stale content').toEqual([]);

  const visibleOutputs = filterByPath(untrackedOutputs, (path) => path in visible);
  const visibleTokens = findTokens(visibleOutputs, PRIVATE_TOKEN);
  expect(omitValues(visibleTokens, model.releasedTokens), 'private outputs visible to git').toEqual([]);
}
