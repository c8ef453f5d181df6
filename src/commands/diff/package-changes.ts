import type { UnavailablePackages } from '../../reader/read-source.ts';
import type { SessionChange } from './session-changes.ts';

/**
 * Describes the revision's `packages` whose content is unknown. Each may have had a guard, so it counts as a loss of
 * protection. `isRevisionLoaded` is whether the rest of the revision could be compared.
 */
export function listPackageChanges(packages: UnavailablePackages, isRevisionLoaded: boolean): SessionChange[] {
  const formatReason = (cause: string): string =>
    `not compared, because ${cause}${isRevisionLoaded ? '' : ', and nothing else was compared'}`;
  return [...packages].map(([name, { expectedVersion = 'an unknown version', installedVersion, isSubmodule }]) => {
    const action = installedVersion === undefined ? 'removed' : 'changed';
    if (isSubmodule)
      return { impact: 'weakens', action, kind: 'submodule', name, detail: formatReason('it is not checked out') };
    const versions = installedVersion === undefined ? expectedVersion : `${expectedVersion} to ${installedVersion}`;
    const detail = `${versions}; ${formatReason('the old version is not installed')}`;
    return { impact: 'weakens', action, kind: 'package', name: `npm:${name}`, detail };
  });
}
