/** The client's built-in commands. They cannot be queried, because the client omits any that a project overrides. */
export const BUILT_IN_COMMANDS: string[] =
  `add-dir agents auto-mode-setup autocompact batch claude-api clear code-review
  color compact config context cost dataviz debug deep-research doctor effort exit export fast feedback
  fewer-permission-prompts focus goal heapdump help hooks ide init insights list-agents login logout loop mcp memory
  model output-style permissions plan plugin plugin-authoring recap reload-plugins reload-skills rename resume review
  rewind run run-skill-generator security-review simplify skills status statusline team-onboarding theme update-config
  usage verify workflow-authoring workflow-launch-exec`.split(/\s+/);

/** The Claude Code release that the tests run against. */
export const TESTED_CLIENT_VERSION = '2.1.361';

// The built-in items of the tested client. Sizes are bytes of JSON in the first request of `claude -p`.
/** The request size in an empty repository with an empty home directory. */
export const BARE_REQUEST_BYTES = 50_400;

/** The size of each skill's line in the skill listing. 0 means that only the user can invoke the skill. */
export const BUNDLED_SKILLS: Record<string, number> = {
  batch: 0,
  'claude-api': 1202,
  'code-review': 1077,
  dataviz: 1497,
  debug: 0,
  'deep-research': 0,
  doctor: 0,
  'fewer-permission-prompts': 193,
  init: 69,
  insights: 0,
  'keybindings-help': 258,
  loop: 350,
  'plugin-authoring': 277,
  run: 370,
  'run-skill-generator': 0,
  'security-review': 92,
  simplify: 192,
  'update-config': 735,
  verify: 0,
  'workflow-authoring': 254,
};

/** Skills that `disableBundledSkills` does not affect. */
export const ALWAYS_ENABLED_SKILLS = ['doctor', 'insights', 'plugin-authoring'];
/** Skills that `disableBundledSkills` removes from the listing, but that the user can still invoke. */
export const USER_INVOCABLE_SKILLS = ['init', 'security-review'];
/** Skills that `disableWorkflows` removes, together with the `Workflow` tool. */
export const WORKFLOW_SKILLS = ['deep-research', 'workflow-authoring'];

export const BUILT_IN_AGENTS: Record<string, number> = {
  claude: 134,
  Explore: 547,
  'general-purpose': 311,
  Plan: 366,
  'statusline-setup': 113,
};

/** The tools whose schema is in the first request. */
export const BUILT_IN_TOOLS: Record<string, number> = {
  Agent: 5393,
  Bash: 4024,
  Edit: 967,
  ListAgents: 1974,
  Read: 2039,
  ReportFindings: 2515,
  ScheduleWakeup: 4706,
  Skill: 1812,
  ToolSearch: 1436,
  Workflow: 5774,
  Write: 726,
};

/** The tools that a session needs to read, edit, run, delegate and load the other tools and skills. */
export const CORE_TOOLS = ['Agent', 'Bash', 'Edit', 'Glob', 'Grep', 'Read', 'Skill', 'ToolSearch', 'Write'];

/** Schema sizes of the tools that are sent by name only while `ToolSearch` is available. */
export const DEFERRED_TOOLS: Record<string, number> = {
  CronCreate: 4915,
  CronDelete: 427,
  CronList: 277,
  EnterWorktree: 4027,
  ExitWorktree: 3013,
  Monitor: 7579,
  NotebookEdit: 1627,
  SendMessage: 6211,
  TaskStop: 789,
  WebFetch: 1082,
  WebSearch: 863,
};

/** Tools that only some sessions have: the first three in interactive sessions, the others if `Bash` is denied. */
export const CONDITIONAL_TOOLS = ['AskUserQuestion', 'EnterPlanMode', 'ExitPlanMode', 'Glob', 'Grep'];

/** The bytes that the client adds as a substitute when an item is hidden. */
export const SUBSTITUTION_BYTES = {
  /** `Workflow` inlines its manual if the model cannot load the skill `workflow-authoring`. */
  workflowManual: 17_985,
  /** `Glob` and `Grep` are added if `Bash` is denied. */
  searchTools: 4123,
};

/** Fixed text that is omitted when the last item of its kind is hidden, or when its setting is false. */
export const SECTION_OVERHEAD_BYTES = {
  skills: 239,
  agents: 182,
  deferredTools: 250,
  instructions: 235,
  /** Shell instructions outside the schema of the `Bash` tool. */
  shell: 623,
  /** The text about `SendMessage` in the descriptions of `Agent` and `ListAgents`. */
  messaging: { Agent: 50, ListAgents: 570 } as Record<string, number>,
  memory: 2121,
  git: 2098,
};

export const SKILL_LISTING = {
  /** Maximum characters in the listing with the default model. Above it, only bundled skills retain descriptions. */
  budget: 30_000,
  /** The `skillListingBudgetFraction` that gives this budget. */
  fraction: 0.01,
  maxDescriptionLength: 1536,
  /** Applies to the first line of a skill that has no description. */
  maxFirstLineLength: 100,
};

/** The size of ten tool names. An estimate, because listing a server's tools would require starting it. */
export const TYPICAL_SERVER_BYTES = 220;
