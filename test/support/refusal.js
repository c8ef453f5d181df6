import { expect } from 'vitest';

/** Runs a command that must exit with 1 and change nothing. `follow` runs the printed hint that contains `words`. */
export function expectRefusal(sandbox, ...args) {
  const before = sandbox.readAllFiles();
  const { code, output, stderr } = sandbox.runCli(...args);
  expect(code, output).toBe(1);
  expect(sandbox.readAllFiles()).toEqual(before);
  expect(stderr).not.toContain('bug in hatrack');
  return {
    text: stderr.replace(/\s+/g, ' '),
    follow(words) {
      const commands = stderr.split('\n').map((line) => /^ {2}((?:hatrack|git|mv) .*?)(?: {4}|$)/.exec(line)?.[1]);
      const command = commands.find((candidate) => candidate?.includes(words));
      expect(command, stderr).toBeDefined();
      const result = sandbox.runShell(command);
      expect(result.code, `${command}\n${result.output}`).toBe(0);
    },
  };
}
