import type { Command, Flag } from '../terminal/usage.ts';

const DRY_RUN: Flag = ['--dry-run', 'Show what would change, and change nothing'];
const FORCE: Flag = ['--force', 'Back up and reset manual edits; ignore live sessions'];
const KEEP_MEMORY: Flag = ['--keep-memory', 'Change files now, and memory at the next deploy'];
const TRUST: Flag = ['--trust', "Trust this project's allow rules, servers and plugins"];
const VERBOSE: Flag = ['--verbose', 'Also list the changed paths and JSON keys'];
const USER_SETTINGS: Flag = ['--user', 'For every project, in your own settings'];

const createProfileFlag = (description: string): Flag => ['-p, --profile <name>', description];

/** Makes a command fetch each pinned commit that is not cached. Other commands report it as an error. */
function withIncludeFetching(load: Command['load']): Command['load'] {
  return async () => {
    (await import('../includes/pins.ts')).allowFetching();
    const { withAutomaticFetch } = await import('../terminal/fetching.ts');
    const { run } = await load();
    return { run: (...args) => withAutomaticFetch(() => run(...args)) };
  };
}

/** Every command, in the order of the help. A command's modules are evaluated only when it runs. */
export const COMMANDS: Command[] = [
  {
    usage: 'deploy [profile]',
    summary: "Write a profile's files and activate its memory",
    group: 'Every day',
    flags: [
      createProfileFlag('The profile, or several as a,b; else the current one'),
      ['--auto', 'Select the profile by when and default, from now on'],
      DRY_RUN,
      FORCE,
      KEEP_MEMORY,
      TRUST,
      VERBOSE,
      ['--watch', 'Deploy again whenever a source changes'],
      ['--emit <target>', 'Accepts claude, the only target'],
    ],
    examples: ['deploy debug', 'deploy --profile debug,security --dry-run'],
    load: withIncludeFetching(() => import('../commands/deploy/command.ts')),
  },
  {
    usage: 'switch [profile]',
    summary: 'Pick a profile from a list, and deploy it',
    group: 'Every day',
    flags: [FORCE, KEEP_MEMORY, TRUST, VERBOSE],
    examples: ['switch'],
    load: withIncludeFetching(() => import('../commands/deploy/switch.ts')),
  },
  {
    usage: 'status',
    summary: 'Show the profile, pending changes, edits and memory',
    group: 'Every day',
    flags: [
      ['--short', 'Print the profile alone, for a shell prompt'],
      ['--all', 'List every checkout that has a deployed profile'],
    ],
    examples: ['status', 'status --short'],
    isQuiet: (invocation) => invocation.hasFlag('short') || invocation.hasFlag('all'),
    load: () => import('../commands/status/command.ts'),
  },
  {
    usage: 'absorb [path]',
    summary: 'Write manual edits back into the source',
    group: 'Every day',
    flags: [DRY_RUN],
    examples: ['absorb', 'absorb .claude/commands/trace.md'],
    load: () => import('../commands/absorb/command.ts'),
  },
  {
    usage: 'undo',
    summary: 'Revert the last change',
    group: 'Every day',
    flags: [DRY_RUN, FORCE, KEEP_MEMORY, VERBOSE],
    examples: ['undo'],
    load: () => import('../commands/undo/command.ts'),
  },
  {
    usage: 'profile [command] [...names]',
    summary: 'Create, show, edit, rename or delete a profile',
    group: 'Set up',
    subcommands: ['new', 'show', 'edit', 'rename', 'delete'],
    flags: [
      ['--only <list>', 'With new: the installed items that load'],
      ['--from-usage', 'With new: load the items that transcripts show used'],
      ['--default', 'With new: make it the default profile'],
      ['--user', 'In your user source, for every project'],
      ['--local', 'In your personal source, which git ignores'],
      ['--team', "In the team's source"],
      DRY_RUN,
      FORCE,
    ],
    examples: [
      'profile new focus',
      'profile new focus --only skill:pdf,mcp:wiki --default',
      'profile show focus',
      'profile edit focus',
      'profile rename focus writing',
      'profile delete writing',
    ],
    load: withIncludeFetching(() => import('../commands/profile/command.ts')),
  },
  {
    usage: 'init',
    summary: 'Create a source for this project',
    group: 'Set up',
    flags: [
      ['--team', 'Set commit = all, to share the base through git'],
      ['--local', 'Create your personal source, which git ignores'],
      ['--user', 'Create your user source, for every project'],
    ],
    examples: ['init', 'init --team', 'init --user'],
    load: () => import('../commands/init/command.ts'),
  },
  {
    usage: 'import [...paths]',
    summary: "Adopt unmanaged config, or aictl's",
    group: 'Set up',
    flags: [
      createProfileFlag('Adopt into this profile, not into base'),
      ['--team', "Into the team's source, even personal items"],
      ['--local', 'Into your personal source, which git ignores'],
      ['--user', 'Into your user source, for every project'],
      DRY_RUN,
    ],
    examples: [
      'import',
      'import .claude/commands/trace.md --profile debug',
      'import mcp:logs settings -p debug --user',
    ],
    load: () => import('../commands/import/command.ts'),
  },
  {
    usage: 'add <include>',
    summary: 'Include a source, skills or a plugin, and pin it',
    group: 'Set up',
    flags: [
      createProfileFlag('Put it into this profile'),
      ['--local', 'Add it to your personal source in this project'],
      ['--user', 'Add it to your user source, for every project'],
      DRY_RUN,
    ],
    examples: ['add github:acme/policy#v2', 'add obra/superpowers -p plan --user'],
    load: () => import('../commands/add/command.ts'),
  },
  {
    usage: 'remove <include>',
    summary: "Delete an include's line, pin and patches",
    group: 'Set up',
    flags: [
      createProfileFlag('Remove only the line of this profile'),
      ['--team', "Remove it from the team's source"],
      ['--local', 'Remove it from your personal source'],
      ['--user', 'Remove it from your user source'],
      DRY_RUN,
    ],
    examples: ['remove acme/policy', 'remove superpowers --user --dry-run'],
    load: () => import('../commands/remove/command.ts'),
  },
  {
    usage: 'update [include]',
    summary: 'Pin includes to their latest content',
    group: 'Set up',
    flags: [['--to <ref>', 'Change its line to this tag, branch or commit'], DRY_RUN],
    examples: ['update --dry-run', 'update github:acme/policy', 'update acme/policy --to v3'],
    load: () => import('../commands/update/command.ts'),
  },
  {
    usage: 'outdated',
    summary: 'List git includes with a newer tag or a stale pin',
    group: 'Set up',
    examples: ['outdated', 'outdated --json'],
    load: () => import('../commands/outdated/command.ts'),
  },
  {
    usage: 'check',
    summary: "Check the source and the team's files, for CI",
    group: 'Set up',
    flags: [
      ['--staged', "Check git's index instead of the working tree"],
      ['--require <include>', "Fail unless this include's guards are in force"],
      ['--strict', 'Fail for warnings too'],
      ['--user', 'Check your user source instead'],
    ],
    examples: ['check', 'check --staged', 'check --strict --require github:acme/policy'],
    load: withIncludeFetching(() => import('../commands/check/command.ts')),
  },
  {
    usage: 'test [profile]',
    summary: 'Test [expect] sections on the installed Claude Code',
    group: 'Set up',
    flags: [
      createProfileFlag('The profile, or several as a,b; else every profile'),
      ['--trust', "Run this project's hooks and servers, this time only"],
    ],
    examples: ['test', 'test review'],
    load: withIncludeFetching(() => import('../commands/test/command.ts')),
  },
  {
    usage: 'activate <shell>',
    summary: 'Print a claude function that deploys first',
    group: 'Set up',
    subcommands: ['bash', 'zsh', 'fish', 'powershell'],
    examples: ['activate bash', 'activate fish'],
    isQuiet: () => true,
    load: () => import('../commands/activate.ts'),
  },
  {
    usage: 'completion [shell]',
    summary: 'Print a completion script for a shell',
    group: 'Set up',
    subcommands: ['bash', 'zsh', 'fish', 'powershell'],
    examples: ['completion bash', 'completion fish'],
    isQuiet: () => true,
    load: () => import('../commands/completion/command.ts'),
  },
  {
    usage: 'list',
    summary: 'List the profiles and their token costs',
    group: 'Understand',
    flags: [['--verbose', "Also show each profile's items and patterns"]],
    examples: ['list', 'list --verbose'],
    load: withIncludeFetching(() => import('../commands/list.ts')),
  },
  {
    usage: 'diff [profile]',
    summary: 'Show what deploy would change',
    group: 'Understand',
    flags: [
      createProfileFlag('The profile; else the current one'),
      ['--force', 'Include the manual edits that --force would reset'],
      ['--base <revision>', "Compare each profile's session with this commit's"],
      ['--format <format>', 'With --base: text or markdown'],
    ],
    examples: ['diff docs', 'diff --base main --format markdown'],
    load: () => import('../commands/diff/command.ts'),
  },
  {
    usage: 'explain <subject>',
    summary: 'Show where a file or item comes from',
    group: 'Understand',
    flags: [createProfileFlag('Under this profile, not the current one')],
    examples: ['explain trace', 'explain CLAUDE.local.md'],
    load: () => import('../commands/explain/command.ts'),
  },
  {
    usage: 'run [profile]',
    summary: 'Start Claude Code in a profile, changing no file',
    group: 'With Claude Code',
    flags: [
      createProfileFlag('The profile, or several as a,b'),
      ['--env <NAME=value>', 'Set a variable for Claude Code; may be repeated'],
      TRUST,
    ],
    examples: ['run docs', 'run review -c', 'run review -- -p "Review the last commit"', 'run debug -- --worktree fix'],
    passThroughHint: "Claude Code's own options go after --.",
    load: withIncludeFetching(() => import('../commands/run.ts')),
  },
  {
    usage: 'memory [command] [...names]',
    summary: 'List, show, copy, rename, forget or relink notes',
    group: 'With Claude Code',
    subcommands: ['list', 'show', 'copy', 'rename', 'forget', 'relink'],
    flags: [
      ['--to <profile>', 'With copy: the target profile'],
      ['--from <profile>', 'With copy: the source profile; else the current one'],
    ],
    examples: [
      'memory list',
      'memory show debug',
      'memory copy flaky-tests.md --to docs',
      'memory rename debug triage',
      'memory forget docs',
      'memory relink [old path]',
    ],
    load: () => import('../commands/memory/command.ts'),
  },
  {
    usage: 'sessions [command] [id]',
    summary: 'List past sessions by profile, or show one',
    group: 'With Claude Code',
    subcommands: ['show'],
    flags: [
      createProfileFlag("Only this profile's sessions"),
      ['--find <text>', 'With show: mark the rows that contain this text'],
      ['--thoughts', 'With show: expand every thought'],
    ],
    examples: ['sessions --profile debug', 'sessions show 3f2a --find partition'],
    load: () => import('../commands/sessions/command.ts'),
  },
  {
    usage: 'doctor',
    summary: 'Ask the installed Claude Code what it loads',
    group: 'With Claude Code',
    examples: ['doctor'],
    load: () => import('../commands/doctor/command.ts'),
  },
  {
    usage: 'plugin <command> [profile]',
    summary: 'Build a profile as a Claude Code plugin',
    group: 'With Claude Code',
    subcommands: ['build'],
    flags: [
      ['--out <directory>', 'The output path; else <profile>-plugin'],
      ['--leave-out', 'Omit what a plugin does not support'],
    ],
    examples: ['plugin build docs --out ../docs-plugin'],
    load: () => import('../commands/plugin/command.ts'),
  },
  {
    usage: 'enable',
    summary: 'Report at session start when a deploy is due',
    group: 'With Claude Code',
    flags: [USER_SETTINGS],
    examples: ['enable', 'enable --user'],
    load: async () => ({ run: (await import('../commands/enable.ts')).runEnable }),
  },
  {
    usage: 'disable',
    summary: 'Remove what enable added',
    group: 'With Claude Code',
    flags: [USER_SETTINGS],
    examples: ['disable'],
    load: async () => ({ run: (await import('../commands/enable.ts')).runDisable }),
  },
  {
    usage: 'launch',
    summary: 'Make a due deploy, then start Claude Code',
    flags: [DRY_RUN],
    examples: ['launch -- --continue', 'launch --dry-run'],
    isQuiet: () => true,
    load: () => import('../commands/launch/command.ts'),
  },
  {
    usage: 'hook',
    summary: 'Run the session check that enable installs',
    flags: [
      ['--event <name>', 'The hook event'],
      ['--source <id>', 'Which settings file the entry is in'],
    ],
    examples: ['hook --event SessionStart --source root.claude-user'],
    isQuiet: () => true,
    load: () => import('../commands/hook.ts'),
  },
  {
    usage: 'recover [path]',
    summary: 'List backups of your files, or restore one',
    group: 'Tidy up',
    flags: [
      ['--to <path>', 'Write the copy here, not to its original path'],
      ['--copy <number>', 'Restore this copy from the list, not the newest'],
      ['--forget', 'Delete every copy of that path, and the history'],
    ],
    examples: ['recover', 'recover CLAUDE.local.md', 'recover --forget .mcp.json'],
    isQuiet: (invocation) => invocation.args.length > 0,
    load: () => import('../commands/recover/command.ts'),
  },
  {
    usage: 'clean',
    summary: "Remove this project's personal files",
    group: 'Tidy up',
    flags: [
      ['--eject', 'Leave base as plain files, without markers or a lock'],
      ['--all', 'In every checkout that status --all lists'],
      DRY_RUN,
      FORCE,
      KEEP_MEMORY,
    ],
    examples: ['clean', 'clean --eject'],
    isQuiet: (invocation) => invocation.hasFlag('all'),
    load: () => import('../commands/clean/command.ts'),
  },
];
