import { readFileSync, writeFileSync } from 'node:fs';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { run } from '../../src/commands/sessions/command.ts';
import { buildReadTurn, runClient } from '../support/client.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

afterEach(() => vi.unstubAllEnvs());

const createProject = (files) => createSandbox({ [SOURCE_PATH]: '[base]\nBe brief.\n', ...files });
const buildDeployedText = (profile) => `My overlay.\n\n<!-- begin -->\n# Active profile: ${profile}\n<!-- end -->\n`;

function runSessions(sandbox, args = [], flags = {}) {
  vi.stubEnv('CLAUDE_CONFIG_DIR', sandbox.config);
  const { data, lines } = run({
    args,
    root: sandbox.root,
    hasFlag: (flag) => flag in flags,
    getValue: (flag) => flags[flag],
  });
  return { ...data, text: lines.join('\n') };
}

const listSessionProfiles = (sandbox, flags) =>
  runSessions(sandbox, [], flags).sessions.map(({ title, profile }) => `${title}: ${profile}`);

function buildAppendArgs(sandbox, text) {
  sandbox.write({ '../appended.md': text });
  return ['--append-system-prompt-file', sandbox.path('../appended.md')];
}

describe('sessions', () => {
  test('lists sessions newest first, each with the profile that it started in', async () => {
    const sandbox = createProject();
    await runClient(sandbox, { prompt: 'bare' });
    sandbox.write({ 'CLAUDE.local.md': buildDeployedText('debug,review') });
    const { init } = await runClient(sandbox, { prompt: 'deployed' });
    sandbox.write({ 'CLAUDE.local.md': buildDeployedText('later') });
    await runClient(sandbox, { prompt: 'resumed', args: ['--resume', init.session_id] });
    await runClient(sandbox, { prompt: 'run', args: buildAppendArgs(sandbox, '# Active profile: docs\n\nWrite.\n') });
    await runClient(sandbox, { prompt: 'run base', args: buildAppendArgs(sandbox, '# Active profile: base\n') });
    const noSnapshotArgs = [...buildAppendArgs(sandbox, '# Active profile: docs\n'), '--system-prompt-snapshot', 'off'];
    await runClient(sandbox, { prompt: 'no snapshot', args: noSnapshotArgs });

    expect(listSessionProfiles(sandbox)).toEqual([
      'no snapshot: docs',
      'run base: base',
      'run: docs',
      'deployed: debug,review',
      'bare: base',
    ]);
    expect(listSessionProfiles(sandbox, { profile: 'Review' })).toEqual(['deployed: debug,review']);
  });

  test('ignores a profile heading in a prompt, a tool result or another file', async () => {
    const sandbox = createProject({ 'CLAUDE.md': '# Active profile: team\n', 'notes.txt': '# Active profile: read\n' });
    await runClient(sandbox, { prompt: '# Active profile: typed', turns: [buildReadTurn(sandbox.path('notes.txt'))] });
    expect(listSessionProfiles(sandbox)).toEqual(['# Active profile: typed: base']);
  });

  test('includes subdirectories and worktrees, but not nested repositories or directories with a similar name', async () => {
    const sandbox = createProject({ 'api/.claude/rules/hatrack.local.md': buildDeployedText('inner') });
    sandbox.runGit('worktree', 'add', '-q', '../elsewhere');
    sandbox.write({
      'CLAUDE.local.md': buildDeployedText('outer'),
      '../repo-api/x': '',
      '../repo2/x': '',
      'vendor/x': '',
    });
    sandbox.inDirectory('vendor').runGit('init', '-q');
    for (const prompt of ['api', '../elsewhere', '../repo-api', '../repo2', 'vendor']) {
      await runClient(sandbox.inDirectory(prompt), { prompt });
    }
    expect(listSessionProfiles(sandbox)).toEqual(['../elsewhere: base', 'api: inner']);
    expect(listSessionProfiles(sandbox.inDirectory('../elsewhere'))).toEqual(listSessionProfiles(sandbox));
  });

  test('splits the start cost by category', async () => {
    const sandbox = createProject();
    await runClient(sandbox);
    sandbox.write({
      'CLAUDE.md': 'i'.repeat(4000),
      [sandbox.getClientProjectPath('memory/MEMORY.md')]: 'm'.repeat(2000),
      '.claude/skills/s/SKILL.md': `---\nname: s\ndescription: ${'s'.repeat(400)}\n---\nSkill.\n`,
      '.claude/agents/a.md': `---\nname: a\ndescription: ${'a'.repeat(800)}\n---\nAgent.\n`,
    });
    await runClient(sandbox, { args: buildAppendArgs(sandbox, '# Active profile: docs\n'.padEnd(400, 'r')) });

    const [full, bare] = runSessions(sandbox).sessions.map((session) => session.startCost);
    expect(full).toMatchObject({ instructions: 1100, memory: 500, total: 1600 + full.skills + full.agents });
    expect((full.skills - bare.skills) / 100).toBeCloseTo(1, 0);
    expect((full.agents - bare.agents) / 100).toBeCloseTo(2, 0);
  });

  test('tracks the token total across a resume, a kill and another resume', async () => {
    const sandbox = createProject();
    const turns = [[{ thinking: 'Hm.' }, { text: 'Reading.' }, ...buildReadTurn(sandbox.path(SOURCE_PATH))]];
    const resumeArgs = ['--resume', (await runClient(sandbox, { turns })).init.session_id];
    const getSession = () => runSessions(sandbox).sessions[0];
    // The stub reports two tokens for each request.
    expect(getSession()).toMatchObject({ totalTokens: 4, totalIsExact: true });
    await runClient(sandbox, { turns, args: resumeArgs });
    expect(getSession()).toMatchObject({ totalTokens: 8, totalIsExact: true });

    const transcript = readFileSync(getSession().path, 'utf8');
    writeFileSync(getSession().path, transcript.slice(0, transcript.lastIndexOf('{"type":"cost-state"')));
    expect(getSession()).toMatchObject({ totalTokens: 8, totalIsExact: false });
    await runClient(sandbox, { args: resumeArgs });
    expect(getSession().totalTokens).toBeGreaterThanOrEqual(8);
    expect(getSession().totalIsExact).toBe(false);
  });
});

describe('sessions show', () => {
  test('shows thinking as a folded Thought row, which --find and --thoughts expand', async () => {
    const sandbox = createProject();
    const options = ['Yes', 'No'].map((label) => ({ label, description: label }));
    const questions = [{ question: 'Go ahead?', header: 'Migration', multiSelect: false, options }];
    const turns = [
      [{ thinking: 'First look around.' }, ...buildReadTurn(sandbox.path(SOURCE_PATH))],
      [{ thinking: 'This drops the orders table.' }, { tool: 'AskUserQuestion', input: { questions } }],
    ];
    const showArgs = ['show', (await runClient(sandbox, { prompt: 'migrate', turns })).init.session_id.slice(0, 6)];

    const folded = runSessions(sandbox, showArgs);
    expect(folded.session.title).toBe('migrate');
    expect(folded.text).toMatch(/^Thought +\(folded, 5 words\)\nTool +AskUserQuestion Go ahead\?\nClaude +ok$/m);
    expect(folded.text).not.toMatch(/orders|look around/);
    const found = runSessions(sandbox, showArgs, { find: 'ORDERS table' }).text;
    expect(found).toMatch(/^Thought \* This drops the orders table\.$/m);
    expect(found).not.toContain('look around');
    expect(runSessions(sandbox, showArgs, { thoughts: true }).text).toMatch(/look around[\s\S]*orders/);
  });

  test("omits a subagent's thinking, but counts its tokens", async () => {
    const sandbox = createProject();
    const input = {
      description: 'Survey',
      prompt: 'Look.',
      subagent_type: 'general-purpose',
      run_in_background: false,
    };
    const turns = [[{ tool: 'Agent', input }], [{ thinking: 'Private musing.' }, { text: 'Done.' }]];
    const { init, requests } = await runClient(sandbox, { turns, args: ['--name', 'My survey'] });

    const { session, rows } = runSessions(sandbox, ['show', init.session_id], { thoughts: true });
    expect(rows.map(({ kind, text }) => `${kind}: ${text}`)).toEqual(['prompt: hello', 'tool: Survey', 'reply: ok']);
    expect(session).toMatchObject({ title: 'My survey', totalTokens: requests.length * 2 });
    expect(runSessions(sandbox).sessions).toHaveLength(1);
  });

  test("shows commands as typed, without the client's tags", async () => {
    const sandbox = createProject({ '.claude/commands/fix.md': 'Fix $ARGUMENTS now.\n' });
    const { init } = await runClient(sandbox, { prompt: '/fix login' });
    await runClient(sandbox, { prompt: '/compact', args: ['--resume', init.session_id] });
    const { rows } = runSessions(sandbox, ['show', init.session_id]);
    expect(rows.filter((row) => row.kind === 'prompt').map((row) => row.text)).toEqual(['/fix login', '/compact']);
  });
});
