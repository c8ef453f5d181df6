import type { ChangeRequest } from '../../state/change-request.ts';
import { formatExcludeList } from '../../state/git-exclude-list.ts';
import type { Step } from '../../state/steps.ts';
import { PERSONAL_PINS_PATH } from '../../util/file-names.ts';
import { planBackupSteps, planCopies } from './backups.ts';
import { planExcludeListWrite } from './git-exclude.ts';
import type { ObservedState } from './inputs.ts';
import { planFiles } from './plan-files.ts';
import { planCopiesWrite } from './state-steps.ts';

/** Plans the protection that needs no deploy: excludes the personal source and its pins, and copies hidden files. */
export function planHiddenFileProtection(
  request: ChangeRequest,
  observed: ObservedState,
): { steps: Step[]; notices: string[] } {
  const { project, git, state } = observed;
  if (!git) return { steps: [], notices: [] };
  const { excludeList, personalSource } = git;
  const personalPaths = personalSource ? [personalSource.path] : [];
  if (git.hasPersonalPins) personalPaths.push(project.prefix + PERSONAL_PINS_PATH);
  if (git.personalDirectoryLink) personalPaths.push(git.personalDirectoryLink);
  const excludedPaths = [...new Set([...git.excludedPaths, ...personalPaths])];
  const excludeSteps = personalPaths.some((path) => !git.excludedPaths.includes(path))
    ? planExcludeListWrite(
        excludeList,
        excludeList.content,
        formatExcludeList(project, excludeList, excludedPaths, false),
      )
    : [];
  const { backups, copies, notices } = planCopies({}, observed, planFiles(request, observed).files, excludedPaths);
  // A missing file remains listed, so that commands report it until the next change.
  const missingCopies = Object.entries(state.copies.latest).filter(([path]) => git.missingPaths.includes(path));
  const latest = { ...Object.fromEntries(missingCopies), ...copies.latest };
  const steps = [
    ...excludeSteps,
    ...planBackupSteps(observed, backups),
    ...planCopiesWrite(state, { latest, lost: { ...state.copies.lost, ...copies.lost } }, false),
  ];
  return { steps, notices };
}
