import { type Address, getAddressKey } from '../../ownership/entries.ts';

/** Returns `values` keyed by `getAddressKey`. The last value of an address wins. */
export function indexByAddress<T extends Omit<Address, 'layer'>>(values: readonly T[]): Map<string, T> {
  return new Map(values.map((value) => [getAddressKey(value), value]));
}
