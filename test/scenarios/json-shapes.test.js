// Pins the exact keys of each shape in docs/commands.md. They are released names.
import { describe, expect, test } from 'vitest';
import { createRemote } from '../support/remote.js';
import { createSandbox, PROJECT_ROOT, SOURCE_PATH } from '../support/sandbox.js';

const SOURCE_TEXT = `[base]
Base.
[command:base:ship]
Ship.
[command:debug:ship]
Ship with a trace.
[command:debug:trace]
Trace.
[mcp:debug:logs]
{"command": "logs"}
`;
const OUTPUT_PATH = '.claude/commands/trace.md';
const REPORT_KEYS = 'profile previous created updated removed edited memory commands next backup withheld notices';
const PROBLEM_KEYS = 'severity file line column excerpt message hint';
const INCLUDE_KEYS = 'include from to changes leftOut';
const SESSION_KEYS = 'id path folder startedAt updatedAt profile title startCost totalTokens totalIsExact';
const COPY_KEYS = 'path number keptAt reason bytes copy';

function expectKeys(value, expected) {
  expect(Object.keys(value).sort()).toEqual(expected.split(' ').sort());
}

/** Runs a command under `--json`, asserts its top-level keys, and returns its output. */
function expectOutputKeys(sandbox, commandLine, expected) {
  const output = sandbox.runCliJson(...commandLine.split(' '));
  expectKeys(output, `ok ${expected} warnings`);
  return output;
}

function createDeployedProject() {
  const sandbox = createSandbox({ [SOURCE_PATH]: SOURCE_TEXT });
  sandbox.runCliChecked('deploy', 'debug');
  return sandbox;
}

describe('the --json keys of', () => {
  test('deploy', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: SOURCE_TEXT });
    sandbox.write({ [sandbox.getClientProjectPath('memory/MEMORY.md')]: 'Note.\n' });
    const output = expectOutputKeys(sandbox, 'deploy debug', `dryRun ${REPORT_KEYS} problems`);
    expect(output.created).toContainEqual({ path: OUTPUT_PATH });
    expect(output.created).toContainEqual({ path: '.mcp.json', entry: 'logs' });
    expectKeys(output.commands[0], 'name command');
    expectKeys(output.memory, 'stashed created setAside');
    expectKeys(output.memory.created, 'profile copied');
  });

  test.for([
    ['undo', `dryRun undone ${REPORT_KEYS}`],
    ['clean', `dryRun ${REPORT_KEYS}`],
    ['status --short', 'profile'],
    ['enable', 'enabled changed path'],
    ['completion bash', 'shell script'],
    ['plugin build debug --leave-out', 'profile name path files leftOut'],
    ['init --user', 'path profiles'],
    ['--version', 'version'],
  ])('%s', ([commandLine, expected]) => {
    expectOutputKeys(createDeployedProject(), commandLine, expected);
  });

  test('init', () => {
    const sandbox = createSandbox({ 'package.json': { name: 'app', scripts: { test: 'true' } } });
    const output = expectOutputKeys(sandbox, 'init', 'path name commands team profiles existing excluded notices');
    expectKeys(output.commands[0], 'purpose command');
  });

  test('import', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: SOURCE_TEXT });
    sandbox.write({ '.claude/commands/own.md': 'Own.\n' });
    const output = expectOutputKeys(
      sandbox,
      'import .claude/commands/own.md',
      `dryRun adopted left sources ${REPORT_KEYS}`,
    );
    expectKeys(output.adopted[0], 'path into');
  });

  test('absorb', () => {
    const sandbox = createDeployedProject();
    sandbox.append(OUTPUT_PATH, 'Edited.\n');
    const output = expectOutputKeys(sandbox, 'absorb', 'dryRun absorbed left notices');
    expectKeys(output.absorbed[0], 'path header file line');
  });

  test('add, update and remove', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: SOURCE_TEXT });
    const { address } = createRemote(sandbox, { [SOURCE_PATH]: '[command:base:lint]\nLint.\n' });
    const output = expectOutputKeys(
      sandbox,
      `add ${address}#v1 --local`,
      `dryRun source profiles ${INCLUDE_KEYS} notices problems`,
    );
    expectKeys(output.changes[0], 'action kind name profiles');
    expectOutputKeys(sandbox, 'update', 'dryRun includes notices problems');
    expectOutputKeys(sandbox, 'remove policy', 'dryRun include lines pins patches notices problems');
  });

  test('status', () => {
    const sandbox = createDeployedProject();
    sandbox.write({ '.claude/commands/own.md': 'Own.\n' });
    const keys =
      'root profile selection hasSource follows pending edited conflicts dormant appeared memory memoryOwner sessions notices problems';
    const output = expectOutputKeys(sandbox, 'status', keys);
    expectKeys(output.pending, 'created updated removed memory');
    expectKeys(output.appeared[0], 'type name profile command');
    expectKeys(output.memory, 'folder memories');
  });

  test('diff', () => {
    const output = expectOutputKeys(createDeployedProject(), 'diff base', 'profile files conflicts');
    expectKeys(output.files[0], 'path patch');
  });

  test('list', () => {
    const [profile] = expectOutputKeys(createDeployedProject(), 'list', 'profiles problems').profiles;
    expectKeys(profile, 'name description extends only excludes unlists active tokens total saves budget items');
    expectKeys(profile.items[0], 'kind name fromBase');
  });

  test('explain', () => {
    const output = expectOutputKeys(createDeployedProject(), 'explain ship', 'profile generated sections found');
    const section = output.sections.find(({ replaces }) => replaces.length > 0);
    expectKeys(section, 'header file line outputs replaces reason');
    expectKeys(section.outputs[0], 'path team');
    expectKeys(section.replaces[0], 'header file line');
  });

  test('check', () => {
    const output = expectOutputKeys(
      createDeployedProject(),
      'check',
      'profiles problems skipped hasTeamSource waivers',
    );
    expectKeys(output.profiles[0], 'name tokens budget');
  });

  test('memory', () => {
    const sandbox = createDeployedProject();
    sandbox.write({ [sandbox.getClientProjectPath('memory/note.md')]: 'Note.\n' });
    expectKeys(expectOutputKeys(sandbox, 'memory list', 'folder memories').memories[0], 'profile path active notes');
    expectKeys(expectOutputKeys(sandbox, 'memory show', 'profile path notes').notes[0], 'name text');
    expectOutputKeys(sandbox, 'memory copy note.md --to base', REPORT_KEYS);
  });

  test('sessions', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: SOURCE_TEXT });
    const prompt = { cwd: sandbox.root, type: 'user', message: { content: 'Hello.' } };
    sandbox.write({ [sandbox.getClientProjectPath('one.jsonl')]: `${JSON.stringify(prompt)}\n` });
    const [session] = expectOutputKeys(sandbox, 'sessions', 'sessions').sessions;
    expectKeys(session, SESSION_KEYS);
    expectKeys(session.startCost, 'instructions memory skills agents total');
    expectKeys(expectOutputKeys(sandbox, 'sessions show one', 'session rows').rows[0], 'kind text matches open');
  });

  test('doctor', () => {
    const sandbox = createDeployedProject();
    sandbox.remove('../bin/claude');
    const output = expectOutputKeys(sandbox, 'doctor', 'root profile client checks total costs');
    expectKeys(output.client, 'path version tested');
    expectKeys(output.checks[0], 'name status summary findings');
    expectKeys(output.checks.flatMap(({ findings }) => findings)[0], 'severity message ways');
  });

  test('recover', () => {
    const sandbox = createDeployedProject();
    sandbox.append(OUTPUT_PATH, 'Edited.\n');
    sandbox.runCliChecked('deploy', 'base', '--force');
    expectKeys(expectOutputKeys(sandbox, 'recover', 'kept').kept[0], COPY_KEYS);
    expectOutputKeys(sandbox, `recover ${OUTPUT_PATH}`, 'restored notices');
    expectOutputKeys(sandbox, `recover --forget ${OUTPUT_PATH}`, 'forgotten notices');
  });

  test('a source error', () => {
    const { error } = expectOutputKeys(createSandbox({ [SOURCE_PATH]: '[mcp:base:logs]\n{\n' }), 'deploy', 'error');
    expectKeys(error, 'kind message ways problems conflicts');
    expectKeys(error.problems[0], PROBLEM_KEYS);
  });

  test('a conflict', () => {
    const sandbox = createDeployedProject();
    sandbox.append(OUTPUT_PATH, 'Edited.\n');
    expectKeys(expectOutputKeys(sandbox, 'deploy base', 'error').error.conflicts[0], 'path cause message ways');
  });
});

describe("the keys of the library's", () => {
  /** Evaluates `expression` in `sandbox`, and returns its value or what it throws. `undefined` becomes `null`. */
  function evaluateExpression(sandbox, expression) {
    const script = `const hatrack = require(${JSON.stringify(`${PROJECT_ROOT}/dist/index.cjs`)});
      const { load, plan, apply } = hatrack;
      let value;
      try { value = ${expression}; } catch (error) { value = error instanceof hatrack[error.name] ? error : String(error); }
      console.log(JSON.stringify(value, (_, member) => member ?? null));`;
    return JSON.parse(sandbox.exec('node', ['-e', script]).stdout);
  }

  test('load', () => {
    expectKeys(evaluateExpression(createSandbox({ [SOURCE_PATH]: SOURCE_TEXT }), 'load()'), 'root profiles warnings');
  });

  test('plan', () => {
    const plan = evaluateExpression(
      createSandbox({ [SOURCE_PATH]: SOURCE_TEXT }),
      "plan(load(), { profile: 'debug' })",
    );
    expectKeys(plan, 'root previous profile changes edits files memory conflicts notices backup withheld warnings');
    expectKeys(plan.files[0], 'path layer action before after');
    const change = plan.changes.find(({ path }) => path === OUTPUT_PATH);
    expectKeys(change, 'layer path at action origin before after forced team');
    expectKeys(change.origin, 'kind name file line header');
  });

  test('apply', () => {
    expectKeys(evaluateExpression(createSandbox({ [SOURCE_PATH]: SOURCE_TEXT }), 'apply(plan(load()))'), REPORT_KEYS);
  });

  test('SourceError', () => {
    const error = evaluateExpression(createSandbox({ [SOURCE_PATH]: '[mcp:base:logs]\n{\n' }), 'load()');
    expectKeys(error, 'name problems');
    expectKeys(error.problems[0], PROBLEM_KEYS);
  });

  test('UsageError', () => {
    const error = evaluateExpression(
      createSandbox({ [SOURCE_PATH]: SOURCE_TEXT }),
      "plan(load(), { profile: 'unknown' })",
    );
    expect(error).toEqual({ name: 'UsageError', ways: expect.any(Array) });
  });

  test('ConflictError', () => {
    const sandbox = createDeployedProject();
    sandbox.append(OUTPUT_PATH, 'Edited.\n');
    const error = evaluateExpression(sandbox, "apply(plan(load(), { profile: 'base' }))");
    expectKeys(error, 'name ways conflicts root');
    expectKeys(error.conflicts[0], 'layer path at origin cause reason isUnabsorbable detail obstacle');
  });
});
