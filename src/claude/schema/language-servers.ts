import { isObject } from '../../util/json.ts';
import { suggestName } from '../../util/suggestions.ts';
import { createIssue, type ValidationIssue } from './issues.ts';
import * as is from './shapes.ts';
import { validateShape } from './validate.ts';

const DROP_ALL_OUTCOME = 'drop this language server and all the others in its file';

/** Checks one entry of a plugin's `.lsp.json`. */
export function checkLanguageServer(value: unknown): ValidationIssue[] {
  const shape = is.object(
    {
      command: is.matching('a program name only, with its arguments in args', /^(\/|[^ ]+$)/),
      extensionToLanguage: is.record(is.nonEmptyString(), is.matching('an extension with its dot', /^\../)),
    },
    {
      args: is.list(is.nonEmptyString()),
      env: is.record(is.string()),
      transport: is.oneOf('stdio socket'),
      workspaceFolder: is.string(),
      maxRestarts: is.integer(0),
      ...is.repeatForKeys('initializationOptions settings', is.unknown()),
      ...is.repeatForKeys('startupTimeout shutdownTimeout requestTimeout', is.integer(1)),
      ...is.repeatForKeys('restartOnCrash diagnostics', is.boolean()),
    },
  );
  const issues = validateShape(value, shape, 'A language server', () => DROP_ALL_OUTCOME).filter(
    (issue) => !issue.isWarning,
  );
  if (!isObject(value)) return issues;
  if (isObject(value.extensionToLanguage) && Object.keys(value.extensionToLanguage).length === 0) {
    issues.push(
      createIssue(
        ['extensionToLanguage'],
        '"extensionToLanguage" is empty.',
        DROP_ALL_OUTCOME,
        'Name an extension, such as {".rs": "rust"}.',
      ),
    );
  }
  // Unlike in its other files, the client rejects unknown keys in `.lsp.json`.
  const knownKeys = Object.keys(shape.fields ?? {});
  for (const key of Object.keys(value).filter((key) => !knownKeys.includes(key))) {
    issues.push(
      createIssue(
        [key],
        `A language server has no key "${key}".`,
        DROP_ALL_OUTCOME,
        suggestName(key, knownKeys, `Remove it. The keys are ${knownKeys.join(', ')}.`),
      ),
    );
  }
  return issues;
}
