import { describeGrant, listGrants } from '../compile/grants.ts';
import { loadValidSource } from '../load/load-valid-source.ts';
import { discoverFiles } from '../project/discover.ts';
import type { Project } from '../state/project.ts';
import { abbreviateHome } from '../system/locations.ts';
import { Refusal } from '../util/errors.ts';
import { printLines } from './print.ts';
import { escapeControlCharacters } from './style.ts';

/** Lists the grants of all profiles, and asks whether to trust `project`. Returns false if it has no grants. */
export async function promptForTrust(project: Project): Promise<boolean> {
  const grants = listGrants(loadValidSource(project, discoverFiles(project)).sections);
  if (grants.length === 0) return false;
  const descriptions = new Set(grants.map((grant) => `  ${describeGrant(grant)}`));
  printLines(1, ["This project's profiles grant:", ...descriptions].map(escapeControlCharacters));
  const { confirm } = await import('@clack/prompts');
  const answer = await confirm({
    message: escapeControlCharacters(`Trust ${abbreviateHome(project.root)}, including its later changes?`),
    initialValue: false,
  });
  if (typeof answer !== 'boolean') throw new Refusal('Nothing was changed.');
  return answer;
}
