// Loaded with `node --require`. Simulates a user who edits CONCURRENT_WRITE_PATH as soon as the first output is written or removed.
const fs = require('node:fs');
const { relative } = require('node:path');

const { CONCURRENT_WRITE_PATH, MEDDLE_TEXT } = process.env;
let isDone = false;

function editFile() {
  if (!CONCURRENT_WRITE_PATH.endsWith('.json')) return fs.appendFileSync(CONCURRENT_WRITE_PATH, `${MEDDLE_TEXT}\n`);
  const settings = JSON.parse(fs.readFileSync(CONCURRENT_WRITE_PATH, 'utf8'));
  settings.permissions.allow.push(MEDDLE_TEXT);
  return fs.writeFileSync(CONCURRENT_WRITE_PATH, `${JSON.stringify(settings, null, 2)}\n`);
}

for (const [name, pathIndex] of Object.entries({
  renameSync: 1,
  linkSync: 1,
  copyFileSync: 1,
  unlinkSync: 0,
  rmSync: 0,
})) {
  const original = fs[name];
  fs[name] = (...args) => {
    const result = original(...args);
    if (!isDone && /^(\.claude|CLAUDE).*\.(md|json)$/.test(relative('.', String(args[pathIndex])))) {
      isDone = true;
      editFile();
    }
    return result;
  };
}
