#!/usr/bin/env node
// Compiling the bundle takes longer than most commands do, so this launcher keeps a V8 code cache between runs.
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { Script } from 'node:vm';
import { getUsedCodePaths } from '../util/code-paths.ts';

/** A hash of the bundles, defined by the build. V8 itself compares only the source length. */
declare const BUILD_ID: string;
/** The commands that have a smaller bundle of their own, defined by the build. */
declare const SWITCH_COMMANDS: string[];

/** Stored as the space-separated `commands`, a newline, padding, `data`, and a checksum of all those. */
interface CodeCache {
  directory: string;
  /** The command name, and the optional code paths, of each run that has updated the cache. */
  commands: string[];
  data: Buffer;
}

/** V8 compiles a function on its first call, so the first runs of each command add to the cache. */
const MAX_UPDATES_PER_COMMAND = 2;
/** Invocations that must write no file, not even the cache: hatrack may be installed in the home directory or the project. */
const READ_ONLY_ARGUMENT = /^(check|diff|doctor|--short|--dry-?run)(=|$)/i;
const CHECKSUM_LENGTH = 20;
const MIN_NODE_MAJOR_VERSION = 26;

if (Number.parseInt(process.versions.node, 10) < MIN_NODE_MAJOR_VERSION) {
  console.error(`error: hatrack requires Node.js ${MIN_NODE_MAJOR_VERSION} or later, but found ${process.version}.`);
  process.exit(1);
}

const installDirectory = import.meta.dirname;
const args = process.argv.slice(2);
const command = /^-*[a-z]*/.exec(args[0] ?? '')?.[0] || 'none';
// Loading takes time in proportion to the sizes of the bundle and its cache.
const bundleName = SWITCH_COMMANDS.includes(command) ? 'switch' : 'all';
const bundlePath = `${installDirectory}/cli-${bundleName}.js`;
const cacheFileName = `cli-${BUILD_ID}-${bundleName}-${process.version}-${process.platform}-${process.arch}.cache`;

/** The cache directory if `installDirectory` is not writable. */
const userDirectory = findUserCacheDirectory();

// A shell prompt runs this command for each line. Its own bundle compiles faster than the cache loads.
if (args.join(' ') === 'status --short') require(`${installDirectory}/short-status.cjs`);
else if (command !== 'launch' || !require(`${installDirectory}/cached-launch.cjs`).tryCachedLaunch(args)) runBundle();

function runBundle(): void {
  const cache = (userDirectory && readCache(userDirectory)) || readCache(installDirectory);
  const script = new Script(readFileSync(bundlePath, 'latin1'), { filename: bundlePath, cachedData: cache?.data });
  const cachedCommands = cache && !script.cachedDataRejected ? cache.commands : [];
  if (!args.some((arg) => READ_ONLY_ARGUMENT.test(arg))) {
    process.once('exit', (exitCode) => {
      const runName = [command, ...getUsedCodePaths()].join('+');
      if (exitCode !== 0 || cachedCommands.filter((name) => name === runName).length >= MAX_UPDATES_PER_COMMAND) return;
      const commands = [...cachedCommands, runName];
      const isUserCache = cache && cache.directory !== installDirectory;
      if (!isUserCache && writeCache(installDirectory, script, commands)) return;
      if (userDirectory) writeCache(userDirectory, script, commands);
    });
  }
  // An explicit exit skips the disposal of the V8 heap.
  process.once('beforeExit', () => process.exit());
  script.runInThisContext()(require, installDirectory);
}

function findUserCacheDirectory(): string | undefined {
  const { XDG_CACHE_HOME, LOCALAPPDATA, HOME } = process.env;
  const cacheRoot = [XDG_CACHE_HOME, LOCALAPPDATA, HOME && `${HOME}/.cache`].find((path) => path && isAbsolute(path));
  return cacheRoot && `${cacheRoot}/hatrack`;
}

/** V8 copies cached data that does not start at a multiple of 8 bytes. */
function alignOffset(offset: number): number {
  return Math.ceil(offset / 8) * 8;
}

/** V8 executes corrupt cached data without verifying it. */
function computeChecksum(content: Buffer): Buffer {
  // Not a static import, which would load node:crypto even when there is no cache.
  return process.getBuiltinModule('node:crypto').hash('sha1', content, 'buffer');
}

/** Returns undefined if the cache in `directory` is missing, unreadable, corrupt or owned by another user. */
function readCache(directory: string): CodeCache | undefined {
  try {
    const path = `${directory}/${cacheFileName}`;
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile()) return undefined;
    // Under sudo, HOME may belong to another user, whose code must not run.
    if (directory !== installDirectory && stats.uid !== (process.getuid?.() ?? stats.uid)) return undefined;
    const bytes = readFileSync(path);
    const content = bytes.subarray(0, -CHECKSUM_LENGTH);
    if (!computeChecksum(content).equals(bytes.subarray(-CHECKSUM_LENGTH))) return undefined;
    const headerEnd = content.indexOf('\n');
    const commands = content.toString('latin1', 0, headerEnd).split(' ');
    return { directory, commands, data: content.subarray(alignOffset(headerEnd + 1)) };
  } catch {
    return undefined;
  }
}

/** Returns whether the cache was written. A failure is not an error: hatrack only starts more slowly. */
function writeCache(directory: string, script: Script, commands: string[]): boolean {
  const temporaryPath = `${directory}/${cacheFileName}.${process.pid}`;
  try {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    // Fails before the slow serialization if `directory` is not writable.
    writeFileSync(temporaryPath, '', { flag: 'wx', mode: 0o644 });
    try {
      const header = Buffer.from(`${commands.join(' ')}\n`);
      const padding = Buffer.alloc(alignOffset(header.length) - header.length);
      const content = Buffer.concat([header, padding, script.createCachedData()]);
      writeFileSync(temporaryPath, Buffer.concat([content, computeChecksum(content)]));
      renameSync(temporaryPath, `${directory}/${cacheFileName}`);
    } finally {
      rmSync(temporaryPath, { force: true });
    }
    for (const name of readdirSync(directory)) {
      if (/^cli-.*\.cache/.test(name) && !name.includes(BUILD_ID)) rmSync(`${directory}/${name}`, { force: true });
    }
    return true;
  } catch {
    return false;
  }
}
