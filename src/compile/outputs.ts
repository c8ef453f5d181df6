import { type SettingsLayer, toSettingsLayer } from '../claude/settings-merge.ts';
import { addFrontmatterFields, buildMissingFields } from '../documents/frontmatter.ts';
import { isInstructionKind, KINDS, type Kind } from '../source/kinds.ts';
import type { FileContents, Section, StoredFile } from '../source/model.ts';
import { getItemKey } from '../source/resolve.ts';
import type { Content } from '../util/content.ts';
import { foldCase } from '../util/paths.ts';
import { markExecutableFiles } from './runnable-scripts.ts';

/** One file of a command, skill, agent or rule. */
export interface ItemFile {
  /** Relative to `.claude/` or to the plugin directory. */
  path: string;
  body: Content;
  section: Section;
  stored?: StoredFile;
  /** Undefined for an inline item, and on a platform without an executable bit. */
  executable?: boolean;
}

/** The content of a profile, before destinations are assigned. */
export interface ProfileOutputs {
  texts: Section[];
  files: ItemFile[];
  servers: Section[];
  languageServers: Section[];
  settings: SettingsLayer[];
}

/** The scripts that the guards in `guardSections` run become executable. */
export function collectOutputs(sections: Section[], contents: FileContents, guardSections = sections): ProfileOutputs {
  const skills = new Map(
    sections
      .filter(({ kind, isCompanion }) => kind === 'skill' && !isCompanion)
      .map((skill) => [getItemKey(skill), skill]),
  );
  const files = sections
    .filter(({ kind, plugin }) => KINDS[kind].directory && !plugin)
    .flatMap((section) => listItemFiles(section, contents))
    .map((file) => (file.section.isCompanion ? moveIntoSkill(file, skills.get(getItemKey(file.section))) : file));
  return {
    texts: sections.filter(({ kind, body }) => isInstructionKind(kind) && body),
    files: markExecutableFiles([...new Map(files.map((file) => [foldCase(file.path), file])).values()], guardSections),
    servers: sections.filter(({ kind }) => kind === 'mcp'),
    languageServers: sections.filter(({ kind }) => kind === 'lsp'),
    settings: sections.filter(({ kind }) => kind === 'settings' || kind === 'hook').map(toSettingsLayer),
  };
}

/** Uses the directory name of `skill`, because a companion file from another source can differ in letter case. */
function moveIntoSkill(file: ItemFile, skill: Section | undefined): ItemFile {
  return skill ? { ...file, path: file.path.split('/').with(1, skill.name).join('/') } : file;
}

export function getMainPath({ kind, name }: Pick<Section, 'kind' | 'name'>): string {
  return `${KINDS[kind].directory}/${name}${KINDS[kind].mainFileSuffix}`;
}

/** Returns the main paths that an item with the same name could have. Commands and skills share a namespace. */
export function listCollidingPaths({ kind, name }: Pick<Section, 'kind' | 'name'>): string[] {
  const kinds: Kind[] = kind === 'skill' || kind === 'command' ? ['skill', 'command'] : [kind];
  return kinds.map((collidingKind) => getMainPath({ kind: collidingKind, name }));
}

/** Returns the paths of an item's files, relative to `.claude/`, without reading them. */
export function listItemPaths({ kind, name, stored }: Pick<Section, 'kind' | 'name' | 'stored'>): string[] {
  const { directory } = KINDS[kind];
  return directory ? (stored?.map(({ path }) => `${directory}/${path}`) ?? [getMainPath({ kind, name })]) : [];
}

/** The frontmatter lines that hatrack adds to an inline item. */
export function getGeneratedFields({ kind, body, name }: Section): string[] {
  return kind === 'skill' || kind === 'agent' ? buildMissingFields(body, name) : [];
}

/** Returns the files of `section`. Stored files that are not in `contents` are skipped. */
export function listItemFiles(section: Section, contents: FileContents): ItemFile[] {
  const { directory } = KINDS[section.kind];
  const loadedFiles = section.stored?.filter((stored) => contents.has(stored));
  if (loadedFiles)
    return loadedFiles.map((stored) => ({
      path: `${directory}/${stored.path}`,
      body: contents.get(stored) as Content,
      section,
      stored,
      executable: stored.executable,
    }));
  return [
    {
      path: getMainPath(section),
      body: `${addFrontmatterFields(section.body, getGeneratedFields(section))}\n`,
      section,
    },
  ];
}
