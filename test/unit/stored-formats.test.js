// Each text is a released format. Parsing and serializing it must give the same bytes, with every optional key.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { formatDirectoryRecord, parseDirectoryRecord } from '../../src/state/directory-record.ts';
import { mapBodies, parseHistoryEntry, planHistoryPush } from '../../src/state/history.ts';
import { formatManifest, parseManifest } from '../../src/state/manifest.ts';
import { fromStoredRunRecord, serializeRunRecord } from '../../src/state/run-record.ts';
import { formatBackupList, formatCopies, parseBackupList, parseCopies } from '../../src/state/store.ts';

const BODY = 'body';
const HASH = '230d8358dc8e8890b4c58deeb62912ee';
const SELECTORS = [
  { type: 'file' },
  { type: 'head' },
  { type: 'block', id: 'base' },
  { type: 'entry', keys: ['model'] },
  { type: 'element', keys: ['hooks', 'Stop'], id: HASH, matcher: 'Bash' },
];
const RECORDS = SELECTORS.map((at) => ({
  layer: 'personal',
  path: 'a',
  at,
  hashes: [HASH],
  executable: true,
  others: [HASH],
}));

describe('a stored format survives a round trip', () => {
  test('the manifest', () => {
    const text = JSON.stringify({
      version: 2,
      profile: 'debug',
      units: RECORDS,
      stashed: [RECORDS],
      found: { a: ['empty'] },
      homes: ['/repo'],
      told: ['notice'],
      holdsMemory: true,
      memoryOwner: 'debug',
      byHand: { debug: ['a'] },
      pending: ['.claude'],
    });
    expect(formatManifest(parseManifest('manifest.json', text))).toBe(text);
  });

  test('a history entry', () => {
    const body = { stored: HASH };
    const text = JSON.stringify({
      label: 'deploy',
      profile: 'debug',
      memory: 'debug',
      order: ['a'],
      units: [
        {
          layer: 'personal',
          path: 'a',
          at: SELECTORS[4],
          left: HASH,
          record: RECORDS[4],
          after: HASH,
          body,
          stood: body,
          isYours: true,
          executable: true,
          mode: 0o755,
        },
      ],
      files: [{ path: 'b', isNote: true, owner: 'debug', body, isLink: true, mode: 0o644, after: null }],
      renames: [{ from: 'old', to: 'new' }],
      hid: ['a'],
      revealed: ['b'],
    });
    const project = { stateDirectory: 'state', storeDirectory: 'store' };
    const files = { '1.json': JSON.stringify({ version: 3, stored: HASH }), [join('store', HASH)]: text };

    const entry = parseHistoryEntry(
      project,
      '1.json',
      (path) => files[path],
      () => [],
    );
    const steps = planHistoryPush(
      project,
      2,
      mapBodies(entry, () => BODY),
    );

    expect(steps.map(({ content }) => content)).toContain(text);
  });

  test('a backup list', () => {
    const files = [{ path: 'a', mode: 0o644, reason: 'backup', owner: 'debug', wasSeen: true, stored: HASH }];
    const text = JSON.stringify({ version: 1, keptAt: '2027-01-01T00:00:00.000Z', worktree: 'fix', files });
    expect(formatBackupList(parseBackupList('list.json', text))).toBe(text);
  });

  test('the list of hidden-file copies', () => {
    const text = JSON.stringify({
      version: 1,
      latest: { a: { hash: HASH } },
      lost: { b: { hash: HASH, file: 'copies/b' } },
    });
    expect(formatCopies(parseCopies('copies.json', text))).toBe(text);
  });

  test('a directory record', () => {
    const text = `${JSON.stringify({ version: 2, files: { a: { hashes: [HASH], executable: true } } })}\n`;
    expect(formatDirectoryRecord(parseDirectoryRecord('record.json', text, 'plugin', () => undefined))).toBe(text);
  });

  test('a run record', () => {
    const stored = {
      version: 1,
      profile: 'debug',
      folder: 'memory',
      cwd: '/repo',
      settings: 'a.json',
      processes: [{ pid: 1, start: '2' }],
    };
    expect(serializeRunRecord(fromStoredRunRecord(stored))).toBe(JSON.stringify(stored));
  });
});
