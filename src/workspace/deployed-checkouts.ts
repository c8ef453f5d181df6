import { join } from 'node:path';
import { listCheckoutRoots, listMirroredManifests } from '../project/checkouts.ts';
import { readManifestFile } from '../project/manifest.ts';
import { openProject } from '../project/open-project.ts';
import { MANIFEST_FILE_NAME, type Manifest } from '../state/manifest.ts';
import { ignoreReadErrors, lstatIfExists } from '../system/files.ts';
import { getErrorCode, Refusal } from '../util/errors.ts';
import { openWorkspace } from './workspace.ts';

export interface Checkout {
  root: string;
  profile?: string;
  isAutomatic?: boolean;
  /** Why the checkout's state cannot be read. */
  error?: string;
}

export interface DeployedCheckouts {
  /** The roots that have a deployed profile, or whose state cannot be read. */
  checkouts: Checkout[];
  /** The other roots that have had a deploy or a run. */
  undeployedRoots: string[];
  /** The paths that had a deployed profile, no longer exist, and are no earlier path of a known checkout. */
  missingPaths: string[];
}

export function listDeployedCheckouts(): DeployedCheckouts {
  const knownPaths = new Set<string>();
  const roots = listCheckoutRoots();
  const checkouts = roots.flatMap((root): Checkout[] => {
    try {
      const { profile, isAutomatic, knownPaths: paths } = readOrRecoverManifest(root);
      for (const path of paths) knownPaths.add(path);
      return profile === undefined ? [] : [{ root, profile, isAutomatic }];
    } catch (error) {
      if (!(error instanceof Refusal) && !getErrorCode(error)) throw error;
      return [{ root, error: (error as Error).message }];
    }
  });
  const missingPaths = listMirroredManifests()
    .flatMap((manifest) => (manifest.profile === undefined ? [] : manifest.knownPaths.slice(-1)))
    .filter((path) => !knownPaths.has(path) && ignoreReadErrors(() => !lstatIfExists(path)));
  const undeployedRoots = roots.filter((root) => !checkouts.some((checkout) => checkout.root === root));
  return { checkouts, undeployedRoots, missingPaths: [...new Set(missingPaths)].sort() };
}

/** A workspace recovers the manifest from its mirror, as after the deletion of `.git`, but is slower to open. */
function readOrRecoverManifest(root: string): Manifest {
  const project = openProject(root);
  return (
    readManifestFile(join(project.stateDirectory, MANIFEST_FILE_NAME)).value ?? openWorkspace(project).state.manifest
  );
}
