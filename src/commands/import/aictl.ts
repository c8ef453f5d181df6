import { dirname, join } from 'node:path';
import {
  INSTRUCTIONS_PATH,
  PERSONAL_INSTRUCTIONS_PATH,
  PERSONAL_SETTINGS_PATH,
  RULES_DIRECTORY,
  SERVERS_PATH,
} from '../../claude/project-paths.ts';
import { flattenSettings } from '../../claude/settings-merge.ts';
import { collectOutputs, type ProfileOutputs } from '../../compile/outputs.ts';
import { computeDigest } from '../../documents/digest.ts';
import { splitFrontmatter } from '../../documents/frontmatter.ts';
import { isHookSelector, WHOLE_FILE } from '../../documents/selector.ts';
import { readMemoryLayout } from '../../memory/read-layout.ts';
import { type AppliedRecord, createRecord, getAddressKey } from '../../ownership/entries.ts';
import { readFileContents } from '../../reader/file-contents.ts';
import { readSourceFile } from '../../reader/read-source.ts';
import { isInstructionKind } from '../../source/kinds.ts';
import { BASE_PROFILE, type Problem, type Source } from '../../source/model.ts';
import { normalizeProfileName } from '../../source/names.ts';
import { SourceError } from '../../source/problems.ts';
import { resolveProfile } from '../../source/resolve.ts';
import { ACTIVE_DIRECTORY, OWNER_FILE_NAME } from '../../state/memory-names.ts';
import { serializeMemoryRecord } from '../../state/memory-record.ts';
import { listDirectory, lstatIfExists, readJsonObject } from '../../system/files.ts';
import { toText } from '../../util/content.ts';
import { AICTL_SOURCE_FILE_NAME, SOURCE_FILE_NAME } from '../../util/file-names.ts';
import { getValueAt, hashJson, isObject } from '../../util/json.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { convertAictlSource } from './aictl-source.ts';
import { createPlaceholderRecord, type ImportResult, mergeResults, skipPath } from './import-result.ts';
import type { Selection } from './selection.ts';

const AICTL_MANIFEST_PATH = '.ai-deployed/manifest.json';
const TEST_DATA_DIRECTORY = /(^|\/)(_*(test[-_]?)?fixtures?_*|test[-_]?data)\//i;
const DEPLOYED_BLOCK = /<!-- AI-CONTEXT:DEPLOYED —[^\n]*-->([\s\S]*?)<!-- AI-CONTEXT:DEPLOYED-END -->/g;
const OVERLAY_MARKER = /<!-- AI-CONTEXT:OVERLAY(?: —[^\n]*|-END )-->/g;

/**
 * Drafts a source next to each `.context.toml` that has none. Selecting the root's file selects the nested ones too,
 * except for test data, whose source would become a scope of the project.
 */
export function convertAictlSources({ project, discovery }: Workspace, selection: Selection): ImportResult {
  const labels = new Set([AICTL_SOURCE_FILE_NAME, ...discovery.findFilesNamed(AICTL_SOURCE_FILE_NAME)]);
  return mergeResults(
    [...labels].map((label) => {
      if (selection.paths.includes(label)) return convertAictlFile(project, label);
      if (!selection.includes(AICTL_SOURCE_FILE_NAME)) return {};
      return TEST_DATA_DIRECTORY.test(label)
        ? skipPath(label, 'it is in a directory of test data; pass its path to import it')
        : convertAictlFile(project, label);
    }),
  );
}

function convertAictlFile(project: Workspace['project'], label: string): Partial<ImportResult> {
  const into = label.replace(AICTL_SOURCE_FILE_NAME, SOURCE_FILE_NAME);
  const problems: Problem[] = [];
  const location = {
    label,
    path: join(project.root, label),
    directory: '',
    personal: false,
    isPackaged: false,
    boundary: project.worktreeRoot,
  };
  const file = readSourceFile({ ...project, git: undefined, drafts: new Map(), problems, files: [] }, location);
  if (problems.length > 0) throw new SourceError(problems);
  if (!file) return {};
  if (lstatIfExists(join(project.root, into))) return skipPath(label, `${into} already exists`);
  const { text, skippedKeys } = convertAictlSource(label, file.text);
  return {
    rewrites: [[join(project.root, into), { content: text }]],
    adopted: [{ path: label, into }],
    skipped: skippedKeys.map((entry) => ({ path: label, entry, reason: 'it is not for Claude Code' })),
  };
}

/** Adopts the files that aictl deployed. Returns the result with aictl's active profile, or undefined without such files. */
export function adoptAictlOutputs(
  workspace: Workspace,
  source: Source,
): (ImportResult & { profile: string }) | undefined {
  const { project, snapshot } = workspace;
  const readProjectText = (path: string): string => toText(snapshot.getProjectFile(path).content ?? '');
  const manifest = readJsonObject(join(project.root, AICTL_MANIFEST_PATH));
  const rulePaths = listDirectory(join(project.root, RULES_DIRECTORY))
    .filter((entry) => entry.isFile())
    .map(({ name }) => `${RULES_DIRECTORY}/${name}`);
  const pathsWithMarkers = [INSTRUCTIONS_PATH, PERSONAL_INSTRUCTIONS_PATH, ...rulePaths].filter((path) =>
    readProjectText(path).includes('<!-- AI-CONTEXT:DEPLOYED —'),
  );
  if (pathsWithMarkers.length === 0 && (!manifest || workspace.state.manifest.profile !== undefined)) return undefined;

  const titleProfile = /^# Active Profile: (\S+)/m.exec(readProjectText(PERSONAL_INSTRUCTIONS_PATH))?.[1];
  const activeProfile = normalizeProfileName(String((manifest ? manifest.profile : titleProfile) ?? BASE_PROFILE));
  const profile = source.profiles.has(activeProfile) ? activeProfile : BASE_PROFILE;
  const manifestPaths = [manifest?.files ?? []].flat().map((file) => String(file).replaceAll('\\', '/'));
  const { sections } = resolveProfile(source, [profile]);
  const outputs = collectOutputs(sections, readFileContents(sections));
  const recordedKeys = new Set(workspace.state.records.map(getAddressKey));
  const adoptedRecords = [
    ...createItemRecords(workspace, outputs, manifestPaths),
    ...createServerRecords(workspace, source),
    ...createSettingsRecords(workspace, outputs),
  ].filter((record) => !recordedKeys.has(getAddressKey(record)));

  const result = mergeResults([
    ...pathsWithMarkers.map((path) => removeAictlMarkers(workspace, source, path)),
    { adoptedRecords },
    recordMemoryOwner(workspace, profile),
    manifest
      ? skipPath(`${dirname(AICTL_MANIFEST_PATH)}/`, 'remove it, and .context.toml, once no other tool needs aictl')
      : {},
  ]);
  return { ...result, profile };
}

/** aictl uses the same memory directory layout as hatrack, but writes no owner file. */
function recordMemoryOwner({ project, primaryRoot }: Workspace, profile: string): Partial<ImportResult> {
  const layout = readMemoryLayout(project);
  const activeDirectory = layout.directories.get(ACTIVE_DIRECTORY);
  if (primaryRoot || profile === BASE_PROFILE || !activeDirectory || activeDirectory.record) return {};
  const ownerPath = join(layout.path, ACTIVE_DIRECTORY, OWNER_FILE_NAME);
  return { rewrites: [[ownerPath, { content: serializeMemoryRecord(profile) }]] };
}

/** Removes aictl's markers, and the lines that `source` generates again, from `path`. Other lines remain as unmanaged text. */
function removeAictlMarkers(workspace: Workspace, source: Source, path: string): Partial<ImportResult> {
  const { realPath, content } = workspace.snapshot.getProjectFile(path);
  const instructionSections = source.sections.filter(({ kind }) => isInstructionKind(kind));
  const sourceLines = new Set(instructionSections.flatMap(({ body }) => body.split('\n')).map((line) => line.trim()));
  const isUnmanagedLine = (line: string): boolean =>
    !!line.trim() && !sourceLines.has(line.trim()) && !line.startsWith('# Active Profile: ');
  const text = toText(content ?? '');
  const { fields, rest } = path.startsWith(RULES_DIRECTORY)
    ? splitFrontmatter(text)
    : { fields: undefined, rest: text };
  const unmanagedText = rest
    .replace(DEPLOYED_BLOCK, (_, block: string) => block.split('\n').filter(isUnmanagedLine).join('\n'))
    .replace(OVERLAY_MARKER, '')
    .trim();
  const frontmatter = fields === undefined ? '' : `---\n${fields}---`;
  const newText = frontmatter ? `${frontmatter}\n\n${unmanagedText}\n` : `${unmanagedText}\n`;
  const headAddress = { path, selector: { type: 'head' } } as const;
  return {
    rewrites: [[realPath, { content: unmanagedText ? newText : undefined, backUp: true }]],
    adoptedRecords: [
      unmanagedText && frontmatter
        ? { ...headAddress, hashes: [computeDigest(headAddress, frontmatter)], layer: 'personal' }
        : createPlaceholderRecord(path),
    ],
    adopted: [{ path, into: 'blocks' }],
  };
}

/** aictl omits the frontmatter that hatrack may add, so a record accepts both hashes. Other content is a manual edit. */
function createItemRecords({ snapshot }: Workspace, outputs: ProfileOutputs, manifestPaths: string[]): AppliedRecord[] {
  return outputs.files.flatMap(({ path: itemPath, body, section }) => {
    const address = { path: `.claude/${itemPath}`, selector: WHOLE_FILE };
    const hashes = [computeDigest(address, body), computeDigest(address, section.body)];
    const { content } = snapshot.getProjectFile(address.path);
    const isAictlOutput =
      content &&
      (hashes.includes(computeDigest(address, content)) ||
        manifestPaths.some((path) => path.endsWith(`/${address.path}`)));
    return isAictlOutput ? { ...address, hashes, layer: 'personal' } : [];
  });
}

/** aictl does not remove the servers of inactive profiles, so the servers of every profile are compared. */
function createServerRecords({ project, snapshot }: Workspace, source: Source): AppliedRecord[] {
  const servers =
    snapshot.getProjectFile(SERVERS_PATH).gitStatus === 'tracked'
      ? undefined
      : readJsonObject(join(project.root, SERVERS_PATH))?.mcpServers;
  return source.sections
    .filter(
      ({ kind, name, data }) => kind === 'mcp' && hashJson(getValueAt(servers, [name]) ?? null) === hashJson(data),
    )
    .map(({ name, data }) =>
      createRecord({
        path: SERVERS_PATH,
        selector: { type: 'entry', keys: ['mcpServers', name] },
        body: JSON.stringify(data),
        layer: 'personal',
      }),
    );
}

/** aictl adds an `_aictl_owner` key to each hook, so a hook is matched without that key and recorded with it. */
function createSettingsRecords({ project }: Workspace, outputs: ProfileOutputs): AppliedRecord[] {
  const currentSettings = readJsonObject(join(project.root, PERSONAL_SETTINGS_PATH));
  const entries = flattenSettings(outputs.settings).flatMap(({ selector, value }) => {
    if (!isHookSelector(selector)) return { selector, value };
    return [getValueAt(currentSettings, selector.keys)]
      .flat()
      .filter(isObject)
      .filter(({ _aictl_owner, ...hook }) => hashJson(hook) === selector.id)
      .map((hook) => ({ selector: { ...selector, id: hashJson(hook) }, value: hook }));
  });
  return entries.map(({ selector, value }) =>
    createRecord({ path: PERSONAL_SETTINGS_PATH, selector, body: JSON.stringify(value), layer: 'personal' }),
  );
}
