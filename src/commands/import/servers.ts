import { SERVERS_PATH } from '../../claude/project-paths.ts';
import { checkServer } from '../../claude/schema/servers.ts';
import { getClientStatePath } from '../../claude/user-paths.ts';
import { removeSelected } from '../../documents/document.ts';
import { openDocument } from '../../documents/open.ts';
import { getAddressKey } from '../../ownership/entries.ts';
import { readExcludedPaths } from '../../project/git-excludes.ts';
import { BASE_PROFILE } from '../../source/model.ts';
import { formatPosition } from '../../source/problems.ts';
import { formatHeader, parseHeader } from '../../source/syntax/header.ts';
import { toRootRelativePath } from '../../state/project.ts';
import { readJsonObject } from '../../system/files.ts';
import { MalformedDocumentError, UsageError } from '../../util/errors.ts';
import { isTracked } from '../../util/git-types.ts';
import { getValueAt } from '../../util/json.ts';
import { findSecrets } from '../../util/secrets.ts';
import { findNearestName } from '../../util/suggestions.ts';
import { getServerName, listUnmanagedServers, type UnmanagedEntry } from '../../workspace/unmanaged.ts';
import {
  addSection,
  createAdoptedRecord,
  type ImportContext,
  type ImportResult,
  mergeResults,
  SECRET_REASON,
  skipPath,
} from './import-result.ts';

const TRACKED_SECRET_REASON = 'it contains a literal secret; replace that with ${NAME}';

/** Converts servers to sections: those in `.mcp.json`, and explicitly selected ones of any settings scope. */
export function importServers(context: ImportContext): ImportResult {
  const { workspace, selection, records } = context;
  const servers = listUnmanagedServers(workspace, records);
  const localServers = servers.filter(
    (server) => server.path !== SERVERS_PATH && selection.servers.includes(getServerName(server)),
  );
  const localNames = new Set(localServers.map(getServerName));
  // A local-scope server takes precedence over a project-scope server with the same name.
  const projectServers = servers.filter(
    (server) =>
      server.path === SERVERS_PATH &&
      !localNames.has(getServerName(server)) &&
      (selection.includes(SERVERS_PATH) || selection.servers.includes(getServerName(server))),
  );
  const otherNames = new Set(selection.servers).difference(new Set(servers.map(getServerName)));
  return mergeResults([
    importProjectServers(context, projectServers),
    ...localServers.map((server) => {
      const result = importServer(context, server, true);
      return mergeResults([result, { adoptedRecords: result.adopted ? [createAdoptedRecord(server)] : [] }]);
    }),
    ...[...otherNames].map((name) => copyUserServer(context, name)),
  ]);
}

/** Imports `servers` from `.mcp.json`. Unless git ignores that file, a profile's servers are removed from it. */
function importProjectServers(context: ImportContext, servers: UnmanagedEntry[]): Partial<ImportResult> {
  const { workspace, profile, selection, targets } = context;
  const { project, snapshot } = workspace;
  if (servers.length === 0 && !selection.includes(SERVERS_PATH)) return {};
  const file = snapshot.getProjectFile(SERVERS_PATH);
  const { content, gitStatus, realPath, repositoryPath = '', symlink } = file;
  if (file.error) return skipPath(SERVERS_PATH, file.error);
  if (content === undefined) return {};
  const isIgnored = project.isInGit && !gitStatus && !readExcludedPaths(project).includes(repositoryPath);
  const isCommitted = isTracked(file);
  const importProjectServer = (server: UnmanagedEntry): Partial<ImportResult> => {
    const skipServer = (reason: string): Partial<ImportResult> => skipPath(SERVERS_PATH, reason, getServerName(server));
    if (isIgnored && selection.isImplicit && targets.default.scope === 'team') return skipServer('git ignores it');
    const result = importServer(context, server, isIgnored);
    const scope = result.changedSources?.[0]?.scope;
    if (isCommitted && scope === 'local')
      return skipServer(
        targets.default.scope === 'team' ? TRACKED_SECRET_REASON : 'git tracks it, so only --team moves it',
      );
    const isLeavingFile = scope && (scope !== 'team' || profile !== BASE_PROFILE);
    if (isLeavingFile && symlink)
      return skipServer(`it is in ${toRootRelativePath(project, repositoryPath)}, which other tools may read`);
    return result;
  };
  try {
    const document = openDocument({ path: SERVERS_PATH, selector: { type: 'entry', keys: [] } }, content);
    const results = servers.map(importProjectServer);
    const importedServers = servers.filter((_, index) => results[index]?.adopted);
    if (!gitStatus) return mergeResults([...results, { adoptedRecords: importedServers.map(createAdoptedRecord) }]);
    const removedServers = servers.filter((_, index) =>
      results[index]?.changedSources?.some(({ scope }) => (scope === 'team' ? profile !== BASE_PROFILE : !isCommitted)),
    );
    if (removedServers.length === 0) return mergeResults(results);
    const selectors = removedServers.map(({ selector }) => selector);
    const remainingContent = removeSelected(document, selectors);
    // An untracked file without other content becomes a managed file.
    if (remainingContent === undefined && !isCommitted)
      return mergeResults([...results, { adoptedRecords: removedServers.map(createAdoptedRecord) }]);
    return mergeResults([...results, { rewrites: [[realPath, { content: remainingContent }]] }]);
  } catch (error) {
    if (!(error instanceof MalformedDocumentError)) throw error;
    return skipPath(SERVERS_PATH, `it ${error.message}`);
  }
}

function copyUserServer(context: ImportContext, name: string): Partial<ImportResult> {
  const { workspace, source } = context;
  const path = getClientStatePath();
  const existingSection = source.sections.find((section) => section.kind === 'mcp' && section.name === name);
  if (existingSection)
    return skipPath(`mcp:${name}`, `it comes from ${formatPosition(existingSection)}, so name its profile there`);
  const keys = ['mcpServers', name];
  const value = getValueAt(readJsonObject(path), keys);
  if (value === undefined) {
    const nearestName = findNearestName(name, listUnmanagedServers(workspace).map(getServerName));
    const hints = nearestName ? [`Did you mean mcp:${nearestName}?`] : [];
    if (workspace.primaryRoot) hints.push(`Import a local-scope server in the ${workspace.primaryRoot.relation}.`);
    throw new UsageError(`There is no unmanaged server "${name}" in this project.`, hints);
  }
  const result = importServer(context, { layer: 'user', path, selector: { type: 'entry', keys }, value }, true);
  const notice = `${name} stays in your user scope, and loads under every profile until you remove it.`;
  return mergeResults([result, { notices: result.adopted ? [notice] : [] }]);
}

function importServer(context: ImportContext, server: UnmanagedEntry, isPersonal: boolean): Partial<ImportResult> {
  const { workspace, source, profile, selection, targets, blockedReasons } = context;
  const { path, value } = server;
  const name = getServerName(server);
  const skipServer = (reason: string): Partial<ImportResult> => skipPath(path, reason, name);
  const header = formatHeader({ kind: 'mcp', profiles: [profile], name });
  const parsedHeader = /[[\]\n]/.test(name) ? undefined : parseHeader(header);
  if (parsedHeader?.type !== 'section' || parsedHeader.name !== name)
    return skipServer('its name is not valid in a section header');
  const existingSection = source.sections.find(
    (section) => section.kind === 'mcp' && section.name.toLowerCase() === name.toLowerCase(),
  );
  if (existingSection) return skipServer(`the source already defines that name, at ${formatPosition(existingSection)}`);
  if (checkServer(value).some(({ isWarning }) => !isWarning)) return skipServer('Claude Code would drop it');
  const hasSecret = findSecrets(value).length > 0;
  const target = isPersonal || (hasSecret && !selection.isImplicit) ? targets.personal : targets.default;
  if (hasSecret && target.scope !== 'local') return skipServer(SECRET_REASON);
  const blockedReason = blockedReasons?.get(getAddressKey(server));
  if (blockedReason) return skipServer(blockedReason);

  const isCommitted = path === SERVERS_PATH && isTracked(workspace.snapshot.getProjectFile(SERVERS_PATH));
  const isCopy = server.layer === 'user' || (isCommitted && target.scope === 'user');
  const components = [{ key: getAddressKey(server), item: { kind: 'mcp', name }, isCopy }];
  return { ...addSection(target, header, JSON.stringify(value, null, 2), [{ path, entry: name }]), components };
}
