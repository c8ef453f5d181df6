import { readJsonObject, readText } from '../system/files.ts';
import type { JsonObject } from '../util/json.ts';
import { createIssue, IGNORE_FILE_OUTCOME, type ValidationIssue } from './schema/issues.ts';
import { checkSettings } from './schema/settings.ts';

/** Returns the first known issue that makes the client ignore the whole settings `file`. */
export function findFatalSettingsIssue(file: string): ValidationIssue | undefined {
  return readText(file)?.trim() ? findFatalIssue(readJsonObject(file)) : undefined;
}

/** `settings` is the content of a settings file, or undefined if that is not a JSON object. */
export function findFatalIssue(settings: JsonObject | undefined): ValidationIssue | undefined {
  if (!settings) return createIssue([], 'It is not a JSON object.', IGNORE_FILE_OUTCOME, 'Fix its syntax.');
  return checkSettings(settings).find(({ fileIgnoredCause, isWarning }) => !isWarning && fileIgnoredCause);
}
