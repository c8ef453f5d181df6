// Switches the example from debug to docs and back, in a temporary repository and HOME.
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { withScratchExample } from './scratch-example.ts';

withScratchExample({ hasColor: process.stdout.isTTY && !process.env.NO_COLOR }, ({ root, runCommand }) => {
  const showCommand = (line: string) => console.log(`$ ${line}\n${runCommand(line)}`);
  const writeNote = (name: string, text: string) =>
    writeFileSync(join(JSON.parse(runCommand('hatrack memory list --json')).folder, 'memory', name), text);

  showCommand('hatrack deploy --profile debug --trust');
  console.log('# Commit the base, add a line of your own to CLAUDE.local.md, and let Claude keep a note.\n');
  runCommand('git add -A');
  runCommand('git commit -qm base');
  appendFileSync(join(root, 'CLAUDE.local.md'), 'Call me before you touch production.\n');
  writeNote('hot-partition.md', 'Partition 7 runs hot on Mondays.\n');

  showCommand('hatrack deploy --profile docs');
  console.log(`$ cat CLAUDE.local.md\n${readFileSync(join(root, 'CLAUDE.local.md'), 'utf8')}`);
  showCommand('git status');
  showCommand('hatrack deploy --profile debug');
  showCommand('hatrack memory show debug');
});
