import { posix } from 'node:path';
import { getGeneratedFields } from '../../compile/outputs.ts';
import { addFrontmatterFields, removeFrontmatterFields } from '../../documents/frontmatter.ts';
import { rewriteJson } from '../../documents/json/rewrite.ts';
import { trimBlankLines } from '../../documents/markers.ts';
import type { ManualEdit } from '../../reconcile/plan/file-plan.ts';
import { rewriteYaml } from '../../source/edit/yaml.ts';
import { mapImports, rebaseImport } from '../../source/imports.ts';
import { isInstructionKind } from '../../source/kinds.ts';
import type { Section } from '../../source/model.ts';
import { extractJsonText } from '../../source/syntax/data.ts';
import { toText } from '../../util/content.ts';
import { getValueAt, hashJson } from '../../util/json.ts';

/** Returns the Markdown body of `section` that compiles to `edit`. */
export function buildMarkdownBody(section: Section, edit: ManualEdit, hasFile: (path: string) => boolean): string {
  const text = trimBlankLines(toText(edit.body));
  if (isInstructionKind(section.kind)) return restoreImportPaths(section, text, posix.dirname(edit.path), hasFile);
  // Generated frontmatter fields are omitted from the source if compiling would add them again.
  const body = removeFrontmatterFields(text, getGeneratedFields(section));
  return addFrontmatterFields(body, getGeneratedFields({ ...section, body })) === text ? body : text;
}

/** Rebases the imports in `text` from `directory` to the source file. An unchanged import retains its original form. */
function restoreImportPaths(
  { body, file }: Section,
  text: string,
  directory: string,
  hasFile: (path: string) => boolean,
): string {
  const sourcePaths = new Map<string, string>();
  mapImports(body, (importPath) => {
    sourcePaths.set(rebaseImport(importPath, file.directory, directory, hasFile), importPath);
    return importPath;
  });
  return mapImports(
    text,
    (importPath) => sourcePaths.get(importPath) ?? rebaseImport(importPath, directory, file.directory, hasFile),
  );
}

/** Returns `section.data` with `edits` to its server, settings or hooks applied. */
export function applyDataEdits(section: Section, edits: ManualEdit[]): unknown {
  return edits.reduce((data, { selector, body }) => {
    const value = JSON.parse(toText(body));
    if (!('keys' in selector) || section.kind === 'mcp' || section.kind === 'lsp') return value;
    const keys = section.kind === 'hook' ? [] : selector.keys;
    if (selector.type === 'entry') return setValueAt(data, keys, value);
    const list = getValueAt(data, keys);
    return setValueAt(
      data,
      keys,
      Array.isArray(list) ? list.map((element) => (hashJson(element) === selector.id ? value : element)) : value,
    );
  }, section.data);
}

/** Serializes `data` in the section's notation. Returns undefined if that would lose a JSON comment or a YAML anchor. */
export function buildDataBody({ body, data: previousData }: Section, data: unknown): string | undefined {
  const json = extractJsonText(body);
  if (json === undefined) return rewriteYaml(body, previousData, data);
  const start = json.length - json.trimStart().length;
  const end = json.trimEnd().length;
  const jsonText = body.slice(start, end);
  try {
    JSON.parse(jsonText);
  } catch {
    const hasComment = /\/\/|\/\*|[#;]/.test(jsonText.replace(/"[^"\\]*(?:\\.[^"\\]*)*"/g, ''));
    return hasComment ? undefined : body.slice(0, start) + JSON.stringify(data, null, 2) + body.slice(end);
  }
  return body.slice(0, start) + rewriteJson(jsonText, previousData, data) + body.slice(end);
}

/** Returns a copy of `data` with `value` at the key path. */
function setValueAt(data: unknown, [key, ...rest]: string[], value: unknown): unknown {
  return key === undefined ? value : { ...(data as object), [key]: setValueAt(getValueAt(data, [key]), rest, value) };
}
