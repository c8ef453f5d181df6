// The hooks in an item's frontmatter apply only while the item is active. Their fallbacks are settings, so they must test that.
import { parseAgentIdentity } from '../claude/aliases.ts';
import { readItemField } from '../guards/hooks.ts';
import { hashContent, toText } from '../util/content.ts';
import { quoteShellWord } from '../util/text.ts';
import type { ItemFile } from './outputs.ts';

export type EventGroup = [event: string, group: object];

interface ItemActivation {
  /** Returns a command that runs `command` only while the item is active. */
  restrictCommand: (command: string) => string;
  activationGroups: EventGroup[];
}

export function describeItemActivation(file: ItemFile): ItemActivation {
  return file.section.kind === 'agent' ? describeAgentActivation(file) : describeSkillActivation(file);
}

function describeAgentActivation({ section, body }: ItemFile): ItemActivation {
  const field = formatJsonField('agent_type', parseAgentIdentity(toText(body), section.name).name);
  return {
    restrictCommand: (command) =>
      `input=$(cat); case $input in *${field}*) printf %s "$input" | ( ${command}\n);; esac`,
    activationGroups: [],
  };
}

/** A skill's hooks run from its first use to the end of the session. No hook input says so, so that use creates a file. */
function describeSkillActivation({ section, body }: ItemFile): ItemActivation {
  const name = section.name.replaceAll('/', ':');
  const marker = `"\${TMPDIR:-/tmp}/hatrack-$CLAUDE_CODE_SESSION_ID-${hashContent(name).slice(0, 8)}"`;
  const aliases = [...new Set([name, readItemField(body, 'name') ?? name])];
  const buildHooks = (key: string): object[] => {
    const patterns = aliases.map((alias) => `*${formatJsonField(key, alias)}*`).join('|');
    return [{ type: 'command', command: `case $(cat) in ${patterns}) : > ${marker};; esac` }];
  };
  return {
    restrictCommand: (command) => `[ -e ${marker} ] || exit 0; ${command}`,
    activationGroups: [
      ['PostToolUse', { matcher: 'Skill', hooks: buildHooks('commandName') }],
      ['UserPromptExpansion', { hooks: buildHooks('command_name') }],
    ],
  };
}

/** Returns a shell word for the member `key` of a hook's input. */
function formatJsonField(key: string, value: string): string {
  return quoteShellWord(`"${key}":${JSON.stringify(value)}`);
}
