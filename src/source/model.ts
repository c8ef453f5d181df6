import type { UnifiedPatch } from '../documents/unified-patch.ts';
import type { Guard } from '../guards/guards.ts';
import type { ProjectFileReader } from '../guards/wrappers.ts';
import type { Content } from '../util/content.ts';
import type { JsonObject } from '../util/json.ts';
import type { Kind } from './kinds.ts';

/** The lowest layer of every profile, and the profile name when none is selected. */
export const BASE_PROFILE = 'base';

export interface SourceFile {
  /** The file's name in messages and markers. It is machine-independent, unless the file is personal. */
  label: string;
  path: string;
  /** The content, with LF line endings and no byte order mark. */
  text: string;
  /** The file's directory relative to the project root. Relative `@imports` resolve against it. */
  directory: string;
  personal: boolean;
  /** The file is the user source or is included by it, which implies `personal`. */
  isUserSource?: boolean;
  /** A team file that the user source also includes, so its guards are also user guards. */
  isAlsoUserSource?: boolean;
  /** For a personal file in the main checkout: the path of the same file in the current linked worktree. */
  worktreePath?: string;
  /** The file is built in or belongs to a package, so the user cannot edit it. */
  isPackaged: boolean;
  /** The repository or package directory that the file's references must not escape. Undefined for the user's files. */
  boundary: string | undefined;
  /** The `[include]` line that included the file. */
  includedBy?: NameReference;
  /** Later `[include]` lines whose pins have the same content, and that therefore also include the file. */
  alsoIncludedBy?: NameReference[];
  /** Set for a file of a git include, or of a package that is not a workspace package. */
  patchSet?: PatchSet;
}

/** A unified patch of one file of an include. `text` has LF line endings. */
export type IncludePatch = Pick<SourceFile, 'label' | 'path' | 'text'> & UnifiedPatch;

/** The patches that one owner has for one include. The paths of its files are relative to `includeDirectory`. */
export interface PatchSet {
  /** The canonical address, or `npm:` and the name of the package's pin. */
  include: string;
  /** The common prefix of the labels of the include's files, without the final slash. */
  label: string;
  /** Contains the patch files. It need not exist. */
  directory: string;
  isPersonal: boolean;
  /** The previous content of a package is unavailable after an installation, so its patches have full context. */
  isPackage: boolean;
  includeDirectory: string;
  /** Keyed by the path of the patched file. */
  patches: ReadonlyMap<string, IncludePatch>;
  /** The result of each of `patches` that applies. Undefined for a deleted file. */
  patchedFiles: ReadonlyMap<string, PatchedFile | undefined>;
  /** Returns a file without the owner's patch, or undefined if the include has no such file. */
  readUpstream: (path: string) => Buffer | undefined;
}

export interface PatchedFile {
  bytes: Buffer;
  hash: string;
  /** Set only for an added file. */
  executable?: boolean;
}

/** A position in a source file. `line` and `column` are 1-based. */
export interface Position<File = SourceFile> {
  file: File;
  line: number;
  column?: number;
}

/** The body of a section, without leading and trailing blank lines. */
export interface SectionBody extends Position {
  body: string;
  bodyLine: number;
}

/** A file stored under `.hatrack/<profile>/`. */
export interface StoredFile {
  /** Relative to the kind's directory, as in `flame-graph/run.sh`. */
  path: string;
  file: SourceFile;
  /** Undefined on a platform without an executable bit. */
  executable: boolean | undefined;
  size: number;
  /** The content that the file will have once the pending change is applied. */
  draft?: Content;
  /** For a file of a git include: its pinned hash, and the only function that can read it. */
  pinned?: { hash: string; read: () => Buffer };
  /** For a file of a plugin: the `getItemKey` of the item that it belongs to, if any. */
  item?: string;
}

/** The files of a plugin, for a caller that needs only a few. Using the plugin's `stored` describes all of them. */
export interface PluginFiles {
  /** The absolute path of the plugin's source. */
  directory: string;
  isFromGit: boolean;
  /** The main file of each skill, command and agent. */
  mainFiles: StoredFile[];
  find: (path: string) => StoredFile | undefined;
  /** Returns a text that changes whenever a file does, without reading one. Undefined if there is no such text. */
  computeFingerprint: () => string | undefined;
}

/** The contents of the required stored files. Other stored files are never read. */
export type FileContents = ReadonlyMap<StoredFile, Content>;

/** Instruction text or an item, defined by a header or stored under `.hatrack/`. */
export interface Section extends SectionBody {
  kind: Kind;
  profiles: string[];
  name: string;
  /** The canonical header, without brackets. */
  header: string;
  /** The directory that the section's text applies to. Empty at the project root. */
  scope: string;
  data?: unknown;
  stored?: StoredFile[];
  /** Set for the own section of a plugin, whose `stored` is lazy. */
  pluginFiles?: PluginFiles;
  /** A stored file that is not an item itself, such as the script of an inline skill. */
  isCompanion?: boolean;
  /** Lists what is never deployed of the published directory that the section is from. Its sections share one function. */
  listOmitted?: () => { path: string; reason: string }[];
  /**
   * The name of the included plugin that this section is or belongs to. The plugin's own section stores all the files,
   * and has its hooks and permissions as `data`, in the shape of settings. An item is named `<plugin>:<name>`, and has
   * no body.
   */
  plugin?: string;
  /**
   * The project defines the same name, and this is a user-source item with a frontmatter guard or a script that such a
   * guard needs. Also set for a plugin of the user's, and its items, if the project patches a plugin of that name.
   */
  isContestedGuard?: boolean;
  /** For a skill that is a plugin: the client's id of that plugin, and its guards. */
  skillPlugin?: { id: string; guards: Guard[] };
  /** For a plugin: the plugins without which the client skips it, each as `<name>` or `<name>@<marketplace>`. */
  dependencies?: string[];
  /** For a plugin with a guard and a duplicate name: the hash of its guards and of everything that they may run. */
  guardHash?: string;
}

export interface ItemName extends Position {
  kind: Kind;
  name: string;
}

/** Who provides an item: the user, the project, or Claude Code. */
export type ItemOrigin = 'user' | 'project' | 'bundled';

/** One pattern of a profile's `only`, `exclude` or `unlist`. `kind` may exist only in the client's inventory. */
export interface ItemPattern extends Position {
  kind: Kind | 'plugin' | 'tool' | 'instructions';
  /** May contain wildcards. */
  name: string;
  /** The pattern starts with `!`, and re-includes what it matches. */
  isNegated?: boolean;
  /** The pattern comes from `unlist`: the item is hidden from the model, but the user can still invoke it. */
  isUnlisting?: boolean;
  /** The pattern matches only items of this origin. */
  origin?: ItemOrigin;
  /** The pattern implements `only`: it is a listed item if negated, and otherwise a wildcard for the user's items. */
  isFromOnly?: boolean;
}

/** A line of `[exclude]`. */
export interface Exclusion extends ItemName {
  profile: string;
}

export const VERDICTS = ['deny', 'ask', 'allow'] as const;
export const ITEM_STATES = ['loaded', 'hidden'] as const;
export const EXPECTED_ITEM_KINDS = ['skill', 'command', 'agent', 'mcp', 'plugin', 'tool'] as const;

export type Outcome = (typeof VERDICTS | typeof ITEM_STATES)[number];

export type Subject =
  | { type: 'call'; tool: string; input: JsonObject }
  | { type: 'item'; kind: (typeof EXPECTED_ITEM_KINDS)[number]; name: string };

/** One list element of `[expect:profile]`. */
export interface Expectation extends Position {
  profile: string;
  /** The call or item as the source spells it. */
  text: string;
  subject: Subject;
  outcome: Outcome;
}

export interface NameReference extends Position {
  name: string;
}

/** One element of a profile's `when`. */
export interface Condition extends Position {
  subject: 'path' | 'remote' | 'branch';
  pattern: string;
}

/** One `args` line of a profile. */
export interface ArgumentList extends Position {
  words: string[];
}

export interface Profile {
  description?: string;
  extends: NameReference[];
  exclude: ItemPattern[];
  /** The position of the first `only` line, and the listed items as negated patterns. */
  only?: Position & { patterns: ItemPattern[] };
  /** These two exist only in a declaration. `Source.own` has those that take effect. */
  when?: Condition[];
  args?: ArgumentList[];
  memory?: NameReference;
  budget?: Position & { tokens: number };
  /**
   * A user-source declaration of the profile that is invalid in this project. It is an error only when the profile is
   * used.
   */
  error?: Problem;
}

export interface SourceOptions {
  commit?: boolean;
  /** `commit = all`: base's hooks and settings also go into team files. */
  commitsSettings?: boolean;
  /** The `requires` of the team's own source: the oldest hatrack that reads the team files. */
  minVersion?: string;
  /** Globs for the directories that also get base's guards as team files. */
  workspaces?: Position & { patterns: string[] };
  /** The file for the unscoped text of the team's base. */
  instructions?: 'CLAUDE.md' | 'AGENTS.md';
  default?: NameReference;
  budget?: Profile['budget'];
  memory?: 'copy' | 'empty' | 'shared';
}

/** The merged source files of a project. */
export interface Source {
  /** In application order. */
  sections: Section[];
  /** Items of scopes whose kind no `[inherit]` names. */
  dormant: Section[];
  scopes: string[];
  profiles: Map<string, Profile>;
  options: SourceOptions;
  /** The directives that count only in the user's own sources, in declaration order. */
  own: {
    conditions: (Condition & { profile: string })[];
    args: (ArgumentList & { profile: string })[];
    default: NameReference | undefined;
  };
  exclusions: Exclusion[];
  /** In application order. */
  expectations: Expectation[];
  problems: Problem[];
  /** The path of every source file that was looked up, whether or not it exists. */
  files: string[];
  /** For each instruction section: the files that its `@mentions` name, relative to the project root. */
  mentionedFiles: ReadonlyMap<Section, string[]>;
  /** Reads the wrappers that guard hooks run, on demand. */
  readProjectFile?: ProjectFileReader;
}

/** An error or warning in a source, with its position and a hint. */
export interface Problem {
  severity: 'error' | 'warning';
  file: string;
  line: number;
  column: number;
  /** The source line, or the part of a long line that starts at `excerptColumn`. */
  excerpt: string;
  excerptColumn?: number;
  message: string;
  hint: string;
  /** For an include line that names a marketplace: the plugins that the line could select. */
  selectablePlugins?: { name: string; description: string }[];
}
