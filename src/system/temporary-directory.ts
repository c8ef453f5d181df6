import { mkdtempSync, realpathSync, rmSync } from 'node:fs';

/**
 * Creates an owner-only directory for a `using` declaration. Unlike `mkdtempDisposableSync`, it resolves symlinks in
 * `path` and retries the removal, which fails while a child process or a virus scanner still uses the directory.
 */
export function createTemporaryDirectory(prefix: string): Disposable & { path: string } {
  const path = realpathSync.native(mkdtempSync(prefix));
  return { path, [Symbol.dispose]: () => rmSync(path, { recursive: true, force: true, maxRetries: 5 }) };
}
