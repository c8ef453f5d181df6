import { describe, expect, test } from 'vitest';
import { findVisibleTokens, ITEM, restoreLegacyProject } from '../support/personal-items.js';
import { INTERRUPTIBLE } from './stage.js';

describe('the migration of personal items', () => {
  test('exposes no token to git and resumes if it is killed at any step', () => {
    for (let step = 1; ; step += 1) {
      const sandbox = restoreLegacyProject();
      const env = { INTERRUPT_AT: String(step), INTERRUPT_WITH: 'SIGKILL' };
      expect(sandbox.exec(process.execPath, [...INTERRUPTIBLE, 'undo'], { env }).code).toBe('SIGKILL');
      expect(findVisibleTokens(sandbox), `step ${step}`).toEqual([]);
      if (!sandbox.read('.git/info/exclude').includes('/.hatrack/')) return expect(step).toBeGreaterThan(10);
      sandbox.runCliChecked('undo');
      expect(sandbox.read('.hatrack.local/base/commands/publish.md'), `step ${step}`).toBe(ITEM);
      expect(sandbox.has('.hatrack/base'), `step ${step}`).toBe(false);
      expect(findVisibleTokens(sandbox), `step ${step}`).toEqual([]);
    }
  });
});
