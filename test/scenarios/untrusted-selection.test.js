import { describe, expect, test } from 'vitest';
import { installFakeClient } from '../support/fake-client.js';
import { LOCAL_SETTINGS_PATH } from '../support/fixtures.js';
import { USER_DIRECTORY } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const FLAG = '--dangerously-skip-permissions';
const USER_SOURCE = `[profile:work]
when = branch:work
[docs]
Docs.
[profile:flagged]
args = ${FLAG}
[settings:open]
{"permissions": {"allow": ["Bash"], "deny": ["WebFetch"]}}
[mcp:open:private]
{"command": "true"}
`;

function createClone(files = {}, userSource = USER_SOURCE) {
  const sandbox = installFakeClient(createSandbox(files, { trusted: false }));
  sandbox.write({ [`${USER_DIRECTORY}/${SOURCE_PATH}`]: userSource });
  return sandbox;
}

describe("an untrusted project's default", () => {
  test.each(['flagged', 'open'])("does not select the user's profile %s until the project is trusted", (name) => {
    const sandbox = createClone({ [SOURCE_PATH]: `[options]\ndefault = ${name}\n` });
    expect(sandbox.runCliChecked('run').stdout).not.toContain(FLAG);
    expect(sandbox.runCliJson('deploy', '--dry-run').profile).toBe('base');
    expect(sandbox.runCliJson('deploy', '--trust').profile).toBe(name);
  });

  test("selects a profile of the user's that has neither args nor grants", () => {
    const sandbox = createClone({ [SOURCE_PATH]: '[options]\ndefault = docs\n' });
    expect(sandbox.runCliJson('deploy').profile).toBe('docs');
  });
});

describe("an untrusted project's extends", () => {
  const files = { [SOURCE_PATH]: '[profile:work]\nextends = open\n' };

  test("adds the guards of the user's profile, and its grants only after trust", () => {
    const sandbox = createClone(files);
    sandbox.runGit('checkout', '-qb', 'work');
    expect(sandbox.runCliChecked('launch').stderr).toContain('Withheld');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).permissions).toEqual({ deny: ['WebFetch'] });
    expect(sandbox.has('.mcp.json')).toBe(false);
    sandbox.runCliChecked('deploy', '--trust');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).permissions.allow).toEqual(['Bash']);
  });

  test("withholds nothing that the user's own extends adds too", () => {
    const sandbox = createClone(files, USER_SOURCE.replace('when =', 'extends = open\nwhen ='));
    sandbox.runCliChecked('deploy', 'work');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).permissions.allow).toEqual(['Bash']);
  });
});

describe('the personal source of an untrusted project', () => {
  test.each([
    '[options]\ndefault = flagged\n',
    '[profile:flagged]\nwhen = branch:main\n',
    '[profile:work]\nextends = flagged\n[options]\ndefault = work\n',
  ])("does not activate the user source's args with %j", (personalSource) => {
    const sandbox = createClone();
    sandbox.write({ '.context.local.aictx': personalSource });
    const { stdout, stderr } = sandbox.runCliChecked('launch');
    expect(stdout).not.toContain(FLAG);
    expect(stderr).toContain('withheld');
    sandbox.runCliChecked('deploy', '--trust');
    expect(sandbox.runCliChecked('launch').stdout).toContain(FLAG);
  });
});
