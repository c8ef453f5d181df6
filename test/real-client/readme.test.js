import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { GIT_IDENTITY, readCodeBlocks, readPage } from '../support/docs.js';
import { createRemote } from '../support/remote.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const [installScript, profileScript, followScript, checkScript, updateScript] = readCodeBlocks('README.md', 'sh');
const [writerSections, policySource] = readCodeBlocks('README.md', 'ini');

function runShell(sandbox, script) {
  const { code, output } = sandbox.exec('bash', ['-ec', script], { env: GIT_IDENTITY });
  expect(code, output).toBe(0);
  return output;
}

describe('the README', () => {
  test('names the tarball of this version', () => {
    expect(installScript).toContain(`hatrack-${JSON.parse(readPage('package.json')).version}.tgz`);
  });

  test('leads from a cluttered home to a profile that a branch selects', () => {
    const sandbox = createSandbox({ 'README.md': 'Shop.\n' });
    sandbox.commit();
    for (const name of ['pdf', 'slides'])
      sandbox.write({ [`../home/.claude/skills/${name}/SKILL.md`]: `---\ndescription: Make ${name}.\n---\nGo.\n` });
    runShell(sandbox, profileScript.replace('new focus', 'new focus --only skill:slides'));
    sandbox.append(join(sandbox.home, '.config/hatrack', SOURCE_PATH), `\n${writerSections}`);

    sandbox.runCliChecked('deploy');
    expect(sandbox.readJson('.claude/settings.local.json').skillOverrides).toEqual({ pdf: 'off' });

    sandbox.runGit('switch', '-qc', 'docs/intro');
    sandbox.runCliChecked('deploy');
    expect(sandbox.readJson('.claude/settings.local.json').skillOverrides).toEqual({ slides: 'off' });
    expect(sandbox.list('.claude/commands')).toEqual(['outline.md']);
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('leads from a policy to a tested repository and a reviewed update', () => {
    const sandbox = createSandbox({ 'CLAUDE.md': 'Ours.\n' });
    const remote = createRemote(sandbox, { [SOURCE_PATH]: policySource });
    sandbox.runGit('config', '--global', 'protocol.file.allow', 'always');
    const runScript = (script) => runShell(sandbox, script.replace(/(github:)?acme\/policy/, remote.address));

    expect(runScript(followScript)).toContain('Test passed');
    expect(runScript(checkScript)).toContain('Check passed');
    const teammate = sandbox.clone('teammate');
    expect(teammate.read('CLAUDE.md')).toMatch(/Never commit to main.*Ours|Ours.*Never commit to main/s);
    expect(teammate.readJson('.claude/settings.json').permissions.deny).toEqual(['Read(/.env)']);

    remote.replace(SOURCE_PATH, 'permissions:\n', 'permissions:\n  allow: ["Bash(*)"]\n');
    remote.commit();
    remote.runGit('tag', 'v2');
    expect(sandbox.runCli('outdated').code).toBe(1);
    expect(runScript(updateScript)).toMatch(/^widens +added allow rule Bash\(\*\)/m);
  });
});
