import { type SpawnOptions, spawn } from 'node:child_process';
import { getErrorCode } from '../../util/errors.ts';

export interface ProcessResult {
  /** The exit code, the signal name, or the system error code if the program did not start. */
  status: number | string;
  stderr: string;
}

const POLL_INTERVAL_MS = 100;
const MAX_STDERR_LENGTH = 20_000;

/**
 * Runs `program` until it exits. `onProgress` is called with each chunk of stderr, and with an empty string every
 * `POLL_INTERVAL_MS`. `onOutput` is called with each chunk of stdout. If either throws, the program is killed and the
 * error is rethrown.
 */
export async function runMonitoredProcess(
  program: string,
  args: string[],
  options: SpawnOptions,
  onProgress: (text: string) => void,
  onOutput: (text: string) => void,
): Promise<ProcessResult> {
  const child = spawn(program, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  let stderr = '';
  let pollTimer: NodeJS.Timeout | undefined;
  try {
    const status = await new Promise<ProcessResult['status']>((resolve, reject) => {
      const rejectOnError = (callback: (text: string) => void) => (text: string) => {
        try {
          callback(text);
        } catch (error) {
          reject(error);
        }
      };
      const handleProgress = rejectOnError((text) => {
        stderr = (stderr + text).slice(-MAX_STDERR_LENGTH);
        onProgress(text);
      });
      pollTimer = setInterval(handleProgress, POLL_INTERVAL_MS, '');
      child.stderr?.setEncoding('utf8').on('data', handleProgress);
      child.stdout?.setEncoding('utf8').on('data', rejectOnError(onOutput));
      child.on('error', (error) => resolve(getErrorCode(error) ?? error.message));
      child.on('close', (code, signal) => resolve(code ?? String(signal)));
      // A persistent ssh connection can leave the pipe open, in which case "close" is never emitted.
      child.on('exit', (code, signal) => setTimeout(resolve, POLL_INTERVAL_MS, code ?? String(signal)).unref());
    });
    return { status, stderr };
  } catch (error) {
    try {
      if (child.pid) process.kill(options.detached ? -child.pid : child.pid);
    } catch {
      // The process has already exited.
    }
    throw error;
  } finally {
    clearInterval(pollTimer);
    child.stdout?.destroy();
    child.stderr?.destroy();
    child.unref();
  }
}
