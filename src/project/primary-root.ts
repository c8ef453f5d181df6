import { resolve } from 'node:path';
import { isMainCheckout, type Project } from '../state/project.ts';
import { readManifest } from './manifest.ts';
import { createProject, hasSource, listOuterRoots, listStateDirectories } from './open-project.ts';

/** The root that owns the repository's memory and local-scope servers, described relative to a root that does not. */
export type PrimaryRoot = { relation: 'main checkout' | 'outer root' } | { relation: 'sibling'; prefix: string };

/**
 * Returns undefined if `project` is the primary root. Among sibling roots, the first that deploys a profile is primary
 * until it deploys base.
 */
export function findPrimaryRoot(project: Project): PrimaryRoot | undefined {
  const { repository, worktreeRoot } = project;
  if (!repository) return undefined;
  if (!isMainCheckout(project)) return { relation: 'main checkout' };
  if (listOuterRoots(project).length > 0) return { relation: 'outer root' };
  const prefixes = project.prefix ? listStateDirectories(repository.gitDirectory).map(([prefix]) => prefix) : [];
  const prefix = prefixes.find((candidatePrefix) => {
    const candidate = createProject(resolve(worktreeRoot, candidatePrefix), repository);
    return hasSource(candidate.root) && listOuterRoots(candidate).length === 0 && readManifest(candidate).ownsMemory;
  });
  return prefix === undefined || prefix === project.prefix ? undefined : { relation: 'sibling', prefix };
}

export function isPrimaryRoot(project: Project): boolean {
  return findPrimaryRoot(project) === undefined;
}
