import { describe, expect, test } from 'vitest';
import { createSourceFile } from '../../src/reader/read-source.ts';
import { removeProfileSections, renameProfileReferences } from '../../src/source/edit/profile-references.ts';

/** `@` is a reference to the profile. Each `debug` is other text, which must remain. */
const TEMPLATE = `# debug
[options]
default = @ # debug
[include:@]
./debug
[exclude]
command:@:debug
[settings:docs,@]
command:debug
[profile:docs]
description = debug
extends = [other, "@"] ; debug
  @
memory: @
exclude = skill:debug
  [ @ , docs ]
debug
\\[debug]
\`\`\`
[debug]
\`\`\`
[command:debug]
debug
[command:@:debug]
debug
[debug-2]
[settings:@]
[memory:@]
`.replace('[settings:docs,@]', 'settings:docs,@');

const renameProfile = (text) => renameProfileReferences(text, createSourceFile('', text), 'debug', 'triage');
const removeProfile = (text) => removeProfileSections(text, createSourceFile('', text), 'debug');

describe('renameProfileReferences', () => {
  test.each(['\n', '\r\n', '\r'])('changes only the references, with the line ending %j', (lineEnding) => {
    const template = `\uFEFF${TEMPLATE.replaceAll('\n', lineEnding)}`;
    expect(renameProfile(template.replaceAll('@', 'Debug'))).toBe(template.replaceAll('@', 'triage'));
  });
});

describe('removeProfileSections', () => {
  test('keeps the comment above the next header', () => {
    expect(removeProfile('[profile:debug]\nbudget = 1\n\n# Docs\n[profile:docs]\n')).toBe('# Docs\n[profile:docs]\n');
  });

  test('removes the name from lists, and the lines that name only it', () => {
    expect(removeProfile('[exclude]\nskill:debug:a\nskill:docs,debug:b\n[a, debug, b]\nText')).toBe(
      '[exclude]\nskill:docs:b\n[a, b]\nText',
    );
  });
});
