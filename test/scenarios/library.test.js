import { describe, expect, test } from 'vitest';
import { createSandbox, PROJECT_ROOT, SOURCE_PATH } from '../support/sandbox.js';

describe('plan()', () => {
  test('sets `team` on the changes to team files only', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[options]\ncommit = true\n[command:base:ship]\nS\n[command:debug:trace]\nT\n',
    });
    const script = `const { load, plan } = require(${JSON.stringify(`${PROJECT_ROOT}/dist/index.cjs`)});
    console.log(JSON.stringify(plan(load(), { profile: 'debug' }).changes));`;

    const changes = JSON.parse(sandbox.exec('node', ['-e', script]).stdout);

    expect(Object.fromEntries(changes.map(({ path, team }) => [path, team]))).toMatchObject({
      '.claude/commands/ship.md': true,
      '.claude/commands/trace.md': false,
    });
  });
});
