interface VersionTag {
  name: string;
  /** The text before the numbers, such as "v" or "policy-v". Only tags with equal prefixes are compared. */
  prefix: string;
  numbers: number[];
  isPrerelease: boolean;
}

const MAX_TAG_LENGTH = 200;
const VERSION_TAG_PATTERN = /^((?:.*[/@_-])?v?)(\d+(?:\.\d+)*)(-[a-z][\w.-]*)?(?:\+[\w.-]+)?$/i;

/** Returns the highest release in `tagNames` that is newer than `currentName`. Prereleases are never returned. */
export function findNewerTag(currentName: string, tagNames: string[]): string | undefined {
  const current = parseVersionTag(currentName);
  if (!current) return undefined;
  // Of v2 and v2.0.0, the tag with the precision of `current` is preferred.
  const getPrecisionDistance = ({ numbers }: VersionTag): number => Math.abs(numbers.length - current.numbers.length);
  return tagNames
    .flatMap((name) => parseVersionTag(name) ?? [])
    .filter((tag) => tag.prefix === current.prefix && !tag.isPrerelease && compareVersions(tag, current) > 0)
    .sort((a, b) => compareVersions(b, a) || getPrecisionDistance(a) - getPrecisionDistance(b))[0]?.name;
}

function parseVersionTag(name: string): VersionTag | undefined {
  const [, prefix = '', numbers, prerelease] = (name.length <= MAX_TAG_LENGTH && VERSION_TAG_PATTERN.exec(name)) || [];
  return numbers ? { name, prefix, numbers: numbers.split('.').map(Number), isPrerelease: !!prerelease } : undefined;
}

function compareVersions(a: VersionTag, b: VersionTag): number {
  for (let index = 0; index < Math.max(a.numbers.length, b.numbers.length); index++) {
    const difference = (a.numbers[index] ?? 0) - (b.numbers[index] ?? 0);
    if (difference) return difference;
  }
  return Number(b.isPrerelease) - Number(a.isPrerelease);
}
