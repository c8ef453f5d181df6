import { mergeClientArguments } from '../claude/executable.ts';
import { loadOwnSource } from '../load/load-source.ts';
import { isProjectTrusted } from '../project/trust.ts';
import type { Plan } from '../reconcile/plan/request.ts';
import { BASE_PROFILE, type Source } from '../source/model.ts';
import { isUserSourceFile, listOwnLayers } from '../source/own-directives.ts';
import { formatPosition } from '../source/problems.ts';
import type { FileRewrites } from '../state/change-request.ts';
import type { Project } from '../state/project.ts';
import { selectAutomatically } from './selection.ts';

/** Returns the client's arguments: the `args` of `profile`, then `userArgs`, whose flags therefore win. */
export function addProfileArguments(
  project: Project,
  source: Source,
  profile: string,
  userArgs: string[],
): { args: string[]; notices: string[] } {
  const lines = listArgumentLines(source, profile);
  // A personal source can be part of a downloaded archive, and a flag such as -p skips the client's trust dialog.
  const userSourceLayers = lines.length > 0 ? listUserSourceLayers(project, source, profile) : [];
  const withheld = lines.filter(
    (line) => !(isUserSourceFile(line.file) && userSourceLayers.includes(line.profile)) && !isProjectTrusted(project),
  );
  const words = lines.filter((line) => !withheld.includes(line)).flatMap((line) => line.words);
  return {
    args: mergeClientArguments(words, userArgs),
    notices: withheld.map(
      (line) =>
        `The args at ${formatPosition(line)} are withheld, because you have not trusted this project. To trust it:\nhatrack deploy --trust`,
    ),
  };
}

/**
 * Whether a session gets other `args` after `plan`, which applies `rewrites` to the sources. `loadedSource` saves a load
 * if there are no rewrites.
 */
export function hasArgumentChange(
  project: Project,
  { previousProfile = BASE_PROFILE, profile = BASE_PROFILE }: Plan,
  rewrites?: FileRewrites,
  loadedSource?: Source,
): boolean {
  if (previousProfile === profile) return false;
  // `clean` and `undo` must work offline, and with an error in the project's source.
  const previousSource = (!rewrites?.size && loadedSource) || loadOwnSource(project, { skipsGitIncludes: true });
  const source = rewrites?.size ? loadOwnSource(project, { skipsGitIncludes: true, drafts: rewrites }) : previousSource;
  const joinWords = (lines: Source['own']['args']): string => lines.flatMap(({ words }) => words).join('\0');
  return (
    joinWords(listArgumentLines(previousSource, previousProfile)) !== joinWords(listArgumentLines(source, profile))
  );
}

/** A project must not give a profile another profile's flags by extending it. */
function listArgumentLines(source: Source, profile: string): Source['own']['args'] {
  return listOwnLayers(source, profile).flatMap((layer) => source.own.args.filter((line) => line.profile === layer));
}

/** Lists the layers of `profile` that apply without a `when`, `default` or `extends` of the personal source. */
function listUserSourceLayers(project: Project, source: Source, profile: string): string[] {
  const { profile: selectedProfile, file } = selectAutomatically(project, source);
  const selectedNames = file && !isUserSourceFile(file) ? listOwnLayers(source, selectedProfile, () => false) : [];
  const names = profile.split(',').filter((name) => !selectedNames.includes(name));
  return listOwnLayers(source, [BASE_PROFILE, ...names].join(), isUserSourceFile);
}
