// Loaded with `node --require`. Counts the calls that change the disk, and interrupts the one numbered INTERRUPT_AT:
// with SIGKILL, with a full disk from then on, or by waiting there to be killed.
const fs = require('node:fs');

const { INTERRUPT_AT, INTERRUPT_WITH, INTERRUPT_PATH = '' } = process.env;
const NEED_SPACE = ['mkdirSync', 'writeFileSync', 'copyFileSync', 'renameSync'];
let calls = 0;

for (const name of [...NEED_SPACE, 'unlinkSync', 'rmdirSync', 'rmSync']) {
  const real = fs[name];
  fs[name] = (...args) => {
    const isIdle = name === 'mkdirSync' && fs.existsSync(args[0]);
    const counts = !isIdle && args.slice(0, 2).join().includes(INTERRUPT_PATH);
    if (!counts || ++calls < Number(INTERRUPT_AT)) return real(...args);
    if (INTERRUPT_WITH === 'ENOSPC') {
      if (!NEED_SPACE.includes(name)) return real(...args);
      throw Object.assign(new Error('ENOSPC: no space left on device'), { code: 'ENOSPC', syscall: name });
    }
    if (INTERRUPT_WITH === 'wait') {
      fs.writeSync(1, 'waiting\n');
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
    }
    return process.kill(process.pid, 'SIGKILL');
  };
}
