import { expect, test } from 'vitest';
import { runClient } from '../support/client.js';
import { buildSkill } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const MANIFEST_PATH = '.claude-plugin/plugin.json';

test('the client loads the items of each plugin layout that is included', async () => {
  const sandbox = createSandbox({
    [SOURCE_PATH]:
      '[include]\nvendor/*\nshop#plugin:inline\n\n[profile:less]\nexclude = skill:excluded:excluded-skill\n',
    [`vendor/declared/${MANIFEST_PATH}`]: { name: 'declared', skills: './.claude/skills/' },
    'vendor/declared/.claude/skills/a/SKILL.md': buildSkill('a'),
    'vendor/bare/skills/a/SKILL.md': buildSkill('a'),
    'vendor/bare/.mcp.json': { db: { command: 'true' } },
    [`vendor/single/${MANIFEST_PATH}`]: { name: 'single' },
    'vendor/single/SKILL.md': buildSkill('a'),
    [`vendor/excluded/${MANIFEST_PATH}`]: { name: 'excluded' },
    'vendor/excluded/SKILL.md': buildSkill('excluded-skill'),
    [`vendor/dependent/${MANIFEST_PATH}`]: { name: 'dependent', dependencies: ['single', 'declared@acme'] },
    'vendor/dependent/skills/a/SKILL.md': buildSkill('a'),
    'shop/.claude-plugin/marketplace.json': {
      plugins: [{ name: 'inline', source: './inline', strict: false, category: 'tools', commands: ['./docs/a.md'] }],
    },
    'shop/inline/docs/a.md': 'A.\n',
  });
  sandbox.write({
    [`${sandbox.home}/.claude.json`]: { projects: { [sandbox.root]: { hasTrustDialogAccepted: true } } },
  });
  sandbox.runCliChecked('deploy', 'less');
  const { commands, servers } = await runClient(sandbox);
  const pluginCommands = commands.filter((name) => name.includes(':')).sort();
  expect(pluginCommands).toEqual(['bare:a', 'declared:a', 'dependent:a', 'inline:a', 'single:a']);
  expect(servers).toEqual(['plugin:bare:db']);
});
