import { describe, expect, test } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const OPTION = 'instructions = AGENTS.md\n';
const SOURCE = `[options]\n${OPTION}commit = true\n\n[base]\nShared.\n\n[debug]\nDebug.\n`;

describe('instructions = AGENTS.md', () => {
  test('moves the text out of CLAUDE.md, and back when the option is removed', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: SOURCE.replace(OPTION, '') });
    sandbox.runCliChecked('deploy');
    sandbox.commit();
    sandbox.write({ [SOURCE_PATH]: SOURCE });
    sandbox.runCliChecked('deploy');
    expect(sandbox.read('AGENTS.md')).toContain('Shared.');
    expect(sandbox.has('CLAUDE.md')).toBe(false);
    sandbox.commit();
    expect(sandbox.clone('teammate').runCli('check').code).toBe(0);

    sandbox.replace(SOURCE_PATH, OPTION, '');
    sandbox.runCliChecked('deploy');
    expect(sandbox.has('AGENTS.md')).toBe(false);
    expect(sandbox.read('CLAUDE.md')).toContain('Shared.');
    expect(sandbox.runCli('check').code).toBe(0);
  });

  test('keeps unmanaged text, and absorbs an edit of the block', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: SOURCE, 'AGENTS.md': 'Manual.\n', 'CLAUDE.md': 'Ours.\n' });
    sandbox.runCliChecked('deploy');
    sandbox.replace('AGENTS.md', 'Shared.', 'Edited.');
    sandbox.runCliChecked('absorb');
    sandbox.runCliChecked('deploy');
    expect(sandbox.read(SOURCE_PATH)).toContain('[base]\nEdited.');
    expect(sandbox.read('AGENTS.md')).toMatch(/^Manual\..*Edited\./s);
    expect(sandbox.read('.claude/rules/hatrack.md')).toContain('Edited.');
  });

  test('keeps personal text and personal files out of the team files', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: SOURCE, '.gitignore': 'CLAUDE.local.md\n' });
    sandbox.runCliChecked('deploy');
    sandbox.commit();
    sandbox.write({ '.context.local.aictx': '[base]\nPrivate.\n', 'CLAUDE.local.md': 'Mine.\n' });
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.getGitStatus()).toBe('');
    expect(sandbox.read('.claude/rules/hatrack.local.md')).toMatch(/Shared.*Private/s);
  });

  test('writes once through a CLAUDE.md that links to AGENTS.md', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: SOURCE, 'AGENTS.md': 'Manual.\n' });
    sandbox.link('CLAUDE.md', 'AGENTS.md');
    sandbox.runCliChecked('deploy');
    expect(sandbox.read('CLAUDE.md').match(/Shared/g)).toHaveLength(1);
    expect(sandbox.has('.claude/rules')).toBe(false);
  });

  test.each([
    ['another file name', SOURCE_PATH, 'instructions = README.md', 'instructions cannot be'],
    ['the personal source', '.context.local.aictx', OPTION, "Only the team's source can set instructions"],
  ])('is an error with %s', (_, path, line, expectedMessage) => {
    const sandbox = createSandbox();
    sandbox.write({ [path]: `[options]\n${line}\n` });
    expect(sandbox.runCli('deploy').stderr).toContain(expectedMessage);
  });
});
