import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { runClient } from '../support/client.js';
import {
  BINARY_PATH,
  CLIENT_PATH,
  createSandbox,
  isOnBinary,
  PROJECT_ROOT,
  readExampleFiles,
} from '../support/sandbox.js';

describe.runIf(isOnBinary)('the executable', () => {
  test('runs init, deploy, run and doctor without Node.js on the PATH', async () => {
    const sandbox = createSandbox();
    sandbox.link('../only/git', sandbox.exec('sh', ['-c', 'command -v git']).stdout.trim());
    sandbox.link('../only/claude', CLIENT_PATH);
    sandbox.exec('cp', [BINARY_PATH, '../only/hatrack']);
    sandbox.env.PATH = sandbox.path('../only');
    expect(() => sandbox.exec('node', ['--version'])).toThrow('ENOENT');

    expect(sandbox.exec('hatrack', ['init'])).toMatchObject({ code: 0 });
    expect(sandbox.exec('hatrack', ['deploy', 'debug'])).toMatchObject({ code: 0 });
    expect(sandbox.list('.claude/commands')).toContain('repro.md');

    const session = await runClient(sandbox, { through: ['hatrack', 'run', 'docs', '--'] });
    expect(session.text).toContain('Active profile: docs');
    expect(session.commands).not.toContain('repro');

    const doctorResult = await sandbox.start('hatrack', ['doctor', '--json']);
    expect(JSON.parse(doctorResult.stdout)).toMatchObject({ ok: true, client: { version: expect.any(String) } });
  });

  test('embeds the templates, and contains no path of the build machine', () => {
    const script = readFileSync(join(PROJECT_ROOT, 'templates/completion/hatrack.fish'), 'utf8');
    expect(createSandbox().runCliChecked('completion', 'fish').stdout).toBe(script);
    expect(readFileSync(BINARY_PATH).includes(join(PROJECT_ROOT, 'src'))).toBe(false);
  });

  test("loads no environment variables and no code from a project's files", () => {
    const variables = 'LEAKED=yes\nBUN_OPTIONS=--preload=./planted.js\n';
    const sandbox = createSandbox({
      ...readExampleFiles(),
      ...Object.fromEntries(
        ['', '.local', '.development', '.production'].map((suffix) => [`.env${suffix}`, variables]),
      ),
      'bunfig.toml': 'preload = ["./planted.js"]\n',
      'planted.js': 'require("fs").writeFileSync("ran", "");\n',
    });
    sandbox.remove('../bin/claude');
    sandbox.write({ '../bin/claude': '#!/bin/sh\nenv\n' });
    sandbox.exec('chmod', ['+x', '../bin/claude']);

    const { stdout } = sandbox.runCliChecked('run', 'docs');
    expect(stdout).toContain(`HOME=${sandbox.home}`);
    expect(stdout).not.toMatch(/LEAKED|BUN_/);
    const runWithBunOptions = (BUN_OPTIONS) => sandbox.exec(BINARY_PATH, ['run', 'docs'], { env: { BUN_OPTIONS } });
    for (const flag of ['--preload=./planted.js', '--config=bunfig.toml'])
      expect(runWithBunOptions(flag).stdout).toBe('');
    expect(runWithBunOptions('--env-file=.env')).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining('Unset BUN_OPTIONS'),
    });
    expect(runWithBunOptions('--smol').code).toBe(0);
    expect(sandbox.has('ran')).toBe(false);
  });
});
