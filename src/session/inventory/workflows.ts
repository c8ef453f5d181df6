import { join } from 'node:path';
import type { InventoryItem } from '../../claude/items.ts';
import type { SessionContext } from '../launch-options.ts';
import { listItemDirectories } from './directories.ts';

/** Lists the saved workflows. The client lists each as a skill, under the name in its `meta` export. */
export function listWorkflowItems(context: SessionContext): InventoryItem[] {
  const { files } = context;
  return listItemDirectories(context, 'workflows')
    .filter(({ owner }) => owner === 'user' || owner === 'project')
    .flatMap(({ owner, directory }) =>
      files.list(directory).flatMap((entry): InventoryItem | [] => {
        const file = join(directory, entry.name);
        const script = (entry.name.endsWith('.js') && files.read(file)) || '';
        const name = readMetaField(script, 'name');
        const description = readMetaField(script, 'description');
        return name ? { kind: 'skill', name, owner, file, description, isWorkflow: true, enabled: true } : [];
      }),
    );
}

/** Returns the first string literal that `script` assigns to `key` after the start of its `meta` export. */
function readMetaField(script: string, key: string): string | undefined {
  const start = script.search(/\bexport\s+const\s+meta\b/);
  const field = new RegExp(`\\b${key}["']?\\s*:\\s*(["'\`])((?:\\\\.|[^\\\\\\n])*?)\\1`);
  return start < 0 ? undefined : field.exec(script.slice(start))?.[2];
}
