import { BASE_PROFILE, type Source } from '../source/model.ts';
import { listProfileLayers } from '../source/profiles.ts';

/**
 * Returns the command to suggest for using `profileList` after a change to it. A deploy by name would end the automatic
 * selection of a user who has a `when` or a `default`. With `needsDeploy`, the command is never `run`.
 */
export function formatProfileCommand(source: Source, profileList: string, needsDeploy = false): string {
  const { conditions, default: reference } = source.own;
  const selectableNames = [...(reference?.name.split(',') ?? []), ...conditions.map(({ profile }) => profile)];
  if (selectableNames.length === 0) return `hatrack deploy ${profileList}`;
  const layers = [
    BASE_PROFILE,
    ...listProfileLayers(
      source,
      selectableNames.map((name) => name.trim()),
    ),
  ];
  const isSelectable = profileList.split(',').some((name) => layers.includes(name));
  return isSelectable || needsDeploy ? 'hatrack deploy' : `hatrack run ${profileList}`;
}
