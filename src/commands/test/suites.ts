import { resolveExpectations } from '../../source/expectations.ts';
import { BASE_PROFILE, type Expectation, type Source } from '../../source/model.ts';

/** The expectations that one start of the client tests. */
export interface Suite {
  profile: string;
  /** The suite tests the team files as they are, without a deploy. */
  isPlainClone: boolean;
  /** The start directory, relative to the project root. */
  directory: string;
  expectations: Expectation[];
}

/** Lists the suites of `profiles`. Those of the plain clone come first, because they must run before any deploy. */
export function listSuites(source: Source, profiles: string[], workspaceDirectories: string[]): Suite[] {
  const listProfileSuites = (profile: string, isPlainClone: boolean): Suite[] => {
    const expectations = resolveExpectations(source, profile.split(','));
    // A workspace directory gets only guards.
    const guardExpectations = expectations.filter(({ outcome }) => outcome === 'deny' || outcome === 'ask');
    return [
      { profile, isPlainClone, directory: '.', expectations },
      ...workspaceDirectories.map((directory) => ({
        profile,
        isPlainClone,
        directory,
        expectations: guardExpectations,
      })),
    ];
  };
  return [
    ...(profiles.includes(BASE_PROFILE) ? listProfileSuites(BASE_PROFILE, true) : []),
    ...profiles.flatMap((profile) => listProfileSuites(profile, false)),
  ].filter(({ expectations }) => expectations.length > 0);
}

export function formatSuiteName({ profile, isPlainClone, directory }: Suite): string {
  return `${isPlainClone ? 'a plain clone' : profile}${directory === '.' ? '' : `, started in ${directory}`}`;
}
