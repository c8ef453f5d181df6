import { isCommitId } from '../../util/text.ts';
import { findPathError, normalizeUnicode } from '../names.ts';

export interface GitAddress {
  /** The normalized address. It is the key of the pin, and the name in messages. */
  canonical: string;
  /** The URL that is passed to git. */
  url: string;
  /** The host name for messages. */
  host: string;
  /** A branch, tag or commit. Undefined means the remote's default branch. */
  ref: string | undefined;
  /** The included directory, without leading or trailing slashes. Empty for the whole repository. */
  path: string;
  /** The name of an entry in the marketplace at `path`. */
  plugin?: string;
}

/** Neither property quotes the URL, which may contain a secret. */
export interface AddressError {
  message: string;
  hint: string;
}

type Selection = Pick<GitAddress, 'ref' | 'path' | 'plugin'>;
type Repository = Omit<GitAddress, keyof Selection>;

const MAX_ADDRESS_LENGTH = 2000;
const SHORTHAND_HOSTS: Record<string, string> = {
  github: 'github.com',
  gitlab: 'gitlab.com',
  bitbucket: 'bitbucket.org',
};
const SCHEMES = ['git+https', 'git+http', 'git+ssh', 'git+file', 'git'];
const GIT_ADDRESS = /^(?:(github|gitlab|bitbucket|git\+\w+)\s*:\s*|(git|https?|ssh):(?=\/\/)|git@(?=[\w.-]+:))(.*)$/is;
const SERVER_AND_PATH = /^(?:(\w[\w.+~-]*)@)?(\w[\w.-]*|\[[\da-f:.]+\])(?::(\d+)(?=\/))?([:/])(.+)$/i;
const INVALID_REF = /^[-+/]|[^!-~\u00a1-\uffff]|[~^:?*[\\]|\.\.|@\{|\/\/|(^|\/)\.|(\.lock|[./])$|^@$/;
const SYNTAX_HINT =
  'Write github:owner/repo, git+https://host/path or git+ssh://git@host/path, optionally followed by #ref.';

/** Parses a git include in the syntax of npm and pnpm. Returns undefined if `input` is another kind of include. */
export function parseGitAddress(input: string): GitAddress | AddressError | undefined {
  const [match, prefixScheme, urlScheme, rest = ''] = GIT_ADDRESS.exec(input.trim()) ?? [];
  if (!match) return undefined;
  if (match.length > MAX_ADDRESS_LENGTH)
    return { message: `This address is longer than ${MAX_ADDRESS_LENGTH} characters.`, hint: SYNTAX_HINT };
  if (redactCredentials(match) !== match) {
    return {
      message: 'This URL contains a password, a token or a login name.',
      hint: 'Remove it, and authenticate with a git credential helper or SSH. Revoke the secret if it was shared.',
    };
  }
  const [target = '', ...fragments] = rest.split('#');
  const repository = parseRepository((prefixScheme ?? urlScheme ?? '').toLowerCase(), target.trim());
  if ('message' in repository) return repository;
  const selection = parseFragment(fragments.join('#'));
  if ('message' in selection) return selection;
  return { ...repository, ...selection, canonical: formatGitAddress(repository.canonical, selection) };
}

/** Appends the fragment for `ref`, `path` and `plugin` to `repository`, which is an address without a fragment. */
export function formatGitAddress(repository: string, { ref, path, plugin }: Selection): string {
  const fragment = [ref, path && `path:/${path}`, plugin && `plugin:${plugin}`].filter(Boolean).join('&');
  return fragment ? `${repository}#${fragment}` : repository;
}

/**
 * Redacts the user information and query of each URL in `text`. A user name alone is retained for SSH, but not for
 * HTTP, where it may be a token.
 */
export function redactCredentials(text: string): string {
  return text
    .replace(/(https?:\s*\/\/)(?:[^\s/#]*|[^\s/:[]*:(?!\d+\/)\S*)@/gi, '$1***@')
    .replace(/((?:ssh|git):\s*\/\/)[^\s/@:[]*:(?!\d+\/)[^\s#]*@/gi, '$1***@')
    .replace(/((?:github|gitlab|bitbucket):\s*)[^\s/#]*@/gi, '$1***@')
    .replace(/(https?:\s*\/\/[^\s?#]*\?)[^\s#']+/gi, '$1***');
}

function parseRepository(scheme: string, target: string): Repository | AddressError {
  const malformed = { message: 'This is not the address of a git repository.', hint: SYNTAX_HINT };
  if (/^(\/\/)?([^/@]*@)?([^/:]*:)?-/.test(target))
    return { message: 'A part of this URL starts with "-".', hint: SYNTAX_HINT };
  if (/[^ -~\u00a0-\uffff]/.test(target)) return malformed;
  const host = SHORTHAND_HOSTS[scheme];
  if (host) {
    const name = target.replace(/(\.git)?\/?$/, '');
    const namePattern = scheme === 'gitlab' ? /^[\w.-]+(\/[\w.-]+)+$/ : /^[\w.-]+\/[\w.-]+$/;
    if (!namePattern.test(name) || /(^|\/)\.\.?(\/|$)/.test(name)) {
      return {
        ...malformed,
        hint: `Write ${scheme}:owner/repo, or ${scheme}:owner/repo#path:/directory for a directory.`,
      };
    }
    return { canonical: `${scheme}:${name}`, url: `https://${host}/${name}.git`, host };
  }
  if (!SCHEMES.includes(scheme) || !target.startsWith('//')) return malformed;
  const protocol = scheme.replace('git+', '');
  const location = target.slice(2).replace(/\/$/, '');
  if (protocol === 'file') {
    const path = location.replaceAll('\\', '/').replace(/^(?=[a-z]:\/)/i, '/');
    if (!path.startsWith('/')) return { ...malformed, hint: 'Write an absolute path: git+file:///srv/policy.git.' };
    return { canonical: `${scheme}://${path}`, url: `file://${path}`, host: 'this machine' };
  }
  const [, user, name, port, separator, path] = SERVER_AND_PATH.exec(location) ?? [];
  if (!name || location.includes(' ') || (protocol !== 'ssh' && (user || separator === ':'))) return malformed;
  // Git parses "word::" as the name of a remote helper.
  if (path?.startsWith(':')) return malformed;
  const server = name.toLowerCase() + (port ? `:${port}` : '');
  const normalizedLocation = `${user ? `${user}@` : ''}${server}${separator}${path}`;
  // A path after a colon is relative to the home directory, which only git's scp-like syntax can express.
  const url =
    separator === ':' && !path?.startsWith('/')
      ? normalizedLocation
      : `${protocol}://${normalizedLocation.replace(/:\/+/, '/')}`;
  return { canonical: `${scheme}://${normalizedLocation}`, url, host: server };
}

function parseFragment(fragment: string): Selection | AddressError {
  const parts = fragment.split(/&|::/).flatMap((part) => part.trim() || []);
  const [directory = '', ...otherDirectories] = parts.filter((part) => /^path:/i.test(part));
  const [plugin, ...otherPlugins] = parts.flatMap((part) => /^plugin:\s*(.*)$/is.exec(part)?.[1] ?? []);
  const [ref, ...otherRefs] = parts.filter((part) => !/^(path|plugin):/i.test(part));
  if (parts.some((part) => /^semver:/i.test(part))) {
    return { message: 'A range of versions (semver:) is not supported.', hint: 'Name a tag, a branch or a commit.' };
  }
  const hint = 'Write #v2, #path:/skills/pdf or #v2&path:/skills/pdf.';
  if (otherDirectories.length + otherRefs.length > 0) return { message: 'This names more than one ref or path.', hint };
  if (otherPlugins.length > 0 || !/^\w[\w.-]*$/.test(plugin ?? '_'))
    return { message: 'What follows "plugin:" is not the name of one plugin.', hint: 'Write #plugin:name.' };
  if (ref?.startsWith('-')) return { message: 'A ref cannot start with "-".', hint };
  if (ref && INVALID_REF.test(ref)) return { message: 'What follows "#" is not a valid branch, tag or commit.', hint };
  const segments = normalizeUnicode(directory.slice('path:'.length).trim()).split(/[/\\]/);
  const path = segments.filter((name) => name !== '' && name !== '.').join('/');
  const pathError = path && findPathError(path);
  if (pathError)
    return {
      message: `The path ${pathError}.`,
      hint: 'Name a directory relative to the repository root: path:/skills/pdf.',
    };
  return { ref: ref && isCommitId(ref.toLowerCase()) ? ref.toLowerCase() : ref, path, ...(plugin && { plugin }) };
}
