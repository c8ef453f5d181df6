export interface ListedFile {
  /** Relative to the included directory, with forward slashes. */
  path: string;
  /** Taken from the git mode, so it is available on Windows too. */
  executable: boolean;
  hash: string;
}

/** A row is a mode of three digits, a SHA-256 hash in hexadecimal and a path, separated by spaces. */
const HASH_OFFSET = 4;
const PATH_OFFSET = HASH_OFFSET + 65;

/** Returns the text that a pin hashes. Committed pins depend on every byte of the row format, so it must not change. */
export function formatListing(files: ListedFile[]): string {
  return files
    .toSorted((a, b) => (a.path < b.path ? -1 : 1))
    .map((file) => `${file.executable ? 755 : 644} ${file.hash} ${file.path}\0`)
    .join('');
}

/** The files of a git include. A query searches the sorted rows, so its cost is almost independent of their number. */
export class FileListing {
  readonly #rows: string[];

  /** `text` is a result of `formatListing`. */
  constructor(text: string) {
    this.#rows = text.split('\0').slice(0, -1);
  }

  get size(): number {
    return this.#rows.length;
  }

  get(path: string): ListedFile | undefined {
    const row = this.#rows[this.#findLowerBound(path)];
    return row?.slice(PATH_OFFSET) === path ? parseRow(row) : undefined;
  }

  has(path: string): boolean {
    return this.get(path) !== undefined;
  }

  keys(): ArrayIterator<string> {
    return this.listPaths('').values();
  }

  values(): ListedFile[] {
    return this.#rows.map(parseRow);
  }

  /** Lists the paths that start with `prefix`, without it. `prefix` is empty or ends with a slash. */
  listPaths(prefix: string): string[] {
    const rows = this.#rows.slice(this.#findLowerBound(prefix), this.#findEnd(prefix));
    return rows.map((row) => row.slice(PATH_OFFSET + prefix.length));
  }

  /** Maps each name in the directory `prefix` to whether it is a file. `prefix` is empty or ends with a slash. */
  listEntries(prefix: string): Map<string, boolean> {
    const entries = new Map<string, boolean>();
    const endIndex = this.#findEnd(prefix);
    for (let index = this.#findLowerBound(prefix); index < endIndex;) {
      const path = (this.#rows[index] as string).slice(PATH_OFFSET + prefix.length);
      const nameLength = path.indexOf('/');
      entries.set(nameLength < 0 ? path : path.slice(0, nameLength), nameLength < 0);
      index = nameLength < 0 ? index + 1 : Math.max(index + 1, this.#findEnd(prefix + path.slice(0, nameLength + 1)));
    }
    return entries;
  }

  /** Returns the index after the last row under `prefix`. "0" is the character after "/". */
  #findEnd(prefix: string): number {
    return prefix ? this.#findLowerBound(`${prefix.slice(0, -1)}0`) : this.#rows.length;
  }

  /** Returns the index of the first row whose path is not less than `path`. */
  #findLowerBound(path: string): number {
    let low = 0;
    let high = this.#rows.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#rows[middle] as string).slice(PATH_OFFSET) < path) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

function parseRow(row: string): ListedFile {
  return {
    path: row.slice(PATH_OFFSET),
    executable: row.startsWith('755'),
    hash: row.slice(HASH_OFFSET, PATH_OFFSET - 1),
  };
}
