import { describe, expect, test } from 'vitest';
import { createIncludingProject, DEPLOYED_SKILL_PATH } from '../support/patches.js';

describe('an include that base already has', () => {
  test('defines the profile that add -p names', () => {
    const { sandbox, address } = createIncludingProject();
    sandbox.runCliChecked('add', address, '-p', 'docs');
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.has(DEPLOYED_SKILL_PATH)).toBe(true);
  });
});
