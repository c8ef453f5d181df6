import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { getConfigDirectory } from '../../src/claude/user-paths.ts';
import { diffSessions } from '../../src/session/diff-sessions.ts';
import { createDiskTree, overlayFiles, overlaySteps } from '../../src/session/file-tree.ts';
import { resolveSession } from '../../src/session/resolve-session.ts';
import { createSandbox } from '../support/sandbox.js';

const ROOT = '/repository';
const USER_SETTINGS = join(getConfigDirectory(), 'settings.json');
const TEAM_SETTINGS = '.claude/settings.json';
const LOCAL_SETTINGS = '.claude/settings.local.json';
const SKILL_PATH = '.claude/skills/css/SKILL.md';
const EMPTY_TREE = { read() {}, list: () => [], stat() {}, readLink() {} };
const buildHooks = (event, handler = { type: 'command', command: 'true' }) => ({ [event]: [{ hooks: [handler] }] });

function createTree(files) {
  const changes = Object.entries(files).map(([path, value]) => [
    path.startsWith('/') ? path : join(ROOT, path),
    { content: typeof value === 'string' ? value : JSON.stringify(value) },
  ]);
  return overlayFiles(EMPTY_TREE, new Map(changes));
}

function createSession(files, launch = {}) {
  const checkout = { worktreeRoot: ROOT, clientProjectPath: ROOT };
  return resolveSession(createTree(files), { cwd: ROOT, checkout, ...launch });
}

const listStatuses = (session, kind, name) =>
  session
    .listItems([kind])
    .filter((item) => item.name === name)
    .map(({ owner, status }) => `${owner} ${status}`);

describe('an overlay of steps', () => {
  test('applies a write at a real path to a read through a symlink', () => {
    const sandbox = createSandbox({ 'shared/a.md': 'old' }, { git: false });
    sandbox.link('.claude', 'shared');
    const files = overlaySteps(createDiskTree(), [{ type: 'write', path: sandbox.path('shared/a.md'), after: 'new' }]);
    expect(files.read(sandbox.path('.claude/a.md'))).toBe('new');
  });

  test('lists added files and omits removed files', () => {
    const files = overlaySteps(createTree({ a: '', b: '' }), [
      { type: 'write', path: `${ROOT}/a`, after: undefined },
      { type: 'write', path: `${ROOT}/c/d`, after: '' },
    ]);
    expect(files.list(ROOT)).toEqual([
      { name: 'b', type: 'file' },
      { name: 'c', type: 'directory' },
    ]);
  });

  test('prunes only an empty directory', () => {
    const files = overlaySteps(createTree({ 'empty/a': '', 'used/a': '' }), [
      { type: 'write', path: `${ROOT}/empty/a`, after: undefined },
      { type: 'prune', path: `${ROOT}/empty` },
      { type: 'prune', path: `${ROOT}/used` },
    ]);
    expect(files.list(ROOT)).toEqual([{ name: 'used', type: 'directory' }]);
  });

  test('treats a symlink cycle as missing', () => {
    const files = overlaySteps(EMPTY_TREE, [{ type: 'write', path: '/a', after: '/a', isLink: true }]);
    expect(files.stat('/a')).toBeUndefined();
  });
});

describe('resolveSession', () => {
  test('reads only settings files for the guards in settings', () => {
    const tree = createTree({ [LOCAL_SETTINGS]: { permissions: { deny: ['Write'] } }, [SKILL_PATH]: 'Text' });
    const readPaths = [];
    const read = (path) => readPaths.push(path) && tree.read(path);
    expect(resolveSession({ ...tree, read }, { cwd: ROOT }).settingsGuards).toHaveLength(1);
    expect(readPaths.filter((path) => !path.includes('settings'))).toEqual([]);
  });

  test("prefers the user's skill to the project's", () => {
    const session = createSession({ [SKILL_PATH]: 'A', [join(getConfigDirectory(), 'skills/css/SKILL.md')]: 'B' });
    expect(listStatuses(session, 'skill', 'css')).toEqual(['user loaded', 'project shadowed']);
  });

  test('prefers a server of --mcp-config to the one in .mcp.json', () => {
    const values = { mcpServers: { db: { command: 'true' } } };
    const session = createSession({ '.mcp.json': values }, { mcpConfig: [{ values }] });
    expect(listStatuses(session, 'mcp', 'db')).toEqual(['flag loaded', 'project shadowed']);
  });

  test('names the settings file that masks an item', () => {
    const session = createSession({ [SKILL_PATH]: 'A', [LOCAL_SETTINGS]: { skillOverrides: { css: 'off' } } });
    expect(session.listItems(['skill'])[0]).toMatchObject({
      status: 'masked',
      cause: { origin: { file: join(ROOT, LOCAL_SETTINGS) } },
    });
  });

  test('drops the hooks of a voided file, and keeps its deny rules', () => {
    const settings = { model: 1, hooks: buildHooks('Stop'), permissions: { deny: ['Write'] } };
    const session = createSession({ [LOCAL_SETTINGS]: settings });
    expect(session.hooks).toMatchObject([{ isActive: false, cause: { type: 'voided' } }]);
    expect(session.settings.permissions.deny).toEqual(['Write']);
  });

  test("deactivates the user's hook under a project's disableAllHooks", () => {
    const session = createSession({
      [USER_SETTINGS]: { hooks: buildHooks('PreToolUse') },
      [LOCAL_SETTINGS]: { disableAllHooks: true },
    });
    expect(session.guards).toMatchObject([{ isActive: false, cause: { type: 'hooks-disabled' } }]);
  });

  test('deactivates a hook whose server is denied', () => {
    const session = createSession({
      '.mcp.json': { mcpServers: { gate: { command: 'true' } } },
      [USER_SETTINGS]: { hooks: buildHooks('PreToolUse', { type: 'mcp_tool', server: 'gate', tool: 'check' }) },
      [LOCAL_SETTINGS]: { deniedMcpServers: [{ serverName: 'gate' }] },
    });
    expect(session.guards).toMatchObject([{ isActive: false, cause: { type: 'missing-server' } }]);
  });

  test('ignores the committed settings in a subdirectory, but not the local settings', () => {
    const files = { [TEAM_SETTINGS]: { model: 'opus' }, [LOCAL_SETTINGS]: { language: 'French' } };
    expect(createSession(files, { cwd: `${ROOT}/api` }).settings).toEqual({ language: 'French' });
  });

  test('deactivates only the committed allow rules of an untrusted project', () => {
    const session = createSession({
      [TEAM_SETTINGS]: { permissions: { allow: ['Bash'] } },
      [LOCAL_SETTINGS]: { permissions: { allow: ['Edit'] } },
    });
    expect(session.grants).toMatchObject([
      { value: 'Bash', isActive: false },
      { value: 'Edit', isActive: true },
    ]);
  });
});

describe('diffSessions', () => {
  const diffFiles = (before, after) => diffSessions(createSession(before), createSession(after));

  test('finds no change between equal sessions', () => {
    const files = { [SKILL_PATH]: 'A', [LOCAL_SETTINGS]: { model: 'opus', hooks: buildHooks('PreToolUse') } };
    expect(diffFiles(files, files)).toMatchObject({ items: [], hooks: [], guards: [], grants: [], settings: [] });
  });

  test('reports a masked item as removed', () => {
    const after = { [SKILL_PATH]: 'A', [LOCAL_SETTINGS]: { skillOverrides: { css: 'off' } } };
    expect(diffFiles({ [SKILL_PATH]: 'A' }, after).items).toMatchObject([
      { action: 'removed', before: { name: 'css' } },
    ]);
  });

  test('reports an item with another text as changed', () => {
    expect(diffFiles({ [SKILL_PATH]: 'A' }, { [SKILL_PATH]: 'B' }).items).toMatchObject([{ action: 'changed' }]);
  });

  test('reports only the server whose definition differs', () => {
    const buildFiles = (command) => ({ '.mcp.json': { mcpServers: { a: { command }, b: { command: 'true' } } } });
    expect(diffFiles(buildFiles('x'), buildFiles('y')).items).toMatchObject([
      { action: 'changed', after: { name: 'a' } },
    ]);
  });

  test('reports a plugin together with its hooks module', () => {
    const files = { '/plugins/gate/hooks/hooks.json': { modules: ['./register.ts'] } };
    expect(
      diffSessions(createSession(files), createSession(files, { pluginDirectories: ['/plugins/gate'] })),
    ).toMatchObject({
      items: [{ action: 'added', after: { kind: 'plugin', name: 'gate@inline' } }],
      guards: [{ action: 'added', after: { kind: 'module' } }],
    });
  });

  test('ignores a hook that moves to another settings file', () => {
    const settings = { hooks: buildHooks('PreToolUse') };
    expect(diffFiles({ [TEAM_SETTINGS]: settings }, { [LOCAL_SETTINGS]: settings })).toMatchObject({
      hooks: [],
      guards: [],
    });
  });

  test('reports a disabled hook as removed', () => {
    const hooks = buildHooks('Stop');
    const { hooks: changes } = diffFiles(
      { [LOCAL_SETTINGS]: { hooks } },
      { [LOCAL_SETTINGS]: { hooks, disableAllHooks: true } },
    );
    expect(changes).toMatchObject([{ action: 'removed', before: { event: 'Stop' } }]);
  });

  test('separates guards and grants from other settings', () => {
    const before = { model: 'opus', permissions: { deny: ['Bash'] } };
    const after = { model: 'haiku', permissions: { allow: ['Bash'] } };
    expect(diffFiles({ [LOCAL_SETTINGS]: before }, { [LOCAL_SETTINGS]: after })).toMatchObject({
      guards: [{ action: 'removed', before: { id: 'deny:Bash' } }],
      grants: [{ action: 'added', after: { kind: 'allow', value: 'Bash' } }],
      settings: [{ action: 'changed', before: { value: 'opus' }, after: { keys: ['model'], value: 'haiku' } }],
    });
  });

  test('counts the tokens of added instructions', () => {
    const { tokenCount } = diffFiles({ 'CLAUDE.md': 'word' }, { 'CLAUDE.md': 'word'.repeat(101) });
    expect(tokenCount.after - tokenCount.before).toBe(100);
  });
});
