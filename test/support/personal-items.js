import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createSandbox, SOURCE_PATH } from './sandbox.js';

export const TOKEN = `ghp_${'a1B2c3'.repeat(6)}`;
export const ITEM = `Publish with ${TOKEN}.\n`;
export const OUTPUT = '.claude/commands/publish.md';
export const IGNORE_FILE = '.hatrack.local/.gitignore';

/** A project with a committed base and a stored item in the profile `debug`. */
export function createProject(files = {}) {
  const sandbox = createSandbox({
    [SOURCE_PATH]: '[options]\ncommit = all\n\n[base]\nBuild with make.\n',
    '.hatrack/debug/commands/trace.md': 'Trace.\n',
    ...files,
  });
  sandbox.runCliChecked('deploy');
  sandbox.commit();
  return sandbox;
}

/** The files that hold `TOKEN` and that `git add -A` would stage. */
export function findVisibleTokens(sandbox) {
  const paths = sandbox.runGit('ls-files', '-z', '--cached', '--others', '--exclude-standard').split('\0').slice(0, -1);
  return paths.filter((path) => sandbox.has(path) && sandbox.read(path).includes(TOKEN));
}

/**
 * A project as 0.2.0 left it, on `debug`. The user imported the skill `release` and the command `publish` into base, each
 * with a token, and then moved `publish` to `debug`.
 */
export function restoreLegacyProject() {
  const sandbox = createSandbox();
  const text = readFileSync(join(import.meta.dirname, 'personal-items-0.2.0.json'), 'utf8');
  const { tracked, files } = JSON.parse(text.replaceAll('@ROOT@', sandbox.root).replaceAll('@TOKEN@', TOKEN));
  for (const [path, bytes] of Object.entries(files)) sandbox.write({ [path]: Buffer.from(bytes, 'latin1') });
  sandbox.runGit('add', '--', ...tracked);
  sandbox.runGit('commit', '-qm', 'base');
  return sandbox;
}
