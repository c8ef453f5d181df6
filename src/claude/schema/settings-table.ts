// The settings of Claude Code 2.1.361, grouped by the effect of an invalid value.

import { isObject } from '../../util/json.ts';
import { buildMarketplaceShape } from './marketplace-settings.ts';
import { buildSandboxShape } from './sandbox-settings.ts';
import {
  boolean,
  custom,
  type FieldShapes,
  integer,
  lazy,
  list,
  matching,
  nonEmptyList,
  nonEmptyString,
  nullable,
  number,
  object,
  oneOf,
  record,
  repeatForKeys,
  type Shape,
  string,
  stringList,
  union,
  unknown,
} from './shapes.ts';

/** Builds the shapes of the settings for which an invalid value makes the client ignore the whole file. */
export function buildStrictSettingShapes(): FieldShapes {
  const command = { type: oneOf('command'), command: string() };
  const options = record(union(string(), number(), boolean(), stringList()));
  const sshOptions = {
    sshPort: custom('a whole number', Number.isSafeInteger),
    ...repeatForKeys('sshIdentityFile startDirectory', string()),
  };
  return {
    ...repeatForKeys(
      `agentPushNotifEnabled allowAllClaudeAiMcps allowClaudeInChromeWithManagedMcp
      allowNestedModelAccessUnderForceLogin alwaysThinkingEnabled autoCompactEnabled autoDreamEnabled
      autoMemoryEnabled autoScrollEnabled axScreenReader bashEditDiffEnabled disableAllHooks disableReplyCheck
      emojiCompletionEnabled fastMode forceRemoteSettingsRefresh idleCompaction includeCoAuthoredBy
      includeGitInstructions inputNeededNotifEnabled precomputeCompactionEnabled prefersReducedMotion
      promptSuggestionEnabled respectGitignore respondToBashCommands
      showClearContextOnPlanAccept showMessageTimestamps showThinkingSummaries showTurnDuration
      spinnerTipsEnabled switchModelsOnFlag syntaxHighlightingDisabled
      terminalProgressBarEnabled terminalTitleFromRename todoFeatureEnabled verbose voiceEnabled
      wheelScrollAccelerationEnabled workflowKeywordTriggerEnabled wslInheritsWindowsSettings`,
      boolean(),
    ),
    ...repeatForKeys(
      `allowManagedHooksOnly allowManagedMcpServersOnly allowManagedPermissionRulesOnly autoContinueAtUsageLimit
      autoUploadSessions channelsEnabled disableAgentView disableArtifact disableBundledSkills
      disableClaudeAiConnectors disableCommandPluginSources disableDirectMcpSkills disableMcpEvents
      disableRemoteControl disableSideloadFlags disableSkillShellExecution disableWindowsBashCommandSplit
      disableWorkflows enableAllProjectMcpServers enableArtifact enableWorkflows enforceAvailableModels
      fastModePerSessionOptIn fileCheckpointingEnabled isolatePeerMachines remoteControlAtStartup
      skipAutoPermissionPrompt skipDangerousModePermissionPrompt skipWebFetchPreflight syncClaudeAiPlugins
      syncClaudeAiSkills useAutoModeDuringPlan`,
      nullable(boolean()),
    ),
    ...repeatForKeys(
      `$schema advisorModel agent apiKeyHelper attributionProject autoMemoryDirectory awsAuthRefresh
      awsCredentialExport claudeMd customHeadersHelper downloadsMirrorUrl gcpAuthRefresh language minimumVersion
      model otelHeadersHelper outputStyle plansDirectory pluginTrustMessage
      prUrlTemplate processWrapper proxyAuthHelper requiredMaximumVersion requiredMinimumVersion timeFormat
      timeZone`,
      string(),
    ),
    ...repeatForKeys(
      `allowedHttpHookUrls allowedMcpConfigFlagServers availableModels claudeMdExcludes companyAnnouncements
      fallbackModel httpHookAllowedEnvVars pluginSuggestionMarketplaces`,
      stringList(),
    ),
    ...repeatForKeys('enabledMcpjsonServers disabledMcpjsonServers forceLoginOrgUUID', union(stringList(), string())),
    ...repeatForKeys(
      'strictKnownMarketplaces allowedMarketplaces blockedMarketplaces',
      nullable(list(buildMarketplaceShape())),
    ),
    ...repeatForKeys('cleanupPeriodDays skillListingMaxDescChars', integer(1)),
    ...repeatForKeys('parentSettingsBehavior managedSourcesBehavior', oneOf('first-wins merge')),
    allowedChannelPlugins: list(object(repeatForKeys('marketplace plugin', string()))),
    attribution: union(boolean(), object({}, { commit: string(), pr: string(), sessionUrl: boolean() })),
    autoMode: object(
      {},
      { ...repeatForKeys('allow soft_deny hard_deny environment', stringList()), classifyAllShell: boolean() },
    ),
    autoUpdatesChannel: oneOf('latest stable rc'),
    daemonColdStart: oneOf('transient ask'),
    defaultShell: oneOf('bash powershell'),
    defaultView: oneOf('chat transcript'),
    desktopSessionCleanupPeriodDays: integer(0),
    disableAutoMode: nullable(oneOf('disable')),
    disableDeepLinkRegistration: nullable(union(oneOf('disable'), boolean())),
    enabledPlugins: record(union(boolean(), stringList())),
    env: record(unknown()),
    feedbackDrafts: nullable(oneOf('notify quiet off')),
    feedbackSurveyRate: number('from 0 to 1', (rate) => rate >= 0 && rate <= 1),
    fileSuggestion: object(command),
    modelOverrides: record(string()),
    permissions: buildPermissionsShape(),
    pluginConfigs: record(object({}, { options, mcpServers: record(options) })),
    remote: object({}, { defaultEnvironmentId: string() }),
    sandbox: buildSandboxShape(),
    skillListingBudgetFraction: number('above 0, up to 1', (fraction) => fraction > 0 && fraction <= 1),
    skillOverrides: record(oneOf('on name-only user-invocable-only off')),
    spinnerVerbs: object({ mode: oneOf('append replace'), verbs: stringList() }),
    sshConfigs: list(object(repeatForKeys('id name sshHost', string()), sshOptions)),
    statusLine: object(command, {
      padding: number(),
      hideVimModeIndicator: boolean(),
      refreshInterval: number('of seconds, 1 or more', (seconds) => seconds >= 1),
    }),
    tui: oneOf('default fullscreen'),
    voice: object({}, { ...repeatForKeys('enabled autoSubmit', boolean()), mode: oneOf('hold tap') }),
    workflowSizeGuideline: oneOf('unrestricted small medium large'),
    worktree: object(
      {},
      {
        ...repeatForKeys('symlinkDirectories sparsePaths', stringList()),
        baseRef: oneOf('fresh head'),
        bgIsolation: oneOf('worktree none'),
        location: string(),
      },
    ),
    // Keys that the client validates, although its published schema omits them.
    ...repeatForKeys('awaySummaryEnabled clawdFileProgressEnabled doneMeansMerged keepAwakeWhileWorking', boolean()),
    ...repeatForKeys('sessionTitleUpdatesEnabled totalTokensReminderAfterUserTurn', boolean()),
    ...repeatForKeys('disableLocalMcpServers responseComparisonEnabled skipWorkflowUsageWarning', nullable(boolean())),
    ...repeatForKeys('modelCatalogPublicKey modelCatalogUrl', string()),
    breakReminder: object(
      {},
      { enabled: boolean(), message: string(), ...repeatForKeys('intervalMinutes breakThresholdMinutes', integer(1)) },
    ),
    quietHours: object(
      {},
      {
        enabled: boolean(),
        ...repeatForKeys('start end', matching('a time such as 22:00', /^([01]?\d|2[0-3]):[0-5]\d$/)),
      },
    ),
    remoteTools: object({}, { allowUnattendedServing: boolean() }),
    totalTokensReminder: oneOf('off infinite fixed countdown padded-countdown'),
    totalTokensReminderBudget: integer(1),
  };
}

/** Key paths within the strict settings at which the client drops only the invalid value. */
export const LENIENT_KEY_PATHS = `permissions.blockReadsExemptPaths permissions.workingDirectoriesAsGiven
  permissions.workingDirectoriesExclude sandbox.bwrapPath sandbox.socatPath sandbox.filesystem.allow
  sandbox.network.allow sandbox.network.ask sandbox.network.deny statusLine.refreshInterval worktree.bgIsolation
  worktree.location`.split(/\s+/);

/** Builds the shapes of the settings for which the client drops only the invalid value. */
export function buildLenientSettingShapes(): FieldShapes {
  const efforts = 'low medium high xhigh';
  const themes = 'auto dark light dark-daltonized light-daltonized dark-ansi light-ansi';
  return {
    // `checkHooks` checks hooks separately. The client accepts any value for the other keys.
    ...repeatForKeys(
      'hooks desktopMcpServersListScope gatewayInternalNetworks inferenceIdpOidc sshHostCommands',
      unknown(),
    ),
    ...repeatForKeys(
      `attributionProjectPolicy managedMcpServers modelPicker modelPricing modelSettings pluginRedirects policyHelper
      spellcheck spinnerTipsOverride vimInsertModeRemaps`,
      object({}),
    ),
    ...repeatForKeys('allowedProviders appendPlugins deniedModels prependPlugins', stringList()),
    allowedMcpServers: buildServerListShape(matching('a name of letters, digits, - and _', /^[\w-]+$/)),
    deniedMcpServers: buildServerListShape(nonEmptyString()),
    footerLinksRegexes: list(object({})),
    ...repeatForKeys(
      'extraKnownMarketplaces additionalMarketplaces',
      record(object({ source: buildMarketplaceShape() })),
    ),
    ...repeatForKeys('askUserQuestionTimeout dialogExpiry', oneOf('60s 5m 10m never')),
    ...repeatForKeys('bashOutputMaxChars taskOutputMaxChars', integer(1)),
    ...repeatForKeys('effortLevel lockedEffortLevel', oneOf(efforts)),
    ...repeatForKeys('promptCacheTtl subagentPromptCacheTtl', oneOf('5m 1h')),
    autoCompactWindow: integer(100_000),
    availableModelsMatch: oneOf('prefix exact'),
    crossSessionInbound: oneOf('accept hold refuse'),
    editorMode: oneOf('normal vim'),
    forceLoginGatewayUrl: nonEmptyString(),
    forceLoginMethod: oneOf('claudeai console gateway'),
    keybindingFlavor: oneOf('classic readline'),
    maxEffortLevel: oneOf(`${efforts} max`),
    maxProseWidth: integer(40),
    preferredNotifChannel: oneOf('auto iterm2 terminal_bell iterm2_with_bell kitty ghostty notifications_disabled'),
    strictPluginOnlyCustomization: union(boolean(), stringList()),
    subagentStatusLine: object({ type: oneOf('command'), command: string() }),
    teammateMode: oneOf('auto tmux iterm2 in-process'),
    theme: union(oneOf(themes), matching('custom:<name>', /^custom:/)),
    ultracode: boolean(),
    viewMode: oneOf('default verbose focus'),
  };
}

function buildServerListShape(serverName: Shape): Shape {
  const selectorFields = { serverName, serverCommand: nonEmptyList(string()), serverUrl: string() };
  const ambiguousShape = custom('an object with one of serverName, serverCommand and serverUrl', () => false);
  const hasOneSelector = (entry: unknown): boolean =>
    isObject(entry) && Object.keys(selectorFields).filter((key) => key in entry).length === 1;
  return list(lazy((entry) => (hasOneSelector(entry) ? object({}, selectorFields) : ambiguousShape)));
}

function buildPermissionsShape(): Shape {
  return object(
    {},
    {
      // `checkPermissionRules` checks the individual rules.
      ...repeatForKeys('allow ask deny', list(unknown())),
      ...repeatForKeys(
        'additionalDirectories blockReadsExemptPaths workingDirectoriesAsGiven workingDirectoriesExclude',
        stringList(),
      ),
      ...repeatForKeys('blockReadsOutsideWorkingDirectories blockWritesOutsideWorkingDirectories', boolean()),
      ...repeatForKeys('denyInsteadOfPrompting webFetchAllowRulesSkipAsk', boolean()),
      ...repeatForKeys('disableAutoMode disableBypassPermissionsMode', oneOf('disable')),
      defaultMode: oneOf('acceptEdits auto bypassPermissions default dontAsk manual plan'),
    },
  );
}
