import { join } from 'node:path';
import { TEAM_SETTINGS_PATH } from '../../claude/project-paths.ts';
import { applyCloneEntries, type Clone, resolveCloneSession } from '../../deploy/clone-sessions.ts';
import { isShellScript, needsNormalization } from '../../documents/scripts.ts';
import { isHookSelector } from '../../documents/selector.ts';
import { type ExecutedFile, listExecutedFiles } from '../../guards/executed-files.ts';
import { type Guard, listFrontmatterGuards } from '../../guards/guards.ts';
import type { DesiredEntry } from '../../ownership/entries.ts';
import { createDiskTree } from '../../session/file-tree.ts';
import { listSectionGuards } from '../../source/guards.ts';
import type { Problem, Source } from '../../source/model.ts';
import { createErrorAt } from '../../source/problems.ts';
import { findIgnoreRules } from '../../system/git.ts';
import { type IndexedFile, isFileModeTracked, readIndexedFiles } from '../../system/git-file-modes.ts';
import { isTracked } from '../../util/git-types.ts';
import { toRelativePath } from '../../util/paths.ts';
import { quoteShellWord } from '../../util/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';

interface GuardScript extends ExecutedFile {
  guard: Guard;
  position: Parameters<typeof createErrorAt>[0];
  /** The guard is in a `[hook]` or `[settings]` section. */
  isInSource: boolean;
}

interface Defect {
  description: string;
  hint: string;
  severity?: Problem['severity'];
}

const ITEM_PATH = /^\.claude\/(agents|commands|skills)\/.*\.md$/;

/** Reports each script that a guard of any profile runs, and that cannot run in a clone. */
export function findUnrunnableGuardScripts(
  clone: Clone,
  source: Source,
  entriesByProfile: Map<string, DesiredEntry[]>,
): Problem[] {
  const { workspace } = clone;
  const files = createDiskTree();
  const entries = [...entriesByProfile.values()].flat();
  const scripts = listGuardScripts(clone, source, entries);
  if (scripts.length === 0) return [];
  const { root, isInGit } = workspace.project;
  const paths = [...new Set(scripts.map(({ path }) => path))];
  const indexedFiles = isInGit ? readIndexedFiles(root, paths) : new Map<string, IndexedFile>();
  const usesDiskMode = process.platform !== 'win32' && (!isInGit || isFileModeTracked(root));
  const entriesByPath = new Map(entries.map((entry) => [entry.path, entry]));

  const findDefect = (script: GuardScript): Defect | undefined => {
    const { path, isDirect } = script;
    const entry = entriesByPath.get(path);
    const indexed = indexedFiles.get(path);
    const status = files.stat(join(root, path));
    if (!entry && !indexed && !status) return findAbsenceDefect(workspace, script);
    const isOnDiskExecutable = entry ? entry.executable : status?.isExecutable;
    const isExecutable = (usesDiskMode ? isOnDiskExecutable : undefined) ?? indexed?.isExecutable;
    if (isDirect && isExecutable === false) {
      const file = quoteShellWord(entry && !indexed ? (entry.origin?.file ?? path) : path);
      return { description: 'is not executable', hint: `Run chmod +x ${file}, and git add --chmod=+x ${file}.` };
    }
    // A deploy converts a managed script, and commits its attributes.
    return entry ? undefined : findLineEndingDefect(script, files.read(join(root, path)), indexed);
  };
  return scripts.flatMap((script) => {
    const defect = findDefect(script);
    if (!defect) return [];
    const message = `The ${script.guard.name} runs ${script.path}, which ${defect.description}. The hook then allows every call.`;
    // An excerpt could contain a secret.
    return {
      ...createErrorAt(script.position, message, defect.hint),
      excerpt: '',
      severity: defect.severity ?? 'error',
    };
  });
}

/** `entries` are those of all profiles. */
function listGuardScripts(clone: Clone, source: Source, entries: DesiredEntry[]): GuardScript[] {
  const { project, discovery } = clone.workspace;
  const hookEntries = entries.filter(({ selector }) => isHookSelector(selector));
  const session = resolveCloneSession(applyCloneEntries(clone, hookEntries));
  const sectionsByGuardId = new Map(
    source.sections.flatMap((section) => listSectionGuards(section).map(({ id }) => [id, section])),
  );
  const createPosition = (label: string): GuardScript['position'] => ({ file: { label, text: '' }, line: 1 });
  const managedPaths = new Set(entries.map(({ path }) => path));
  const definitions = [
    ...session.settingsGuards.flatMap((guard) => {
      const section = sectionsByGuardId.get(guard.id);
      return section || guard.origin.owner === 'project'
        ? { guard, position: section ?? createPosition(TEAM_SETTINGS_PATH), isInSource: !!section }
        : [];
    }),
    ...session.itemGuards.flatMap((guard) => {
      const path = toRelativePath(project.root, guard.origin.file ?? project.root);
      const isTeamItem = guard.origin.owner === 'project' && ITEM_PATH.test(path) && !managedPaths.has(path);
      return isTeamItem && isTracked({ gitStatus: discovery.git?.getStatus(project.prefix + path) })
        ? { guard, position: createPosition(path), isInSource: false }
        : [];
    }),
    ...entries.flatMap(({ path, body, origin }) =>
      (ITEM_PATH.test(path) ? listFrontmatterGuards(body) : []).map((guard) => ({
        guard,
        position: createPosition(origin?.file ?? path),
        isInSource: false,
      })),
    ),
  ];
  const scripts = definitions
    .filter(({ guard }) => guard.kind === 'hook')
    .flatMap((definition) => listExecutedFiles(definition.guard.value).map((file) => ({ ...file, ...definition })));
  return [...new Map(scripts.map((script) => [`${script.guard.id} ${script.path}`, script])).values()];
}

/** A git-ignored script may be built or installed. `findDanglingReferences` reports a source's scripts in `.claude/`. */
function findAbsenceDefect({ project }: Workspace, { path, isOptional, isInSource }: GuardScript): Defect | undefined {
  if (isOptional || (isInSource && path.startsWith('.claude/')) || !project.isInGit) return undefined;
  if (findIgnoreRules(project.root, [path]).some(({ pattern }) => !pattern.startsWith('!'))) return undefined;
  return { description: 'is missing', hint: 'Commit the script, or correct its path.' };
}

/** `content` is undefined in a sparse checkout. */
function findLineEndingDefect(
  { path, isDirect }: GuardScript,
  content: string | undefined,
  indexed: IndexedFile | undefined,
): Defect | undefined {
  if (!isShellScript(path, isDirect ? (content ?? '#!') : undefined)) return undefined;
  const attributes = indexed?.lineEndingAttributes;
  const attributeHint = 'Give it "text eol=lf" in .gitattributes';
  const isBroken = content === undefined ? indexed?.hasCrlf : needsNormalization(path, content);
  if (isBroken || attributes?.includes('eol=crlf'))
    return {
      description: 'has CRLF line endings or a byte order mark',
      hint: `${attributeHint}, and save it with LF and no byte order mark.`,
    };
  if (attributes === undefined || /eol=lf|-text/.test(attributes)) return undefined;
  return { description: 'gets CRLF in a clone with core.autocrlf', hint: `${attributeHint}.`, severity: 'warning' };
}
