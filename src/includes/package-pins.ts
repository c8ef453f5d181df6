import { dirname, join } from 'node:path';
import { isGitIgnored } from '../reader/read-policy.ts';
import type { IncludeLoadContext, SourceLocation } from '../reader/read-source.ts';
import type { NameReference } from '../source/model.ts';
import { createErrorAt } from '../source/problems.ts';
import type { PackagePin } from '../state/pins.ts';
import { readJsonObject, readText, resolveRealPath, statIfExists } from '../system/files.ts';
import { findRepository } from '../system/repository.ts';
import { isTracked } from '../util/git-types.ts';
import { isInside, listAncestorDirectories, toRelativePath } from '../util/paths.ts';
import { quoteShellWord } from '../util/text.ts';
import { hashDirectory } from './content-hash.ts';
import { hashInstalledPackage } from './hash-cache.ts';
import { loadPins } from './pins.ts';

export interface InstalledPackage {
  name: string;
  /** The directory whose `node_modules` contains the package. */
  installRoot: string;
  /** The real path of the package. */
  packageDirectory: string;
}

const PACKAGE_MANAGER_BY_LOCKFILE = { 'pnpm-lock.yaml': 'pnpm', 'yarn.lock': 'yarn', 'bun.lock': 'bun' };

export function createPackagePin(packageDirectory: string): PackagePin {
  return { version: readPackageVersion(packageDirectory), hash: hashDirectory(packageDirectory) };
}

/** Two packages may include different versions of a third, so a pin's name starts with that of the including package. */
export function getPackagePinName({ packagePinName }: SourceLocation, packageName: string): string {
  return packagePinName ? `${packagePinName}>${packageName}` : packageName;
}

/** Reports an error unless `installed` matches its pin or, if it has none, its version in package-lock.json. */
export function verifyPackagePin(
  loadContext: IncludeLoadContext,
  line: NameReference,
  parent: SourceLocation,
  installed: InstalledPackage,
): void {
  const { packageDirectory } = installed;
  const name = getPackagePinName(parent, installed.name);
  loadContext.pinnableIncludes.push({ line, pinsPath: parent.pinsPath, name, packageDirectory });
  if (loadContext.skipsPinChecks) return;
  const pin = loadPins(loadContext, parent.pinsPath).npm.get(name);
  const version = readPackageVersion(packageDirectory);
  const expectedVersion = pin?.version ?? readLockedVersion(loadContext, parent, installed);
  if (expectedVersion === version && (!pin || pin.hash === hashInstalledPackage(packageDirectory))) return;
  if (expectedVersion === undefined && isTrackedPackage(loadContext, installed)) return;
  if (loadContext.unavailablePackages) {
    loadContext.unavailablePackages.set(name, { expectedVersion, installedVersion: version });
    return;
  }

  const installCommand = `${detectPackageManager(installed.installRoot)} install`;
  const updateCommand = `hatrack update ${quoteShellWord(`npm:${name}`)}`;
  if (expectedVersion === undefined) {
    const message = `The package ${installed.name} has no pin, so the installed version may be outdated.`;
    loadContext.problems.push(createErrorAt(line, message, `Run ${installCommand}, then ${updateCommand}.`));
    return;
  }
  const mismatch =
    expectedVersion === version
      ? 'its content differs from its pin'
      : `${pin ? 'its pin' : 'package-lock.json'} requires ${expectedVersion}`;
  const message = `The package ${installed.name} is installed at ${version}, but ${mismatch}.`;
  const hint = `Run ${installCommand}. To pin the installed version instead, run ${updateCommand}.`;
  loadContext.problems.push(createErrorAt(line, message, hint));
}

/** Records a package that is not installed. Returns false if the load must report an error. */
export function recordMissingPackage(
  loadContext: IncludeLoadContext,
  line: NameReference,
  parent: SourceLocation,
  packageName: string,
): boolean {
  const name = getPackagePinName(parent, packageName);
  loadContext.missingPackages.push({ line, pinsPath: parent.pinsPath, name });
  if (!loadContext.unavailablePackages) return false;
  const expectedVersion = loadPins(loadContext, parent.pinsPath).npm.get(name)?.version;
  loadContext.unavailablePackages.set(name, { expectedVersion });
  loadContext.isPartial = true;
  return true;
}

/**
 * Returns the directory of `installed` if it is a workspace package, which is versioned with its repository and so has no
 * pin and no patches. `node_modules` may be another checkout's, as in a worktree or in the copy that `check --staged`,
 * `diff --base` and `test` make. The result is then in the checkout of the including source, at `sourcePath`.
 */
export function locateWorkspacePackage(
  { name, installRoot, packageDirectory }: InstalledPackage,
  sourcePath: string,
): string | undefined {
  const realInstallRoot = dirname(resolveRealPath(join(installRoot, 'node_modules')));
  const installingCheckout = findRepository(realInstallRoot)?.worktreeRoot;
  const root = installingCheckout ?? realInstallRoot;
  const relativePath = toRelativePath(root, packageDirectory);
  if (!isInside(root, packageDirectory) || relativePath.includes('node_modules/')) return undefined;
  if (!installingCheckout) return packageDirectory;
  const checkout = findRepository(dirname(sourcePath))?.worktreeRoot ?? root;
  const ownDirectory = resolveRealPath(join(checkout, relativePath));
  // A nested repository, such as a submodule, uses the packages of the repository around it.
  const isOwnPackage =
    isInside(checkout, installRoot) || readJsonObject(join(ownDirectory, 'package.json'))?.name === name;
  return isOwnPackage ? ownDirectory : packageDirectory;
}

function isTrackedPackage({ git, worktreeRoot }: IncludeLoadContext, { name, installRoot }: InstalledPackage): boolean {
  const manifestPath = join(installRoot, 'node_modules', name, 'package.json');
  return (
    isInside(worktreeRoot, manifestPath) &&
    isTracked({ gitStatus: git?.getStatus(toRelativePath(worktreeRoot, manifestPath)) })
  );
}

function readPackageVersion(packageDirectory: string): string {
  return String(readJsonObject(join(packageDirectory, 'package.json'))?.version ?? '');
}

/** Searches package-lock.json as text, because parsing a large lockfile would slow every command. */
function readLockedVersion(
  loadContext: IncludeLoadContext,
  parent: SourceLocation,
  { name, installRoot }: InstalledPackage,
): string | undefined {
  const lockfilePath = join(installRoot, 'package-lock.json');
  const lockfileText = readText(lockfilePath) ?? '';
  const keyIndex = lockfileText.indexOf(`"node_modules/${name}"`);
  if (keyIndex < 0) return undefined;
  // A lockfile that the team does not share is as old as the installation.
  const isShared = isInside(loadContext.worktreeRoot, lockfilePath) && !isGitIgnored(loadContext, lockfilePath);
  if (!parent.personal && !isShared) return undefined;
  loadContext.files.push(lockfilePath);
  return /^[^}]*?"version":\s*"([^"]*)"/.exec(lockfileText.slice(keyIndex, keyIndex + 500))?.[1];
}

export function detectPackageManager(installRoot: string): string {
  for (const directory of listAncestorDirectories(installRoot))
    for (const [lockfile, packageManager] of Object.entries(PACKAGE_MANAGER_BY_LOCKFILE))
      if (statIfExists(join(directory, lockfile))) return packageManager;
  return 'npm';
}
