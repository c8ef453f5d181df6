import { isObject, type KeyPath } from './json.ts';

/** The location and kind of a secret. It never contains the value. */
export interface Secret {
  path: KeyPath;
  kind: string;
}

// Every pattern in this file runs in linear time: each repetition is bounded, ends its pattern, or has only one
// possible start in a run of matching characters.
const TOKEN_PATTERNS: [kind: string, pattern: RegExp][] = [
  ['GitHub token', /\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})/g],
  ['GitLab token', /\bglpat-[\w-]{20,}/g],
  ['Anthropic key', /\bsk-ant-[\w-]{20,}/g],
  ['OpenAI key', /(?<![\w-])sk-(?:(?:proj|svcacct|admin)-[\w-]{20,}|[A-Za-z0-9]{32,})/g],
  ['AWS access key', /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/g],
  ['Google API key', /\bAIza[\w-]{35}/g],
  ['Slack token', /\b(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{10,}/g],
  ['Slack webhook', /hooks\.slack\.com\/services\/T[A-Z0-9]{6,14}\/B[A-Z0-9]{6,14}\/[A-Za-z0-9]{20,}/g],
  ['Stripe key', /\b[sr]k_(?:live|test)_[A-Za-z0-9]{20,}/g],
  ['npm token', /\bnpm_[A-Za-z0-9]{36,}/g],
  ['PyPI token', /\bpypi-AgE[\w-]{40,}/g],
  ['Hugging Face token', /\bhf_[A-Za-z0-9]{30,}/g],
  ['Linear key', /\blin_api_[A-Za-z0-9]{30,}/g],
  ['Notion token', /\bntn_[A-Za-z0-9]{30,}/g],
  ['Sentry token', /\bsntry[su]_[\w+/=]{30,}/g],
  ['Supabase token', /\bsbp_[a-f0-9]{40}/g],
  ['JSON web token', /(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}/g],
  ['private key', /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----/g],
];

/** Matches the suffix of a name whose value is a secret. It does not match TOKEN_FILE, apiKeyHelper or MAX_TOKENS. */
const SECRET_NAME =
  /(?:token|secret|passw(?:or)?d|passphrase|(?:api|access|secret|private|license|subscription|auth|app|encryption|signing|master|admin|role|account)_?key|(?:^|_)(?:authorization|pass|pat)|_pwd)$/;
/** Names whose value may be a method (`--auth browser`). Such a value is a secret only if it contains a digit. */
const AMBIGUOUS_NAME = /(?:^|_)(?:auth|cookie|credentials?)$/;
const URL_ONLY_NAMES = ['key', 'sig', 'signature'];
const PLACEHOLDER =
  /^<.*>$|^\[.*\]$|^\{.*\}$|^%\w+%$|x{4}|\*{3}|\.{3}|…|example|placeholder|change.?me|redacted|dummy|(?:^|[\W_])(?:your|replace|insert|todo|fake|here)(?:[\W_]|$)/i;
const NON_SECRET_VALUE =
  /^(?:true|false|yes|no|on|off|none|null|test|auto|required|optional|enabled|disabled|oauth2?|bearer|basic|(?:my[-_]?)?(?:pass|password|secret|token|key|api[-_]?key)|[\d.]+)$/i;
const PATH = /^(?:~|\.{1,2})?[/\\][\w .@~\\/-]*$|^[a-z]:[/\\]|\.(?:json|pem|key|txt|env|ya?ml|sh)$/i;
const VARIABLE_NAME = /^[A-Z]+(?:_[A-Z][A-Z0-9]*)+$/;

/** Returns the kind of each well-known token or private key in `text`, in order of occurrence. */
export function findSecretsInText(text: string): string[] {
  return TOKEN_PATTERNS.flatMap(([kind, pattern]) =>
    [...text.matchAll(pattern)].filter(([token]) => !isSampleToken(token)).map(({ index }) => ({ kind, index })),
  )
    .sort((a, b) => a.index - b.index)
    .map(({ kind }) => kind);
}

/** Returns the literal secrets in a server, a hook or settings, at most one per string. */
export function findSecrets(value: unknown): Secret[] {
  return collectSecrets([], value, '');
}

function collectSecrets(path: KeyPath, value: unknown, name: string): Secret[] {
  if (Array.isArray(value))
    return value.flatMap((item, index) => collectSecrets([...path, index], item, parseOptionName(value[index - 1])));
  if (isObject(value)) {
    return Object.entries(value).flatMap(([key, member]) => {
      // The key path of any descendant would disclose the secret in `key`.
      const [kind] = findSecretsInText(key);
      return kind ? [{ path, kind }] : collectSecrets([...path, key], member, key);
    });
  }
  if (typeof value !== 'string') return [];
  // A permission rule quotes commands in order to match them, so only well-known tokens are reported in it.
  const kind = path[0] === 'permissions' ? findSecretsInText(value)[0] : classifySecret(value, name);
  return kind ? [{ path, kind }] : [];
}

function classifySecret(value: string, name: string): string | undefined {
  const [tokenKind] = findSecretsInText(value);
  if (tokenKind) return tokenKind;
  if (isSecretAssignment(name, value)) return 'credential';
  for (const [, variable = '', fallback = ''] of value.matchAll(/\$\{(\w+):?-([^${}]*)\}/g)) {
    if (isSecretAssignment(variable, fallback)) return 'credential';
  }
  return classifyUrlSecret(value) ?? (hasSecretArgument(value) ? 'credential' : undefined);
}

function classifyUrlSecret(text: string): string | undefined {
  for (const [, password = ''] of text.matchAll(/:\/\/[^\s/:@]*:(?!-)([^\s/@]+)@/g)) {
    if (isLiteral(password)) return 'password in a URL';
  }
  for (const [, name = '', value = ''] of text.matchAll(/[?&]([\w-]+)=([^\s&#"']+)/g)) {
    if (URL_ONLY_NAMES.includes(name) ? isLiteral(value) : isSecretAssignment(name, value)) return 'key in a URL';
  }
  return undefined;
}

/** Whether the command `line` contains `--token x`, `--api-key=x`, `TOKEN=x` or `Authorization: Bearer x`. */
function hasSecretArgument(line: string): boolean {
  const words = line
    .replace(/=["']/g, '=')
    .replace(/:(?=(?:bearer|basic|token) )/gi, ': ')
    .split(/[\s"';]+/);
  return words.some((word, index) => {
    const [, name = '', separator, inlineValue = ''] = /^([\w.-]+)([=:]?)(.*)$/.exec(word) ?? [];
    if (separator === '=' || (separator === ':' && inlineValue)) return isSecretAssignment(name, inlineValue);
    const [next = '', afterNext = ''] = words.slice(index + 1, index + 3);
    if (parseOptionName(word)) return !/^[|&<>]/.test(next) && isSecretAssignment(name, next);
    if (separator !== ':') return false;
    if (/^(?:bearer|basic|token)$/i.test(next)) return isSecretAssignment(name, afterNext);
    // Prose also contains colons ("the password: ask Ann"), so a value without a scheme must contain a digit.
    return /\d/.test(next) && isSecretAssignment(name, next);
  });
}

/** Returns `argument` if it is an option that can take the next argument as its value, otherwise ''. */
function parseOptionName(argument: unknown): string {
  return typeof argument === 'string' && /^--?[\w-]+$/.test(argument) && !argument.startsWith('--no-') ? argument : '';
}

function isSecretAssignment(name: string, value: string): boolean {
  const words = name
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .toLowerCase()
    .replace(/\W/g, '_');
  const hasSecretName = SECRET_NAME.test(words) || (AMBIGUOUS_NAME.test(words) && /\d/.test(value));
  const isNextOption = name.startsWith('-') && value.startsWith('-');
  return hasSecretName && !isNextOption && isLiteral(value);
}

function isLiteral(value: string): boolean {
  const expanded = value.replace(/\$\{\w+:?-([^${}]*)\}/g, '$1');
  const credential = expanded.replace(/^(?:bearer|basic|token)(?: +|$)/i, '').trim();
  const isReference = /\$[{(]|(?:^|[\s:=])\$[A-Za-z_]|`|^\w+:\/\//.test(credential);
  return (
    credential !== '' &&
    !isReference &&
    ![PLACEHOLDER, NON_SECRET_VALUE, PATH, VARIABLE_NAME].some((pattern) => pattern.test(credential))
  );
}

/** Whether `token` is a placeholder from documentation. */
function isSampleToken(token: string): boolean {
  return /x{8}|0{12}|example|your[-_]/i.test(token);
}
