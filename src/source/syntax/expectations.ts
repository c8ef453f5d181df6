import { isObject, type JsonObject, tryParseJson } from '../../util/json.ts';
import { suggestName } from '../../util/suggestions.ts';
import { formatSubjectKey, TOOL_ARGUMENTS } from '../expectations.ts';
import {
  EXPECTED_ITEM_KINDS,
  type Expectation,
  ITEM_STATES,
  type Outcome,
  type Problem,
  type SectionBody,
  type Subject,
  VERDICTS,
} from '../model.ts';
import { normalizeUnicode } from '../names.ts';
import { createErrorAt } from '../problems.ts';
import { findValuePosition, parseData } from './data.ts';

type SyntaxIssue = [message: string, hint: string];

const OUTCOMES: string[] = [...VERDICTS, ...ITEM_STATES];
const BODY_HINT = `Write lists under ${OUTCOMES.join(', ')}, as in deny: ["Bash(git push)"].`;
const CALL_PATTERN = /^([A-Z][A-Za-z]*|mcp__[\w-]+?__[\w-]+)(?:\((.*)\))?$/s;

/** Parses the body of `[expect:profiles]`, and returns one expectation for each list element and profile. */
export function parseExpectations(section: SectionBody, profiles: string[], problems: Problem[]): Expectation[] {
  const data = parseData(section, problems) ?? {};
  const reportError = (path: (string | number)[], ...issue: SyntaxIssue): [] => {
    problems.push(createErrorAt(findValuePosition(section, path), ...issue));
    return [];
  };
  if (!isObject(data)) return reportError([], 'The body of [expect] is not a mapping.', BODY_HINT);
  const outcomesBySubject = new Map<string, string>();
  return Object.entries(data).flatMap(([outcome, list]) => {
    if (!OUTCOMES.includes(outcome))
      return reportError([outcome], `Unknown key "${outcome}".`, suggestName(outcome, OUTCOMES, BODY_HINT));
    if (!Array.isArray(list)) return reportError([outcome], `"${outcome}" is not a list.`, BODY_HINT);
    return list.flatMap((text: unknown, index) => {
      const path = [outcome, index];
      if (typeof text !== 'string')
        return reportError(path, 'This element is not a string.', 'Put it in quotes, with no space after a kind.');
      const subject = ITEM_STATES.some((state) => state === outcome) ? parseItem(text) : parseCall(text);
      if (Array.isArray(subject)) return reportError(path, ...subject);
      const firstOutcome = outcomesBySubject.getOrInsert(formatSubjectKey(subject), outcome);
      if (firstOutcome !== outcome)
        return reportError(path, `${text} is under both ${firstOutcome} and ${outcome}.`, 'Remove one of them.');
      const position = findValuePosition(section, path);
      return profiles.map((profile) => ({ ...position, profile, text, subject, outcome: outcome as Outcome }));
    });
  });
}

function parseItem(text: string): Subject | SyntaxIssue {
  const [word, ...parts] = text.split(':').map((part) => part.trim());
  const kind = EXPECTED_ITEM_KINDS.find((candidate) => candidate === word?.toLowerCase());
  const name = normalizeUnicode(parts.join(':')).replaceAll('/', ':');
  if (kind && name && !/[*?]/.test(name)) return { type: 'item', kind, name };
  return [
    `"${text}" does not name one item.`,
    `Write kind:name without wildcards, as in skill:pdf. The kinds are ${EXPECTED_ITEM_KINDS.join(', ')}.`,
  ];
}

function parseCall(text: string): Subject | SyntaxIssue {
  const [, tool, argument = ''] = CALL_PATTERN.exec(text.trim()) ?? [];
  if (!tool) return [`"${text}" is not a tool call.`, 'Write it as "Bash(git push)" or "mcp__github__merge".'];
  // The client applies the rule `Agent(name)` only after the permission check.
  if (tool === 'Agent' || tool === 'Task')
    return [`A call of ${tool} has no verdict of its own.`, 'Write agent:name under loaded or hidden.'];
  const definition = TOOL_ARGUMENTS.get(tool);
  if (!definition) {
    const input = argument ? tryParseJson(argument) : {};
    return isObject(input)
      ? { type: 'call', tool, input: input as JsonObject }
      : [`The input of ${tool} is not a JSON object.`, `Write it as '${tool}({"name": "value"})', or omit it.`];
  }
  const { parameter, example } = definition;
  const isInvalid =
    !argument.trim() ||
    (parameter === 'file_path' && argument.includes('*')) ||
    (parameter === 'url' && !/^https?:\/\/./.test(argument));
  if (isInvalid)
    return [`"${text}" is not one call.`, `Give the ${parameter} of a call, not a rule: "${tool}(${example})".`];
  return { type: 'call', tool, input: { [parameter]: argument } };
}
