import { asArray, asObject, asString, asStringArray, type JsonObject } from '../../util/json.ts';
import { estimateTokens } from '../../util/text.ts';
import { TITLE_PREFIX } from '../project-paths.ts';
import { getAttachment } from './records.ts';

export interface LoadedFile {
  path: string;
  content: string;
  isMemory: boolean;
}

/** What the client loaded before the model's first reply. */
export interface InitialContext {
  /** Undefined if the client loaded no instruction files. */
  files?: LoadedFile[] | 'unreadable';
  /** The text that `hatrack run` appended to the system prompt, or ''. Undefined until a system prompt is read. */
  appended?: string;
  skills?: string;
  agents?: string;
  /** Whether the profile heading appeared in an attachment of an unexpected type. */
  hasUnexpectedTitle?: boolean;
}

/** Estimated tokens. */
export interface StartCost {
  instructions: number;
  memory: number;
  skills: number;
  agents: number;
  total: number;
}

export function updateInitialContext(context: InitialContext, record: JsonObject): void {
  const attachment = getAttachment(record);
  if (attachment.type === 'instructions') context.files ??= parseLoadedFiles(attachment.files);
  else if (attachment.type === 'skill_listing') context.skills ??= asString(attachment.content);
  else if (attachment.type === 'agent_listing_delta')
    context.agents ??= asStringArray(attachment.addedLines)?.join('\n');
  else if (attachment.type === 'prompt_snapshot')
    context.appended ||= findAppendedInSnapshot(attachment) ?? context.appended;
  else if (record.type === 'api-request-shape') context.appended ||= findAppendedInRequest(record) ?? context.appended;
  else context.hasUnexpectedTitle ||= JSON.stringify(attachment).includes(TITLE_PREFIX);
}

export function estimateStartCost({ files, appended = '', skills = '', agents = '' }: InitialContext): StartCost {
  const cost = {
    instructions: estimateTokens(appended),
    memory: 0,
    skills: estimateTokens(skills),
    agents: estimateTokens(agents),
  };
  for (const file of Array.isArray(files) ? files : []) {
    cost[file.isMemory ? 'memory' : 'instructions'] += estimateTokens(file.content);
  }
  return { ...cost, total: cost.instructions + cost.memory + cost.skills + cost.agents };
}

function parseLoadedFiles(files: unknown): LoadedFile[] | 'unreadable' {
  if (!Array.isArray(files)) return 'unreadable';
  const loaded: LoadedFile[] = [];
  for (const { path, content, type } of files.map(asObject)) {
    if (typeof path !== 'string' || typeof content !== 'string') return 'unreadable';
    loaded.push({ path, content, isMemory: type === 'AutoMem' });
  }
  return loaded;
}

function findAppendedInSnapshot(snapshot: JsonObject): string | undefined {
  const parts = asStringArray(snapshot.systemPrompt);
  return parts && (parts.findLast((part) => part.startsWith(TITLE_PREFIX)) ?? '');
}

/** With `--system-prompt-snapshot off`, only the request is recorded, in which the prompt parts are already joined. */
function findAppendedInRequest(record: JsonObject): string | undefined {
  const prompt = asStringArray(asArray(asObject(record.shape).system).map((block) => asObject(block).text))?.join(
    '\n\n',
  );
  if (!prompt) return undefined;
  const start = `\n\n${prompt}`.indexOf(`\n\n${TITLE_PREFIX}`);
  return start < 0 ? '' : prompt.slice(start);
}
