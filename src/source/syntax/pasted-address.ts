import { posix } from 'node:path';

const HOST_SHORTHANDS: Record<string, string> = {
  'github.com': 'github',
  'gitlab.com': 'gitlab',
  'bitbucket.org': 'bitbucket',
};
const WEB_URL = /^(?:(https?):\/\/|(?=(?:www\.)?(?:github|gitlab)\.com\/))([^/@\s]+)\/([^?#]*)(\?[^#]*)?(?:#(.*))?$/i;
const GITHUB_PAGE = /^([^/]+\/[^/]+)\/(tree|blob)\/(.+)$/;
const GITLAB_PAGE = /^(.+?)\/-\/(tree|blob)\/(.+)$/;
const SCP_ADDRESS = /^\w[\w.+~-]*@[\w.-]+:/;
const OWNER_AND_REPOSITORY = /^[a-z\d][a-z\d-]*\/[\w.-]+(#.*)?$/i;
/** The most segments of a page URL that are tried as a ref. Each attempt contacts the remote. */
const MAX_REF_SEGMENTS = 4;

/**
 * Converts a URL or an scp-style address to include specifiers, and returns none for other `input`. The URL of a page
 * does not show where its ref ends and its path starts, so it gives one candidate for each split, shortest ref first.
 */
export function convertPastedAddress(input: string): string[] {
  if (SCP_ADDRESS.test(input)) return [`git+ssh://${input}`];
  const [, protocol = 'https', server, urlPath = '', query, anchor] = WEB_URL.exec(input) ?? [];
  if (!server) return /^(https?|ssh|file):\/\//i.test(input) ? [`git+${input}`] : [];
  const shorthand = HOST_SHORTHANDS[server.toLowerCase().replace(/^www\./, '')];
  const prefix = shorthand ? `${shorthand}:` : `git+${protocol}://${server}/`;
  const path = urlPath.replace(/\/+$/, '');
  const [, repository, view, refAndPath] =
    GITLAB_PAGE.exec(path) ?? (shorthand === 'gitlab' ? null : GITHUB_PAGE.exec(path)) ?? [];
  if (!refAndPath) {
    // On another host, a query may be a token. It is retained so that `parseGitAddress` rejects it.
    if (query && !shorthand) return [`git+${input}`];
    const isRef = anchor && !query && anchor !== 'readme';
    return [prefix + path + (isRef ? `#${anchor}` : '')];
  }
  const segments = refAndPath.split('/').map(decodeSegment);
  if (view === 'blob' && segments.length > 1) segments.pop();
  if (segments.at(-1) === '.claude-plugin') segments.pop();
  return segments.slice(0, MAX_REF_SEGMENTS).map((_, index) => {
    const ref = segments.slice(0, index + 1).join('/');
    return `${prefix}${repository}#${ref}&path:${posix.join('/', ...segments.slice(index + 1))}`;
  });
}

/** Converts a GitHub `owner/repo`, with an optional fragment, to an include specifier. */
export function convertRepositoryName(input: string): string | undefined {
  return OWNER_AND_REPOSITORY.test(input) ? `github:${input}` : undefined;
}

/** Converts the remote of a marketplace or a plugin, as the client stores it, to the specifier of a repository. */
export function convertRemote(remote: string): string {
  return convertPastedAddress(remote)[0] ?? convertRepositoryName(remote) ?? remote;
}

function decodeSegment(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}
