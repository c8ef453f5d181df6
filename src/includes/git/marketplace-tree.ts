import { posix } from 'node:path';
import { MARKETPLACE_MANIFEST_PATH } from '../../claude/marketplace-catalog.ts';
import { PLUGIN_MANIFEST_PATH } from '../../claude/project-paths.ts';
import type { AddressError, GitAddress } from '../../source/syntax/git-address.ts';
import { Refusal } from '../../util/errors.ts';
import { tryParseJson } from '../../util/json.ts';
import { selectMarketplaceEntry } from '../marketplace.ts';
import { checkNestedTransport } from '../nested-includes.ts';
import { definePlugin } from '../plugin-definition.ts';
import type { FetchLimits } from './limits.ts';
import { readObjectAtPath } from './objects.ts';
import { readTree, type Tree } from './tree.ts';

/** Downloads the repository at `source`, which a marketplace entry names. */
export type SourceDownloader = (source: GitAddress) => Promise<{ gitDirectory: string; commit: string }>;

/**
 * Reads the plugin `address.plugin` of the marketplace in `commit`, with its entry merged into its manifest. The pin
 * hash therefore covers the entry and the plugin's files, and nothing else of the marketplace.
 */
export async function readMarketplacePluginTree(
  gitDirectory: string,
  commit: string,
  address: GitAddress,
  limits: FetchLimits,
  downloadSource: SourceDownloader,
): Promise<Tree> {
  const catalog = readObjectAtPath(gitDirectory, commit, posix.join(address.path, MARKETPLACE_MANIFEST_PATH));
  const entry = selectMarketplaceEntry(tryParseJson(catalog), address.plugin as string);
  const createError = ({ message, hint }: AddressError): Refusal =>
    new Refusal(`Cannot include ${address.canonical}. ${message}`, [hint]);
  if ('message' in entry) throw createError(entry);
  const { source } = entry;
  const isRemote = typeof source !== 'string';
  const transportError = isRemote && checkNestedTransport(address, source);
  if (transportError) throw createError(transportError);
  const repository = isRemote ? await downloadSource(source) : { gitDirectory, commit };
  const path = isRemote ? source.path : posix.join(address.path, source);
  const { files, omitted } = readTree(repository.gitDirectory, repository.commit, { ...address, path }, limits);
  const { manifestText, isUnselected } = definePlugin(
    entry,
    files.find((file) => file.path === PLUGIN_MANIFEST_PATH)?.bytes,
  );
  const manifestFiles = manifestText
    ? [{ path: PLUGIN_MANIFEST_PATH, executable: false, bytes: Buffer.from(manifestText) }]
    : [];
  const isReplaced = (filePath: string): boolean => !!manifestText && filePath === PLUGIN_MANIFEST_PATH;
  return {
    files: [...manifestFiles, ...files.filter((file) => !isReplaced(file.path) && !isUnselected(file.path))],
    omitted,
    ...(isRemote && { sourceCommit: repository.commit }),
  };
}
