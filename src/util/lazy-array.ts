/** Returns a read-only array whose elements `compute` supplies on first use. Copying the reference does not use it. */
export function createLazyArray<Element>(compute: () => Element[]): Element[] {
  let isComputed = false;
  const fill = (elements: Element[]): Element[] => {
    if (!isComputed) for (const element of compute()) elements.push(element);
    isComputed = true;
    return elements;
  };
  return new Proxy<Element[]>([], {
    get: (elements, key) => Reflect.get(fill(elements), key),
    has: (elements, key) => Reflect.has(fill(elements), key),
    ownKeys: (elements) => Reflect.ownKeys(fill(elements)),
    getOwnPropertyDescriptor: (elements, key) => Reflect.getOwnPropertyDescriptor(fill(elements), key),
  });
}
