import { findSecrets, findSecretsInText } from '../../util/secrets.ts';

const SECRET_REFERENCE = /\$\{?(\w*(?:TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|AUTH|KEY|_PAT)(?:_\w+)?)\b/i;

/** Whether the change from `before` to `after` adds a secret, or replaces a secret's variable with a literal value. */
export function introducesSecret(before: unknown, after: unknown): boolean {
  if (typeof before === 'string' && typeof after === 'string')
    return findSecretsInText(after).length > findSecretsInText(before).length;
  const oldLeaves = collectLeaves(before);
  const newLeaves = collectLeaves(after);
  const secretKeys = findSecrets(after).map(({ path }) => JSON.stringify(path));
  if (secretKeys.some((key) => oldLeaves.get(key) !== newLeaves.get(key))) return true;
  const newValues = new Set(newLeaves.values());
  return oldLeaves.entries().some(([key, oldValue]) => {
    const newValue = newLeaves.get(key);
    if (!SECRET_REFERENCE.test(String(oldValue)) || !newValue || newValues.has(oldValue)) return false;
    return countVariables(newValue) < countVariables(oldValue);
  });
}

function countVariables(value: unknown): number {
  return String(value).split('$').length - 1;
}

/** Returns the primitive values in `value`, by their JSON-encoded key path. */
function collectLeaves(
  value: unknown,
  path: (string | number)[] = [],
  leaves = new Map<string, unknown>(),
): Map<string, unknown> {
  if (typeof value !== 'object' || value === null) return leaves.set(JSON.stringify(path), value);
  for (const [key, member] of Array.isArray(value) ? value.entries() : Object.entries(value))
    collectLeaves(member, [...path, key], leaves);
  return leaves;
}
