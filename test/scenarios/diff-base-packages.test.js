import { describe, expect, test } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const DENY_SECTION = '[settings]\npermissions: { deny: [WebFetch] }\n';

function installPackage(sandbox, version, source) {
  sandbox.write({
    'node_modules/policy/package.json': { name: 'policy', version },
    [`node_modules/policy/${SOURCE_PATH}`]: source,
  });
  sandbox.runCliChecked('update', 'npm:policy');
}

function createPinnedProject(sections = '') {
  const sandbox = createSandbox({
    [SOURCE_PATH]: `[include]\nnpm:policy\n${sections}`,
    '.gitignore': 'node_modules\n',
  });
  installPackage(sandbox, '1.0.0', `${DENY_SECTION}[review]\nReview.\n`);
  sandbox.commit();
  return sandbox;
}

const listChangeLines = (sandbox) => sandbox.runCliChecked('diff', '--base', 'HEAD').stdout.trim().split('\n');

describe('diff --base, if the revision has a package version that is not installed', () => {
  test('lists the package first, and then the other changes', () => {
    const sandbox = createPinnedProject();
    installPackage(sandbox, '2.0.0', '[review]\nReview.\n');
    sandbox.append(SOURCE_PATH, '[settings:review]\npermissions: { allow: [Edit] }\n');
    expect(listChangeLines(sandbox)).toEqual([
      'weakens   changed package npm:policy in every profile: 1.0.0 to 2.0.0; not compared, because the old version is not installed',
      'widens    added allow rule Edit in review',
    ]);
  });

  test('lists a removed package, although the revision extends its profile', () => {
    const sandbox = createPinnedProject('[profile:audit]\nextends = review\n');
    sandbox.write({ [SOURCE_PATH]: '[audit]\nAudit.\n' });
    sandbox.remove('node_modules/policy', '.hatrack/pins.json');
    expect(listChangeLines(sandbox)[0]).toMatch(/^weakens +removed package npm:policy in .*: 1\.0\.0; not compared/);
  });

  test('says that nothing was compared if the revision does not load with the installed version', () => {
    const sandbox = createPinnedProject('[profile:audit]\nextends = review\n');
    sandbox.write({ [SOURCE_PATH]: '[include]\nnpm:policy\n' });
    installPackage(sandbox, '2.0.0', '[debug]\nDebug.\n');
    expect(listChangeLines(sandbox)).toEqual([
      expect.stringMatching(/^weakens +changed package npm:policy .* not installed, and nothing else was compared/),
    ]);
  });
});

test('diff --base reads a workspace package at the revision', () => {
  const sandbox = createSandbox({
    [SOURCE_PATH]: '[include]\nnpm:policy\n',
    '.gitignore': 'node_modules\n',
    'packages/policy/package.json': { name: 'policy', version: '1.0.0' },
    [`packages/policy/${SOURCE_PATH}`]: DENY_SECTION,
  });
  sandbox.link('node_modules/policy', '../packages/policy');
  sandbox.write({ [`packages/policy/${SOURCE_PATH}`]: '[settings]\npermissions: { deny: [] }\n' });
  expect(listChangeLines(sandbox)[0]).toBe('weakens   removed deny rule WebFetch in base');
});
