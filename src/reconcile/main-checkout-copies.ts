import { readCopies } from '../project/hidden-file-copies.ts';
import type { FileRewrites } from '../state/change-request.ts';
import { EMPTY_MANIFEST } from '../state/manifest.ts';
import { getStateDirectory, isMainCheckout, type Project, toRootRelativePath } from '../state/project.ts';
import { planStateWrite, type Step } from '../state/steps.ts';
import { formatCopies } from '../state/store.ts';
import { hashContent } from '../util/content.ts';
import { PERSONAL_NAMES } from '../util/file-names.ts';
import { toRelativePath } from '../util/paths.ts';
import { planBackupSteps } from './plan/backups.ts';

/**
 * Plans the hidden-file copies of the main checkout, whose personal source the `rewrites` of a linked worktree may
 * change. Otherwise the main checkout would report a removed file as missing, and would restore outdated content.
 */
export function planMainCheckoutCopies(project: Project, rewrites: FileRewrites | undefined): Step[] {
  if (!rewrites?.size || !project.repository || isMainCheckout(project)) return [];
  const { mainRoot, commonDirectory } = project.repository;
  const changes = [...rewrites]
    .map(([realPath, { content, mode }]) => ({ path: toRelativePath(mainRoot, realPath), content, mode }))
    .filter(({ path }) => PERSONAL_NAMES.includes(toRootRelativePath(project, path).split('/')[0] as string));
  if (changes.length === 0) return [];
  const repository = { ...project.repository, gitDirectory: commonDirectory };
  const main = { ...project, repository, stateDirectory: getStateDirectory(project, repository) };
  const { path, text, copies } = readCopies(main, EMPTY_MANIFEST);
  if (text === undefined) return [];
  const backups = changes.flatMap(({ path, content, mode }) =>
    content === undefined ? [] : { path, content, mode, reason: 'copy' as const },
  );
  for (const { path } of changes) delete copies.latest[path];
  for (const { path, content } of backups) copies.latest[path] = { hash: hashContent(content) };
  return [
    ...planBackupSteps({ project: main, now: new Date().toISOString() }, backups),
    ...planStateWrite(path, text, formatCopies(copies) ?? '{}', false),
  ];
}
