// The shortest stories in which longer runs of the model test found a fault.
import { describe, test } from 'vitest';
import { HEALTH_COMMAND_PATH, LOCAL_SETTINGS_PATH, TRACE_COMMAND_PATH } from '../support/fixtures.js';
import { runStory } from '../support/model/index.js';

describe('deploys and git', () => {
  test.each([
    [
      'a deploy removes the last team server from an untracked .mcp.json',
      [
        ['clean', true],
        ['importToTeamSource'],
        ['editSection', 'baseServer', false],
        ['deploy', 'debug'],
        ['undo'],
        ['deploy', 'debug'],
      ],
    ],
    [
      'a deploy removes the last team block from an untracked rule',
      [['clean', true], ['importToTeamSource'], ['editSection', 'baseScopeText', false], ['switchAndUndo', 'debug']],
    ],
    [
      'two git-ignored files contain user text',
      [
        ['deploy', 'docs'],
        ['addUserContent', HEALTH_COMMAND_PATH],
        ['editOutput', LOCAL_SETTINGS_PATH],
        ['deploy', 'debug'],
      ],
    ],
    [
      'a git-ignored file is recovered after its profile is removed',
      [
        ['switchAndUndo', 'docs'],
        ['editOutput', 'CLAUDE.local.md'],
        ['undo', true],
        ['switchBranch'],
        ['recoverBackup', 1],
      ],
    ],
    [
      'an import has nothing to do',
      [
        ['deploy', 'debug'],
        ['addUserContent', '.mcp.json'],
        ['importToTeamSource', HEALTH_COMMAND_PATH],
      ],
    ],
    [
      "the main checkout's exclude patterns match a file in a worktree",
      [['deploy', 'debug'], ['switchCheckout'], ['addUserContent', HEALTH_COMMAND_PATH], ['absorbEdits']],
    ],
    [
      'a branch contains tracked blocks of another profile',
      [
        ['deploy', 'docs'],
        ['reinitializeGit'],
        ['switchBranch'],
        ['deploy', 'debug'],
        ['switchBranch'],
        ['deploy', 'base', true],
      ],
    ],
    [
      "a file stays ignored by the main checkout's exclude patterns after clean",
      [
        ['deploy', 'base'],
        ['switchCheckout'],
        ['deploy', 'base'],
        ['addUserContent', '.claude/rules/api.md'],
        ['clean'],
      ],
    ],
    [
      "a worktree starts to track a command of the main checkout's profile",
      [
        ['deploy', 'debug'],
        ['switchCheckout'],
        ['deploy', 'debug'],
        ['mergeTeamFile', TRACE_COMMAND_PATH],
        ['deploy', 'base'],
      ],
    ],
    [
      "the store has a copy of a worktree's own file, which the main checkout's exclude patterns match",
      [
        ['deploy', 'base'],
        ['switchCheckout'],
        ['addUserContent', '.claude/rules/api.md'],
        ['runAuxiliaryCommand', 'status'],
        ['deploy', 'base'],
      ],
    ],
    [
      'the deploy that excluded an edited block again is undone',
      [
        ['deployInClone', 'base'],
        ['editOutput', 'CLAUDE.local.md'],
        ['reinitializeGit'],
        ['deploy', 'base', true],
        ['undo'],
      ],
    ],
    [
      'an edit is absorbed in a file that the next deploy makes a team file',
      [
        ['deploy', 'debug'],
        ['toggleCommitOption'],
        ['editOutput', '.claude/rules/api.md'],
        ['absorbEdits'],
        ['deploy', 'debug'],
      ],
    ],
    [
      'the deploy that excluded edited settings again is undone',
      [['deploy', 'docs'], ['editOutput', LOCAL_SETTINGS_PATH], ['reinitializeGit'], ['deploy', 'docs'], ['undo']],
    ],
    [
      'base takes over a memory before it has a directory',
      [['deploy', 'docs'], ['deploy', 'base'], ['renameMemory', 'docs', 'base'], ['writeNote'], ['undo']],
    ],
    [
      "a worktree imports into the main checkout's personal source",
      [
        ['switchCheckout'],
        ['addUserContent', '.claude/rules/api.local.md'],
        ['importToTeamSource', '.claude/rules/api.local.md'],
      ],
    ],
    [
      'the only personal block was edited before .git was lost',
      [
        ['deployInClone', 'base'],
        ['editOutput', 'CLAUDE.local.md'],
        ['mergeTeamFile', 'AGENTS.md'],
        ['reinitializeGit'],
        ['deploy', 'base'],
      ],
    ],
    [
      'a personal file is recovered that was deleted while .git was lost',
      [
        ['deploy', 'debug'],
        ['reinitializeGit'],
        ['clean', true],
        ['removeFile', '.claude/rules/api.md'],
        ['recoverBackup', 0],
      ],
    ],
    [
      'a personal file is recovered that was reset while .git was lost',
      [
        ['deploy', 'debug'],
        ['addUserContent', 'CLAUDE.local.md'],
        ['editOutput', LOCAL_SETTINGS_PATH],
        ['reinitializeGit'],
        ['editOutput', '.claude/rules/api.md'],
        ['deploy', 'base', true],
        ['recoverBackup', 5],
      ],
    ],
  ])('the invariants hold when %s', (_, steps) => runStory(steps));
});

describe('personal items', () => {
  test.each([
    [
      '.git is deleted after the repository moved',
      [['importPersonalItem', 'base', 'team'], ['moveRepository'], ['reinitializeGit'], ['deploy', 'base']],
    ],
    ['a stash of outputs is popped after clean', [['deploy', 'debug'], ['pushStash'], ['clean'], ['popStash']]],
    [
      'clean follows the import of a secret',
      [['toggleCommitOption'], ['importPersonalItem', 'base', 'team'], ['clean'], ['deploy', 'base']],
    ],
    [
      'clean --eject follows the import of a secret',
      [
        ['importPersonalItem', 'debug', 'team'],
        ['clean', true],
      ],
    ],
    [
      'the directory of a profile with a secret is renamed',
      [
        ['importPersonalItem', 'debug', 'team'],
        ['renameProfileDirectory', 'debug', 'triage', true],
        ['deploy', 'triage'],
      ],
    ],
    ['.git is deleted after the import of a secret', [['importPersonalItem', 'debug', 'team'], ['reinitializeGit']]],
    [
      'includes of all three sources are updated, and one is removed',
      [
        ['addInclude', 'base', 'team'],
        ['addInclude', 'debug', 'local'],
        ['addInclude', 'docs', 'user'],
        ['deploy', 'debug'],
        ['updateIncludes'],
        ['deploy', 'docs'],
        ['removeInclude', 'debug', 'local'],
        ['deploy', 'debug'],
      ],
    ],
  ])('the invariants hold when %s', (_, steps) => runStory(steps));
});

describe('memory', () => {
  test.each([
    [
      'notes of a new home directory are relinked after a move and a switch',
      [
        ['deploy', 'debug'],
        ['replaceHome'],
        ['writeNote'],
        ['moveRepository'],
        ['deploy', 'docs'],
        ['relinkMemory', 0],
      ],
    ],
    [
      'a note is written after the repository moved',
      [['deploy', 'debug'], ['writeNote'], ['moveRepository'], ['writeNote'], ['deploy', 'base'], ['relinkMemory', 0]],
    ],
    [
      'a note is written in a new home directory',
      [['deploy', 'debug'], ['replaceHome'], ['writeNote'], ['deploy', 'docs']],
    ],
    [
      'the main checkout switches after mv moved a worktree',
      [
        ['deploy', 'debug'],
        ['switchCheckout'],
        ['deploy', 'debug'],
        ['moveWorktree', 'mv'],
        ['switchCheckout'],
        ['deploy', 'docs'],
        ['switchCheckout'],
        ['writeNote'],
      ],
    ],
    [
      'the main checkout switches after git moved a worktree',
      [
        ['deploy', 'debug'],
        ['switchCheckout'],
        ['deploy', 'debug'],
        ['moveWorktree', 'git'],
        ['switchCheckout'],
        ['deploy', 'docs'],
        ['switchCheckout'],
        ['writeNote'],
      ],
    ],
    [
      'memory copy is undone in a copy of the repository',
      [['deploy', 'debug'], ['writeNote'], ['copyNote', 'debug', 'docs'], ['copyRepository'], ['undo']],
    ],
  ])('the invariants hold when %s', (_, steps) => runStory(steps));
});
