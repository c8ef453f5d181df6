import { describe, expect, test } from 'vitest';
import { findSecrets, findSecretsInText } from '../../src/util/secrets.ts';

// Tokens are assembled at run time, so that secret scanners do not flag this file.
const createTokenText = (length) => 'q7Rw2Lp9Zk'.repeat(6).slice(0, length);
const secretValue = createTokenText(14);
const githubToken = ['ghp', createTokenText(36)].join('_');
const privateKey = ['-----BEGIN RSA', 'PRIVATE KEY-----'].join(' ');

describe('findSecrets', () => {
  test.each([
    [{ env: { ANY: githubToken } }, 'env.ANY'],
    [{ env: { [githubToken]: { password: secretValue } } }, 'env'],
    [{ env: { JIRA_TOKEN: secretValue } }, 'env.JIRA_TOKEN'],
    [{ env: { PGPASSWORD: 'sesame' } }, 'env.PGPASSWORD'],
    [{ env: { A: `\${API_KEY:-${secretValue}}` } }, 'env.A'],
    [{ apiKey: `\${A:-${secretValue}}` }, 'apiKey'],
    [{ headers: { Authorization: `Bearer ${secretValue}` } }, 'headers.Authorization'],
    [{ headers: { 'X-Api-Key': secretValue } }, 'headers.X-Api-Key'],
    [{ args: ['--token', secretValue] }, 'args.1'],
    [{ args: ['-v', `--api-key=${secretValue}`] }, 'args.1'],
    [{ args: ['-e', `DB_PASSWORD=${secretValue}`] }, 'args.1'],
    [{ args: ['--header', `Authorization:Bearer ${secretValue}`] }, 'args.1'],
    [{ args: [`postgres://me:${secretValue}@db.test/app`] }, 'args.0'],
    [{ url: `https://a.test/mcp?v=1&api_key=${secretValue}` }, 'url'],
    [{ url: `https://a.test/mcp?key=${secretValue}` }, 'url'],
    [[{ hooks: [{ command: `curl -H "Authorization: Bearer ${secretValue}" $URL` }] }], '0.hooks.0.command'],
    [{ command: `TOKEN="${secretValue}" notify` }, 'command'],
    [{ command: `notify --token ${secretValue}` }, 'command'],
    [{ permissions: { allow: [`Bash(gh auth ${githubToken})`] } }, 'permissions.allow.0'],
  ])('reports the path of secret %#, but not its value', (value, path) => {
    const secrets = findSecrets(value);
    expect(secrets.map((secret) => secret.path.join('.'))).toEqual([path]);
    expect(JSON.stringify(secrets)).not.toMatch(/q7Rw|sesame/);
  });

  test.each([
    ...['${TOKEN}', '$TOKEN', 'Bearer ${TOKEN}', '${TOKEN:-}', '${A:-${B}}', '$(gh auth token)', '%TOKEN%', ''],
    ...['<token>', 'your-token-here', 'YOUR_API_KEY', 'changeme', 'xxxxxxxx', ['ghp', 'x'.repeat(36)].join('_')],
    ...['/run/secrets/token', '~/.token', 'C:\\keys\\a', 'key.json', 'op://vault/item/field', '4096', 'true', 5, null],
  ])('ignores the placeholder or reference %j under a secret name', (TOKEN) =>
    expect(findSecrets({ env: { TOKEN } })).toEqual([]),
  );

  test.each([
    { env: { MAX_THINKING_TOKENS: 'many', TOKEN_FILE: 'token', PWD: 'app', SORT_KEY: 'name', BYPASS: 'cache' } },
    { args: ['--auth', 'browser', 'ssh://${USER:-me}@a.test'] },
    { apiKeyHelper: 'print-key', oauth: { clientId: secretValue } },
    { args: ['--token', '--verbose', '--no-auth', 'serve', '--token-file', 'a', '-e', 'GITHUB_TOKEN', 'image'] },
    { args: ['--header', 'Authorization:${AUTH}', '--header', 'Authorization:Bearer ${TOKEN}'] },
    { url: 'https://me:${PASSWORD}@a.test:8080/mcp?key=${KEY}&page=two' },
    { command: 'gh auth token | docker login --password-stdin; TOKEN= run "$TOKEN"' },
    { prompt: 'Refuse where the diff holds a password: explain why.' },
    { permissions: { deny: ['Bash(login --password hunter)'] } },
  ])('finds no secret in %j', (value) => expect(findSecrets(value)).toEqual([]));

  test.each([
    'a',
    ' ',
    '<',
    '/',
    '-',
    'eyJ-',
    'sk-',
    '://a:',
    '${a:-',
    '?a',
    '&a=',
    'token= ',
    '--token ',
    '-----BEGIN ',
  ])('finds a secret after a megabyte of %j', (fragment) => {
    const text = `${fragment.repeat(2 ** 20 / fragment.length)}\n!`;
    const secrets = findSecrets({ token: text, other: text, [text]: 'a', last: `${text} ${githubToken}` });
    expect(secrets.at(-1)).toEqual({ path: ['last'], kind: 'GitHub token' });
  });
});

describe('findSecretsInText', () => {
  test('returns the kind of each token, in order', () => {
    const awsKey = `AKIA${createTokenText(16).toUpperCase()}`;
    const text = `${privateKey}\n${githubToken}, ${awsKey}, ${githubToken} and ${['sk', 'ant', createTokenText(40)].join('-')}`;
    const kinds = ['private key', 'GitHub token', 'AWS access key', 'GitHub token', 'Anthropic key'];
    expect(findSecretsInText(text)).toEqual(kinds);
  });

  test('ignores prose that only resembles a secret', () => {
    expect(findSecretsInText('Set password=sesame, and mind the task-ant-colony-optimisation-notes.')).toEqual([]);
  });
});
