import { findNearestName } from '../../util/suggestions.ts';
import { BUILT_IN_TOOLS, CONDITIONAL_TOOLS, DEFERRED_TOOLS } from '../bundled.ts';

/** Names that rules can use, although no default session lists them. */
const OTHER_TOOLS = 'Cd LSP PowerShell Task TaskCreate TaskGet TaskList TaskUpdate TodoWrite'.split(' ');

export const KNOWN_TOOLS = [
  ...Object.keys({ ...BUILT_IN_TOOLS, ...DEFERRED_TOOLS }),
  ...CONDITIONAL_TOOLS,
  ...OTHER_TOOLS,
];

/** Tools that the client no longer has, each with the tool whose rules replace its own. */
export const REMOVED_TOOLS = new Map([
  ['MultiEdit', 'Edit'],
  ['NotebookRead', 'Read'],
  ['LS', 'Read'],
]);

/** Returns the tool that `name` is a misspelling of. A name far from all known tools may be a newer client's. */
export function findIntendedTool(name: string): string | undefined {
  if (KNOWN_TOOLS.includes(name) || REMOVED_TOOLS.has(name) || !/^[a-z]+$/i.test(name)) return undefined;
  return findNearestName(name, KNOWN_TOOLS);
}
