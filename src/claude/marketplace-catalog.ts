export const MARKETPLACE_MANIFEST_PATH = '.claude-plugin/marketplace.json';

/** Returns the `marketplace.json` of a marketplace with one plugin, at the relative `pluginPath`. */
export function formatCatalog(marketplace: string, pluginName: string, pluginPath: string): string {
  const plugins = [{ name: pluginName, source: `./${pluginPath}` }];
  return `${JSON.stringify({ name: marketplace, owner: { name: 'hatrack' }, plugins }, null, 2)}\n`;
}
