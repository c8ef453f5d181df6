import { describe, expect, test } from 'vitest';
import { installFakeClient } from '../support/fake-client.js';
import { buildHook } from '../support/fixtures.js';
import { expectRefusal } from '../support/refusal.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

describe("run, if a committed value weakens a guard of the user's", () => {
  test('names that value as the fix, and not a deploy that would be refused too', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[work]\nText.\n',
      '.claude/settings.json': { env: { PATH: '/bin' } },
      '../home/.claude/settings.json': { hooks: { PreToolUse: [buildHook('guard')] } },
    });
    const { text } = expectRefusal(installFakeClient(sandbox), 'run', 'work');
    expect(text).toContain('Remove that setting from .claude/settings.json');
    expect(text).not.toContain('hatrack deploy');
  });
});
