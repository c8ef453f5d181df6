import { describe, expect, test } from 'vitest';
import { listFrontmatterGuards } from '../../src/guards/guards.ts';

const EVENT_LINES = '  PreToolUse:\n    - hooks: [{ type: command, command: guard }]';

describe('listFrontmatterGuards', () => {
  test.each(['# A comment\n', '\n\n', '\r\n# A comment\r\n\r\n'])('reads the hooks field past %j', (separator) => {
    const text = `---\nhooks:\n  Stop: []\n${separator}${EVENT_LINES}\n\n# Next\nmodel: opus\n---\nText.\n`;
    expect(listFrontmatterGuards(text)).toMatchObject([
      { name: 'PreToolUse hook', value: expect.stringMatching(/command: guard \}\]$/) },
    ]);
  });
});
