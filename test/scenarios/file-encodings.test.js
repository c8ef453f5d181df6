import { describe, expect, test } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const SETTINGS_PATH = '.claude/settings.local.json';
const SOURCES = {
  [SOURCE_PATH]: `# Ours\n[options]\ndefault = café\n[include]\nmore.aictx\n[base]\nOurs.\n\`\`\`\n[ini]\n\`\`\`
[profile:café]\nextends = debug\n[skill:café:menu]\nRead it.\n[mcp:a]\n{"command": "a"}\n[settings]\nenv:\n  A: b\n`,
  'more.aictx': '[command:debug:résumé]\n---\ndescription: Sum up\n---\nGo.\n',
  'api/.context.aictx': '[debug]\nDig.\n',
  '.context.local.aictx': '[base]\nMine.\n',
};
const ENCODING_VARIANTS = {
  'CRLF line endings': (text) => text.replaceAll('\n', '\r\n'),
  'mixed line endings': (text) => text.replaceAll(']\n', ']\r\n'),
  'a byte order mark': (text) => `\uFEFF${text}`,
  'no final newline': (text) => text.trimEnd(),
  'blank lines at both ends': (text) => `\n \n${text}\t\n\n`,
};
const SYNTAX_VARIANTS = {
  'carriage returns alone': (text) => text.replaceAll('\n', '\r'),
  'NFD accents': (text) => text.normalize('NFD'),
  'uppercase keywords': (text) =>
    text.replace(/(?<=^\[)(?!ini)\w+|café|debug|default|extends/gm, (word) => word.toUpperCase()),
  'extra whitespace': (text) =>
    text.replace(/^\[(?!ini)(.*)\]$/gm, (_, header) => ` [ ${header.replaceAll(':', ' : ')}\u00a0]\t`),
  'options with colons, quotes and comments': (text) =>
    text.replace(/ = (.*)/g, ': "$1"').replace('"debug"', 'debug ; why'),
};

function deployVariant(transform = (text) => text) {
  const sandbox = createSandbox();
  sandbox.write(Object.fromEntries(Object.entries(SOURCES).map(([path, text]) => [path, transform(text)])));
  expect(sandbox.runCliChecked('deploy').stderr).toBe('');
  return Object.entries(sandbox.readTree()).filter(([path]) => !(path in SOURCES));
}

describe('file encodings', () => {
  test('every encoding and syntax variant of the sources generates the same outputs', () => {
    const expectedOutputs = deployVariant();
    expect(expectedOutputs.map(([path]) => path)).toContain('.claude/commands/résumé.md');
    for (const [variantName, transform] of Object.entries({ ...ENCODING_VARIANTS, ...SYNTAX_VARIANTS }))
      expect(deployVariant(transform), variantName).toEqual(expectedOutputs);
  });

  test.each(Object.entries(ENCODING_VARIANTS))(
    'unmanaged files with %s are restored byte for byte after a profile is removed',
    (_, transform) => {
      const sandbox = createSandbox({
        [SOURCE_PATH]:
          '[base]\nOurs.\n[debug]\nDig.\n[mcp:debug:a]\ncommand: a\n[settings:debug]\npermissions: {allow: [Grep]}\n',
        '.gitignore': '.mcp.json\n',
      });
      sandbox.write({
        'CLAUDE.md': transform('# Unmanaged [text]\nCafé.\n'),
        'CLAUDE.local.md': transform('Call me [Sam]\nPlease.\n'),
        '.mcp.json': transform('{\n\t"mcpServers": {\n\t},\n\t"other": [1.0]\n}\n'),
        [SETTINGS_PATH]: transform('{\n    "permissions": {\n        "allow": [ "Read" ]\n    }\n}\n'),
      });
      const { [SOURCE_PATH]: _source, ...before } = sandbox.readTree();
      sandbox.runCliChecked('deploy', 'debug');
      expect(JSON.parse(sandbox.read(SETTINGS_PATH).trim()).permissions.allow).toEqual(['Read', 'Grep']);
      expect(JSON.parse(sandbox.read('.mcp.json').trim()).mcpServers).toEqual({ a: { command: 'a' } });
      sandbox.write({ [SOURCE_PATH]: '' });
      sandbox.runCliChecked('deploy', 'base');
      expect(sandbox.readTree()).toEqual({ ...before, [SOURCE_PATH]: '' });
    },
  );

  test('a file with an unsupported encoding or invalid syntax is refused with the cause', () => {
    const encodeUtf16 = (text) => Buffer.from(`\uFEFF${text}`, 'utf16le');
    const sandbox = createSandbox({ [SOURCE_PATH]: '[base]\nOurs.\n[settings]\nmodel: opus\n' });
    sandbox.write({ 'CLAUDE.md': encodeUtf16('Unmanaged.'), [SETTINGS_PATH]: '{\n  "env": {},\n}\n' });
    const { code, stderr } = sandbox.runCli('deploy');
    expect(code).toBe(1);
    expect(stderr).toMatch(/CLAUDE\.md is not UTF-8/);
    expect(stderr).toMatch(/not valid JSON\s+on\s+line\s+3/);
    sandbox.write({ [SOURCE_PATH]: encodeUtf16('[base]\n') });
    expect(sandbox.runCli('deploy').stderr).toMatch(/aictx:1:1: error: .*not UTF-8.*Save it as UTF-8/s);
  });

  test('hook scripts have LF and no byte order mark in a clone with core.autocrlf', () => {
    const script = '#!/bin/sh\nexit 2\n';
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[options]\ncommit = all\n',
      '.hatrack/base/hooks/team.sh': script,
      '.hatrack/debug/hooks/personal.sh': script,
      '.hatrack/debug/hooks/bom.sh': `\uFEFF${script}`,
    });
    sandbox.runCliChecked('deploy');
    sandbox.commit();
    sandbox.runGit('clone', '-q', '-c', 'core.autocrlf=true', '.', '../clone');
    const clone = sandbox.inDirectory('../clone');

    clone.runCliChecked('deploy', 'debug');

    expect(clone.read('.claude/hooks/personal.sh')).toBe(script);
    expect(clone.read('.claude/hooks/bom.sh')).toBe(script);
    expect(clone.read('.claude/hooks/team.sh')).toBe(script);
    expect(clone.getGitStatus()).toBe('');
  });
});
