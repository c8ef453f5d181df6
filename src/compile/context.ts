import type { InventoryItem } from '../claude/items.ts';
import { SERVERS_PATH } from '../claude/project-paths.ts';
import type { PluginInstallation } from '../ownership/plugin-installation.ts';
import type { UnmanagedGuards } from '../session/guards/unmanaged-guards.ts';
import { isInstructionKind, KINDS } from '../source/kinds.ts';
import type { FileContents, Section, Source } from '../source/model.ts';
import { isInBase } from '../source/profiles.ts';
import { listCollidingPaths, listItemPaths } from './outputs.ts';
import { assignScopeRulePaths, getScopeTextPath } from './scopes.ts';

/** The repository state that `compileProfile` depends on. */
export interface CompileContext {
  /** The real paths of the project root and the worktree root. */
  root: string;
  worktreeRoot: string;
  /** The paths from `listShareablePaths` that are already team files. */
  teamFiles: ReadonlySet<string>;
  /** The names of tracked agents. Read only if the profile has a personal agent. */
  teamAgents: ReadonlySet<string>;
  /** Tracked paths, relative to `.claude/`. Read only if the profile has a personal item. */
  trackedItemPaths: string[];
  /** Has no files of plugins. */
  contents: FileContents;
  /** The root-relative directories that match `[options] workspaces`. */
  workspaceDirectories: string[];
  /** Reads the files of `plugin` unless they are pinned. */
  describeInstallation: (plugin: Section, sections: Section[]) => PluginInstallation;
  /** Called only if the profile includes a plugin. */
  listUnmanagedPlugins: () => InventoryItem[];
  /** The destination of the team's unscoped instructions. */
  instructionsPath: string;
  /** `instructionsPath` would hide an AGENTS.md on this machine, so it is masked and a personal rule repeats its text. */
  masksTeamInstructions?: boolean;
  /** `instructionsPath` is an AGENTS.md that the client skips because of this kind of file, so a rule repeats its text. */
  agentsFileHiddenBy?: 'team-file' | 'machine-file' | 'personal-instructions';
  /** The client's state file and this repository's keys in it. Undefined unless this is the primary root. */
  localScope: { path: string; projects: string[] } | undefined;
  /** Absolute paths of instructions to mask: those of the outer roots' profiles, and a rule that repeats AGENTS.md. */
  maskedInstructionPaths: string[];
  /** The items and servers of the main checkout's or an outer root's profile. */
  inheritedItems: InventoryItem[];
  /** The unmanaged items that the client finds, limited to the kinds that may need a mask. */
  unmanagedItems: InventoryItem[];
  /** The result of `readExternalGuardHooks`. */
  externalGuardHooks: unknown[];
  readProjectFile: Source['readProjectFile'];
  unmanagedGuards: UnmanagedGuards;
  /** The unmanaged part of the personal settings. Read only if a mask may be needed. */
  unmanagedSettings: unknown;
  /** True at the worktree root of a main checkout whose `.worktreeinclude` is not a team file. */
  canWriteWorktreeInclude: boolean;
  /** Called only if the profile has a grant. */
  isTrusted: () => boolean;
  /** The output is for one session, so a copy of a team setting cannot become stale. */
  isForSession?: boolean;
  /** That session starts below the root, which its hooks cannot detect under `--project-config-root`. */
  startsInSubdirectory?: boolean;
  /** No further deploy follows, so the output must not depend on the absolute path of `root`. */
  isEjecting?: boolean;
  /** Only the cost is requested, so errors that prevent a deploy are skipped. */
  isEstimate?: boolean;
}

/** Returns the paths whose layer (team or personal) determines the destinations of `sections`. */
export function listShareablePaths(source: Source, sections: Section[], instructionsPath: string): Set<string> {
  const rulePaths = assignScopeRulePaths(source);
  const listSectionPaths = (section: Section): string[] => {
    if (isInstructionKind(section.kind)) return [getScopeTextPath(source, section, rulePaths) ?? instructionsPath];
    if (section.kind === 'mcp') return [SERVERS_PATH];
    const canCollideWithTeam = (isInBase(section) || section.file.personal) && !section.plugin;
    const collidingPaths = section.file.personal && KINDS[section.kind].directory ? listCollidingPaths(section) : [];
    return canCollideWithTeam ? [...listItemPaths(section), ...collidingPaths].map((path) => `.claude/${path}`) : [];
  };
  return new Set(sections.flatMap(listSectionPaths));
}
