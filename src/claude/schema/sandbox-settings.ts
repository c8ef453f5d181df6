import { isObject } from '../../util/json.ts';
import {
  boolean,
  custom,
  type FieldShapes,
  forbidden,
  integer,
  lazy,
  list,
  matching,
  nonEmptyList,
  nonEmptyString,
  number,
  object,
  oneOf,
  record,
  repeatForKeys,
  type Shape,
  string,
  stringList,
  taggedUnion,
  union,
  unknown,
} from './shapes.ts';

export function buildSandboxShape(): Shape {
  const paths = list(union(string(), object({ path: union(string(), nonEmptyList(string())) })));
  const filesystem = {
    ...repeatForKeys('allowWrite denyWrite allowRead denyRead', stringList()),
    ...repeatForKeys('allowManagedReadPathsOnly disabled', boolean()),
    ...repeatForKeys('allow deny', paths),
    ask: unknown(),
  };
  return object(
    {},
    {
      ...repeatForKeys(
        `enabled failIfUnavailable autoAllowBashIfSandboxed allowUnsandboxedCommands enableWeakerNestedSandbox
      allowNestedUserNamespaces allowNewRepositories enableWeakerNetworkIsolation allowAppleEvents
      allowManagedExcludedCommandsOnly`,
        boolean(),
      ),
      ...repeatForKeys('bwrapPath socatPath', string()),
      limits: unknown(),
      excludedCommands: stringList(),
      ignoreViolations: record(stringList()),
      ripgrep: object({ command: string() }, { args: stringList() }),
      filesystem: object({}, filesystem),
      network: buildNetworkShape(),
      credentials: buildCredentialsShape(),
    },
  );
}

function buildNetworkShape(): Shape {
  const domain = matching('a domain without a scheme', /^(?!.*:\/\/)/);
  const tlsFields = {
    ...repeatForKeys('caCertPath caKeyPath', nonEmptyString()),
    excludeDomains: stringList(),
    onlyWhereNeeded: boolean(),
    extraCaCertPaths: list(nonEmptyString()),
  };
  return object(
    {},
    {
      ...repeatForKeys('allowedDomains deniedDomains trustGitOverSsh allowUnixSockets', stringList()),
      ...repeatForKeys(
        'strictAllowlist allowManagedDomainsOnly filteredOutside allowAllUnixSockets allowLocalBinding',
        boolean(),
      ),
      ...repeatForKeys('httpProxyPort socksProxyPort', number()),
      ...repeatForKeys('allow ask deny', list(union(domain, object({ domain: unknown() })))),
      covers: unknown(),
      allowLocalPorts: list(integer(1, 65535)),
      allowMachLookup: list(matching('a name with * only at its end', /^[^*]*\*?$/)),
      tlsTerminate: object({}, tlsFields),
    },
  );
}

function buildCredentialsShape(): Shape {
  const variable = matching("a variable's name", /^[A-Za-z_]\w*$/);
  const maskFields = {
    extract: custom('a regular expression with a capturing group', hasCapturingGroup),
    onExtractNoMatch: oneOf('warn deny error'),
    decode: oneOf('jwt'),
    maskClaims: nonEmptyList(nonEmptyString()),
    injectHosts: stringList(),
  };
  const buildMaskedShape = (required: FieldShapes, optional: FieldShapes, decodeFields: FieldShapes): Shape =>
    lazy((entry) =>
      isObject(entry) && entry.decode !== undefined
        ? object(required, { ...maskFields, ...optional, ...decodeFields })
        : object(required, { ...maskFields, ...optional, maskClaims: forbidden('without "decode"') }),
    );
  const maskedFile = buildMaskedShape(
    { path: matching('a file, not a directory', /[^/]$/) },
    { maskDuplicates: boolean() },
    {},
  );
  const maskedVariable = buildMaskedShape(
    { name: variable },
    {},
    { extract: forbidden('when "decode" is set'), onExtractNoMatch: oneOf('warn') },
  );
  return object(
    {},
    {
      preset: oneOf('standard none'),
      allowPlaintextInject: boolean(),
      files: list(taggedUnion('mode', { deny: object({ path: nonEmptyString() }), mask: maskedFile })),
      envVars: list(taggedUnion('mode', { deny: object({ name: variable }), mask: maskedVariable })),
      awsPairs: list(
        object(repeatForKeys('accessKeyIdVar secretAccessKeyVar', variable), { sessionTokenVar: variable }),
      ),
      sigv4: object({}, repeatForKeys('streaming presigned sigv4a', oneOf('deny passthrough'))),
    },
  );
}

function hasCapturingGroup(pattern: unknown): boolean {
  try {
    // The empty alternative always matches, and the result has one element for each capturing group.
    return typeof pattern === 'string' && Number(new RegExp(`|${new RegExp(pattern).source}`).exec('')?.length) > 1;
  } catch {
    return false;
  }
}
