import { findProfileNameError } from '../source/names.ts';
import { isObject } from '../util/json.ts';
import { parseStored } from './formats.ts';
import type { MemoryAssignment, StoredOwnerRecord } from './stored-types.ts';

/** The file, one per repository, that lists the profiles that received `memory/`. */
export const OWNER_RECORD_NAME = 'memory-owner.json';
const VERSION = 1;
const MAX_ASSIGNMENTS = 200;

/** Returns the assignments, oldest first, or undefined if `text` is damaged. */
export function parseOwnerRecord(path: string, text: string): MemoryAssignment[] | undefined {
  const assignments = parseStored(path, text, VERSION)?.assignments;
  return Array.isArray(assignments) && assignments.every(isAssignment) ? assignments : undefined;
}

export function formatOwnerRecord(assignments: MemoryAssignment[]): string {
  const stored: StoredOwnerRecord = { version: VERSION, assignments: assignments.slice(-MAX_ASSIGNMENTS) };
  return `${JSON.stringify(stored)}\n`;
}

function isAssignment(value: unknown): value is MemoryAssignment {
  return (
    isObject(value) &&
    typeof value.owner === 'string' &&
    !findProfileNameError(value.owner) &&
    typeof value.clientDirectory === 'string' &&
    typeof value.assignedAt === 'number'
  );
}
