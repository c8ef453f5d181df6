import { MalformedDocumentError } from '../../util/errors.ts';

/** Returns the result of `callback`, or undefined if it throws `MalformedDocumentError`. */
export function ignoreMalformedDocument<T>(callback: () => T): T | undefined {
  try {
    return callback();
  } catch (error) {
    if (error instanceof MalformedDocumentError) return undefined;
    throw error;
  }
}
