import { posix } from 'node:path';
import { mapSettingStrings } from '../claude/flag-settings.ts';
import { asString, getValueAt } from '../util/json.ts';
import type { CompileContext } from './context.ts';
import type { ItemFile } from './outputs.ts';

/** An optional flag, an optional expression for the project directory, and a relative path. */
const PATH_VALUE = /^(--?[\w-]+=)?(\$\{(?:CLAUDE_PROJECT_DIR|PWD)(?::-\.)?\}\/)?(?![/~]|\.\.)(.*[./].*)$/;
/** Programs that run the rest of their command line in another file system. */
const REMOTE_RUNNER = /(^|[\\/])(docker(-compose)?|podman(-compose)?|nerdctl|kubectl|devcontainer|ssh|wsl)(\.exe)?$/;

/**
 * Makes each path of a project file or of one of `files` in `server` absolute, because the client starts a server in its
 * own start directory. Returns `server` itself if it has no such path.
 */
export function anchorServerPaths<T>(server: T, files: ItemFile[], context: CompileContext): T {
  const isRemote = REMOTE_RUNNER.test(asString(getValueAt(server, ['command'])));
  let hasPath = false;
  const anchored = mapSettingStrings(server, (value, [key = '']) => {
    const [, flag = '', directory, relativePath] =
      (['command', 'args', 'env'].includes(key) && PATH_VALUE.exec(value)) || [];
    if (relativePath === undefined || (isRemote && key !== 'command' && !directory)) return value;
    const path = posix.normalize(relativePath);
    // `run` rewrites the path of an item file to its session directory.
    const isItemFile = files.some((file) => `.claude/${file.path}` === path);
    if (isItemFile ? context.isForSession : context.readProjectFile?.(path) === undefined) return value;
    hasPath = true;
    return `${flag}${context.root}/${path}`;
  });
  return hasPath ? (anchored as T) : server;
}
