import { describe, expect, test } from 'vitest';
import { createSandbox } from '../support/sandbox.js';

describe('an aictl source in a directory of test data', () => {
  test('is imported only if an argument names it', () => {
    const path = 'test/fixtures/project/.context.toml';
    const source = '[instructions]\nbase = "Text"\n';
    const sandbox = createSandbox({ 'api/.context.toml': source, [path]: source });
    expect(sandbox.runCliJson('import')).toMatchObject({ adopted: [{ path: 'api/.context.toml' }], left: [{ path }] });
    expect(sandbox.list('test/fixtures/project')).toEqual(['.context.toml']);
    expect(sandbox.runCliJson('import', path)).toMatchObject({ adopted: [{ path }], left: [] });
  });
});
