// Draws docs/switch.svg from the output of a real switch.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { withScratchExample } from './scratch-example.ts';

/** By ANSI SGR code. */
const COLORS: Record<string, string> = {
  2: '#8b949e',
  31: '#ff7b72',
  32: '#7ee787',
  33: '#e3b341',
  34: '#79c0ff',
  35: '#d2a8ff',
  36: '#56d4dd',
};
const LINE_HEIGHT = 20;
const MARGIN = 20;
const WIDTH = 660;

const transcript = withScratchExample({ hasColor: true }, ({ runCommand }) => {
  for (const line of ['hatrack deploy docs --trust', 'hatrack deploy debug', 'git add -A', 'git commit -qm base'])
    runCommand(line);
  return ['hatrack deploy --profile docs', 'git status']
    .map((line) => `\x1b[36m$ ${line}\x1b[0m\n${runCommand(line)}`)
    .join('\n');
});

function renderSpans(line: string): string {
  const [plainText, ...styledParts] = line.replaceAll('&', '&amp;').replaceAll('<', '&lt;').split('\x1b[');
  const spans = styledParts.map((part) => {
    const [, code = '', text] = /^(\d+)m(.*)$/.exec(part) ?? [];
    const style = code === '1' ? ' font-weight="bold"' : COLORS[code] ? ` fill="${COLORS[code]}"` : '';
    return text && `<tspan${style}>${text}</tspan>`;
  });
  return plainText + spans.join('');
}

const lines = transcript.trimEnd().split('\n');
const height = lines.length * LINE_HEIGHT + 2 * MARGIN;
const rows = lines.map(
  (line, index) =>
    `<text x="${MARGIN}" y="${MARGIN + 15 + index * LINE_HEIGHT}" xml:space="preserve">${renderSpans(line)}</text>`,
);
writeFileSync(
  join(import.meta.dirname, '../switch.svg'),
  `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img">
<title>hatrack switches from debug to docs, and git status stays clean</title>
<rect width="100%" height="100%" rx="8" fill="#0d1117"/>
<g font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="14" fill="#e6edf3" style="white-space: pre">
${rows.join('\n')}
</g>
</svg>
`,
);
