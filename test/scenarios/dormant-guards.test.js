import { describe, expect, test } from 'vitest';
import { buildGuardHooks } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const SCOPE_PATH = `api/${SOURCE_PATH}`;
const DENY_SECTION = '[settings:base]\npermissions: {deny: [WebFetch]}\n';
const createScopeSandbox = (scopeSource, files) =>
  createSandbox({ [SOURCE_PATH]: '[debug]\nRoot.\n', [SCOPE_PATH]: scopeSource, ...files });
const listErrors = (sandbox) => sandbox.runCliJson('check').problems.filter(({ severity }) => severity === 'error');

describe('check fails for a dormant guard until its hint is followed', () => {
  test.each([
    ['a deny rule', DENY_SECTION],
    ["a profile's ask rule", '[settings:debug]\npermissions: {ask: [Bash]}\n'],
    ['a sandbox setting', '[settings:base]\nsandbox: {enabled: true}\n'],
    ['a hook', '[hook:base:PermissionRequest]\nhooks: [{type: command, command: "false"}]\n'],
    [
      'the server of an active hook',
      '[inherit]\nparent: hook\n[mcp:base:g]\ncommand: g\n[hook:base:PreToolUse]\nhooks: [{type: mcp_tool, server: g, tool: t}]\n',
    ],
  ])('%s', (_, scopeSource) => {
    const sandbox = createScopeSandbox(scopeSource);
    const errors = listErrors(sandbox);
    expect(errors).toMatchObject([{ message: expect.stringContaining('dormant') }]);
    sandbox.append(SCOPE_PATH, `[inherit]\n${/"(parent: .*?)"/.exec(errors[0].hint)[1]}\n`);
    expect(listErrors(sandbox)).toEqual([]);
  });
});

describe('a dormant section', () => {
  test('is named by deploy if it is a guard', () => {
    expect(createScopeSandbox(DENY_SECTION).runCliChecked('deploy').stderr).toContain('contains a guard');
  });

  test('fails check if it is an included plugin with a guard', () => {
    const sandbox = createScopeSandbox('[include]\n../kit\n', {
      'kit/.claude-plugin/plugin.json': { name: 'kit' },
      'kit/hooks/hooks.json': buildGuardHooks('false'),
    });
    expect(listErrors(sandbox)).toMatchObject([{ hint: expect.stringContaining('Move the [include] line') }]);
  });

  test('passes check if it is not a guard', () => {
    expect(listErrors(createScopeSandbox('[settings:base]\nmodel: opus\n'))).toEqual([]);
  });

  test('passes check if its scope is deployed as a root', () => {
    const sandbox = createScopeSandbox(`[options]\ncommit = all\n${DENY_SECTION}`);
    sandbox.runCliChecked('deploy', '--root', 'api');
    expect(listErrors(sandbox)).toEqual([]);
  });
});
