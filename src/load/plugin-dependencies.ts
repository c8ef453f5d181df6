import type { Problem, Source } from '../source/model.ts';
import { createWarningAt } from '../source/problems.ts';
import { resolveProfile } from '../source/resolve.ts';

/** Warns of each dependency that a profile of the dependent plugin lacks, because the client then silently skips the plugin. */
export function checkPluginDependencies(source: Source): Problem[] {
  const hasPlugin = (profile: string, name: string): boolean =>
    resolveProfile(source, [profile]).sections.some((section) => section.kind === 'plugin' && section.name === name);
  return source.sections
    .filter(({ kind }) => kind === 'plugin')
    .flatMap((plugin) =>
      (plugin.dependencies ?? []).flatMap((id) => {
        const [name = '', marketplace] = id.split('@');
        const profile = plugin.profiles.find((candidate) => !hasPlugin(candidate, name));
        if (profile === undefined) return [];
        const message = `The plugin "${plugin.name}" depends on "${id}", which profile "${profile}" does not include.`;
        const condition = marketplace ? ` unless ${id} is installed` : '';
        const hint = `Claude Code does not load "${plugin.name}"${condition}. Include the plugin "${name}" too.`;
        return createWarningAt(plugin.file.includedBy ?? plugin, message, hint);
      }),
    );
}
