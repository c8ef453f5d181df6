// Formats results as Markdown tables on stdout.

export const formatMilliseconds = (ms) => ms.toFixed(ms < 100 ? 1 : 0);
export const formatRatio = (ratio) => `${ratio.toFixed(2)}×`;
export const formatMebibytes = (bytes) => `${(bytes / 2 ** 20).toFixed(2)} MiB`;

export function printTable(title, header, rows) {
  const widths = header.map((name, column) => Math.max(3, name.length, ...rows.map((row) => row[column]?.length ?? 0)));
  const padCell = (cell = '', column) => (column === 0 ? cell.padEnd(widths[column]) : cell.padStart(widths[column]));
  const formatRow = (cells) => `| ${header.map((_, column) => padCell(cells[column], column)).join(' | ')} |`;
  const separator = widths.map((width, column) => (column === 0 ? '-'.repeat(width) : `${'-'.repeat(width - 1)}:`));
  console.log(`\n## ${title}\n\n${[header, separator, ...rows].map(formatRow).join('\n')}`);
}

/** Prints each of `medians`, and its ratio to the median named `baselineName`. */
export function printRelativeTable(title, medians, baselineName) {
  const rows = Object.entries(medians).map(([name, ms]) => [
    name,
    formatMilliseconds(ms),
    formatRatio(ms / medians[baselineName]),
  ]);
  printTable(title, ['', 'ms', `÷ ${baselineName}`], rows);
}
