// The entry point of the standalone executable. Bun applies BUN_OPTIONS before this runs, and no build option disables that.
import { printLines } from '../terminal/print.ts';
import { tryCachedLaunch } from './cached-launch.ts';

const unsafeFlag = process.execArgv.find((flag) => /^(--env-file|--config|-c)/.test(flag));
if (unsafeFlag) {
  printLines(2, [
    `error: BUN_OPTIONS has ${unsafeFlag}, with which a project's files could set hatrack's environment.`,
    '  Unset BUN_OPTIONS, then run the command again.',
  ]);
  process.exitCode = 2;
} else if (!tryCachedLaunch(process.argv.slice(2))) void import('./main.ts');
