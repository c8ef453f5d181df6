import type { Content } from '../util/content.ts';
import { MalformedDocumentError, Refusal } from '../util/errors.ts';
import type { Selector } from './selector.ts';

/** Writes `body` at `selector`. An undefined `body` deletes the entry. */
export interface DocumentEdit {
  selector: Selector;
  body: Content | undefined;
}

/** A file whose entries can be read and edited by selector. */
export interface Document {
  read(selector: Selector): Content | undefined;
  /**
   * Returns the content after `edits`, or undefined if the file becomes empty. `order` lists the selectors of the
   * remaining and new entries. `formatFlags` records what is needed to restore the file's original formatting, and this
   * call may modify it.
   */
  edit(edits: DocumentEdit[], order: Selector[], formatFlags: Set<string>): Content | undefined;
  /** Lists the selectors that the entry at `selector` could have after a manual edit. */
  listSimilarSelectors?(selector: Selector): Selector[];
  /** Lists the selectors of all blocks with hatrack's markers, whether or not they have a record. */
  listMarkedSelectors?(): Selector[];
}

/** The stored format flag of a file that existed and was empty before hatrack wrote to it. */
export const EMPTY_FILE_FLAG = 'empty';

export function openWholeFile(content: Content | undefined): Document {
  return { read: () => content, edit: (edits) => (edits.length > 0 ? edits.at(-1)?.body : content) };
}

/** Returns the content of `document` without the entries at `selectors`, or undefined if it becomes empty. */
export function removeSelected(document: Document, selectors: Selector[]): Content | undefined {
  return document.edit(
    selectors.map((selector) => ({ selector, body: undefined })),
    [],
    new Set(),
  );
}

/** Runs `operation` and converts a `MalformedDocumentError` to a `Refusal`. A plan reports a conflict instead. */
export function refuseMalformedDocument<T>(path: string, operation: () => T): T {
  try {
    return operation();
  } catch (error) {
    if (!(error instanceof MalformedDocumentError)) throw error;
    throw new Refusal(`${path} ${error.message}.`, ['Fix the file, then try again.']);
  }
}
