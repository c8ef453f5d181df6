import type { CAC } from 'cac';
import { color } from '../terminal/style.ts';
import { type Command, getCommandName } from '../terminal/usage.ts';
import { COMMANDS } from './table.ts';

const FIRST_STEPS = `  hatrack profile new focus   Choose which of your skills and servers load
  hatrack activate bash       Print the claude function that deploys a profile
  hatrack init --team         Start a source for a team to commit`;

interface HelpSection {
  title?: string;
  body: string;
}

/** Prints the help that cac generates for `command`, or the general help if `command` is undefined. */
export function printHelp(cli: CAC, command: Command | undefined): void {
  cli.globalCommand.helpCallback = (generated) => {
    const details = generated.filter(({ title }) => title === 'Options' || title === 'Examples');
    const sections = command ? [...describeCommand(command), ...details] : describeProgram(details);
    return sections.map(formatSection);
  };
  cli.outputHelp();
}

function describeCommand({ summary, usage, passThroughHint }: Command): HelpSection[] {
  const usageLine = `Usage: hatrack ${usage} [options]`;
  return [{ body: `${summary}.` }, { body: passThroughHint ? `${usageLine}\n${passThroughHint}` : usageLine }];
}

function describeProgram(details: HelpSection[]): HelpSection[] {
  return [
    { body: 'hatrack switches Claude Code between profiles, from one source file.' },
    { title: 'To start', body: FIRST_STEPS },
    { body: 'Usage: hatrack <command> [options]' },
    ...listCommandsByGroup(),
    ...details,
    {
      body: "hatrack <command> --help shows a command's options and examples.",
    },
  ];
}

/** Replaces cac's command list, which supports neither groups nor hidden commands. */
function listCommandsByGroup(): HelpSection[] {
  const listedCommands = COMMANDS.filter(({ group }) => group);
  return [...Map.groupBy(listedCommands, ({ group }) => group)].map(([title, commands]) => {
    const highlight = title === 'Every day' ? color.cyan : String;
    const rows = commands.map((command) => `  ${highlight(getCommandName(command).padEnd(12))}${command.summary}`);
    return { title, body: rows.join('\n') };
  });
}

function formatSection({ title, body }: HelpSection): HelpSection {
  const trimmedBody = body.replace(/ +$/gm, '');
  return { body: title ? `${color.bold(title)}\n${trimmedBody}` : trimmedBody };
}
