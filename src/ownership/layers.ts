/** A location from which the client reads configuration. */
export interface Layer {
  /** The base of the layer's paths: the project root or a generated directory. Paths in `home` are absolute. */
  root: 'project' | 'directory' | 'home';
  /** Whether the layer's content is shared through git. */
  audience: 'team' | 'personal';
  /** Where the layer's applied records are stored. */
  records: 'lock' | 'manifest' | 'directory' | 'none';
  /** The mutex that protects the layer. The client writes its own files under the `client` mutex at any time. */
  mutex: 'hatrack' | 'client';
}

const LAYER_DEFINITIONS = {
  /** Files that are visible to git. */
  project: { root: 'project', audience: 'team', records: 'lock', mutex: 'hatrack' },
  /** Files in the worktree that are listed in git's `info/exclude`. */
  personal: { root: 'project', audience: 'personal', records: 'manifest', mutex: 'hatrack' },
  /** This project's servers in the client's `.claude.json`. */
  local: { root: 'home', audience: 'personal', records: 'manifest', mutex: 'client' },
  /** The user's settings file, to which hatrack writes only the session check hook. */
  user: { root: 'home', audience: 'personal', records: 'none', mutex: 'hatrack' },
  /** The directory from which a client started by `hatrack run` reads its profile. */
  session: { root: 'directory', audience: 'personal', records: 'directory', mutex: 'hatrack' },
  /** The output directory of `hatrack plugin build`. The rules for team files do not apply to it. */
  plugin: { root: 'directory', audience: 'personal', records: 'directory', mutex: 'hatrack' },
} as const;

export type LayerName = keyof typeof LAYER_DEFINITIONS;
export const LAYERS: Record<LayerName, Layer> = LAYER_DEFINITIONS;

export function isTeamLayer({ layer }: { layer: LayerName }): boolean {
  return LAYERS[layer].audience === 'team';
}

export function isProjectLayer({ layer }: { layer: LayerName }): boolean {
  return LAYERS[layer].root === 'project';
}
