import { describe, expect, test } from 'vitest';
import { buildReadTurn, runClient } from '../support/client.js';
import { createSandbox, readExampleFiles, SOURCE_PATH } from '../support/sandbox.js';

const EXPECTED_BY_PROFILE = {
  debug: {
    texts: ['Active profile: debug', 'Reproduce before you theorise', 'one hot partition', 'NOTE-OF-debug'],
    names: ['investigate', 'trace', 'flame-graph', 'sleuth', 'azure-monitor'],
  },
  docs: {
    texts: ['Active profile: docs', 'Write for a new teammate', 'The OpenAPI file', 'NOTE-OF-docs'],
    names: ['gen-diagram', 'gen-adr', 'diagramming', 'editor', 'azure-devops'],
  },
};

describe('a profile switch', () => {
  test("makes the client load only that profile's instructions, items, servers and memory", async () => {
    const sandbox = createSandbox({
      ...readExampleFiles(),
      'services/api/a.txt': 'a',
      'services/ingestion/a.txt': 'a',
    });
    sandbox.append(SOURCE_PATH, '\n[agent:debug:sleuth]\nFind the cause.\n\n[agent:docs:editor]\nCut words.\n');
    sandbox.write({ 'CLAUDE.local.md': 'Call me Sam.\n' });
    for (const profile of ['debug', 'docs']) {
      sandbox.runCliChecked('deploy', profile);
      sandbox.write({ [sandbox.getClientProjectPath('memory/MEMORY.md')]: `NOTE-OF-${profile}\n` });
    }

    for (const [profile, otherProfile] of [
      ['debug', 'docs'],
      ['docs', 'debug'],
    ]) {
      sandbox.runCliChecked('deploy', profile);
      const turns = ['api', 'ingestion'].map((service) => buildReadTurn(sandbox.path(`services/${service}/a.txt`)));
      const { text, init, commands, servers } = await runClient(sandbox, { turns });
      const names = [...commands, ...init.skills, ...init.agents, ...servers];
      const { texts: expectedTexts, names: expectedNames } = EXPECTED_BY_PROFILE[profile];
      expect(
        [...expectedTexts, 'Tidewater', 'Call me Sam.', 'idempotent'].filter((line) => !text.includes(line)),
      ).toEqual([]);
      expect(
        [...EXPECTED_BY_PROFILE[otherProfile].texts, 'hatrack:begin'].filter((line) => text.includes(line)),
      ).toEqual([]);
      expect(names).toEqual(expect.arrayContaining([...expectedNames, 'health']));
      expect(EXPECTED_BY_PROFILE[otherProfile].names.filter((name) => names.includes(name))).toEqual([]);
    }
  });
});
