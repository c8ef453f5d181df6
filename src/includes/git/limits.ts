export interface FetchLimits {
  /** The number of files and directories in the included directory. */
  maxTreeEntries: number;
  /** The total size of the files in the included directory. */
  maxIncludeBytes: number;
  /** The size of the download, which contains the whole commit. */
  maxDownloadBytes: number;
  /** How long the remote may send no data. */
  idleTimeoutMs: number;
}

const MIB = 1024 * 1024;

export const FETCH_LIMITS: FetchLimits = {
  maxTreeEntries: 20_000,
  maxIncludeBytes: 128 * MIB,
  maxDownloadBytes: 512 * MIB,
  idleTimeoutMs: 30_000,
};

/** The number of git includes that the fetched sources under one direct include may declare in total. */
export const MAX_NESTED_INCLUDES = 64;
/** The size of a remote's list of refs. */
export const MAX_REF_LIST_BYTES = 64 * MIB;

export function formatMebibytes(bytes: number): string {
  return `${bytes / MIB} MiB`;
}
