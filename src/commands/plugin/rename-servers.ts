// In a plugin, the server `db` is `plugin:<plugin>:db`, and its tools are `mcp__plugin_<plugin>_db__*`. A guard that
// names the original server or tool would allow every call.
import { isUtf8 } from 'node:buffer';
import type { PluginFile } from '../../compile/plugin-files.ts';
import { FRONTMATTER } from '../../documents/frontmatter.ts';
import { listHookGuards } from '../../guards/guards.ts';
import type { Section } from '../../source/model.ts';
import { isLargeContent, toBytes, toText } from '../../util/content.ts';
import { Refusal } from '../../util/errors.ts';

interface ServerRenamer {
  renameTools: (text: string) => string;
  renameInFile: (file: PluginFile) => PluginFile;
  /** Takes the value of a `hooks` setting. Throws if the matcher of a guard cannot be rewritten. */
  renameInHooks: (hooks: unknown) => unknown;
}

const TOOL_PREFIX = /\bmcp__([\w-]+?)(?=__|(?![\w-]))/g;
const SERVER_FIELD = /(\bserver["']?[ \t]*:[ \t]*["']?)([^\s"',}]+)/g;
/** The start of a group in a matcher, in the position of a server's name. */
const SERVER_GROUP = /mcp__\([^)]*/g;

export function createServerRenamer(pluginName: string, servers: Section[]): ServerRenamer {
  const names = servers.map(({ name }) => name);
  const toolNamespaces = names.map((name) => name.replace(/[^\w-]/g, '_'));
  const renameServer = (name: string): string => (names.includes(name) ? `plugin:${pluginName}:${name}` : name);
  const renameTools = (text: string): string =>
    text.replace(TOOL_PREFIX, (prefix, namespace) =>
      toolNamespaces.includes(namespace) ? `mcp__plugin_${pluginName}_${namespace}` : prefix,
    );
  return {
    renameTools,
    renameInFile: (file) => {
      if (isLargeContent(file.content) || !isUtf8(toBytes(file.content))) return file;
      const text = toText(file.content);
      const content = renameTools(text).replace(FRONTMATTER, (frontmatter) =>
        frontmatter.includes('mcp_tool')
          ? frontmatter.replace(SERVER_FIELD, (_, key, name) => key + renameServer(name))
          : frontmatter,
      );
      return content === text ? file : { ...file, content };
    },
    renameInHooks: (hooks) => {
      assertMatchersRenamable(hooks, toolNamespaces);
      return JSON.parse(renameTools(JSON.stringify(hooks)), (_, value) =>
        value?.type === 'mcp_tool' ? { ...value, server: renameServer(value.server) } : value,
      );
    },
  };
}

function assertMatchersRenamable(hooks: unknown, toolNamespaces: string[]): void {
  for (const { name, hook } of listHookGuards(hooks)) {
    const words = (hook?.matcher.match(SERVER_GROUP) ?? []).flatMap((group) => group.split(/[^\w-]+/));
    const namespace = toolNamespaces.find((candidate) => words.includes(candidate));
    if (namespace) {
      throw new Refusal(`In a plugin, the ${name} would not match the tools of the server ${namespace}.`, [
        `Write the prefix mcp__${namespace}__ in the matcher as one string.`,
      ]);
    }
  }
}
