import { GIT_ATTRIBUTES_PATH } from '../documents/markers.ts';
import { hasShebang, isShellScript } from '../documents/scripts.ts';
import { createHookDependencyTest } from '../guards/dependencies.ts';
import { listExecutedFiles } from '../guards/executed-files.ts';
import { getHookValues, listFrontmatterGuards } from '../guards/guards.ts';
import type { DesiredEntry } from '../ownership/entries.ts';
import { getGuardHooks } from '../source/guards.ts';
import { KINDS } from '../source/kinds.ts';
import type { Section } from '../source/model.ts';
import { toAnchoredPattern } from '../state/git-exclude-list.ts';
import { type Content, isLargeContent, toBytes } from '../util/content.ts';
import { HATRACK_DIRECTORY } from '../util/file-names.ts';

/** The part of an `ItemFile` that decides whether it can run. */
interface DeployedFile {
  /** Relative to `.claude/`. */
  path: string;
  body: Content;
  section: Section;
  executable?: boolean;
}

const SCRIPTS_DIRECTORY = `.claude/${KINDS.script.directory}/`;

/**
 * Sets `executable` on each of `files` that may be run without an interpreter: a hook script with a shebang, and a
 * script that a guard of `sections` needs. A hook whose script cannot run allows every call.
 */
export function markExecutableFiles<T extends DeployedFile>(files: T[], sections: Section[]): T[] {
  let isGuardScript: ((file: DeployedFile) => boolean) | undefined;
  return files.map((file) => {
    if (file.executable !== false || !canBeScript(file)) return file;
    const isHookScript = file.section.kind === 'script' && hasShebang(file.body);
    if (isHookScript) return { ...file, executable: true };
    isGuardScript ??= createGuardScriptTest(files, sections);
    return { ...file, executable: isGuardScript(file) };
  });
}

/**
 * Returns the `.gitattributes` block that makes git check out the team's scripts with LF, whatever `core.autocrlf` is.
 * `sections` are the team's. With `isCommitEnabled`, the block also covers unmanaged scripts that their guards run.
 */
export function compileGitAttributes(
  teamFiles: DeployedFile[],
  sections: Section[],
  isCommitEnabled: boolean,
): DesiredEntry[] {
  const scripts = teamFiles.filter(canBeScript);
  if (scripts.length === 0 && !isCommitEnabled) return [];
  const isGuardScript = createGuardScriptTest(teamFiles, sections);
  const executedFiles = isCommitEnabled
    ? sections.flatMap(getGuardHooks).flatMap((hook) => listExecutedFiles(hook))
    : [];
  const paths = [
    ...scripts
      .filter((file) => file.section.kind === 'script' || isGuardScript(file))
      .map(({ path }) => `.claude/${path}`),
    ...executedFiles.filter(({ path, isDirect }) => isDirect || isShellScript(path, undefined)).map(({ path }) => path),
  ];
  const lines = [...new Set(paths.flatMap(listAttributePatterns))]
    .sort()
    .map((pattern) => `${pattern} text=auto eol=lf`);
  if (lines.length === 0) return [];
  const selector = { type: 'block', id: 'scripts' } as const;
  return [{ layer: 'project', path: GIT_ATTRIBUTES_PATH, selector, body: lines.join('\n') }];
}

/** A script may read the files beside it, so the patterns cover the whole directory of hooks or of a skill. */
function listAttributePatterns(path: string): string[] {
  if (path.startsWith(SCRIPTS_DIRECTORY))
    return [`/${SCRIPTS_DIRECTORY}**`, `/${HATRACK_DIRECTORY}/*/${KINDS.script.directory}/**`];
  const skillDirectory = /^\.claude\/skills\/[^/]+/.exec(path)?.[0];
  const pattern = skillDirectory ? `${toAnchoredPattern(skillDirectory)}/**` : toAnchoredPattern(path);
  return [/\s/.test(pattern) ? JSON.stringify(pattern) : pattern];
}

function canBeScript({ section: { kind }, path, body }: DeployedFile): boolean {
  const hasExtension = /\.[^/]*$/.test(path);
  return kind === 'script' || (kind === 'skill' && (!hasExtension || isShellScript(path, body)));
}

/** Returns a predicate for the `files` that a guard runs, or needs and that have a shebang. */
function createGuardScriptTest(files: DeployedFile[], sections: Section[]): (file: DeployedFile) => boolean {
  const itemGuards = files
    .filter(({ path, body }) => path.endsWith('.md') && !isLargeContent(body) && toBytes(body).includes('hooks'))
    .flatMap(({ body }) => listFrontmatterGuards(body));
  const hooks = [...sections.flatMap(getGuardHooks), ...getHookValues(itemGuards)];
  const executedFiles = hooks.flatMap((hook) => listExecutedFiles(hook));
  const executedPaths = new Set(executedFiles.map(({ path }) => path));
  const scripts = files
    .filter(({ section }) => section.kind === 'script')
    .map(({ section, body }) => ({ name: section.name, read: () => body }));
  const isDependency = createHookDependencyTest(hooks, scripts);
  return ({ section, path, body }) =>
    executedPaths.has(`.claude/${path}`) || (hasShebang(body) && isDependency(section));
}
