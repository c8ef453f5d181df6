// Loaded with `node --require`. At exit, writes the peak memory and the files that were flushed to OBSERVED.
const fs = require('node:fs');

const flushed = [];

for (const name of ['fsyncSync', 'fdatasyncSync']) {
  const original = fs[name];
  fs[name] = (descriptor) => {
    const { ino, size } = fs.fstatSync(descriptor);
    flushed.push(`${ino}:${size}`);
    return original(descriptor);
  };
}

process.on('exit', () => {
  fs.writeFileSync(process.env.OBSERVED, JSON.stringify({ flushed, peakMiB: process.resourceUsage().maxRSS / 1024 }));
});
