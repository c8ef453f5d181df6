import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findRepository } from '../../../src/system/repository.ts';
import { buildReadTurn, runClient } from '../client.js';
import { installFakeClient } from '../fake-client.js';
import { runInProcess } from '../in-process.js';
import { CLI_PATH, createSandbox } from '../sandbox.js';
import { generateCase, LOG_PATH, listMarkers } from './generate-case.js';

/** Like `recordCase`. If `cacheDirectory` is set, each seed is recorded there once. */
export async function loadRecording(seed, cacheDirectory) {
  if (!cacheDirectory) return recordCase(seed);
  const path = join(cacheDirectory, `${seed}.json`);
  if (!existsSync(path)) {
    mkdirSync(cacheDirectory, { recursive: true });
    writeFileSync(path, JSON.stringify(await recordCase(seed)));
  }
  return JSON.parse(readFileSync(path, 'utf8'));
}

/** Builds the case for `seed`, and returns as plain data all of the client's input and what the client loaded. */
async function recordCase(seed) {
  const sandbox = createSandbox({}, { git: false });
  const testCase = generateCase(seed, sandbox.scratch);
  sandbox.write(testCase.initialFiles);
  sandbox.runGit('init', '-q', '-b', 'main', '--template=');
  sandbox.commit();
  if (testCase.worktreeRoot !== sandbox.root) sandbox.runGit('worktree', 'add', '-q', testCase.worktreeRoot);
  sandbox.write({ ...testCase.untrackedFiles, [join(sandbox.scratch, LOG_PATH)]: '' });

  // After a refusal, the client starts on the unchanged files.
  const outcomes = [];
  for (const { directory, profile } of testCase.deployments) {
    const { refusal } = await runInProcess(sandbox.inDirectory(directory), 'deploy', profile, '--force');
    outcomes.push({ command: 'deploy', refusal: refusal?.message });
  }
  const startSandbox = sandbox.inDirectory(testCase.cwd);
  const run = testCase.runProfile && captureRunLaunch(startSandbox, testCase);
  if (run) outcomes.push({ command: 'run', refusal: run.refusal });
  const { args, env } = run?.args ? run : testCase;

  const files = sandbox.readAllFiles();
  const { worktreeRoot, mainRoot } = findRepository(testCase.cwd);
  return {
    scratch: sandbox.scratch,
    home: sandbox.home,
    cwd: testCase.cwd,
    checkout: { worktreeRoot, clientProjectPath: mainRoot },
    args,
    env,
    outcomes,
    files,
    observed: await observeClient(startSandbox, args, env),
  };
}

/** Returns the `args` and `env` with which `hatrack run` starts the client, or its `refusal`. */
function captureRunLaunch(sandbox, { runProfile, args, env }) {
  installFakeClient(sandbox);
  const result = sandbox.exec(process.execPath, [CLI_PATH, 'run', runProfile, '--', ...args], { env });
  if (result.code !== 0) return { refusal: result.stderr };
  return { args: result.stdout.trimEnd().split('\n'), env: { CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD: '1' } };
}

async function observeClient(sandbox, args, env) {
  const { init, text } = await runClient(sandbox, { args, env, turns: [buildReadTurn(sandbox.path('readme.txt'))] });
  return {
    commands: init.slash_commands,
    agents: init.agents,
    plugins: init.plugins,
    servers: init.mcp_servers,
    memoryDirectory: init.memory_paths?.auto,
    promptMarkers: listMarkers(text),
    processMarkers: listMarkers(sandbox.read(join(sandbox.scratch, LOG_PATH))),
  };
}
