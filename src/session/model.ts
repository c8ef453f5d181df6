import type { CostedItem, InventoryItem, InventoryKind, ItemScope } from '../claude/items.ts';
import type { ValidationIssue } from '../claude/schema/issues.ts';
import type { HookDependency } from '../guards/dependencies.ts';
import type { Guard } from '../guards/guards.ts';
import type { Hook } from '../guards/hooks.ts';
import type { JsonObject } from '../util/json.ts';
import type { SessionContext } from './launch-options.ts';

/** Where something is defined. Items and settings files are origins too. */
export interface Origin {
  owner: ItemScope;
  file?: string;
  /** The providing plugin, as `<name>@<marketplace>`. */
  plugin?: string;
}

/** Why something has no effect. */
export interface Cause {
  type: 'voided' | 'hooks-disabled' | 'overridden' | 'ignored' | 'masked' | 'shadowed' | 'untrusted' | 'missing-server';
  /** A clause for messages, such as `disableAllHooks is set`. */
  description: string;
  /** The settings file or item that is responsible, if there is one. */
  origin?: Origin;
}

export interface SettingsFile {
  owner: ItemScope;
  /** Undefined for inline JSON in `--settings`. */
  file: string | undefined;
  /** The content of the file. Empty if it is not a JSON object. */
  declaredValues: JsonObject;
  /** The part of `declaredValues` that the client applies. */
  values: JsonObject;
  /** The issue that voids the file: the client runs none of its hooks, and at most keeps its deny and ask rules. */
  fatalIssue: ValidationIssue | undefined;
}

export interface SessionItem extends InventoryItem {
  status: 'loaded' | 'masked' | 'shadowed';
  cause?: Cause;
}

interface Activation {
  origin: Origin;
  isActive: boolean;
  /** Set if `isActive` is false. */
  cause?: Cause;
}

export interface SessionHook extends Hook, Activation {}

/** A guard that is defined in two files is listed twice, with the same `id`. */
export interface SessionGuard extends Guard, Activation {
  /** The agent, skill or command whose frontmatter defines the guard. */
  item?: SessionItem;
  /** The scope that installs or enables the plugin that defines the guard. */
  pluginOwner?: ItemScope;
  /** The ids of the plugins without which that plugin does not load. */
  pluginDependencies?: string[];
  /** Lists the servers that a hook calls, and the existing scripts and skills of the project that it needs. */
  listDependencies(): GuardDependency[];
}

export interface GuardDependency extends HookDependency {
  /** Undefined for a server. */
  file?: string;
}

/** A setting that lets a tool call run without approval. */
export interface Grant extends Activation {
  kind: 'allow' | 'directory' | 'mode';
  value: string;
}

/** What the client loads. Each property reads its files on first use. */
export interface EffectiveSession {
  readonly context: SessionContext;
  /** In ascending order of precedence. */
  readonly settingsFiles: SettingsFile[];
  /** The merged settings. They do not reflect trust, which `grants` does. */
  readonly settings: JsonObject;
  readonly memoryDirectory: string;
  readonly isTrusted: boolean;
  /** Lists the items of `kinds` without their status. `pluginKinds` limits the kinds that are read from plugins. */
  listInventory(kinds?: readonly InventoryKind[], pluginKinds?: readonly InventoryKind[]): InventoryItem[];
  /** Lists the items of `kinds`, including masked and shadowed items. */
  listItems(kinds: readonly InventoryKind[]): SessionItem[];
  readonly items: SessionItem[];
  /** `items`, with the size of each. */
  readonly costedItems: (SessionItem & CostedItem)[];
  /** The estimated size of the first request. */
  readonly tokenCount: number;
  /** The hooks of settings files and plugins. */
  readonly hooks: SessionHook[];
  readonly settingsGuards: SessionGuard[];
  readonly pluginGuards: SessionGuard[];
  /** The guards in frontmatter. Reads every agent, skill and command. */
  readonly itemGuards: SessionGuard[];
  /** `settingsGuards`, `pluginGuards` and `itemGuards`. */
  readonly guards: SessionGuard[];
  readonly grants: Grant[];
}

/** Copies only the fields of an origin from an item or a settings file. */
export function toOrigin({ owner, file, plugin }: Origin): Origin {
  return { owner, file, ...(plugin && { plugin }) };
}

export const UNTRUSTED_CAUSE: Cause = { type: 'untrusted', description: 'the project is not trusted' };

/** `label` names what loads instead, and `origin` is its origin. */
export function describeShadowing(label: string, origin: Origin): Cause {
  return { type: 'shadowed', description: `${label} takes precedence`, origin: toOrigin(origin) };
}

export function toActivation(origin: Origin, cause: Cause | undefined): Activation {
  return { origin: toOrigin(origin), isActive: !cause, ...(cause && { cause }) };
}
