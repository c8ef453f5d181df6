import { dirname, join, posix } from 'node:path';
import { getConfigDirectory, getUserSettingsPath } from '../../claude/user-paths.ts';
import { formatSourceSpecifier, selectPluginInSpecifier } from '../../includes/marketplace.ts';
import { convertPastedAddress, convertRepositoryName } from '../../source/syntax/pasted-address.ts';
import { lstatIfExists, readJsonObject } from '../../system/files.ts';
import { UsageError } from '../../util/errors.ts';
import { asObject, asString, getValueAt } from '../../util/json.ts';
import { suggestName } from '../../util/suggestions.ts';

const PLUGIN_ID_PATTERN = /^(\w[\w.-]*)@(\w[\w.-]*)$/;

/**
 * Converts the `argument` of `add` to candidate specifiers, which differ only in where a ref ends. An argument whose
 * first segment exists in the working directory or in `sourceDirectory` is a path, so a typo is never sent to GitHub.
 */
export function listCandidateSpecifiers(argument: string, sourceDirectory: string): string[] {
  const [firstSegment = ''] = argument.split(/[/#]/);
  if (['.', sourceDirectory].some((directory) => lstatIfExists(join(directory, firstSegment)))) return [argument];
  const [, pluginName, marketplaceName] = PLUGIN_ID_PATTERN.exec(argument) ?? [];
  if (pluginName && marketplaceName)
    return [selectPluginInSpecifier(locateKnownMarketplace(marketplaceName), pluginName)];
  const specifiers = convertPastedAddress(argument);
  return specifiers.length > 0 ? specifiers : [convertRepositoryName(argument) ?? argument];
}

/** Returns the include specifier of the marketplace that the client knows as `name`. */
function locateKnownMarketplace(name: string): string {
  const marketplaces = {
    ...readJsonObject(join(getConfigDirectory(), 'plugins', 'known_marketplaces.json')),
    ...asObject(readJsonObject(getUserSettingsPath())?.extraKnownMarketplaces),
  };
  const addressHint = "Name its repository, as in hatrack add 'owner/repo#plugin:name'.";
  if (!Object.hasOwn(marketplaces, name)) {
    const hint = suggestName(name, Object.keys(marketplaces), addressHint);
    throw new UsageError(`Claude Code knows no marketplace "${name}".`, [hint]);
  }
  const source = asObject(getValueAt(marketplaces, [name, 'source']));
  // Except in a directory source, `path` names `.claude-plugin/marketplace.json`.
  const path = asString(source.path);
  if (source.source === 'directory') return path;
  if (source.source === 'file') return dirname(dirname(path));
  const isRepository = source.source === 'github' || source.source === 'git';
  const specifier = isRepository && formatSourceSpecifier({ ...source, path: posix.dirname(posix.dirname(path)) });
  if (specifier) return specifier;
  throw new UsageError(`The marketplace "${name}" is neither a git repository nor a directory.`, [addressHint]);
}
