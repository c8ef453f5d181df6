// Loaded with `node --require`. Simulates an editor that prepends EDIT_TEXT to EDIT_PATH after read number EDIT_AFTER_READ
// of that file. An editor takes no lock. Prints "edited" to stderr once it has done so.
const fs = require('node:fs');
const { dirname, join } = require('node:path');

const { EDIT_PATH, EDIT_TEXT, EDIT_AFTER_READ } = process.env;
const { readFileSync } = fs;
let readCount = 0;

fs.readFileSync = (path, ...options) => {
  const content = readFileSync(path, ...options);
  // No file system can make the writer's last comparison and its rename one step.
  const isLastComparison = () => fs.existsSync(join(dirname(EDIT_PATH), '.hatrack-tmp'));
  if (path === EDIT_PATH && !isLastComparison() && ++readCount === Number(EDIT_AFTER_READ)) {
    fs.writeFileSync(path, EDIT_TEXT + readFileSync(path, 'utf8'));
    fs.writeSync(2, 'edited\n');
  }
  return content;
};
