import { join } from 'node:path';
import { getClientProjectDirectory } from '../claude/user-paths.ts';
import { EMPTY_MANIFEST, MANIFEST_FILE_NAME, type Manifest, parseManifest } from '../state/manifest.ts';
import type { Project } from '../state/project.ts';
import { readText } from '../system/files.ts';
import { hashContent } from '../util/content.ts';

export interface ManifestFile {
  path: string;
  text: string | undefined;
  /** Undefined if the file is missing or damaged. */
  value: Manifest | undefined;
}

/** Reads the manifest of `project`, without falling back to the mirror. */
export function readManifest(project: Project): Manifest {
  return readManifestFile(join(project.stateDirectory, MANIFEST_FILE_NAME)).value ?? EMPTY_MANIFEST;
}

export function readManifestFile(path: string): ManifestFile {
  const text = readText(path);
  return { path, text, value: text === undefined ? undefined : parseManifest(path, text) };
}

export const MIRROR_DIRECTORY = '.hatrack-records';

export function getMirrorPath({ clientProjectPath, root }: Project): string {
  return join(getClientProjectDirectory(clientProjectPath), MIRROR_DIRECTORY, `${hashContent(root)}.json`);
}
