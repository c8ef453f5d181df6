import { PERSONAL_SETTINGS_PATH } from '../claude/project-paths.ts';
import { computeDigest } from '../documents/digest.ts';
import { getSelectorKey, type Selector } from '../documents/selector.ts';
import type { Content } from '../util/content.ts';
import { isTeamLayer, type LayerName } from './layers.ts';
import type { PluginInstallation } from './plugin-installation.ts';

const TOGGLE_KEYS = ['skillOverrides', 'enabledPlugins', 'disableAllHooks'];

/** Whether the address is a personal on/off setting. Unless a section sets it, the user's manual value wins. */
export function isToggleSetting({ path, selector }: Address): boolean {
  return (
    path === PERSONAL_SETTINGS_PATH && selector.type === 'entry' && TOGGLE_KEYS.includes(selector.keys[0] as string)
  );
}

export interface Address {
  layer: LayerName;
  /** Relative to the layer's root, with forward slashes. */
  path: string;
  selector: Selector;
}

/** The source section that produced an entry. */
export interface EntryOrigin {
  kind: string;
  name: string;
  file: string;
  line: number;
  header: string;
  /** The section is built in or belongs to a git include or a package, so the user cannot rename it. */
  isPackaged?: true;
  /** The section belongs to the personal source or the user source. */
  isPersonal?: true;
}

/** What hatrack last wrote at an address. */
export interface AppliedRecord extends Address {
  /** Has several elements during a write, or after a git merge. */
  hashes: string[];
  /** hatrack set the executable bit. */
  executable?: boolean;
  /** The entry, or the text that its manual edit is based on, came from the personal source or the user source. */
  hasPersonalOrigin?: boolean;
  /** Ids of unmanaged hooks with the same event and matcher. Set on only the first record of each such group. */
  siblingHookIds?: string[];
  /** `absorb` cannot write this entry's manual edit to any section. Never stored. */
  isUnabsorbable?: boolean;
}

/** The content that an address should have. */
export interface DesiredEntry extends Address {
  body: Content;
  origin?: EntryOrigin;
  executable?: boolean;
  /** The file mode to restore, for `undo`. */
  mode?: number;
  /** A byte-for-byte copy of a stored file, so line endings are compared too. */
  verbatim?: boolean;
  /** The record to save instead of the entry's own. `null` leaves the entry unmanaged. */
  recordAs?: AppliedRecord | null;
  /** The plugin that this setting registers, which must be installed before the setting is written. */
  installation?: PluginInstallation;
}

/** An address whose content and `record` stay unchanged. */
export interface RetainedEntry extends Address {
  record: AppliedRecord | undefined;
}

export type DesiredState = DesiredEntry | RetainedEntry;

export function isDesiredEntry(desired: DesiredState): desired is DesiredEntry {
  return 'body' in desired;
}

export function listInstallations(desired: DesiredState[]): PluginInstallation[] {
  return desired.flatMap((entry) => (isDesiredEntry(entry) && entry.installation) || []);
}

export function retainEntry(record: AppliedRecord): RetainedEntry {
  return { layer: record.layer, path: record.path, selector: record.selector, record };
}

/** Omits the layer, because an entry can move between the team layer and the personal layer within one file. */
export function getAddressKey({ path, selector }: Omit<Address, 'layer'>): string {
  return `${path}\0${getSelectorKey(selector)}`;
}

/** Merges records with the same address into one that has all their hashes. */
export function mergeRecords(...lists: AppliedRecord[][]): AppliedRecord[] {
  const merged = new Map<string, AppliedRecord>();
  for (const record of lists.flat()) {
    const key = getAddressKey(record);
    const previous = merged.get(key);
    merged.set(
      key,
      previous ? { ...previous, ...record, hashes: [...new Set([...previous.hashes, ...record.hashes])] } : record,
    );
  }
  return [...merged.values()];
}

export function createRecord(entry: DesiredEntry, hash = computeDigest(entry, entry.body)): AppliedRecord {
  const { layer, path, selector, executable, origin } = entry;
  return isTeamLayer(entry)
    ? { layer, path, selector, hashes: [hash] }
    : {
        layer,
        path,
        selector,
        hashes: [hash],
        executable: executable || undefined,
        hasPersonalOrigin: origin?.isPersonal,
      };
}
