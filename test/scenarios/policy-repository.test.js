import { describe, expect, test } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const POLICY_FILES = {
  [SOURCE_PATH]: '[options]\ncommit = all\n\n[base]\nPolicy.\n\n[settings]\npermissions: { deny: [WebFetch] }\n',
  '.github/workflows/check.yml': 'on: push\n',
  'README.md': 'Our policy.\n',
};

describe('check without a deploy', () => {
  test('passes in a repository that has only a policy', () => {
    expect(createSandbox(POLICY_FILES).runCli('check', '--strict')).toMatchObject({ code: 0, stderr: '' });
  });

  test('fails in a repository that has code', () => {
    expect(createSandbox({ ...POLICY_FILES, 'main.go': '' }).runCli('check')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('CLAUDE.md:1:1: error: This file is missing'),
    });
  });
});

describe('import of a CLAUDE.md that imports AGENTS.md', () => {
  test('leaves a comment that is true for the import', () => {
    const sandbox = createSandbox({ 'CLAUDE.md': '@AGENTS.md\n', 'AGENTS.md': 'For every agent.\n' });
    sandbox.runCliChecked('import', '--team');
    expect(sandbox.read('CLAUDE.md')).toMatch(/reads AGENTS\.md only where it is imported.*^@AGENTS\.md$/ms);
  });
});
