// Lets a caller record every read of the environment that a computation makes, and repeat those reads later.

export type ReadName = 'lstat' | 'stat' | 'file' | 'directory' | 'link' | 'realPath' | 'glob' | 'git' | 'process';

export interface Observation {
  name: ReadName;
  /** Must survive a round trip through JSON. */
  argument: unknown;
  /** The error, if the read failed. */
  result: unknown;
}

const readsByName = new Map<ReadName, (argument: never) => unknown>();
let observations: Observation[] | undefined;
let beforeRead: ((name: ReadName, argument: unknown) => void) | undefined;

/** Returns a function that calls `read` and adds the call to the current recording. */
export function defineRead<A, R>(name: ReadName, read: (argument: A) => R): (argument: A) => R {
  readsByName.set(name, read);
  return (argument) => {
    beforeRead?.(name, argument);
    if (!observations) return read(argument);
    try {
      return reportRead(name, argument, read(argument));
    } catch (error) {
      throw reportRead(name, argument, error);
    }
  };
}

/** Records a read that did not go through its `defineRead` function, and returns `result`. */
export function reportRead<R>(name: ReadName, argument: unknown, result: R): R {
  observations?.push({ name, argument, result });
  return result;
}

/** Collects each read in `observations` until the result is disposed. */
export function recordReads(): Disposable & { observations: Observation[] } {
  observations = [];
  return {
    observations,
    [Symbol.dispose]: () => {
      observations = undefined;
    },
  };
}

/** Calls `callback` before each read, until the result is disposed. */
export function interceptReads(callback: typeof beforeRead): Disposable {
  beforeRead = callback;
  return {
    [Symbol.dispose]: () => {
      beforeRead = undefined;
    },
  };
}

/** Runs `callback`, whose reads must not decide whether a change is due. */
export function runUnobserved<T>(callback: () => T): T {
  const suspendedObservations = observations;
  observations = undefined;
  try {
    return callback();
  } finally {
    observations = suspendedObservations;
  }
}

/** Repeats a read. Throws if the module that defines it is not loaded. */
export function repeatRead(name: ReadName, argument: unknown): Observation {
  const read = readsByName.get(name);
  if (!read) throw new Error(`The read "${name}" is not defined.`);
  try {
    return { name, argument, result: read(argument as never) };
  } catch (error) {
    return { name, argument, result: error };
  }
}
