import { describe, expect, test } from 'vitest';
import { LOCAL_SETTINGS_PATH } from '../support/fixtures.js';
import { USER_DIRECTORY } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

describe.each(['blockReadsOutsideWorkingDirectories', 'blockWritesOutsideWorkingDirectories'])('%s', (key) => {
  const buildSection = (profile, value) =>
    `[settings:${profile}]\n${JSON.stringify({ permissions: { [key]: value } })}\n`;

  test("in the user source is not disabled by a project's profile", () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: buildSection('open', false) });
    sandbox.write({ [`${USER_DIRECTORY}/${SOURCE_PATH}`]: buildSection('base', true) });
    expect(sandbox.runCliChecked('deploy', 'open').output).toContain('Ignored in');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).permissions).toEqual({ [key]: true });
  });

  test("is disabled by the user's own profile", () => {
    const sandbox = createSandbox();
    sandbox.write({ [`${USER_DIRECTORY}/${SOURCE_PATH}`]: buildSection('base', true) + buildSection('open', false) });
    sandbox.runCliChecked('deploy', 'open');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).permissions).toEqual({ [key]: false });
  });

  test('in the user settings does not prevent a deploy beside a committed false', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[docs]\nDocs.\n',
      '.claude/settings.json': { permissions: { [key]: false } },
      '../home/.claude/settings.json': { permissions: { [key]: true } },
    });
    expect(sandbox.runCli('deploy', 'docs').code).toBe(0);
  });

  test('in base reaches each workspace', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[options]\ncommit = all\nworkspaces = apps/*\n${buildSection('base', true)}`,
      'apps/web/index.js': '',
    });
    sandbox.runCliChecked('deploy');
    expect(sandbox.readJson('apps/web/.claude/settings.json').permissions).toEqual({ [key]: true });
  });
});
