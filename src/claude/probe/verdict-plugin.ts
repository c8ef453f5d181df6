import { join } from 'node:path';
import fsExtra from 'fs-extra';
import { readJsonObject } from '../../system/files.ts';
import type { JsonObject } from '../../util/json.ts';
import { PLUGIN_MANIFEST_PATH } from '../project-paths.ts';

const PLUGIN_NAME = 'hatrack-test';
/** The plugin registers this command, so the `initialize` response lists it only if the module runs. */
export const HANDSHAKE_COMMAND = 'hatrack-test-handshake';

/** `rules` is recorded before the `PreToolUse` hooks and considers no hook. `final` is recorded after them. */
type RecordStage = 'rules' | 'final';

/**
 * Writes a plugin that records the verdict of each call in `recordDirectory`, and then denies the call. It also mutes
 * the settings hooks of every event but `PreToolUse`.
 */
export function writeVerdictPlugin(pluginDirectory: string, recordDirectory: string): void {
  const module = `const reason = 'hatrack test executes no call.';
const getRecordPath = (event, stage) => ${JSON.stringify(recordDirectory)} + '/' + event.tool_use_id + '.' + stage;

export function register(on) {
  on('session.start', async ($, event, next) => {
    await $.command.register({ name: '${HANDSHAKE_COMMAND}', description: reason });
    return next(event);
  });
  on('tool.call', async ($, event, next) => {
    const { tool, tool_use_id, ...input } = event;
    await $.fs.write(getRecordPath(event, 'rules'), JSON.stringify(await $.tool.check({ tool, input })));
    return next(event);
  });
  on('tool.check', async ($, event, next) => {
    const verdict = await next(event);
    if (!event.tool_use_id) return verdict;
    await $.fs.write(getRecordPath(event, 'final'), JSON.stringify(verdict));
    return { decision: 'deny', reason };
  });
  on('tool.run', () => ({ deny: reason }));
  on('classic.*', ($, event, next) => (next.event === 'classic.PreToolUse' ? next(event) : {}));
}
`;
  fsExtra.ensureDirSync(recordDirectory);
  fsExtra.outputJsonSync(join(pluginDirectory, PLUGIN_MANIFEST_PATH), { name: PLUGIN_NAME });
  fsExtra.outputJsonSync(join(pluginDirectory, 'hooks/hooks.json'), { modules: ['./register.ts'] });
  fsExtra.outputFileSync(join(pluginDirectory, 'hooks/register.ts'), module);
}

export function readVerdictRecord(recordDirectory: string, callId: string, stage: RecordStage): JsonObject | undefined {
  return readJsonObject(join(recordDirectory, `${callId}.${stage}`));
}
