import { describe, expect, test } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

describe('the report of add', () => {
  test('names the profile of a rule that does not apply to base', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[base]\nText\n' });
    expect(sandbox.runCliChecked('add', 'builtin:review').stdout).toContain('deny: Write [review]\n');
  });
});
