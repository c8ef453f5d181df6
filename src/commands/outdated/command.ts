import { readPins } from '../../deploy/source-writes.ts';
import { listRemoteRefs } from '../../includes/git/remote-refs.ts';
import { formatPatchLabel, getPatchDirectory, listPatchFiles } from '../../includes/patch-files.ts';
import { loadSource } from '../../load/load-source.ts';
import { assertHasSource } from '../../load/load-valid-source.ts';
import { discoverFiles } from '../../project/discover.ts';
import { openProject } from '../../project/open-project.ts';
import { hasUserSource } from '../../project/source-locations.ts';
import type { PinnableInclude } from '../../reader/read-source.ts';
import { formatPosition, SourceError } from '../../source/problems.ts';
import type { Project } from '../../state/project.ts';
import { createFetchOptions } from '../../terminal/fetching.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { createJsonOutput } from '../../terminal/json.ts';
import { color, escapeControlCharacters, formatRow } from '../../terminal/style.ts';
import { resolveUserRoot } from '../../terminal/user-root.ts';
import { Refusal } from '../../util/errors.ts';
import { formatRootFlag, isCommitId, quoteShellWord } from '../../util/text.ts';
import { comparePin, type PinStatus } from './compare-pin.ts';

interface OutdatedIncludeJson {
  include: string;
  file: string;
  line: number;
  status: PinStatus | 'unreachable';
  pinnedCommit: string | null;
  remoteCommit: string | null;
  newerTag: string | null;
  error: string | null;
  patches: string[];
}

interface OutdatedJson {
  includes: OutdatedIncludeJson[];
}

type GitInclude = Extract<PinnableInclude, { address: unknown }>;
/** Keyed by transport policy, URL and ref, so that lines that differ only in their path share one query. */
type RemoteRefsCache = Map<string, Promise<Map<string, string>>>;

export async function run(originalInvocation: Invocation): Promise<CommandResult> {
  const { root } = hasUserSource() ? resolveUserRoot(originalInvocation) : originalInvocation;
  const project = openProject(root);
  const gitIncludes = listGitIncludes(project);
  const cache: RemoteRefsCache = new Map();
  const includes: OutdatedIncludeJson[] = [];
  // Sequential, because git may prompt for credentials.
  for (const include of gitIncludes) {
    const result = await checkInclude(project, include, cache);
    if (result.status !== 'current' || result.newerTag) includes.push(result);
  }
  const summary = gitIncludes.length > 0 ? 'The git includes are up to date' : 'There is no git include';
  return {
    data: createJsonOutput<OutdatedJson>({ includes }),
    lines:
      includes.length > 0
        ? includes.flatMap((include) => formatInclude(include, originalInvocation.root))
        : [color.bold(summary)],
    exitCode: includes.length > 0 ? 1 : 0,
  };
}

/** Lists each line once. The includes of a fetched source are omitted, because only its maintainers can update them. */
function listGitIncludes(project: Project): GitInclude[] {
  assertHasSource(project);
  const source = loadSource(project, discoverFiles(project), { skipsGitIncludes: true, skipsPinChecks: true });
  // An invalid line is missing from `pinnableIncludes`, and must not pass for an up-to-date one.
  if (source.problems.some(({ severity }) => severity === 'error')) throw new SourceError(source.problems);
  const includes = source.pinnableIncludes.filter((include) => 'address' in include);
  return [...new Map(includes.map((include) => [include.pinsPath + formatPosition(include.line), include])).values()];
}

async function checkInclude(
  { root }: Project,
  include: GitInclude,
  cache: RemoteRefsCache,
): Promise<OutdatedIncludeJson> {
  const { name, line, address, pinsPath, isFromTeam } = include;
  const pinnedCommit = readPins(pinsPath).git.get(name)?.commit;
  const ref = address.ref ?? 'HEAD';
  const patchPaths = listPatchFiles(getPatchDirectory(include)).values();
  const patches = [...patchPaths].map((path) => formatPatchLabel(root, path));
  const identity = {
    include: name,
    file: line.file.label,
    line: line.line,
    pinnedCommit: pinnedCommit ?? null,
    patches,
  };
  try {
    const remoteRefs = isCommitId(ref)
      ? new Map()
      : await cache.getOrInsertComputed(JSON.stringify([isFromTeam, address.url, ref]), () =>
          listRemoteRefs(address, createFetchOptions(isFromTeam)),
        );
    const { status, remoteCommit = null, newerTag = null } = comparePin(ref, pinnedCommit, remoteRefs);
    return { ...identity, status, remoteCommit, newerTag, error: null };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const message = [error.message, ...error.ways].join(' ');
    return { ...identity, status: 'unreachable', remoteCommit: null, newerTag: null, error: message };
  }
}

function formatInclude(result: OutdatedIncludeJson, root: string | undefined): string[] {
  const { include, file, line, status, newerTag } = result;
  const toFlag = newerTag ? ` --to ${quoteShellWord(newerTag)}` : '';
  const canUpdate = newerTag || (status !== 'missing' && status !== 'unreachable');
  const command = `hatrack update ${quoteShellWord(include)}${toFlag}${formatRootFlag(root)}`;
  return [
    color.bold(escapeControlCharacters(`${include} (${file}:${line})`)),
    ...(status === 'current' ? [] : formatRow('pin', describeStatus(status, result), color.yellow)),
    ...(newerTag ? formatRow('newer', newerTag, color.yellow) : []),
    ...result.patches.flatMap((label) => formatRow('patch', label)),
    ...(canUpdate ? [escapeControlCharacters(`  Run: ${command}`)] : []),
  ];
}

function describeStatus(
  status: Exclude<OutdatedIncludeJson['status'], 'current'>,
  { pinnedCommit, remoteCommit, error }: OutdatedIncludeJson,
): string {
  const [pinned, remote] = [pinnedCommit, remoteCommit].map((commit) => commit?.slice(0, 12));
  return {
    moved: `${pinned}, but the branch has moved to ${remote}`,
    mismatch: remote
      ? `${pinned}, but the tag is at ${remote}: the tag was moved, or the pin was edited`
      : `${pinned}, which is not the commit that the line names`,
    missing: 'The remote has no such branch or tag',
    unpinned: 'The line has no pin',
    unreachable: `Not checked. ${error}`,
  }[status];
}
