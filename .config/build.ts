// Bundles src/ into dist/. Start-up time is mostly module loading, so large libraries load lazily.
// `--names` keeps function names, for profiling. `--no-types` skips the declaration files.
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { type BuildOptions, build, type Plugin } from 'esbuild';
import { warmCodeCache } from './warm-up.ts';

const PROJECT_ROOT = join(import.meta.dirname, '..');
/** Lazy, each in its own file in dist/vendor/. */
const VENDOR_LIBRARIES = [
  '@clack/prompts',
  'chokidar',
  'diff',
  'fast-glob',
  'jsonc-parser',
  'picomatch',
  'smol-toml',
  'yaml',
];
/** Lazy, but in the main bundle, so that the code cache covers them. */
const INLINE_LIBRARIES = ['cross-spawn', 'fs-extra', 'picocolors'];
const LAZY_BUILT_INS = [
  'node:child_process',
  'node:crypto',
  'node:http',
  'node:os',
  'node:readline',
  'node:tty',
  'node:worker_threads',
];

/** The commands in `commands/deploy/` and `commands/launch/`, which `switchPlugin` retains. */
const SWITCH_COMMANDS = ['deploy', 'switch', 'launch'];

const toFileName = (library: string): string => library.replace(/\W+/g, '-').replace(/^-/, '');

/** Replaces each static import of a lazy module with a proxy that requires it on the first property access. */
const lazyImportPlugin: Plugin = {
  name: 'lazy-import',
  setup(bundler) {
    bundler.onResolve({ filter: /^[^.]/ }, ({ path, namespace }) => {
      const isLazy = [...LAZY_BUILT_INS, ...VENDOR_LIBRARIES, ...INLINE_LIBRARIES].includes(path);
      return isLazy && namespace !== 'lazy' ? { path, namespace: 'lazy' } : undefined;
    });
    bundler.onResolve({ filter: /^\./, namespace: 'lazy' }, ({ path }) => ({ path, external: true }));
    bundler.onLoad({ filter: /./, namespace: 'lazy' }, ({ path }) => ({
      resolveDir: PROJECT_ROOT,
      contents: `let loaded;
        const get = (_, key) => key === '__esModule' ? undefined
          : (loaded ??= require('${VENDOR_LIBRARIES.includes(path) ? `./vendor/${toFileName(path)}.cjs` : path}'))[key];
        module.exports = Object.create(new Proxy({}, { get }));`,
    }));
  },
};

/** Replaces each dynamically imported module that `isOmitted` selects with an empty one. */
function createOmissionPlugin(isOmitted: (path: string, importer: string) => boolean): Plugin {
  return {
    name: 'omission',
    setup(bundler) {
      bundler.onResolve({ filter: /^\./ }, ({ path, importer, kind }) =>
        kind === 'dynamic-import' && isOmitted(path, importer) ? { path: 'omitted', namespace: 'omitted' } : undefined,
      );
      bundler.onLoad({ filter: /./, namespace: 'omitted' }, () => ({ contents: '' }));
    },
  };
}

const shortStatusPlugin = createOmissionPlugin(
  (path) => !/\/(commands\/status\/command|terminal\/errors)\.ts$/.test(path),
);
const switchPlugin = createOmissionPlugin(
  (path, importer) => basename(importer) === 'table.ts' && /\/commands\/(?!deploy\/|launch\/)/.test(path),
);

const COMMON_OPTIONS = {
  absWorkingDir: PROJECT_ROOT,
  bundle: true,
  platform: 'node',
  target: 'node26',
  format: 'cjs',
  mainFields: ['module', 'main'],
  outdir: 'dist',
  outExtension: { '.js': '.cjs' },
  minifyWhitespace: true,
  minifySyntax: true,
  metafile: true,
  define: { 'import.meta.dirname': '__dirname' },
  logLevel: 'warning',
} satisfies BuildOptions;

/** Builds the CLI, the library and the vendor files. Returns the paths of all input files. */
async function buildBundles(): Promise<string[]> {
  const sourceOptions = { ...COMMON_OPTIONS, plugins: [lazyImportPlugin] };
  const minifyIdentifiers = !process.argv.includes('--names');
  const vendorEntryPoints = Object.fromEntries(VENDOR_LIBRARIES.map((library) => [toFileName(library), library]));
  // The launcher evaluates these bundles as function expressions. Wrapping them there would copy the whole text.
  const cliOptions = {
    ...sourceOptions,
    outExtension: {},
    banner: { js: '(function (require, __dirname) {' },
    footer: { js: '})' },
    minifyIdentifiers,
  };
  const results = await Promise.all([
    build({ ...cliOptions, entryPoints: { 'cli-all': 'src/cli/main.ts' } }),
    build({
      ...cliOptions,
      entryPoints: { 'cli-switch': 'src/cli/main.ts' },
      plugins: [lazyImportPlugin, switchPlugin],
    }),
    build({
      ...COMMON_OPTIONS,
      entryPoints: { 'short-status': 'src/cli/main.ts' },
      plugins: [lazyImportPlugin, shortStatusPlugin],
      minifyIdentifiers,
    }),
    build({ ...sourceOptions, entryPoints: { 'cached-launch': 'src/cli/cached-launch.ts' }, minifyIdentifiers }),
    build({ ...sourceOptions, entryPoints: { index: 'src/index.ts' } }),
    build({ ...COMMON_OPTIONS, entryPoints: vendorEntryPoints, outdir: 'dist/vendor' }),
  ]);
  return results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
}

/** The launcher reads the bundle as Latin-1, and esbuild leaves non-ASCII characters in regular expressions. */
function escapeNonAscii(code: string): string {
  return code.replace(/[\u0080-\uffff]/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

async function buildLauncher(): Promise<void> {
  const bundles = ['all', 'switch'].map((name) => {
    const path = join(PROJECT_ROOT, `dist/cli-${name}.js`);
    const bundle = escapeNonAscii(readFileSync(path, 'utf8'));
    writeFileSync(path, bundle);
    return bundle;
  });
  await build({
    ...COMMON_OPTIONS,
    entryPoints: { hatrack: 'src/cli/start.ts' },
    // The launcher must parse on an old Node.js, to report the required version.
    target: 'node12',
    define: {
      ...COMMON_OPTIONS.define,
      BUILD_ID: JSON.stringify(hash('sha256', bundles.join('')).slice(0, 12)),
      SWITCH_COMMANDS: JSON.stringify(SWITCH_COMMANDS),
    },
  });
}

function writeThirdPartyLicenses(inputPaths: string[]): void {
  const packagePaths = new Set(inputPaths.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  const notices = [...packagePaths].sort().map((packagePath) => {
    const directory = join(PROJECT_ROOT, packagePath);
    const { name, version, license } = JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8'));
    const licenseFile = readdirSync(directory).find((entry) => /^licen[sc]e/i.test(entry));
    const licenseText = licenseFile ? readFileSync(join(directory, licenseFile), 'utf8') : '';
    return `${name} ${version} (${license})\n\n${licenseText}`;
  });
  writeFileSync(join(PROJECT_ROOT, 'dist/THIRD-PARTY-LICENSES.txt'), notices.join('\n\n'));
}

function emitDeclarations(): void {
  const args = ['node_modules/typescript/bin/tsc', '--project', '.config/tsconfig.types.json'];
  execFileSync(process.execPath, args, { cwd: PROJECT_ROOT, stdio: 'inherit' });
}

rmSync(join(PROJECT_ROOT, 'dist'), { recursive: true, force: true });
writeThirdPartyLicenses(await buildBundles());
await buildLauncher();
warmCodeCache(PROJECT_ROOT);
if (!process.argv.includes('--no-types')) emitDeclarations();
