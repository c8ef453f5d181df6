import * as v from 'valibot';
import { isObject } from '../../util/json.ts';

/** A valibot schema whose issue messages describe the expected value, such as "a list" or "true or false". */
export type Shape = v.GenericSchema & { expectation: string; fields?: FieldShapes };
export type FieldShapes = Record<string, Shape>;

function createShape(expectation: string, schema: (expectation: string) => v.GenericSchema): Shape {
  return Object.assign(schema(expectation), { expectation });
}

export const custom = (expectation: string, test: (value: unknown) => boolean): Shape =>
  createShape(expectation, () => v.custom(test, expectation));

export const unknown = (): Shape => createShape('any value', v.unknown);
export const boolean = (): Shape => createShape('true or false', v.boolean);
export const string = (): Shape => createShape('a string', v.string);
export const stringList = (): Shape => list(string());
export const nonEmptyString = (): Shape => matching('a string that is not empty', /./s);

export const matching = (expectation: string, pattern: RegExp): Shape =>
  custom(expectation, (value) => typeof value === 'string' && pattern.test(value));

export const url = (): Shape => custom('a full URL', (value) => typeof value === 'string' && URL.canParse(value));

export const number = (range = '', test: (value: number) => boolean = () => true): Shape =>
  custom(`a number ${range}`.trim(), (value) => typeof value === 'number' && Number.isFinite(value) && test(value));

export const integer = (min: number, max?: number): Shape =>
  custom(
    max === undefined ? `a whole number, ${min} or more` : `a whole number from ${min} to ${max}`,
    (value) => Number.isSafeInteger(value) && Number(value) >= min && Number(value) <= (max ?? Infinity),
  );

export function oneOf(spaceSeparatedValues: string): Shape {
  const values = spaceSeparatedValues.split(' ');
  return createShape(joinWithOr(values.map((value) => `"${value}"`)), (expectation) => v.picklist(values, expectation));
}

export const union = (...options: Shape[]): Shape =>
  createShape(joinWithOr(options.map((option) => option.expectation)), (expectation) => v.union(options, expectation));

export const nullable = (inner: Shape): Shape => createShape(inner.expectation, () => v.nullable(inner));
export const list = (item: Shape): Shape => createShape('a list', (expectation) => v.array(item, expectation));

export const nonEmptyList = (item: Shape): Shape =>
  createShape('a list that is not empty', (expectation) =>
    v.pipe(v.array(item, expectation), v.minLength(1, expectation)),
  );

export const forbidden = (condition: string): Shape => custom(`left out ${condition}`, () => false);

/** An object whose shape `selectShape` derives from its value. */
export const lazy = (selectShape: (value: unknown) => Shape): Shape =>
  createShape('an object', () => v.lazy(selectShape));

/** valibot accepts an array as an object, but the client does not. */
const nonList = (schema: v.GenericSchema): Shape =>
  createShape('an object', (expectation) => v.pipe(v.custom<unknown>(isObject, expectation), schema));

export const record = (value: Shape, key: Shape = string()): Shape =>
  nonList(v.record(key as v.GenericSchema<string>, value));

/** An object that may also contain unknown keys. */
export function object(required: FieldShapes, optional: FieldShapes = {}): Shape {
  const entries = Object.fromEntries(Object.entries(optional).map(([key, field]) => [key, v.optional(field)]));
  const describeMissingKey = (issue: v.LooseObjectIssue): string =>
    required[issue.expected.slice(1, -1)]?.expectation ?? 'a value';
  const fields = { ...optional, ...required };
  return Object.assign(nonList(v.looseObject({ ...entries, ...required }, describeMissingKey)), { fields });
}

/** An object whose shape is the member of `options` named by its value at `key`. */
export function taggedUnion(key: string, options: FieldShapes): Shape {
  const untagged = object({ [key]: oneOf(Object.keys(options).join(' ')) });
  return lazy((value) => getFieldShape(options, isObject(value) ? value[key] : undefined) ?? untagged);
}

/** Maps each of the whitespace-separated `names` to `field`. */
export function repeatForKeys(names: string, field: Shape): FieldShapes {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, field]));
}

export function getFieldShape(fields: FieldShapes, name: unknown): Shape | undefined {
  return typeof name === 'string' && Object.hasOwn(fields, name) ? fields[name] : undefined;
}

function joinWithOr(parts: string[]): string {
  return parts.length > 1 ? `${parts.slice(0, -1).join(', ')} or ${parts.at(-1)}` : parts.join('');
}
