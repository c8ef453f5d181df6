import type { Expectation, Source, Subject } from './model.ts';
import { findUnknownProfileError, listProfileLayers } from './profiles.ts';

/** The input parameter that the text in a call's parentheses sets. Any other tool takes its whole input as JSON. */
export const TOOL_ARGUMENTS = new Map([
  ['Bash', { parameter: 'command', example: 'git push' }],
  ['PowerShell', { parameter: 'command', example: 'git push' }],
  ['Read', { parameter: 'file_path', example: 'src/app.ts' }],
  ['Edit', { parameter: 'file_path', example: 'src/app.ts' }],
  ['Write', { parameter: 'file_path', example: 'src/app.ts' }],
  ['WebFetch', { parameter: 'url', example: 'https://example.com/' }],
  ['WebSearch', { parameter: 'query', example: 'release notes' }],
  ['Skill', { parameter: 'skill', example: 'pdf' }],
]);

export function formatSubjectKey(subject: Subject): string {
  return JSON.stringify(subject);
}

/** Lists the expectations of all layers of the profiles `names`. For one subject, the last layer and file wins. */
export function resolveExpectations(source: Source, names: string[]): Expectation[] {
  const expectations = listProfileLayers(source, names).flatMap((layer) =>
    source.expectations.filter(({ profile }) => profile === layer),
  );
  return [...new Map(expectations.map((expectation) => [formatSubjectKey(expectation.subject), expectation])).values()];
}

/** `[expect]` defines no profile, so a misspelled name would never be tested. A shared source gets only a warning. */
export function checkExpectedProfiles(source: Source): void {
  const expectations = new Map(source.expectations.map((expectation) => [expectation.profile, expectation]));
  for (const [profile, { file, line }] of expectations) {
    const problem = findUnknownProfileError(source, { file, line, name: profile }, profile);
    if (problem)
      source.problems.push(file.isPackaged || file.isUserSource ? { ...problem, severity: 'warning' } : problem);
  }
}
