export interface Fence {
  delimiter: string;
  /** The maximum indentation of the closing line. */
  maxIndent: number;
}

const OPENING_FENCE = /^( {0,3}(?:(?:[-*+]|\d{1,9}[.)]) {1,4})?)(`{3,}(?!`)(?![^`]*`)|~{3,})/;

export function parseOpeningFence(line: string): Fence | undefined {
  const match = OPENING_FENCE.exec(line);
  return match ? { delimiter: match[2] as string, maxIndent: (match[1] as string).length + 3 } : undefined;
}

export function isClosingFence(fence: Fence, line: string): boolean {
  const delimiter = line.trim();
  return (
    delimiter.startsWith(fence.delimiter) && /^(`+|~+)$/.test(delimiter) && line.indexOf(delimiter) <= fence.maxIndent
  );
}

/** Applies `transform` to each line of the Markdown `text` that is outside a code fence. */
export function mapOutsideFences(text: string, transform: (line: string) => string): string {
  let fence: Fence | undefined;
  const mapLine = (line: string): string => {
    if (fence) {
      if (isClosingFence(fence, line)) fence = undefined;
      return line;
    }
    fence = parseOpeningFence(line);
    return fence ? line : transform(line);
  };
  return text.split('\n').map(mapLine).join('\n');
}
