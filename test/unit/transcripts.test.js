import { join } from 'node:path';
import * as fc from 'fast-check';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { MAX_LINE_BYTES, readLines } from '../../src/claude/transcripts/lines.ts';
import { getProjectKey } from '../../src/claude/user-paths.ts';
import { run } from '../../src/commands/sessions/command.ts';
import { UsageError } from '../../src/util/errors.ts';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

afterEach(() => vi.unstubAllEnvs());

const buildUserRecord = (content, fields) => ({ type: 'user', message: { content }, ...fields });
const buildAttachment = (type, fields) => ({ type: 'attachment', attachment: { type, ...fields } });
const buildSnapshot = (...appended) =>
  buildAttachment('prompt_snapshot', { systemPrompt: ['You are Claude.', ...appended] });
const buildLocalFile = (content, path = '/repo/CLAUDE.local.md') => ({ path, type: 'Local', content });
const buildInstructions = (...files) => buildAttachment('instructions', { files });
const buildExitRecord = (inputTokens) => ({
  type: 'cost-state',
  modelUsage: { a: { inputTokens }, b: { outputTokens: 1 } },
});
const buildReply = (
  id,
  block = { type: 'text', text: 'ok' },
  usage = { input_tokens: 4, cache_read_input_tokens: 6 },
) => ({
  type: 'assistant',
  message: { id, content: [block], usage },
});

const DEBUG_FILE = buildLocalFile('# Active profile: debug');

function createProject(options) {
  const sandbox = createSandbox({ [SOURCE_PATH]: '[base]\nHi.\n' }, options);
  vi.stubEnv('CLAUDE_CONFIG_DIR', sandbox.config);
  const writeTranscript = (id, records, cwd = sandbox.root) => {
    const lines = records.map((record) => (typeof record === 'string' ? record : JSON.stringify({ cwd, ...record })));
    sandbox.write({ [join(sandbox.config, 'projects', getProjectKey(cwd), `${id}.jsonl`)]: lines.join('\n') });
  };
  const runSessions = (args = [], flags = {}) =>
    run({ args, root: sandbox.root, hasFlag: (flag) => flag in flags, getValue: (flag) => flags[flag] });
  return { sandbox, writeTranscript, runSessions };
}

function showSession(...records) {
  const { writeTranscript, runSessions } = createProject({ git: false });
  writeTranscript('one', records);
  return runSessions(['show', 'one']).data;
}

describe('reading lines', () => {
  test('returns lines of any length intact, and skips a line above MAX_LINE_BYTES', () => {
    const sandbox = createSandbox({}, { git: false });
    const lines = [0, 5, 131_071, 131_072, 700_000, 3].map((length, index) => `${index}`.repeat(length));
    sandbox.write({ file: [...lines.slice(0, 3), 'x'.repeat(MAX_LINE_BYTES + 9), ...lines.slice(3)].join('\n') });
    const summarizeLine = (line) => `${line.length} of ${[...new Set(line.toString())]}`;
    expect(Array.from(readLines(sandbox.path('file')), summarizeLine)).toEqual(lines.map(summarizeLine));
    expect([...readLines(sandbox.path('missing')), ...readLines(sandbox.root)]).toEqual([]);
  });

  test('skips a truncated last line and lines that are not records', () => {
    const { session, rows } = showSession(
      'null',
      '[1]',
      buildUserRecord('hi'),
      '\0\0',
      buildReply('a'),
      JSON.stringify(buildReply('b')).slice(0, -9),
    );
    expect(rows.map((row) => row.text)).toEqual(['hi', 'ok']);
    expect(session.totalTokens).toBe(10);
  });
});

describe('session summary', () => {
  test.each([
    ['no profile heading', 'base', [buildSnapshot(), buildInstructions(buildLocalFile('Notes.'))]],
    [
      'CRLF',
      'debug',
      [buildSnapshot(), buildInstructions(buildLocalFile('Notes.\r\n# Active profile: debug\r\nMore.'))],
    ],
    [
      'a heading in a code fence',
      'base',
      [buildSnapshot(), buildInstructions(buildLocalFile('```\n# Active profile: debug\n```'))],
    ],
    [
      'a Windows path',
      'debug',
      [buildInstructions({ ...DEBUG_FILE, path: 'C:\\r\\.claude\\rules\\hatrack.local.md' })],
    ],
    [
      'the inner root first',
      'in',
      [buildInstructions(buildLocalFile('# Active profile: in', '/repo/a/CLAUDE.local.md'), DEBUG_FILE)],
    ],
    ['a heading inside the system prompt', 'base', [buildSnapshot('Mine.\n# Active profile: docs')]],
    ['a heading after the first reply', 'base', [buildSnapshot(), buildReply('a'), buildInstructions(DEBUG_FILE)]],
    ["a subagent's heading", 'base', [{ ...buildInstructions(DEBUG_FILE), isSidechain: true }, buildSnapshot()]],
    [
      'a notice first',
      'debug',
      [{ type: 'assistant', message: { model: '<synthetic>' } }, buildInstructions(DEBUG_FILE)],
    ],
    ['no system prompt', null, [buildInstructions(buildLocalFile('Notes.'))]],
    [
      'a system prompt in an unknown format',
      null,
      [buildAttachment('prompt_snapshot', { systemPrompt: [{ text: 'x' }] })],
    ],
    [
      'files in an unknown format',
      null,
      [buildSnapshot(), buildInstructions({ path: DEBUG_FILE.path, text: DEBUG_FILE.content })],
    ],
    ['a renamed attachment', null, [buildSnapshot(), buildAttachment('instruction_files', { files: [DEBUG_FILE] })]],
  ])('with %s the profile is %s', (_, profile, records) => {
    expect(showSession(buildUserRecord('hi'), ...records).session.profile).toBe(profile);
  });

  test.each([
    ['blocks of one message', [buildReply('a'), buildReply('b'), buildReply('a')], 20, false],
    [
      'a later block with a higher count',
      [buildReply('a'), buildReply('a', undefined, { output_tokens: 15 })],
      15,
      false,
    ],
    ['two clean exits', [buildReply('a'), buildExitRecord(49), buildReply('b'), buildExitRecord(99)], 100, true],
    ['a resumed session that is still running', [buildReply('a'), buildExitRecord(49), buildReply('b')], 60, false],
    ['an exit that omits a killed run', [buildReply('a'), buildReply('b'), buildExitRecord(9)], 20, false],
    ['an exit in an unknown format', [buildReply('a'), { type: 'cost-state', modelUsage: 7 }], 10, false],
    ['a message in another record', [buildReply('a'), { ...buildReply('b'), type: 'api-request-blob' }], 10, false],
  ])('the token total after %s', (_, records, totalTokens, totalIsExact) => {
    expect(showSession(...records).session).toMatchObject({ totalTokens, totalIsExact });
  });

  test('the title is the custom title, else the generated title, else the prompt that got the first reply', () => {
    const thought = buildReply('a', { type: 'thinking', thinking: 'Musing.' });
    const records = [
      buildUserRecord('<command-name>/clear</command-name>'),
      buildUserRecord('Fix\n  it'),
      thought,
      buildUserRecord('Later'),
    ];
    const generated = { type: 'ai-title', aiTitle: 'Generated' };
    expect(showSession(...records).session.title).toBe('Fix it');
    expect(showSession(...records, generated).session.title).toBe('Generated');
    expect(showSession(...records, { type: 'custom-title', customTitle: 'Given' }, generated).session.title).toBe(
      'Given',
    );
  });
});

describe('sessions command', () => {
  test('shows only text that the user typed as a prompt', () => {
    const { rows } = showSession(
      buildUserRecord('meta', { isMeta: true }),
      buildUserRecord('subagent', { isSidechain: true }),
      buildUserRecord('<task-notification>done</task-notification>'),
      buildUserRecord([{ type: 'tool_result' }, { type: 'text', text: 'beside a result' }]),
      buildUserRecord('<bash-input>ls</bash-input>'),
      buildUserRecord('<bash-stdout>a</bash-stdout>'),
      buildUserRecord([{ type: 'image' }, { type: 'text', text: 'look' }]),
      buildAttachment('queued_command', { commandMode: 'prompt', prompt: 'meanwhile' }),
      buildAttachment('queued_command', { commandMode: 'task-notification', prompt: 'done' }),
      buildReply('a', { type: 'thinking', thinking: '' }),
    );
    expect(rows.map((row) => row.text)).toEqual(['! ls', 'look', 'meanwhile']);
  });

  test('accepts any JSON value in any field', async () => {
    const { writeTranscript, runSessions } = createProject({ git: false });
    const tool = buildReply('a', { type: 'tool_use', name: 'Ask', input: { questions: [{ question: 'Why?' }] } });
    const request = { type: 'api-request-shape', shape: { system: [{ text: 'x' }] } };
    const records = [
      buildUserRecord('hi', { cwd: 'x', timestamp: '2026' }),
      buildInstructions(DEBUG_FILE),
      buildSnapshot(),
      request,
      tool,
      buildExitRecord(9),
    ];
    await fc.assert(
      fc.property(fc.nat(70), fc.jsonValue(), (targetIndex, replacement) => {
        let index = 0;
        const replaceValue = (_, value) => (index++ === targetIndex ? replacement : value);
        writeTranscript('one', [
          buildUserRecord('first'),
          ...records.map((record) => JSON.stringify(record, replaceValue)),
        ]);
        expect(runSessions().data.sessions).toHaveLength(1);
        runSessions(['show', 'one'], { find: 'h' });
      }),
      { numRuns: 500 },
    );
  });

  test('output has no control characters and fits 80 columns', () => {
    const { writeTranscript, runSessions } = createProject();
    const text = `\x1b]0;x\x07\x9b2J\r\u202e\t${'long '.repeat(40)}${'x'.repeat(200)}\n${'漢'.repeat(90)}`;
    writeTranscript('one', [
      buildUserRecord(text),
      buildSnapshot(`# Active profile: \x1b[2J${'p'.repeat(90)}`),
      buildReply('a', { type: 'thinking', thinking: text }),
      buildReply('a', { type: 'text', text }),
      buildReply('a', { type: 'tool_use', name: text, input: { command: text } }),
    ]);
    writeTranscript('two', [buildUserRecord('漢'.repeat(90))]);
    for (const line of [...runSessions().lines, ...runSessions(['show', 'one'], { thoughts: true }).lines]) {
      expect(line).not.toMatch(/[\p{Cc}\u202e]/u);
      expect(line.replaceAll('漢', '..').length).toBeLessThanOrEqual(80);
    }
  });

  test('accepts a unique ID prefix, and lists prefixes that are unique', () => {
    const { writeTranscript, runSessions } = createProject();
    expect(runSessions().lines).toEqual(['This project has no sessions.']);
    writeTranscript('abcdefgh-1x', [buildUserRecord('one')]);
    writeTranscript('abcdefgh-2x', [buildUserRecord('two')]);
    expect(runSessions().lines[1]).toMatch(/^abcdefgh-1 /);
    expect(runSessions(['show', 'ABCDEFGH-2']).data.session.title).toBe('two');
    expect(() => runSessions(['show', 'abc'])).toThrow('2 sessions start with abc');
    for (const args of [['show', 'z'], ['show'], ['shwo', 'abc']]) expect(() => runSessions(args)).toThrow(UsageError);
  });

  test('finds sessions in subdirectories when the project key is truncated and hashed', () => {
    const { sandbox, writeTranscript, runSessions } = createProject({ name: 'r'.repeat(200) });
    writeTranscript('inside', [buildUserRecord('hi')], sandbox.path('since-deleted'));
    writeTranscript('beside', [buildUserRecord('hi')], `${sandbox.root}2`);
    expect(runSessions().data.sessions.map((session) => session.id)).toEqual(['inside']);
  });
});
