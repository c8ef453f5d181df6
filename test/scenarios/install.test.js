import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createSandbox, PROJECT_ROOT } from '../support/sandbox.js';

const isNotBinaryDirectory = (path) => path !== join(PROJECT_ROOT, 'dist/bin');

describe('the package tarball', () => {
  test('installs offline, and works in an empty repository', () => {
    const sandbox = createSandbox();
    const env = { PATH: process.env.PATH };
    const runNpm = (...args) => sandbox.exec('npm', [...args, '--offline', '--ignore-scripts', '--no-audit'], { env });
    // Packs a copy without `scripts`: some versions of npm would rebuild dist/ while other tests use it.
    const { scripts, ...manifest } = JSON.parse(sandbox.exec('cat', [join(PROJECT_ROOT, 'package.json')]).stdout);
    sandbox.write({ '../package/package.json': manifest });
    for (const name of manifest.files.filter((pattern) => !pattern.startsWith('!')))
      cpSync(join(PROJECT_ROOT, name), sandbox.path(`../package/${name}`), {
        recursive: true,
        filter: isNotBinaryDirectory,
      });
    sandbox.write({ '../package/dist/bin/hatrack': '', '../package/dist/cli-half-written.cache.123': '' });
    const tarball = runNpm('pack', '../package', '--pack-destination', '..').stdout.trim();
    expect(runNpm('install', '-g', '--prefix', '../global', `../${tarball}`).code).toBe(0);
    sandbox.remove('../package');
    expect(
      sandbox.list('../global/lib/node_modules/hatrack/dist').filter((name) => /\.cache|^bin$/.test(name)),
    ).toEqual([]);
    const runInstalled = (...args) => sandbox.exec(sandbox.path('../global/bin/hatrack'), args);

    expect(runInstalled('init').code).toBe(0);
    expect(runInstalled('deploy', '--profile', 'debug').code).toBe(0);

    expect(sandbox.read('CLAUDE.local.md')).toContain('# Active profile: debug');
    expect(sandbox.list('.claude/commands')).toContain('repro.md');
  });
});

describe('the demo script', () => {
  test('shows a switch that preserves personal text, the note and a clean working tree', () => {
    const sandbox = createSandbox();
    const { code, stdout } = sandbox.exec(process.execPath, [join(PROJECT_ROOT, 'docs/scripts/demo.ts')]);
    expect(code).toBe(0);
    expect(stdout).toMatch(/Switched from debug to docs.*Call me before.*working tree clean.*Partition 7/s);
    expect(sandbox.list(sandbox.home)).toEqual([]);
  });
});
