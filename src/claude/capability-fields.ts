/** The frontmatter fields with which an item runs a command or grants a permission, and the kind reported for each. */
export const CAPABILITY_FIELDS = {
  'allowed-tools': 'permission',
  permissionMode: 'permission',
  hooks: 'hook',
  mcpServers: 'server',
};
