export const MAX_SOURCE_BYTES = 16 * 1024 * 1024;
/** The maximum length of a chain of `extends` or `[include]`. */
export const MAX_CHAIN_DEPTH = 32;
/** The maximum nesting depth of a JSON or YAML body. */
export const MAX_DATA_DEPTH = 64;
/** A suggestion scans all names, so problems beyond this count get none. */
export const MAX_SUGGESTIONS = 200;

export const MAX_STORED_FILE_BYTES = 1024 * 1024 * 1024;
/** The maximum depth to which the client follows `@imports`. */
export const MAX_IMPORT_DEPTH = 4;
