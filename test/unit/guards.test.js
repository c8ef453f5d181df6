import { describe, expect, test } from 'vitest';
import { createHookDependencyTest } from '../../src/guards/dependencies.ts';
import { listExecutedFiles } from '../../src/guards/executed-files.ts';
import { listFrontmatterGuards, listGuards, listPluginHookGuards } from '../../src/guards/guards.ts';

const buildHandler = (command) => ({ type: 'command', command });
const getNames = (guards) => guards.map(({ name }) => name);

describe('guards', () => {
  test('are deny and ask rules, sandbox values, and hooks that can block a tool call', () => {
    const hooks = [buildHandler('secret')];
    const guards = listGuards({
      permissions: { allow: ['Bash'], deny: ['Read(./.env)'], ask: ['Edit'] },
      sandbox: { enabled: true, filesystem: { denyRead: ['a', 'b'] } },
      hooks: { PreToolUse: [{ matcher: 'Bash', hooks }], PermissionRequest: [{ hooks }], Stop: [{ hooks }] },
    });
    expect(getNames(guards)).toEqual([
      'deny rule Read(./.env)',
      'ask rule Edit',
      'setting sandbox.enabled',
      'setting sandbox.filesystem.denyRead',
      'setting sandbox.filesystem.denyRead',
      'PreToolUse hook for Bash',
      'PermissionRequest hook',
    ]);
    expect(new Set(guards.map(({ id }) => id)).size).toBe(guards.length);
  });

  test('have an id that is independent of key order and list index', () => {
    const listIds = (...hooks) => listGuards({ hooks: { PreToolUse: [{ hooks }] } }).map(({ id }) => id);
    expect(listIds(buildHandler('a'), { command: 'b', type: 'command' })[1]).toBe(listIds(buildHandler('b'))[0]);
  });

  test.each([null, [], { permissions: { deny: 'Bash' } }, { sandbox: 1 }, { hooks: { PreToolUse: [null, {}] } }])(
    'are absent from the malformed settings %j',
    (settings) => expect(listGuards(settings)).toEqual([]),
  );

  test('include hooks modules and frontmatter hooks', () => {
    expect(getNames(listPluginHookGuards({ modules: ['./a.ts'] }))).toEqual(['hooks module ./a.ts']);
    expect(getNames(listFrontmatterGuards('---\nhooks:\n  PreToolUse: []\n---\n'))).toEqual(['PreToolUse hook']);
    expect(listFrontmatterGuards('---\nhooks:\n  Stop: []\n---\nPreToolUse')).toEqual([]);
  });
});

describe('the scripts that a hook needs', () => {
  const contents = {
    'a.sh': '. "$(dirname "$0")/lib.sh"',
    'lib.sh': '',
    'b.py': 'import rules',
    'rules.py': '',
    'all.sh': 'for f in "$(dirname "$0")"/*.py; do "$f"; done',
    'my guard.sh': '',
    'unreadable.sh': undefined,
  };
  const allNames = Object.keys(contents);
  const scripts = allNames.map((name) => ({ kind: 'script', name, read: () => contents[name] }));

  test.each([
    ['"$CLAUDE_PROJECT_DIR"/.claude/hooks/a.sh', ['a.sh', 'lib.sh']],
    ['python3 .claude/hooks/b.py', ['b.py', 'rules.py']],
    ['sh .claude/hooks/my\\ guard.sh', ['my guard.sh']],
    ['powershell .claude\\hooks\\lib.sh', ['lib.sh']],
    ['"$HOOKS/lib.sh"', ['lib.sh']],
    ['~/.claude/hooks/a.sh', []],
    ['"${CLAUDE_PLUGIN_ROOT}"/hooks/a.sh', []],
    ["grep -q '.claude/' && exit 2", []],
    ['cd "$CLAUDE_PROJECT_DIR/.claude" && hooks/lib.sh', allNames],
    ['.claude/hooks/$NAME.sh', allNames],
    ['.claude/hooks/all.sh', allNames],
    ['.claude/hooks/unreadable.sh', allNames],
  ])('for %s are %j', (command, expectedNames) => {
    expect(getNames(scripts.filter(createHookDependencyTest([buildHandler(command)], scripts)))).toEqual(expectedNames);
  });
});

describe('the other items that a hook needs', () => {
  const items = ['skill:a', 'skill:ab', 'mcp:db', 'mcp:plugin:kit:db', 'plugin:kit@market'].map((key) => ({
    key,
    kind: key.split(':')[0],
    name: key.replace(/^\w+:/, ''),
  }));

  test.each([
    [buildHandler('.claude/skills/a/g.sh'), ['skill:a']],
    [buildHandler('cd .claude/skills && a/g.sh'), ['skill:a']],
    [{ type: 'mcp_tool', server: 'plugin:kit:db' }, ['mcp:plugin:kit:db', 'plugin:kit@market']],
    ['PreToolUse: [{hooks: [{type: mcp_tool, server: db, tool: t}]}]', ['mcp:db']],
  ])('for %j are %j', (hook, expectedKeys) => {
    expect(items.filter(createHookDependencyTest([hook])).map(({ key }) => key)).toEqual(expectedKeys);
  });
});

describe('the files that a hook runs', () => {
  test.each([
    ['cd "$CLAUDE_PROJECT_DIR/.claude" && hooks/g.sh', { path: '.claude/hooks/g.sh', isDirect: true }],
    ['cat | A=1 timeout 5 "$(git rev-parse --show-toplevel)/a b.sh"', { path: 'a b.sh', isDirect: true }],
    ['python3 -u guard.py > .claude/log', { path: 'guard.py', isDirect: false }],
    ['if [ -x bin/g ]; then bin/g; fi', { path: 'bin/g', isOptional: true }],
  ])('for %s are %j', (command, expectedFile) => {
    expect(listExecutedFiles(buildHandler(command))).toMatchObject([expectedFile]);
  });

  test.each(['jq .', '/usr/bin/guard', 'cd "$X" && ./g.sh', '../g.sh', 'echo "a; b/c.sh"'])(
    'for %s are none',
    (command) => {
      expect(listExecutedFiles(buildHandler(command))).toEqual([]);
    },
  );
});
