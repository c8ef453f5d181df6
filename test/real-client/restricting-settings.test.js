import { describe, expect, test } from 'vitest';
import { filterProjectSettings } from '../../src/claude/schema/project-settings.ts';
import { ALLOWLIST_KEYS, isRestrictingValue } from '../../src/guards/restricting-settings.ts';
import { getValueAt } from '../../src/util/json.ts';
import { readClientSchema } from '../support/client.js';

const RESTRICTION_NAME = /^(allow|auto[A-Z]llow|block|den(y|ied)|disable|enable|enforce|isolate|skip|strict)/;
/** Rules, masks, sandbox exceptions and preferences, which have no restricting value of their own. */
const EXPECTED_UNCLASSIFIED_KEYS = `deniedMcpServers disableBundledSkills disabledMcpjsonServers enabledMcpjsonServers
  enabledPlugins permissions.allow permissions.deny sandbox.filesystem.allow sandbox.filesystem.allowRead
  sandbox.filesystem.allowWrite sandbox.network.allowMachLookup sandbox.network.allowUnixSockets
  sandbox.network.allowedDomains voice.enabled`.split(/\s+/);

const listFields = ({ properties }, parentKeys = []) =>
  Object.entries(properties).flatMap(([key, field]) =>
    field.properties ? listFields(field, [...parentKeys, key]) : { keys: [...parentKeys, key], field },
  );

describe('the table of restricting settings', () => {
  test("has each key of the client's schema that a project can set and that is named like a restriction", async () => {
    const isProjectKey = (keys) =>
      getValueAt(filterProjectSettings(keys.reduceRight((inner, key) => ({ [key]: inner }), 0)), keys) === 0;
    const unclassifiedKeys = listFields(await readClientSchema())
      .filter(({ keys }) => RESTRICTION_NAME.test(keys.at(-1)) && isProjectKey(keys))
      .filter(({ keys, field }) => !(field.enum ?? [true, false]).some((value) => isRestrictingValue(keys, value)))
      .map(({ keys }) => keys.join('.'))
      .filter((path) => !ALLOWLIST_KEYS.includes(path));
    expect(unclassifiedKeys.sort()).toEqual(EXPECTED_UNCLASSIFIED_KEYS);
  });
});
