import { describe, expect, test } from 'vitest';
import { isWeakerDuplicate } from '../../src/guards/duplicate-hooks.ts';

const COMMAND = { type: 'command', command: 'guard' };
const PROMPT = { type: 'prompt', prompt: 'Is it safe?' };
const TOOL = { type: 'mcp_tool', server: 'policy', tool: 'check' };

describe('isWeakerDuplicate', () => {
  test.each([
    [{ ...COMMAND, async: true, shell: 'bash' }, COMMAND],
    [{ ...COMMAND, async: true, if: '' }, COMMAND],
    [
      { ...COMMAND, async: true },
      { ...COMMAND, shell: 'bash' },
    ],
    [{ ...TOOL, input: {}, timeout: 1 }, TOOL],
    [PROMPT, { ...PROMPT, timeout: 120 }],
  ])('is true for %j beside the guard %j', (handler, guardHandler) => {
    expect(isWeakerDuplicate(handler, guardHandler)).toBe(true);
  });

  test.each([
    [COMMAND, { ...COMMAND, shell: 'bash' }],
    [{ ...COMMAND, async: true, shell: 'powershell' }, COMMAND],
    [{ ...PROMPT, timeout: 60 }, PROMPT],
  ])('is false for %j beside the guard %j', (handler, guardHandler) => {
    expect(isWeakerDuplicate(handler, guardHandler)).toBe(false);
  });
});
