import * as v from 'valibot';
import { isObject, type KeyPath } from '../../util/json.ts';
import { findNearestName } from '../../util/suggestions.ts';
import { createIssue, prefixIssuePaths, type ValidationIssue } from './issues.ts';
import { getFieldShape, type Shape } from './shapes.ts';

const MAX_DISPLAY_LENGTH = 60;

/**
 * Validates `value` against `shape`. `subject` names the whole value in messages, and `getOutcome` completes the
 * sentence "Claude Code would …" for an issue at a key path.
 */
export function validateShape(
  value: unknown,
  shape: Shape,
  subject: string,
  getOutcome: (path: KeyPath) => string,
): ValidationIssue[] {
  const errors = (v.safeParse(shape, value).issues ?? []).map(
    ({ path: steps = [], input, message: expectation }): ValidationIssue => {
      const path = steps.map((step) => step.key as string | number);
      const name = path.length > 0 ? `"${formatKeyPath(path)}"` : subject;
      if (input === undefined && path.length > 0) {
        const hint = `Add "${path.at(-1)}": ${expectation}.`;
        return { ...createIssue(path.slice(0, -1), `${name} is missing.`, getOutcome(path), hint), missingPath: path };
      }
      return createIssue(
        path,
        `${name} must be ${expectation}, not ${formatValue(input)}.`,
        getOutcome(path),
        suggestFix(input, expectation),
      );
    },
  );
  return [...errors, ...findMisspelledKeys(value, shape)];
}

function findMisspelledKeys(value: unknown, { fields }: Shape): ValidationIssue[] {
  if (!fields || !isObject(value)) return [];
  return Object.entries(value).flatMap(([key, child]): ValidationIssue[] => {
    const field = getFieldShape(fields, key);
    if (field) return prefixIssuePaths([key], findMisspelledKeys(child, field));
    // A two-letter key is close to too many names, and "comment" is not a typo of "command".
    const suggestion = key.length > 2 && key !== 'comment' ? findNearestName(key, Object.keys(fields)) : undefined;
    if (suggestion === undefined) return [];
    const message = `Claude Code does not know the key "${key}".`;
    return [{ path: [key], message, hint: `Did you mean "${suggestion}"?`, isWarning: true }];
  });
}

function suggestFix(input: unknown, expectation: string): string {
  if (expectation.startsWith('left out')) return 'Remove it.';
  if (input === null) return `Write ${expectation}, or leave it out.`;
  if (typeof input === 'object') return expectation === 'a list' ? 'Put it in a list: […].' : `Write ${expectation}.`;
  const inputText = String(input);
  if (expectation === 'a list') return `Write a list, such as [${formatValue(inputText)}].`;
  if (typeof input !== 'string')
    return expectation === 'a string' ? `Write "${inputText}", in quotes.` : `Write ${expectation}.`;
  const isQuotedNumber = expectation.includes('number') && /^\d+(\.\d+)?$/.test(input);
  const isQuotedBoolean = expectation.includes('true or false') && /^(true|false)$/.test(input);
  if (isQuotedNumber || isQuotedBoolean) return `Write ${input}, without quotes.`;
  const choices = expectation.split('"').filter((_, index) => index % 2 === 1);
  const suggestion = findNearestName(input, choices);
  return suggestion === undefined ? `Write ${expectation}.` : `Did you mean "${suggestion}"?`;
}

export function formatKeyPath(path: KeyPath): string {
  return path.map((key, index) => (typeof key === 'number' ? `[${key}]` : index > 0 ? `.${key}` : key)).join('');
}

/** Formats `value` for an error message. */
export function formatValue(value: unknown): string {
  if (Array.isArray(value)) return 'a list';
  if (isObject(value)) return Object.keys(value).length > 0 ? 'an object' : 'an empty object';
  if (typeof value !== 'string') return String(value);
  return JSON.stringify(value.length > MAX_DISPLAY_LENGTH ? `${value.slice(0, MAX_DISPLAY_LENGTH)}…` : value);
}
