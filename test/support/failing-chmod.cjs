// Loaded with `node --require`. `fchmodSync` fails with CHMOD_CODE, as on a file system that has no modes.
const fs = require('node:fs');

const { CHMOD_CODE } = process.env;

fs.fchmodSync = () => {
  throw Object.assign(new Error(`${CHMOD_CODE}: fchmod`), { code: CHMOD_CODE, syscall: 'fchmod' });
};
