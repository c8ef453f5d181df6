// Compares `sessions` and `profile new --from-usage` on a gigabyte of transcripts with reading the same files.
import { dirname, join } from 'node:path';
import { assertEqual } from './assertions.js';
import { formatMilliseconds, formatRatio, printTable } from './report.js';
import { Sandbox } from './sandbox.js';
import { measureInterleaved } from './timing.js';
import { buildHatrackCommand } from './tools.js';
import { createArray } from './workload.js';

const TRANSCRIPT_COUNT = 1000;
const TURN_COUNT = 200;
const USAGE_ARGS = ['profile', 'new', 'used', '--from-usage', '--dry-run', '--json'];
const READ_FILES_SCRIPT =
  'for (const name of fs.readdirSync(process.argv[1])) fs.readFileSync(path.join(process.argv[1], name))';

/** Returns about a megabyte of JSONL. Each turn has an assistant message with a tool call, and its result. */
function generateTranscript(cwd) {
  const formatRecord = (type, message) =>
    `${JSON.stringify({ type, cwd, timestamp: '2027-01-01T00:00:00Z', message })}\n`;
  const usage = { input_tokens: 900, output_tokens: 100 };
  const buildContent = (id) => [
    { type: 'text', text: 'A reply. '.repeat(80) },
    {
      type: 'tool_use',
      id: `toolu_SESSION_${id}`,
      name: 'Skill',
      input: { skill: id === TURN_COUNT - 1 ? 'last' : 'pdf' },
    },
  ];
  const turns = createArray(TURN_COUNT, (id) => [
    formatRecord('assistant', { id: `msg_${id}`, usage, content: buildContent(id) }),
    formatRecord('user', { content: [{ type: 'tool_result', content: 'A line of "output".\n'.repeat(172) }] }),
  ]);
  return formatRecord('user', { content: 'Find out why the test fails.' }) + turns.flat().join('');
}

function measureSessions(sandbox) {
  const { ms, stdout } = sandbox.runCommand(buildHatrackCommand('sessions', '--json'));
  const completeSessions = JSON.parse(stdout).sessions.filter(({ totalTokens }) => totalTokens === TURN_COUNT * 1000);
  assertEqual('The number of completely parsed transcripts', completeSessions.length, TRANSCRIPT_COUNT);
  return ms;
}

function measureUsage(sandbox) {
  const { ms, stdout } = sandbox.runCommand(buildHatrackCommand(...USAGE_ARGS));
  assertEqual('The items that --from-usage selects', JSON.parse(stdout).only.join(), 'skill:last,skill:pdf');
  return ms;
}

export async function runSessionsSuite({ size, runCount }) {
  if (size !== 'large') return;
  const sandbox = new Sandbox();
  const directory = dirname(sandbox.memoryDirectory);
  const transcript = generateTranscript(sandbox.root);
  for (let index = 0; index < TRANSCRIPT_COUNT; index++)
    sandbox.writeFiles([[join(directory, `${index}.jsonl`), transcript.replaceAll('SESSION', index)]]);
  for (const name of ['last', 'pdf', 'unused'])
    sandbox.writeFiles([[join(sandbox.home, `.claude/skills/${name}/SKILL.md`), '---\ndescription: A skill\n---\n']]);
  sandbox.runGit('init', '-q');
  const cases = {
    sessions: () => measureSessions(sandbox),
    usage: () => measureUsage(sandbox),
    read: () => sandbox.runCommand([process.execPath, '-e', READ_FILES_SCRIPT, directory]).ms,
  };
  const { sessions, usage, read } = await measureInterleaved(cases, runCount);
  const buildRow = (label, ms, args) => {
    const peakMebibytes = sandbox.measurePeakMemory((wrapCommand) =>
      sandbox.runCommand(wrapCommand(buildHatrackCommand(...args))),
    );
    return [label, formatMilliseconds(ms), formatRatio(ms / read), peakMebibytes?.toFixed(0)];
  };
  printTable(
    `Sessions, ${TRANSCRIPT_COUNT} transcripts, ${((transcript.length * TRANSCRIPT_COUNT) / 1e9).toFixed(2)} GB in total`,
    ['', 'ms', '÷ reading the files', 'peak MiB'],
    [buildRow('sessions', sessions, ['sessions']), buildRow('profile new --from-usage', usage, USAGE_ARGS)],
  );
}
