// The settings that need no trust. This is an allow-list, so a key that a later client adds counts as a grant.
import { isRestrictingValue } from '../../guards/restricting-settings.ts';

/** Key paths under which every value only restricts the session, selects a model, or changes text or the display. */
const HARMLESS_KEYS = `$schema advisorModel allowedMcpServers alwaysThinkingEnabled attribution autoCompactEnabled
  autoCompactWindow autoMemoryEnabled autoScrollEnabled availableModels bashOutputMaxChars claudeMdExcludes
  companyAnnouncements defaultView deniedMcpServers disableBundledSkills disabledMcpjsonServers editorMode
  effortLevel fallbackModel includeCoAuthoredBy includeGitInstructions language maxEffortLevel maxProseWidth model
  outputStyle permissions.ask permissions.deny prefersReducedMotion promptSuggestionEnabled showThinkingSummaries
  showTurnDuration skillListingBudgetFraction skillListingMaxDescChars skillOverrides spinnerTipsEnabled spinnerVerbs
  syntaxHighlightingDisabled taskOutputMaxChars theme timeFormat timeZone verbose viewMode`;

/** Key paths whose restricting value also grants something: it stops guard hooks, or activates the project's allow lists. */
const GRANTING_RESTRICTIONS = ['disableAllHooks', 'sandbox.network.covers'];

type ValueTest = (value: unknown) => boolean;

let testsByKeyPath: Map<string, ValueTest> | undefined;

/** Whether `value`, a scalar or list element at `keys`, needs no trust. */
export function isHarmlessSetting(keys: readonly string[], value: unknown): boolean {
  if (isRestrictingValue(keys, value)) return !GRANTING_RESTRICTIONS.includes(keys.join('.'));
  testsByKeyPath ??= buildValueTests();
  const tests = testsByKeyPath;
  return keys.some((_, index) => tests.get(keys.slice(0, index + 1).join('.'))?.(value));
}

function buildValueTests(): Map<string, ValueTest> {
  const toEntries = (keyList: string, test: ValueTest): [string, ValueTest][] =>
    keyList.split(/\s+/).map((key) => [key, test]);
  return new Map([
    // The client runs the hooks of an untrusted project's committed settings too.
    ...toEntries(`${HARMLESS_KEYS} hooks`, () => true),
    ...toEntries('disableAllHooks enabledPlugins', (value) => value === false),
    ...toEntries('permissions.defaultMode', (value) => /^(default|manual|plan|dontAsk)$/.test(String(value))),
  ]);
}
