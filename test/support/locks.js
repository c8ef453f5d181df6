import { computeDigest } from '../../src/documents/digest.ts';
import { getStampNames, STAMPS_DIRECTORY } from '../../src/state/lock.ts';

export { STAMPS_DIRECTORY };

/** Removes the lines of the lock's stamp files from git output. */
export function removeStampLines(listing) {
  return listing.replace(/^.*\.hatrack\/\.lock\/.*\n/gm, '');
}

/** Adds a lock stamp that records `body` as hatrack's output at `path`. */
export function writeStamp(sandbox, path, body) {
  const address = { path, selector: { type: 'file' } };
  sandbox.write({
    [`${STAMPS_DIRECTORY}/${getStampNames({ ...address, hashes: [computeDigest(address, body)] })[0]}`]: '',
  });
}

/** A clone with the last commit alone, as CI and cloud sessions have. */
export function createShallowClone(sandbox, name) {
  return sandbox.clone(name, '--no-local', '--depth=1');
}
