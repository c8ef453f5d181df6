import { describe, expect, test } from 'vitest';
import { findDeployedPluginPath } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const SCRIPT_PATH = '.claude/hooks/g.sh';
const buildGuardSettings = (command) => ({ hooks: { PreToolUse: [{ hooks: [{ type: 'command', command }] }] } });

describe('import of a script into a profile', () => {
  const importScript = (command, files = {}) => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[x]\nX.\n', ...files });
    sandbox.write({ '.claude/settings.local.json': buildGuardSettings(command), [SCRIPT_PATH]: 'exit 2\n' });
    const { output } = sandbox.runCli('import', SCRIPT_PATH, '-p', 'x');
    sandbox.runCliChecked('deploy', 'base');
    return { sandbox, output };
  };

  test.each([
    ['cd "$CLAUDE_PROJECT_DIR/.claude" && hooks/g.sh'],
    ['for f in .claude/hooks/*.sh; do sh "$f" || exit 2; done'],
    ['sh scripts/all.sh', { 'scripts/all.sh': 'sh .claude/hooks/g.sh\n' }],
    ['npm run -s guard', { 'package.json': { scripts: { guard: 'sh .claude/hooks/g.sh' } } }],
  ])('leaves the script in place if a guard of every profile is %s', (command, files) => {
    const { sandbox, output } = importScript(command, files);
    expect(sandbox.read(SCRIPT_PATH)).toBe('exit 2\n');
    expect(output).toMatch(/needs\s+it\s+under\s+other\s+profiles/);
  });

  test('moves a script that no hook needs', () => {
    const { sandbox } = importScript('grep -q ".claude/" && exit 2');
    expect(sandbox.read('.hatrack/x/hooks/g.sh')).toBe('exit 2\n');
    expect(sandbox.has(SCRIPT_PATH)).toBe(false);
  });
});

describe('an included plugin with a hooks module', () => {
  const modules = ['./register.ts'];
  const deployExcluding = (pattern, files) => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[include]\nkit\n\n[profile:x]\nexclude = ${pattern}\n`,
      'kit/.claude-plugin/plugin.json': { name: 'kit' },
      'kit/hooks/register.ts': 'export function register() {}\n',
      ...files,
    });
    return { sandbox, ...sandbox.runCliChecked('deploy', 'x') };
  };

  test.each([
    ['hooks.json', { 'kit/hooks/hooks.json': { modules } }],
    ['hooks.json beside other hooks', { 'kit/hooks/hooks.json': { modules, hooks: { Stop: [] } } }],
    [
      'a file that the manifest declares',
      { 'kit/.claude-plugin/plugin.json': { name: 'kit', hooks: './hooks/h.json' }, 'kit/hooks/h.json': { modules } },
    ],
  ])('is exempt from plugin:* if the module is in %s', (_, files) => {
    const { sandbox, output } = deployExcluding('plugin:*', files);
    expect(sandbox.has(findDeployedPluginPath(sandbox, 'hooks/register.ts'))).toBe(true);
    expect(output).toMatch(/contains\s+a\s+guard/);
  });

  test('is excluded by its name', () => {
    const { sandbox } = deployExcluding('plugin:kit', { 'kit/hooks/hooks.json': { modules } });
    expect(findDeployedPluginPath(sandbox)).toBeUndefined();
  });
});
