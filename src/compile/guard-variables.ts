import { createHookDependencyTest } from '../guards/dependencies.ts';
import { getHookValues, listGuards } from '../guards/guards.ts';
import { isUserOwned } from '../source/guards.ts';
import { isLargeContent, toText } from '../util/content.ts';
import type { ProfileOutputs } from './outputs.ts';

/** Returns a predicate for the key paths of the `env` variables that a project's guard hook or its scripts name. */
export function createGuardVariableTest(outputs: ProfileOutputs): (keys: readonly string[]) => boolean {
  let words: Set<string> | undefined;
  return ([key, name = '']) => {
    if (key !== 'env') return false;
    words ??= new Set(listGuardTexts(outputs).flatMap((text) => text.split(/\W+/)));
    return words.has(name);
  };
}

function listGuardTexts({ settings, files }: ProfileOutputs): string[] {
  const projectLayers = settings.filter(({ section }) => section && !isUserOwned(section));
  const hooks = getHookValues(projectLayers.flatMap(({ value }) => listGuards(value)));
  const scripts = files
    .filter(({ section }) => section.kind === 'script')
    .map(({ section, body }) => ({ kind: section.kind, name: section.name, read: () => body }));
  const bodies = scripts.filter(createHookDependencyTest(hooks, scripts)).map(({ read }) => read());
  return [JSON.stringify(hooks), ...bodies.filter((body) => !isLargeContent(body)).map(toText)];
}
