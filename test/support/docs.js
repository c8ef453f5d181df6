import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PROJECT_ROOT } from './sandbox.js';

export const GIT_IDENTITY = { GIT_AUTHOR_NAME: 'test', GIT_COMMITTER_NAME: 'test', EMAIL: 'test@example.invalid' };

export const readPage = (name) => readFileSync(join(PROJECT_ROOT, name), 'utf8');

export const readCodeBlocks = (name, language) =>
  [...readPage(name).matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, 'gms'))].map(([, code]) => code);
