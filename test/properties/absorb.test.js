import { setImmediate } from 'node:timers/promises';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { STAMPS_DIRECTORY } from '../support/locks.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const RUN_OPTIONS = {
  seed: Number(process.env.HATRACK_TEST_SEED ?? 1),
  numRuns: Number(process.env.HATRACK_TEST_RUNS ?? 24),
};

/** Maps each generated file to its source file, and to the sections that absorbing an edit of it may change. */
const SECTIONS = {
  'CLAUDE.md': [SOURCE_PATH, '[base]\n# Ours\n\nSee @docs/a.md\n```\n[ini]\n```'],
  'CLAUDE.local.md': [SOURCE_PATH, '[ DEBUG ]\n\nDig.\n\\[docs]\n\n[memory:debug]\nNote.'],
  '.claude/commands/c.md': [SOURCE_PATH, '[command:debug,docs:c]\n---\nargument-hint: [a] | b\n---\nRun $1.'],
  '.claude/skills/s/SKILL.md': [SOURCE_PATH, '[skill:debug:s]\nDraw: it.\n\nWell.'],
  '.claude/agents/a.md': [SOURCE_PATH, '[agent:a]\n---\nmodel: haiku\n---\nAct.'],
  '.mcp.json': [
    SOURCE_PATH,
    '[mcp:j]\n{"command": "j", "args": ["-v"]}\n[mcp:debug:y]\ncommand: y # why\nenv: {A: "${A}"}',
  ],
  '.claude/settings.local.json': [
    SOURCE_PATH,
    '[hook:Stop]\n- hooks: [{type: command, command: x}]\n[settings:debug]\nmodel: opus\npermissions:\n  deny: [Edit]',
  ],
  '.claude/rules/api.md': ['api/.context.aictx', '[base]\nThin. @README.md\n[debug]\nLogs.'],
  '.claude/skills/s/run.sh': ['.hatrack/debug/skills/s/run.sh', 'set -e\ntrue'],
};
const FILES = { 'CLAUDE.md': 'Unmanaged.\n' };
for (const [file, text] of Object.values(SECTIONS)) FILES[file] = `${FILES[file] ?? ''}${text}\n\n`;

const LINES = [
  'More.',
  'é $& 🎩',
  '',
  '  ',
  '[docs]',
  '\\[docs]',
  '[comand:x]',
  '```',
  '---',
  'name: z',
  '@b.md',
  'a\r',
];
const VALUES = ['z', 'a: b # c', '[docs]', 'two\nlines', '007', '', 7, true, null, ['z'], { A: 'z' }, undefined];
const editArbitrary = fc.record({
  path: fc.constantFrom(...Object.keys(SECTIONS)),
  position: fc.noBias(fc.nat(1000)),
  deleteCount: fc.constantFrom(0, 0, 1),
  lines: fc.array(fc.constantFrom(...LINES, '<<<<<<< ours', '<!-- hatrack:end x -->', '\uFEFF'), { maxLength: 2 }),
  value: fc.constantFrom(...VALUES),
});

function applyEdit(text, { path, position, deleteCount, lines, value }) {
  if (!path.endsWith('.json')) {
    const originalLines = text.split('\n');
    return originalLines.toSpliced(position % originalLines.length, deleteCount, ...lines).join('\n');
  }
  const listLeaves = (container) =>
    Object.entries(container).flatMap(([key, member]) =>
      typeof member === 'object' ? listLeaves(member) : [[container, key]],
    );
  const data = JSON.parse(text);
  const [container, key] = listLeaves(data)[position % listLeaves(data).length];
  container[lines.length === 2 && !Array.isArray(container) ? 'added' : key] = value;
  return JSON.stringify(data);
}

describe('absorb', () => {
  test('after any manual edit, either refuses without changes or updates the source to generate exactly that edit', async () => {
    const outcomes = { absorbed: 0, refused: 0 };
    const property = fc.asyncProperty(editArbitrary, async (edit) => {
      // Yield to the event loop, because Vitest terminates a worker that is unresponsive for a minute.
      await setImmediate();
      const sandbox = createSandbox(FILES);
      sandbox.runCliChecked('deploy', 'debug');
      sandbox.write({ [edit.path]: applyEdit(sandbox.read(edit.path), edit) });
      const [allFilesBefore, treeBefore] = [sandbox.readAllFiles(), sandbox.readTree()];
      const { code, stdout } = sandbox.runCli('absorb', '--json');
      if (code !== 0) {
        const { kind, ways } = JSON.parse(stdout).error;
        expect(kind).toBe('refused');
        expect(ways[0]).toContain(edit.path);
        expect(sandbox.readAllFiles()).toEqual(allFilesBefore);
        outcomes.refused++;
        return;
      }
      sandbox.runCliChecked('deploy', '--force');
      const [file, section] = SECTIONS[edit.path];
      const listOtherFiles = (tree) =>
        Object.entries(tree).filter(([path]) => path !== file && !path.startsWith(STAMPS_DIRECTORY));
      expect(listOtherFiles(sandbox.readTree())).toEqual(listOtherFiles(treeBefore));
      const [prefix, suffix] = FILES[file].split(section);
      if (file === SOURCE_PATH) {
        expect(sandbox.read(file).slice(0, prefix.length)).toBe(prefix);
        expect(sandbox.read(file).slice(-suffix.length)).toBe(suffix);
      }
      if (sandbox.read(file) !== FILES[file]) outcomes.absorbed++;
    });
    await fc.assert(property, { ...RUN_OPTIONS, endOnFailure: true });
    expect(outcomes.absorbed).toBeGreaterThan(RUN_OPTIONS.numRuns / 8);
    expect(outcomes.refused).toBeGreaterThan(RUN_OPTIONS.numRuns / 8);
  });
});
