import {
  boolean,
  list,
  nonEmptyString,
  object,
  record,
  repeatForKeys,
  type Shape,
  string,
  stringList,
  taggedUnion,
  unknown,
  url,
} from './shapes.ts';

/** Builds the shape of a plugin marketplace's `source`. */
export function buildMarketplaceShape(): Shape {
  const checkoutFields = { ref: string(), path: string(), sparsePaths: stringList(), skipLfs: boolean() };
  return taggedUnion('source', {
    github: object({ repo: string() }, checkoutFields),
    git: object({ url: string() }, checkoutFields),
    url: object({ url: url() }, { headers: record(string()), headersHelper: string() }),
    npm: object({ package: string() }, { version: string(), registry: url() }),
    ...repeatForKeys('file directory', object({ path: string() })),
    hostPattern: object({ hostPattern: string() }),
    pathPattern: object({ pathPattern: string() }),
    settings: object({ name: nonEmptyString(), plugins: list(object({ name: nonEmptyString(), source: unknown() })) }),
    'skills-dir': object({}),
  });
}
