import * as jsonc from 'jsonc-parser';
import { splitByteOrderMark, toText } from '../../util/content.ts';
import { MalformedDocumentError } from '../../util/errors.ts';
import { getValueAt, hashJson, isObject, JsonDepthError, parseSharedJson } from '../../util/json.ts';
import { type Document, type DocumentEdit, EMPTY_FILE_FLAG } from '../document.ts';
import { interleaveMembers } from '../interleave.ts';
import { isHookSelector, type Selector } from '../selector.ts';
import { createEmptyContainerFlag, restoreEmptyContainers } from './empty-containers.ts';
import { applyListLayout, type ListLayout } from './list-layout.ts';
import { rewriteJson } from './rewrite.ts';

type JsonSelector = Extract<Selector, { keys: string[] }>;

/** A tree of the edits and the desired order, with one node per key path. */
interface EditNode {
  /** In the desired order. */
  children: Map<string, EditNode>;
  elementOrder: string[];
  elementEdits: Map<string, unknown>;
  /** Replaces the whole value. An undefined `value` deletes it. */
  replacement?: { value: unknown };
  hasEdits: boolean;
}

/** Opens a JSON object with managed properties and array elements. */
export function openJsonDocument(content: string | undefined, listLayout: ListLayout = 'preserve'): Document {
  const [byteOrderMark, originalText] = splitByteOrderMark(content ?? '');
  const text = originalText.trim() ? originalText : '{}\n';
  const root = parseObject(text);
  const elementIndexes = new Map<unknown[], Map<string, unknown>>();
  const matcherIndexes = new Map<Map<string, unknown>, Map<string, string[]>>();

  function getElementsById(keys: string[]): Map<string, unknown> | undefined {
    const array = getValueAt(root, keys);
    if (!Array.isArray(array)) return undefined;
    return elementIndexes.getOrInsertComputed(
      array,
      () => new Map(array.map((element) => [hashJson(element), element])),
    );
  }

  function read(anySelector: Selector): string | undefined {
    const selector = anySelector as JsonSelector;
    if (selector.type === 'entry') return JSON.stringify(getValueAt(root, selector.keys));
    const elements = getElementsById(selector.keys);
    return selector.id ? JSON.stringify(elements?.get(selector.id)) : elements && '[]';
  }

  function listHooksWithSameMatcher(selector: Selector): Selector[] {
    if (!isHookSelector(selector)) return [];
    const hooks = getElementsById(selector.keys);
    const ids = hooks && matcherIndexes.getOrInsertComputed(hooks, groupIdsByMatcher).get(selector.matcher);
    return (ids ?? []).map((id) => ({ ...selector, id }));
  }

  function edit(edits: DocumentEdit[], order: Selector[], formatFlags: Set<string>): string | undefined {
    const newRoot = editValue(content === undefined ? undefined : root, buildEditTree(edits, order), [], formatFlags);
    if (newRoot === undefined) return undefined;
    if (content !== undefined) recordFilledContainers(originalText, root, newRoot, formatFlags);
    const isEmptied = (keys: string[]): boolean =>
      isFilled(getValueAt(root, keys)) && isEmpty(getValueAt(newRoot, keys));
    const newText = applyListLayout(text, rewriteJson(text, root, newRoot), listLayout, formatFlags);
    return byteOrderMark + restoreEmptyContainers(newText, formatFlags, isEmptied);
  }

  return { read, edit, listSimilarSelectors: listHooksWithSameMatcher };
}

/** Adds to `formatFlags` the text of each container that is empty in `oldRoot` and not in `newRoot`. */
function recordFilledContainers(text: string, oldRoot: unknown, newRoot: unknown, formatFlags: Set<string>): void {
  for (const flag of [...formatFlags]) {
    if (flag !== EMPTY_FILE_FLAG && !flag.startsWith('[')) continue;
    const keys: string[] = flag === EMPTY_FILE_FLAG ? [] : JSON.parse(flag);
    const newValue = getValueAt(newRoot, keys);
    if (!isEmpty(getValueAt(oldRoot, keys)) || !isFilled(newValue)) continue;
    const brackets = Array.isArray(newValue) ? '[]' : '{}';
    const textFlag = createEmptyContainerFlag(text, keys, keys.length === 0 ? '{}\n' : brackets);
    if (textFlag) formatFlags.add(textFlag);
  }
}

function groupIdsByMatcher(hooks: Map<string, unknown>): Map<string, string[]> {
  const ids = new Map<string, string[]>();
  for (const [id, hook] of hooks) {
    if (!isSessionCheckHook(hook)) ids.getOrInsert(getHookMatcher(hook), []).push(id);
  }
  return ids;
}

export function getHookMatcher(hook: unknown): string {
  return isObject(hook) && typeof hook.matcher === 'string' ? hook.matcher : '';
}

/** Whether `hook` is one that `hatrack enable` adds, which no deploy manages. */
export function isSessionCheckHook(hook: unknown): boolean {
  return /hatrack[^ ]* hook --event (SessionStart |UserPromptExpansion)/.test(JSON.stringify(hook));
}

function parseObject(text: string): Record<string, unknown> {
  let value: unknown;
  try {
    value = parseSharedJson(text);
  } catch (error) {
    if (error instanceof JsonDepthError) throw error;
    // The message of JSON.parse quotes the file, which may contain secrets, and does not always give a position.
    const throwSyntaxError = (location: string): never => {
      throw new MalformedDocumentError(`is not valid JSON${location}`);
    };
    try {
      jsonc.visit(
        text,
        { onError: (_code, _offset, _length, line) => throwSyntaxError(` on line ${line + 1}`) },
        { disallowComments: true },
      );
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
    }
    throwSyntaxError('');
  }
  if (!isObject(value)) throw new MalformedDocumentError('is not a JSON object');
  return value;
}

function buildEditTree(edits: DocumentEdit[], order: Selector[]): EditNode {
  const createNode = (): EditNode => ({
    children: new Map(),
    elementOrder: [],
    elementEdits: new Map(),
    hasEdits: false,
  });
  const root = createNode();
  const ensureNode = (keys: string[], isEdited: boolean): EditNode =>
    keys.reduce((parent, key) => {
      const child = parent.children.getOrInsertComputed(key, createNode);
      child.hasEdits ||= isEdited;
      return child;
    }, root);
  for (const selector of order as JsonSelector[]) {
    const node = ensureNode(selector.keys, false);
    if (selector.type === 'element') node.elementOrder.push(selector.id);
  }
  for (const { selector, body } of edits as (DocumentEdit & { selector: JsonSelector })[]) {
    const value = body === undefined ? undefined : JSON.parse(toText(body));
    const node = ensureNode(selector.keys, true);
    if (selector.type === 'element') node.elementEdits.set(selector.id, value);
    else node.replacement = { value };
  }
  return root;
}

/**
 * Returns a copy of `value` with the edits of `node` applied. A container is deleted with its last member, unless it
 * was originally empty.
 */
function editValue(value: unknown, node: EditNode, keys: string[], formatFlags: Set<string>): unknown {
  const isLeaf = node.children.size + node.elementOrder.length + node.elementEdits.size === 0;
  if (node.replacement && (isLeaf || node.replacement.value !== undefined)) return node.replacement.value;
  const before = node.replacement ? undefined : value;
  const emptyFlag = keys.length === 0 ? EMPTY_FILE_FLAG : JSON.stringify(keys);
  if (isEmpty(before) && !node.elementEdits.has('')) formatFlags.add(emptyFlag);

  const editedArray = editArray(Array.isArray(before) ? before : [], node);
  const editedObject = editObject(isObject(before) ? before : {}, node, keys, formatFlags);
  const needsArray = !isEmpty(editedArray) || node.elementOrder.includes('');
  const needsObject = !isEmpty(editedObject);
  const isScalar = before !== undefined && !isObject(before) && !Array.isArray(before);
  if (isScalar ? needsArray || needsObject : needsArray && needsObject) {
    throw new MalformedDocumentError(`has a value of the wrong type at "${keys.join('.')}"`);
  }
  if (needsArray || needsObject) return needsArray ? editedArray : editedObject;
  if (isScalar) return before;
  if (!before || !formatFlags.has(emptyFlag)) return undefined;
  return Array.isArray(before) ? [] : {};
}

function isEmpty(value: unknown): boolean {
  return typeof value === 'object' && value !== null && Object.keys(value).length === 0;
}

function isFilled(value: unknown): boolean {
  return typeof value === 'object' && value !== null && !isEmpty(value);
}

function editObject(before: Record<string, unknown>, node: EditNode, keys: string[], formatFlags: Set<string>): object {
  const members = new Map(Object.entries(before));
  const added = new Map<string, unknown>();
  for (const [key, child] of node.children) {
    if (!child.hasEdits) continue;
    const value = editValue(members.get(key), child, [...keys, key], formatFlags);
    if (value === undefined) members.delete(key);
    else (members.has(key) ? members : added).set(key, value);
  }
  return Object.fromEntries(interleaveMembers([...members], added, [...node.children.keys()]));
}

function editArray(before: unknown[], { elementEdits, elementOrder }: EditNode): unknown[] {
  const added = new Map([...elementEdits].filter(([id, value]) => id !== '' && value !== undefined));
  const pendingEdits = new Map(elementEdits);
  const retained = before.flatMap((element): [string, unknown][] => {
    const id = hashJson(element);
    const value = pendingEdits.has(id) ? pendingEdits.get(id) : element;
    pendingEdits.delete(id);
    added.delete(id);
    return value === undefined ? [] : [[id, value]];
  });
  return interleaveMembers(retained, added, elementOrder).map(([, element]) => element);
}
