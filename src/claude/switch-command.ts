/** The slash command that `enable` adds. A hook handles it, so the model gets its body only if that hook is missing. */
export const SWITCH_COMMAND = {
  name: 'profile',
  /** Relative to a `.claude/` directory. */
  path: 'commands/profile.md',
  text: `---
description: Switch the hatrack profile
argument-hint: <name> | --auto
disable-model-invocation: true
---
Tell the user that the profile was not switched, because hatrack's hook did not run, and that hatrack enable restores it.
`,
};
