import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createSandbox, PROJECT_ROOT, readExampleFiles } from '../support/sandbox.js';

const TSC_PATH = join(PROJECT_ROOT, 'node_modules/typescript/bin/tsc');

describe('TypeScript', () => {
  test('Node.js runs the source without a build', () => {
    const sandbox = createSandbox(readExampleFiles());

    const result = sandbox.exec(process.execPath, [join(PROJECT_ROOT, 'src/cli/main.ts'), 'deploy', 'debug']);

    expect(result).toMatchObject({ code: 0, stderr: '' });
    expect(sandbox.read('CLAUDE.local.md')).toContain('# Active profile: debug');
  });

  test('the declarations type-check a consumer of the library', () => {
    const sandbox = createSandbox({
      'consumer.mts': `import { load, plan } from 'hatrack';
        export const profiles: string[] = load().profiles;
        // @ts-expect-error: a path is a string.
        export const paths: number[] = plan(load()).changes.map(({ path }) => path);`,
    });
    const runTsc = (...args) => sandbox.exec(process.execPath, [TSC_PATH, ...args]);
    sandbox.write({
      'node_modules/hatrack/package.json': sandbox.exec('cat', [join(PROJECT_ROOT, 'package.json')]).stdout,
    });
    sandbox.link('node_modules/@types', join(PROJECT_ROOT, 'node_modules/@types'));
    runTsc(
      '--project',
      join(PROJECT_ROOT, '.config/tsconfig.types.json'),
      '--outDir',
      'node_modules/hatrack/dist/types',
    );

    expect(runTsc('--noEmit', '--strict', '--module', 'nodenext', 'consumer.mts')).toMatchObject({
      code: 0,
      stdout: '',
    });
  });
});
