import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { onTestFinished, test, vi } from 'vitest';

/** `npm test` installs nothing outside the project, so these are skipped without tmux. `.ci/run` installs it. */
export const terminalTest = test.runIf(spawnSync('tmux', ['-V']).status === 0);

/** A shell in a real terminal of 80 columns, on a tmux server of the sandbox's own. */
export function openTerminal(sandbox, env = {}, name = 'tmux') {
  const tmux = (...args) =>
    sandbox.exec('tmux', ['-u', '-S', join(sandbox.scratch, name), ...args], { env: { LANG: 'C.UTF-8', ...env } });
  tmux(
    '-f',
    '/dev/null',
    'new-session',
    '-d',
    '-x',
    '80',
    '-y',
    '50',
    'env HISTFILE= PS1="$ " bash --norc --noprofile',
  );
  onTestFinished(() => void tmux('kill-server'));
  const screen = (...flags) => tmux('capture-pane', '-p', ...flags).stdout;
  const shows = (text) =>
    vi.waitFor(
      () => {
        if (!screen().match(text)) throw new Error(`The terminal never showed ${text}:\n${screen()}`);
      },
      { timeout: 30_000, interval: 50 },
    );
  const press = (...keys) => tmux('send-keys', ...keys);
  return {
    screen,
    shows,
    press,
    /** Types a line, and presses Enter once it has arrived. */
    async enter(line) {
      press('-l', line);
      await shows(line.slice(-12).replace(/\W/g, '\\W+'));
      press('Enter');
    },
  };
}

/** Writes the client's state after onboarding, with the project trusted. */
export function writeOnboardedClientState(sandbox, projectFields = {}) {
  const project = { hasTrustDialogAccepted: true, hasCompletedProjectOnboarding: true, ...projectFields };
  const state = {
    hasCompletedOnboarding: true,
    customApiKeyResponses: { approved: ['stub'] },
    projects: { [sandbox.root]: project },
  };
  sandbox.write({ [join(sandbox.home, '.claude.json')]: state });
}
