import {
  BARE_REQUEST_BYTES,
  BUILT_IN_AGENTS,
  BUILT_IN_TOOLS,
  BUNDLED_SKILLS,
  DEFERRED_TOOLS,
  SECTION_OVERHEAD_BYTES,
  SKILL_LISTING,
  SUBSTITUTION_BYTES,
  USER_INVOCABLE_SKILLS,
} from '../claude/bundled.ts';
import type { CostedItem } from '../claude/items.ts';
import { createInstructionExcludeTest, filterLoadedItems, getSkillOverride } from '../claude/precedence.ts';
import type { JsonObject } from '../util/json.ts';

function sumNumbers(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
/** The client omits an empty section, so it has no overhead. */
function addSectionOverhead(overheadBytes: number, contentBytes: number): number {
  return contentBytes === 0 ? 0 : overheadBytes + contentBytes;
}

/** The request bytes that do not depend on items or settings. */
const FIXED_REQUEST_BYTES =
  BARE_REQUEST_BYTES -
  sumNumbers([BUNDLED_SKILLS, BUILT_IN_AGENTS, BUILT_IN_TOOLS].flatMap(Object.values)) -
  sumNumbers(Object.keys(DEFERRED_TOOLS).map((name) => name.length + 2)) -
  sumNumbers([
    SECTION_OVERHEAD_BYTES.skills,
    SECTION_OVERHEAD_BYTES.agents,
    SECTION_OVERHEAD_BYTES.deferredTools,
    SECTION_OVERHEAD_BYTES.shell,
  ]);

/** Estimates the size of a session's first request. `inventory` must include every item kind. */
export function estimateRequestBytes(inventory: CostedItem[], settings: JsonObject = {}): number {
  const items = filterLoadedItems(inventory, settings);
  const filterByKind = (...kinds: string[]): CostedItem[] => items.filter(({ kind }) => kinds.includes(kind));
  const sumBytesByKind = (...kinds: string[]): number => sumNumbers(filterByKind(...kinds).map(({ bytes }) => bytes));
  const tools = new Map(filterByKind('tool').map(({ name, bytes }) => [name, bytes]));
  const skillBytes = tools.has('Skill')
    ? measureSkillListing(filterByKind('skill', 'command'), settings)
    : new Map<string, number>();
  return sumNumbers([
    FIXED_REQUEST_BYTES,
    sumToolBytes(tools, skillBytes.has('workflow-authoring')),
    addSectionOverhead(SECTION_OVERHEAD_BYTES.skills, sumNumbers([...skillBytes.values()])),
    tools.has('Agent') ? addSectionOverhead(SECTION_OVERHEAD_BYTES.agents, sumBytesByKind('agent')) : 0,
    addSectionOverhead(
      SECTION_OVERHEAD_BYTES.instructions,
      sumInstructionBytes(filterByKind('instructions', 'rule'), settings),
    ),
    sumBytesByKind('mcp', 'output-style', 'memory'),
    settings.autoMemoryEnabled === false ? -SECTION_OVERHEAD_BYTES.memory : 0,
    settings.includeGitInstructions === false ? -SECTION_OVERHEAD_BYTES.git : 0,
  ]);
}

function sumToolBytes(tools: Map<string, number>, hasWorkflowSkill: boolean): number {
  const getToolBytes = ([name, bytes]: [string, number]): number => {
    if (!tools.has('ToolSearch') && name in DEFERRED_TOOLS) return DEFERRED_TOOLS[name] as number;
    return tools.has('SendMessage') ? bytes : bytes - (SECTION_OVERHEAD_BYTES.messaging[name] ?? 0);
  };
  return sumNumbers([
    ...[...tools].map(getToolBytes),
    tools.has('ToolSearch') && [...tools.keys()].some((name) => name in DEFERRED_TOOLS)
      ? SECTION_OVERHEAD_BYTES.deferredTools
      : 0,
    tools.has('Workflow') && !hasWorkflowSkill ? SUBSTITUTION_BYTES.workflowManual : 0,
    tools.has('Bash') ? SECTION_OVERHEAD_BYTES.shell : SUBSTITUTION_BYTES.searchTools,
  ]);
}

/** Maps each listed skill to its bytes. The client lists every name, then each description that fits the budget. */
function measureSkillListing(skills: CostedItem[], settings: JsonObject): Map<string, number> {
  const lines = skills.flatMap((skill) => {
    const override = getSkillOverride(skill, settings) ?? skill.override;
    const isCommand = skill.owner === 'bundled' && USER_INVOCABLE_SKILLS.includes(skill.name);
    if (!skill.bytes || override === 'user-invocable-only' || (isCommand && settings.disableBundledSkills)) return [];
    const nameOnlyBytes = Buffer.byteLength(`- ${skill.name}\\n`);
    const fullBytes = override === 'name-only' ? nameOnlyBytes : skill.bytes;
    const minBytes = skill.owner === 'bundled' && !isCommand ? fullBytes : nameOnlyBytes;
    return { name: skill.name, fullBytes, minBytes };
  });
  const { budget, fraction } = SKILL_LISTING;
  // A newline is two bytes of JSON but one character of the budget.
  let remainingBudget = (budget * Number(settings.skillListingBudgetFraction ?? fraction)) / fraction;
  remainingBudget -= sumNumbers(lines.map(({ minBytes }) => minBytes - 1));
  return new Map(
    lines.map(({ name, fullBytes, minBytes }) => {
      if (fullBytes - minBytes > remainingBudget) return [name, minBytes];
      remainingBudget -= fullBytes - minBytes;
      return [name, fullBytes];
    }),
  );
}

/** A file that is imported twice loads once. */
function sumInstructionBytes(items: CostedItem[], settings: JsonObject): number {
  const isExcluded = createInstructionExcludeTest(settings);
  const parts = items.flatMap(
    ({ parts, owner, bytes, file, name }) =>
      parts?.filter((part) => owner === 'managed' || !isExcluded(part.file)) ?? { file: file ?? name, bytes },
  );
  return sumNumbers([...new Map(parts.map(({ file, bytes }) => [file, bytes])).values()]);
}
