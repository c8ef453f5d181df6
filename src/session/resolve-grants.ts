import { asObject } from '../util/json.ts';
import { toStringList } from './inventory/lenient-reads.ts';
import { describeVoidedFile } from './inventory/settings.ts';
import { type Cause, type EffectiveSession, type Grant, toActivation, UNTRUSTED_CAUSE } from './model.ts';

const GRANT_KEYS = { allow: 'allow', directory: 'additionalDirectories', mode: 'defaultMode' } as const;

export function isGrantSetting([key, subkey]: readonly string[]): boolean {
  return key === 'permissions' && Object.values(GRANT_KEYS).some((grantKey) => grantKey === subkey);
}

/** Lists the allow rules, additional directories and permission modes in the settings files of `session`. */
export function resolveGrants(session: EffectiveSession): Grant[] {
  return session.settingsFiles.flatMap((file) => {
    const findCause = (kind: Grant['kind'], value: string): Cause | undefined => {
      if (file.fatalIssue) return describeVoidedFile(file);
      if (kind === 'mode')
        return asObject(session.settings.permissions).defaultMode === value
          ? undefined
          : { type: 'overridden', description: 'another permission mode applies' };
      return file.owner === 'project' && !session.isTrusted ? UNTRUSTED_CAUSE : undefined;
    };
    return (Object.keys(GRANT_KEYS) as Grant['kind'][]).flatMap((kind) =>
      toStringList(asObject(file.declaredValues.permissions)[GRANT_KEYS[kind]]).map((value) => ({
        kind,
        value,
        ...toActivation(file, findCause(kind, value)),
      })),
    );
  });
}
