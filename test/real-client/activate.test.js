import { describe, expect, test } from 'vitest';
import { runClient } from '../support/client.js';
import { createSandbox } from '../support/sandbox.js';

const USER_SOURCE_PATH = '../home/.config/hatrack/.context.aictx';
const WRAPPER = ['bash', '-c', 'eval "$(hatrack activate bash)"; claude "$@"', 'bash'];
const reference = (name) => `\${${name}}`;

describe('the claude function', () => {
  test('gives the first request in a new repository the selected profile', async () => {
    const sandbox = createSandbox({ '.claude/skills/team/SKILL.md': 'Team.\n' });
    sandbox.write({
      '../home/.claude/skills/pdf/SKILL.md': 'Pdf.\n',
      '../home/.claude/skills/clutter/SKILL.md': 'Clutter.\n',
      [USER_SOURCE_PATH]: '[options]\ndefault = mine\n[profile:mine]\nonly = skill:pdf\n',
    });
    const { commands } = await runClient(sandbox, { through: WRAPPER });
    expect(commands).toEqual(expect.arrayContaining(['pdf', 'team']));
    expect(commands).not.toContain('clutter');
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('expands a variable in env, and writes its value to no file', async () => {
    const sandbox = createSandbox();
    const hook = { type: 'command', command: 'echo "length $(printf %s "$KEY" | wc -c | tr -d " ")"' };
    sandbox.write({
      [USER_SOURCE_PATH]: `[options]\ndefault = glm\n[settings:glm]\n${JSON.stringify({ env: { KEY: reference('GLM_KEY') } })}\n[hook:glm:SessionStart]\n${JSON.stringify({ hooks: [hook] })}\n`,
    });
    const secret = 'value-of-twenty-four-b-x';
    const { text, stderr } = await runClient(sandbox, { through: WRAPPER, env: { GLM_KEY: secret } });
    expect(stderr.replace(/\s+/g, ' ')).toContain('Any other launch gets the literal text');
    expect(text).toContain(`length ${secret.length}`);
    const leakingFiles = Object.entries(sandbox.readAllFiles()).filter(([, content]) => content.includes(secret));
    expect(leakingFiles.map(([path]) => path)).toEqual([]);
  });
});

describe("a server's unset variable", () => {
  test('is named by deploy, run and doctor', async () => {
    const sandbox = createSandbox();
    const server = {
      command: 'true',
      env: { A: reference('WIKI_TOKEN'), B: reference('OTHER:-x'), C: reference('HOME') },
    };
    sandbox.write({ [USER_SOURCE_PATH]: `[mcp:wiki:wiki]\n${JSON.stringify(server)}\n` });
    const expected = 'The server wiki needs WIKI_TOKEN, which is not set';
    expect(sandbox.runCliChecked('deploy', 'wiki').output).toContain(expected);
    expect(sandbox.runCliChecked('run', 'wiki', '--version').stderr).toContain(expected);
    sandbox.remove('../bin/claude');
    expect(sandbox.runCli('doctor').output).toContain(expected);
  });
});
