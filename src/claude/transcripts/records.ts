import { asObject, asString, type JsonObject } from '../../util/json.ts';

/** Parses one line of the main conversation. Returns undefined for a truncated line or a subagent's record. */
export function parseRecord(line: Buffer): JsonObject | undefined {
  const record = parseAnyRecord(line);
  return record?.isSidechain ? undefined : record;
}

/** Parses one line of the main conversation or of a subagent's. Returns undefined for a truncated line. */
export function parseAnyRecord(line: Buffer): JsonObject | undefined {
  try {
    const record = asObject(JSON.parse(line.toString()));
    return typeof record.type === 'string' ? record : undefined;
  } catch {
    return undefined;
  }
}

export function getAttachment(record: JsonObject): JsonObject {
  return record.type === 'attachment' ? asObject(record.attachment) : {};
}

export function getTimestamp(record: JsonObject): number | undefined {
  return Date.parse(asString(record.timestamp)) || undefined;
}
