/** Compares two versions of dot-separated numbers. A missing number is 0. */
export function isNewerVersion(version: string, baseVersion: string): boolean {
  const baseNumbers = baseVersion.split('.').map(Number);
  const differences = version.split('.').map((number, index) => Number(number) - (baseNumbers[index] ?? 0));
  return (differences.find(Boolean) ?? 0) > 0;
}
