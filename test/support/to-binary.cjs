#!/usr/bin/env node
// Runs the executable from a sandbox's PATH, where tests wrap `hatrack` as a Node script. Keeps the pid and the signals.
const binary = require('node:path').join(__dirname, '../../dist/bin/hatrack');
process.execve(binary, [binary, ...process.argv.slice(2)], process.env);
