import { isSameEdit } from '../../documents/unified-patch.ts';
import type { IncludePatch, Source } from '../../source/model.ts';
import { listSectionPatches } from '../../source/patches.ts';
import { resolveProfile } from '../../source/resolve.ts';
import type { SessionChange } from './session-changes.ts';

/** Keyed by the label of the patched file, which does not change with the ref of its include. */
export type ProfilePatches = Map<string, IncludePatch>;

export function listProfilePatches(source: Source, profile: string): ProfilePatches {
  return new Map(resolveProfile(source, [profile]).sections.flatMap((section) => [...listSectionPatches(section)]));
}

/** Describes each patch that differs in its added or removed lines. */
export function listPatchChanges(before: ProfilePatches, after: ProfilePatches): SessionChange[] {
  return [...new Map([...before, ...after])].flatMap(([name, patch]): SessionChange | [] => {
    const change = { impact: 'other', kind: 'patch', name, detail: patch.label } as const;
    const oldPatch = before.get(name);
    if (!oldPatch) return { ...change, action: 'added' };
    if (!after.has(name)) return { ...change, action: 'removed' };
    return isSameEdit(oldPatch, patch) ? [] : { ...change, action: 'changed' };
  });
}
