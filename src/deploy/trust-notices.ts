import { formatGrant, type Grant, type GrantName } from '../compile/grants.ts';
import { BASE_PROFILE } from '../source/model.ts';
import type { Project } from '../state/project.ts';
import { Refusal } from '../util/errors.ts';
import { formatRootFlag, quoteShellWord } from '../util/text.ts';

/** The command cannot continue unless the user trusts the project. */
export class TrustRequiredError extends Refusal {}

type TrustingCommand = 'deploy' | 'run';

export function buildWithheldNotices(
  project: Project,
  withheld: Grant[],
  command: TrustingCommand,
  profile: string,
  isAutomatic = false,
): string[] {
  if (withheld.length === 0) return [];
  return [
    `Withheld, because you have not trusted this project: ${formatGrants(withheld)}. To trust it:\n${formatTrustCommand(project, command, profile, isAutomatic)}`,
  ];
}

/** A guard without its server, plugin or variable allows every call, so the profile cannot be used without them. */
export function assertNoGuardWithheld(
  project: Project,
  withheld: Grant[],
  command: TrustingCommand,
  profile = BASE_PROFILE,
  isAutomatic = false,
): void {
  const required = withheld.filter(({ isRequiredByGuard }) => isRequiredByGuard);
  if (required.length === 0) return;
  throw new TrustRequiredError(`A guard needs ${formatGrants(required)}, but you have not trusted this project.`, [
    `${formatTrustCommand(project, command, profile, isAutomatic)}    trusts it`,
    `hatrack clean${formatRootFlag(project.rootArgument)}    removes what is deployed`,
  ]);
}

/** No deploy follows an eject, so a withheld grant would be missing for good. */
export function assertNothingWithheld(project: Project, withheld: Grant[]): void {
  if (withheld.length === 0) return;
  throw new TrustRequiredError(`Base has ${formatGrants(withheld)}, but you have not trusted this project.`, [
    `${formatTrustCommand(project, 'deploy', BASE_PROFILE)}    trusts it`,
  ]);
}

/** A partial undo could restore a guard without its server, so `grants` refuse the whole undo. */
export function assertNoGrantRestored(project: Project, grants: GrantName[], profile = BASE_PROFILE): void {
  if (grants.length === 0) return;
  throw new TrustRequiredError(`undo would restore ${formatGrants(grants)}, but you have not trusted this project.`, [
    `hatrack deploy ${quoteShellWord(profile)}${formatRootFlag(project.rootArgument)}    deploys without the project's grants`,
    `${formatTrustCommand(project, 'deploy', profile)}    trusts it`,
  ]);
}

/** A deploy by name would end automatic selection. */
function formatTrustCommand(
  { rootArgument }: Project,
  command: TrustingCommand,
  profile: string,
  isAutomatic = false,
): string {
  return `hatrack ${command} ${isAutomatic ? '--auto' : quoteShellWord(profile)} --trust${formatRootFlag(rootArgument)}`;
}

function formatGrants(grants: GrantName[]): string {
  return [...new Set(grants.map(formatGrant))].join(', ');
}
