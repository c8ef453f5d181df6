import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createInProcessCommands } from '../support/in-process.js';
import { createShallowClone } from '../support/locks.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const PAIR_COUNT = Number(process.env.HATRACK_TEST_PAIRS ?? 8);
const LINE_COUNT = 6;
const createLines = (name) => Array.from({ length: LINE_COUNT }, (_, index) => `${name} line ${index}.\n\n`).join('');
const joinForEachIndex = (format) => Array.from({ length: LINE_COUNT }, (_, index) => format(index)).join('');
const STORED_PATH = '.hatrack/base/commands/stored.md';
const FILES = {
  [SOURCE_PATH]: `[options]\ncommit = all\n\n[base]\n${createLines('Base')}${joinForEachIndex((index) => `[command:c${index}]\nCommand line ${index}.\n\n`)}${joinForEachIndex((index) => `[mcp:m${index}]\ncommand: Server line ${index}.\n\n`)}${joinForEachIndex((index) => `[hook:Stop]\nhooks: [{type: command, command: Hook line ${index}.}]\n\n`)}[debug]\nDig.\n`,
  [STORED_PATH]: createLines('Stored'),
};
const OUTPUTS = {
  Base: () => 'CLAUDE.md',
  Command: (index) => `.claude/commands/c${index}.md`,
  Server: () => '.mcp.json',
  Hook: () => '.claude/settings.json',
  Stored: () => '.claude/commands/stored.md',
};

/** Replaces `from` with `to` in `path`. An earlier change on the branch may have removed the file or the text. */
function replaceInFile(sandbox, path, from, to) {
  if (sandbox.has(path)) sandbox.write({ [path]: sandbox.read(path).replace(from, to) });
}

const changesArbitrary = fc.array(
  fc.record({
    changeType: fc.constantFrom(...Object.keys(OUTPUTS), 'Base', 'add', 'store', 'remove', 'rename', 'move'),
    index: fc.nat(LINE_COUNT - 1),
    isManualEdit: fc.boolean(),
  }),
  { minLength: 1, maxLength: 3 },
);

function commitChange(sandbox, branch, { changeType, index, isManualEdit }) {
  const header = `[command:c${index}]`;
  if (changeType === 'add')
    replaceInFile(sandbox, SOURCE_PATH, header, `[command:${branch}${index}]\nNew.\n\n${header}`);
  else if (changeType === 'store') sandbox.write({ [`.hatrack/base/commands/stored-${branch}${index}.md`]: 'New.\n' });
  else if (changeType === 'remove')
    replaceInFile(sandbox, SOURCE_PATH, new RegExp(`\\[command:c${index}\\]\n.*\n\n`), '');
  else if (changeType === 'rename') replaceInFile(sandbox, SOURCE_PATH, header, `[command:renamed-${branch}${index}]`);
  else if (changeType === 'move') {
    if (sandbox.has(STORED_PATH)) sandbox.runGit('mv', STORED_PATH, STORED_PATH.replace('stored', 'moved'));
  } else {
    const source = changeType === 'Stored' ? STORED_PATH : SOURCE_PATH;
    const output = OUTPUTS[changeType](index);
    const paths = isManualEdit && sandbox.has(output) ? [source, output] : [source];
    for (const path of paths)
      replaceInFile(sandbox, path, `${changeType} line ${index}.`, `${changeType} of ${branch} ${index}.`);
    if (paths.length === 2) return sandbox.commit();
  }
  createInProcessCommands(sandbox).deploy();
  sandbox.commit();
}

describe('merging or rebasing two branches', () => {
  test('never conflicts in the lock, and a shallow clone of a clean result can check and deploy', async () => {
    const origin = createSandbox(FILES);
    createInProcessCommands(origin).deploy();
    origin.commit();
    let pairCount = 0;
    let cleanMergeCount = 0;
    const property = fc.property(
      changesArbitrary,
      changesArbitrary,
      fc.constantFrom('merge', 'rebase'),
      (ours, theirs, gitCommand) => {
        const sandbox = origin.clone(`pair-${pairCount++}`);
        for (const [branch, changes] of Object.entries({ theirs, ours })) {
          sandbox.runGit('checkout', '-q', '-b', branch, 'main');
          for (const change of changes) commitChange(sandbox, branch, change);
        }
        const { code } = sandbox.exec('git', [
          '-c',
          'user.name=test',
          '-c',
          'user.email=test@example.invalid',
          gitCommand,
          'theirs',
        ]);
        const conflicts = sandbox.runGit('diff', '--name-only', '--diff-filter=U');
        expect(conflicts).not.toMatch(/\.hatrack\/\.?lock/);
        if (code !== 0) return void expect(conflicts).not.toBe('');

        const clone = createShallowClone(sandbox, `shallow-${cleanMergeCount++}`);
        clone.runCliChecked('check');
        createInProcessCommands(clone).deploy('debug');
        expect(clone.getGitStatus()).toBe('');
        clone.write({ [SOURCE_PATH]: clone.read(SOURCE_PATH).replace(/ (line|of \w+) \d\./g, ' next$&') });
        expect(createInProcessCommands(clone).deploy().edits).toEqual([]);
        expect(clone.read('CLAUDE.md')).toContain('Base next');
        expect(clone.read('.claude/settings.json').match(/Hook \w+/g)).toEqual(Array(LINE_COUNT).fill('Hook next'));
      },
    );
    await fc.assert(property, { seed: 13, numRuns: PAIR_COUNT, endOnFailure: true });
    expect(cleanMergeCount).toBeGreaterThan(PAIR_COUNT / 3);
  }, 600_000);
});
