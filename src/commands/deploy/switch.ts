import { select } from '@clack/prompts';
import { type ListedProfile, listProfiles } from '../../deploy/profile-list.ts';
import { openProject } from '../../project/open-project.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { canPrompt } from '../../terminal/run-change.ts';
import { escapeControlCharacters } from '../../terminal/style.ts';
import { UsageError } from '../../util/errors.ts';
import { deployProfile } from './command.ts';

const MAX_LABEL_LENGTH = 72;

export async function run(invocation: Invocation): Promise<CommandResult> {
  const profile = invocation.profile ?? (await promptForProfile(invocation));
  if (profile === undefined) return { data: {}, lines: ['Nothing was changed.'], exitCode: 1 };
  return deployProfile({ ...invocation, profile });
}

/** Returns undefined if the user cancels. */
async function promptForProfile(invocation: Invocation): Promise<string | undefined> {
  const { profiles } = listProfiles(openProject(invocation.root));
  const names = profiles.map(({ name }) => name);
  if (!canPrompt(invocation))
    throw new UsageError('switch needs a terminal to show its list.', [
      `hatrack deploy <profile>    with one of ${names.join(', ')}`,
    ]);
  const nameWidth = Math.max(...names.map((name) => name.length));
  const answer = await select({
    message: 'Switch to which profile? A * marks the deployed one.',
    options: profiles.map((profile) => ({ value: profile.name, label: formatLabel(profile, nameWidth) })),
    initialValue: profiles.find(({ isActive }) => isActive)?.name,
  });
  return typeof answer === 'string' ? answer : undefined;
}

function formatLabel(
  { name, sessionTokens, savedTokens, description, isActive }: ListedProfile,
  nameWidth: number,
): string {
  const sign = savedTokens > 0 ? '-' : '+';
  const difference = savedTokens === 0 ? '' : `${sign}${Math.abs(savedTokens)}`;
  const cost = `${`~${sessionTokens}`.padStart(6)} tokens ${difference.padStart(6)}`;
  const label = escapeControlCharacters(
    `${name.padEnd(nameWidth)} ${isActive ? '*' : ' '} ${cost}  ${description ?? ''}`,
  ).trimEnd();
  return label.length > MAX_LABEL_LENGTH ? `${label.slice(0, MAX_LABEL_LENGTH - 1)}…` : label;
}
