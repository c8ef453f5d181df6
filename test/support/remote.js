// Git remotes on disk and on loopback.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { vi } from 'vitest';

/** A repository beside the sandbox's own, tagged `v1`. `address` is its line for `[include]`. */
export function createRemote(sandbox, files, { name = 'policy', init = [] } = {}) {
  const repository = sandbox.inDirectory(join(sandbox.scratch, 'remotes', name));
  repository.write(files);
  repository.runGit('init', '-q', '-b', 'main', ...init);
  repository.commit();
  repository.runGit('tag', '-a', '-m', 'v1', 'v1');
  return Object.assign(repository, {
    address: `git+${pathToFileURL(repository.root)}`,
    head: () => repository.runGit('rev-parse', 'HEAD').trim(),
  });
}

/** Points `branch` at a tree that git itself might refuse to make. A value is a text, `[mode, text]`, or an object for a directory. */
export function writeRawTree(repository, branch, tree) {
  const store = (type, input) =>
    repository.exec('git', ['hash-object', '-w', '--literally', '-t', type, '--stdin'], { input }).stdout.trim();
  const storeTree = (entries) => {
    const rows = Object.entries(entries).flatMap(([name, value]) => {
      const [mode, content] = Array.isArray(value) ? value : [typeof value === 'string' ? '100644' : '40000', value];
      const id = mode === '40000' ? storeTree(content) : mode === '160000' ? content : store('blob', content);
      return [Buffer.from(`${mode} ${name}\0`), Buffer.from(id, 'hex')];
    });
    return store('tree', Buffer.concat(rows));
  };
  repository.runGit('branch', '-f', branch, repository.runGit('commit-tree', '-m', 'forged', storeTree(tree)).trim());
}

const SERVERS = `
  const { spawn } = require('node:child_process');
  const { readFile } = require('node:fs');
  const { createServer: tcp } = require('node:net');
  const { createServer: http } = require('node:http');
  const [kind, base] = process.argv.slice(1);
  const daemon = (pauseMs) => tcp(async (socket) => {
    const git = spawn('git', ['daemon', '--inetd', '--export-all', '--log-destination=none', '--base-path=' + base]);
    for (const stream of [socket, git.stdin]) stream.on('error', () => {});
    socket.pipe(git.stdin);
    for await (const chunk of git.stdout) {
      for (let offset = 0; offset < chunk.length; offset += 8192) {
        socket.write(chunk.subarray(offset, offset + 8192));
        if (pauseMs) await new Promise((done) => setTimeout(done, pauseMs));
      }
    }
    socket.end();
  });
  const server = {
    git: () => daemon(0),
    slow: () => daemon(25),
    silent: () => tcp((socket) => {
      console.log('opened');
      socket.on('error', () => {}).on('close', () => console.log('closed')).resume();
    }),
    files: () => http(({ url }, reply) =>
      readFile(base + url.split('?')[0], (error, bytes) => reply.writeHead(error ? 404 : 200).end(bytes))),
    login: () => http((_, reply) => reply.writeHead(401, { 'WWW-Authenticate': 'Basic realm="git"' }).end()),
  }[kind]();
  server.listen(0, '127.0.0.1', () => console.log(server.address().port));
`;

/**
 * Serves the sandbox's remotes from another process until the test ends: as `git` or `slow` (git's own protocol), as
 * `files` (HTTP with no git behind it), as `silent` (never responds), or as `login` (always responds with 401).
 */
export async function startGitServer(sandbox, kind) {
  const { seen } = sandbox.start(process.execPath, ['-e', SERVERS, kind, join(sandbox.scratch, 'remotes')]);
  await vi.waitUntil(() => seen.stdout.includes('\n'), { timeout: 30_000, interval: 10 });
  return { host: `127.0.0.1:${Number.parseInt(seen.stdout, 10)}`, seen };
}
