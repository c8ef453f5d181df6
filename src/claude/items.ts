export const INVENTORY_KINDS = [
  'skill',
  'command',
  'agent',
  'instructions',
  'rule',
  'output-style',
  'mcp',
  'hook',
  'plugin',
  'tool',
  'memory',
] as const;

export type InventoryKind = (typeof INVENTORY_KINDS)[number];

/** `flag` is for `--settings`, `--add-dir`, `--mcp-config` and `--plugin-dir`. */
export type ItemScope = 'managed' | 'user' | 'project' | 'local' | 'flag' | 'plugin' | 'bundled';

/** A value of `skillOverrides`. */
export type SkillOverride = 'on' | 'name-only' | 'user-invocable-only' | 'off';

/** An item that the client discovers. */
export interface InventoryItem {
  kind: InventoryKind;
  /**
   * The name used in the client's settings: `<name>@<marketplace>` for a plugin, `<Event>` or `<Event>:<matcher>` for a
   * hook, and `user`, `managed` or a path relative to the project root for instructions.
   */
  name: string;
  owner: ItemScope;
  /** The plugin that provides the item, as `<name>@<marketplace>`. */
  plugin?: string;
  /** For a plugin and its items: `project` if the project's settings enable the plugin, and otherwise its owner. */
  pluginScope?: ItemScope;
  /** The absolute path, with symlinks unresolved as in the client. For a plugin, its directory. */
  file?: string;
  /**
   * True for a hook that can block a tool call, for a plugin with such a hook, a deny or ask rule or a sandbox setting,
   * and for that plugin's servers.
   */
  guard?: boolean;
  /** For a plugin: the ids of the plugins that it depends on, directly or not. */
  dependencies?: string[];
  /** The hook's handler, as defined in its file. */
  handler?: unknown;
  /** The server's definition, as in its file. */
  definition?: unknown;
  /** Whether the item is enabled, ignoring local and flag settings. An output style is enabled if it is selected. */
  enabled: boolean;
  /** The `skillOverrides` value of a skill or command, ignoring local settings. */
  override?: SkillOverride;
  /** True for an `AGENTS.md`, which loads only if the project has no other instructions. */
  fallback?: boolean;
  /** True for a skill that is a saved workflow script. */
  isWorkflow?: boolean;
  /** True for the `/profile` command of `hatrack enable`, and not for another command of that name. */
  isSwitchCommand?: boolean;
  /** A command's description from its plugin's manifest, or a workflow's from its script. */
  description?: string;
}

export interface CostedItem extends InventoryItem {
  /** The bytes that the fully loaded item adds to the first request. For a plugin, the sum of its items. */
  bytes: number;
  /** `bytes` by file: the instruction file first, then its imports. */
  parts?: { file: string; bytes: number }[];
}
