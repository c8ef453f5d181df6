// Loaded with `node --require`. A rename onto a path that ends in RENAME_PATH fails with RENAME_CODE, RENAME_TIMES times.
const fs = require('node:fs');

const { RENAME_PATH, RENAME_CODE, RENAME_TIMES = 'Infinity' } = process.env;
const real = fs.renameSync;
let failures = 0;

fs.renameSync = (from, to) => {
  if (!String(to).endsWith(RENAME_PATH) || failures++ >= Number(RENAME_TIMES)) return real(from, to);
  throw Object.assign(new Error(`${RENAME_CODE}: rename '${from}' -> '${to}'`), {
    code: RENAME_CODE,
    syscall: 'rename',
  });
};
