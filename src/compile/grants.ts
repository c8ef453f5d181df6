import {
  isLanguageServersFile,
  isPluginManifest,
  isServerEntry,
  PERSONAL_SETTINGS_PATH,
} from '../claude/project-paths.ts';
import { isHarmlessSetting } from '../claude/schema/harmless-settings.ts';
import {
  expandSetting,
  flattenSettings,
  mergeSettings,
  type Setting,
  toSettingsLayer,
} from '../claude/settings-merge.ts';
import { isJsonSelector } from '../documents/selector.ts';
import type { DesiredEntry } from '../ownership/entries.ts';
import { isTeamLayer } from '../ownership/layers.ts';
import { isUserOwned } from '../source/guards.ts';
import type { Section } from '../source/model.ts';
import { toText } from '../util/content.ts';
import { getValueAt, tryParseJson } from '../util/json.ts';

/** A part of a project's source that needs trust, because it permits or runs more than committed files could. */
export interface Grant {
  kind: 'setting' | 'server' | 'language server' | 'plugin';
  /** For a setting: its key path, followed by the element if it is a list of strings. */
  name: string;
  section: Section;
  setting?: Setting;
  /** The profile has a guard that would not work without it. */
  isRequiredByGuard?: boolean;
}

export type GrantName = Pick<Grant, 'kind' | 'name'>;

const GRANT_KINDS: Partial<Record<Section['kind'], Grant['kind']>> = {
  mcp: 'server',
  lsp: 'language server',
  plugin: 'plugin',
};

/** Lists the grants in `sections`. A section that `isTrusted` accepts has none. */
export function listGrants(sections: Section[], isTrusted = isUserOwned): Grant[] {
  return sections
    .filter((section) => !isTrusted(section))
    .flatMap((section): Grant | Grant[] => {
      if (section.kind === 'settings')
        return flattenSettings([toSettingsLayer(section)])
          .filter(isGrantSetting)
          .map((setting) => ({ kind: 'setting', name: formatSettingName(setting), section, setting }));
      const kind =
        section.kind === 'skill' && section.stored?.some(isPluginManifest) ? 'plugin' : GRANT_KINDS[section.kind];
      return kind ? { kind, name: section.name, section } : [];
    });
}

/** Returns the grant that a compiled `entry` contains. A team entry has none, because the client applies its own trust. */
export function findEntryGrant(entry: DesiredEntry): GrantName | undefined {
  const { path, selector, body } = entry;
  if (isTeamLayer(entry)) return undefined;
  if (!isJsonSelector(selector)) {
    const [, name] = /^\.claude\/skills\/([^/]+)\//.exec(path) ?? [];
    return name && isPluginManifest({ path: path.slice('.claude/skills/'.length) })
      ? { kind: 'plugin', name }
      : undefined;
  }
  const name = selector.keys.at(-1) as string;
  if (isLanguageServersFile(path)) return { kind: 'language server', name };
  if (path !== PERSONAL_SETTINGS_PATH) return isServerEntry(selector) ? { kind: 'server', name } : undefined;
  const setting = { selector, value: tryParseJson(toText(body)) };
  return isGrantSetting(setting) ? { kind: 'setting', name: formatSettingName(setting) } : undefined;
}

/** An empty list adds nothing to the lists of other settings files. */
export function isGrantSetting({ selector, value }: Pick<Setting, 'selector' | 'value'>): boolean {
  return !(selector.type === 'element' && selector.id === '') && !isHarmlessSetting(selector.keys, value);
}

/** Copies `settings`, the content of a settings file, without its grants. */
export function omitGrantSettings(settings: unknown): Record<string, unknown> {
  const harmlessSettings = flattenSettings([{ value: settings }]).filter((setting) => !isGrantSetting(setting));
  return mergeSettings(harmlessSettings.map(expandSetting));
}

function formatSettingName({ selector, value }: Pick<Setting, 'selector' | 'value'>): string {
  const path = selector.keys.join('.');
  return selector.type === 'element' && typeof value === 'string' ? `${path} ${value}` : path;
}

/** Returns the distinct `grants`, compared by kind and name. */
export function deduplicateGrants(grants: Grant[]): Grant[] {
  return [...new Map(grants.map((grant) => [formatGrant(grant), grant])).values()];
}

export function formatGrant({ kind, name }: GrantName): string {
  return kind === 'setting' ? name : `${kind} ${name}`;
}

/** Like `formatGrant`, with the command or value that the user has to review. Variables may be secret, and are omitted. */
export function describeGrant(grant: Grant): string {
  const { section, setting } = grant;
  if (setting) {
    const isValueOmitted = setting.selector.keys[0] === 'env' || grant.name !== setting.selector.keys.join('.');
    return isValueOmitted ? grant.name : `${grant.name}: ${JSON.stringify(setting.value)}`;
  }
  const commandLine = ['command', 'args', 'url', 'headersHelper'].flatMap(
    (key) => getValueAt(section.data, [key]) ?? [],
  );
  return commandLine.length > 0 ? `${formatGrant(grant)}: ${commandLine.join(' ')}` : formatGrant(grant);
}
