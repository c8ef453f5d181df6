// The keys that Claude Code 2.1.361 ignores in project settings, grouped by the settings scope that accepts them.
export const MANAGED_KEYS = `allowAllClaudeAiMcps allowClaudeInChromeWithManagedMcp allowManagedHooksOnly
  allowManagedMcpServersOnly allowManagedPermissionRulesOnly allowNestedModelAccessUnderForceLogin
  allowedChannelPlugins allowedMarketplaces allowedMcpConfigFlagServers allowedProviders attributionProjectPolicy
  availableModelsMatch blockedMarketplaces browserExternalPageTools channelsEnabled claudeMd
  deniedModels desktopMcpServersListScope disableBrowserExternalNavigation disableCommandPluginSources
  disableDesktopLocalSessions disableDirectMcpSkills disableLocalMcpServers disableMcpEvents
  disableMobileSimulatorTools disableSideloadFlags disableWindowsBashCommandSplit downloadsMirrorUrl
  forceRemoteSettingsRefresh gatewayInternalNetworks inferenceIdpOidc lockedEffortLevel
  managedMcpServers managedSourcesBehavior modelPricing parentSettingsBehavior
  permissions.webFetchAllowRulesSkipAsk pluginRedirects pluginSuggestionMarketplaces
  pluginTrustMessage policyHelper requiredMaximumVersion requiredMinimumVersion
  sandbox.allowManagedExcludedCommandsOnly sandbox.bwrapPath
  sandbox.filesystem.allowManagedReadPathsOnly sandbox.network.allowManagedDomainsOnly
  sandbox.network.filteredOutside sandbox.socatPath sshHostAllowlist strictKnownMarketplaces strictPluginOnlyCustomization
  wslInheritsWindowsSettings`;

export const USER_KEYS = `appendPlugins askUserQuestionTimeout autoContinueAtUsageLimit autoMode axScreenReader
  customHeadersHelper desktopSessionCleanupPeriodDays dialogExpiry disableReplyCheck feedbackDrafts
  footerLinksRegexes forceLoginGatewayUrl keepAwakeWhileWorking modelCatalogPublicKey modelCatalogUrl
  modelPicker permissions.denyInsteadOfPrompting pluginConfigs prependPlugins processWrapper
  remoteTools.allowUnattendedServing sandbox.allowAppleEvents sandbox.allowNewRepositories
  sandbox.credentials.allowPlaintextInject sandbox.credentials.awsPairs sandbox.credentials.sigv4
  sandbox.network.strictAllowlist sandbox.ripgrep skipAutoPermissionPrompt
  spellcheck spinnerTipsOverride.tipsFile sshConfigs sshHostCommands vimInsertModeRemaps`;

export const STATE_KEYS = `autoConnectIde autoInstallIdeExtension claudeInChromeDefaultEnabled copyFullResponse copyOnSelect
  defaultToAgentsView diffTool externalEditorContext leftArrowOpensAgents prStatusFooterEnabled`;

export const FLAG_KEYS = `permissions.blockReadsExemptPaths permissions.workingDirectoriesAsGiven
  permissions.workingDirectoriesExclude`;

/** Keys that apply in settings.local.json but not in the team's settings.json. */
export const LOCAL_KEYS = `skipDangerousModePermissionPrompt skipWorkflowUsageWarning syncClaudeAiPlugins
  syncClaudeAiSkills useAutoModeDuringPlan`;

/** Values that only the user can choose, for keys that a project may set. */
export const USER_VALUES: Record<string, unknown[]> = {
  'permissions.defaultMode': ['auto', 'bypassPermissions'],
  'sandbox.allowNestedUserNamespaces': [true],
  'sandbox.credentials.preset': ['none'],
};

/** Permissive values that the client ignores in project settings. In a source they still override a lower layer. */
export const LOOSER_VALUES: Record<string, unknown[]> = {
  bashEditDiffEnabled: [true],
  disableClaudeAiConnectors: [false],
  enableArtifact: [true],
  remoteControlAtStartup: [true],
  // It applies only on macOS, in a trusted project whose sandbox covers everything.
  'sandbox.filesystem.disabled': [true],
};

/** Keys that apply only if the project enables the sandbox with `network.covers: "everything"`. */
export const FULL_SANDBOX_KEYS = `sandbox.limits sandbox.network.allow sandbox.network.allowLocalPorts
  sandbox.network.covers sandbox.network.tlsTerminate sandbox.network.trustGitOverSsh`;
