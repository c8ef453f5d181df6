import { loadSource } from '../../load/load-source.ts';
import { discoverFiles } from '../../project/discover.ts';
import { redactCredentials } from '../../source/syntax/git-address.ts';
import type { Project } from '../../state/project.ts';
import { normalizeSpecifier } from '../remove/select-lines.ts';

/** Lists the includes of the editable sources of `project`, ignoring problems in those sources. */
export function listIncludeNames(project: Project): string[] {
  const { includes } = loadSource(project, discoverFiles(project), { skipsGitIncludes: true });
  const names = includes
    .filter(({ file }) => !file.isPackaged)
    .map(({ name }) => redactCredentials(normalizeSpecifier(name)).replace(/#.*/, ''));
  return [...new Set(names)].sort();
}
