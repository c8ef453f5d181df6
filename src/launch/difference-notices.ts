import type { InlinedImports } from '../compile/inline-imports.ts';
import type { LaunchRequest } from './launch-request.ts';

/** Returns a notice for each difference between the session and a deploy of its profile. */
export function buildDifferenceNotices(
  { profile, args, settingSources }: LaunchRequest,
  hasRewrittenHooks: boolean,
  stalePaths: string[],
  { omitted, denied }: InlinedImports,
  omitsLocalSettings: boolean,
): string[] {
  const notices = stalePaths.map(
    (path) =>
      `${path} differs from the source, and the session reads the file as it is. Run hatrack diff to see the difference.`,
  );
  if (hasRewrittenHooks)
    notices.push(
      `A hook in a settings file names a script of profile "${profile}". It runs that script, and also the project's copy if one exists.`,
    );
  if (omitted.length > 0) notices.push(`Omitted imports that point outside the repository: ${omitted.join(', ')}.`);
  if (denied.length > 0) notices.push(`Omitted imports that a Read deny rule covers: ${denied.join(', ')}.`);
  if (omitsLocalSettings && !args.hasSettingSourcesFlag)
    notices.push(
      `The deployed profile's local settings are not loaded, so "don't ask again" has no effect in this session.`,
    );
  if (
    args.isMinimal ||
    args.isStrictMcp ||
    !(['project', 'local'] as const).every((name) => settingSources.includes(name))
  )
    notices.push(`Your flags omit the same parts of profile "${profile}" as they would after a deploy.`);
  return notices;
}
