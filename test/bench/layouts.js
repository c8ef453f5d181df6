// Serializes the workload in each tool's input format, as `[path, content]` pairs.

export const SOURCE_PATH = '.context.aictx';
export const PINS_PATH = '.hatrack/pins.json';
export const LOCAL_SETTINGS_PATH = '.claude/settings.local.json';
const MAX_SOURCE_BYTES = 16 * 2 ** 20;

const formatCommandFile = ({ description, body }) => `---\ndescription: ${description}\n---\n\n${body}`;
export const formatSkillFile = ({ name, description, body }) =>
  `---\nname: ${name}\ndescription: ${description}\n---\n\n${body}`;
const getScopeText = (scope, profile) => `${scope.base}\n${scope.profiles[profile]}`;
const listScopeTexts = (scope) => Object.entries({ base: scope.base, ...scope.profiles });
const formatRuleFile = (scope, profile) =>
  `---\npaths:\n  - "${scope.path}/**"\n---\n\n${getScopeText(scope, profile)}`;
const formatServerTable = (server) => `[mcp_servers.${server.name}]\n${formatTomlServer(server)}`;
const formatTomlServer = ({ command, args }) => `command = "${command}"\nargs = ${JSON.stringify(args)}\n`;

function formatServersFile(servers) {
  const mcpServers = Object.fromEntries(servers.map(({ name, ...server }) => [name, server]));
  return `${JSON.stringify({ mcpServers }, null, 2)}\n`;
}

export const formatJsonServer = ({ command, args }) => `${JSON.stringify({ command, args })}\n`;
export const formatYamlServer = ({ command, args }) =>
  `command: ${command}\nargs:\n${args.map((arg) => `  - ${arg}\n`).join('')}`;

export function* generateHatrackFiles(
  { base, profiles, scopes },
  { preamble = '', formatServer = formatJsonServer } = {},
) {
  const formatSection = (header, body) => `[${header}]\n${body}\n`;
  const baseSource = preamble + formatSection('base', base);
  const profileFiles = Object.entries(profiles).map(([profile, { text, commands, skills, servers }]) => {
    const sections = [
      formatSection(profile, text),
      ...commands.map((command) => formatSection(`command:${profile}:${command.name}`, formatCommandFile(command))),
      ...skills.map((skill) => formatSection(`skill:${profile}:${skill.name}`, formatSkillFile(skill))),
      ...servers.map((server) => formatSection(`mcp:${profile}:${server.name}`, formatServer(server))),
    ];
    return [`sources/${profile}.aictx`, sections.join('')];
  });
  const combinedSource = baseSource + profileFiles.map(([, text]) => text).join('');
  if (combinedSource.length <= MAX_SOURCE_BYTES) {
    yield [SOURCE_PATH, combinedSource];
  } else {
    // The source exceeds hatrack's size limit, so each profile is an included file.
    yield [SOURCE_PATH, baseSource + formatSection('include', profileFiles.map(([path]) => `${path}\n`).join(''))];
    yield* profileFiles;
  }
  for (const scope of scopes) {
    const sections = listScopeTexts(scope).map(([header, text]) => formatSection(header, text));
    yield [`${scope.path}/${SOURCE_PATH}`, sections.join('')];
  }
}

/** Returns the commands and skills as `itemFiles` under `.hatrack/`, and the remaining content as `sourceFiles`. */
export function createStoredItemFiles(workload) {
  const profileEntries = Object.entries(workload.profiles);
  const profiles = Object.fromEntries(
    profileEntries.map(([name, profile]) => [name, { ...profile, commands: [], skills: [] }]),
  );
  return {
    sourceFiles: [...generateHatrackFiles({ ...workload, profiles })],
    itemFiles: profileEntries.flatMap(([profile, { commands, skills }]) => [
      ...commands.map((command) => [`.hatrack/${profile}/commands/${command.name}.md`, formatCommandFile(command)]),
      ...skills.map((skill) => [`.hatrack/${profile}/skills/${skill.name}/SKILL.md`, formatSkillFile(skill)]),
    ]),
  };
}

/** Yields the `debug` profile as native Claude Code files, which is the input of `import`. */
export function* generateUnmanagedFiles({ base, profiles: { debug }, scopes }) {
  yield ['CLAUDE.md', `${base}\n${debug.text}`];
  yield ['.mcp.json', formatServersFile(debug.servers)];
  for (const command of debug.commands) yield [`.claude/commands/${command.name}.md`, formatCommandFile(command)];
  for (const skill of debug.skills) yield [`.claude/skills/${skill.name}/SKILL.md`, formatSkillFile(skill)];
  for (const scope of scopes) yield [`.claude/rules/${scope.name}.md`, formatRuleFile(scope, 'debug')];
}

/** ruler has no profiles or commands, so its input is the `debug` profile, with commands converted to skills. */
export function* generateRulerFiles({ base, profiles: { debug }, scopes }) {
  yield ['.ruler/AGENTS.md', `${base}\n${debug.text}`];
  yield ['.ruler/ruler.toml', debug.servers.map(formatServerTable).join('\n')];
  for (const item of [...debug.commands, ...debug.skills])
    yield [`.ruler/skills/${item.name}/SKILL.md`, formatSkillFile(item)];
  for (const scope of scopes) yield [`${scope.path}/.ruler/AGENTS.md`, getScopeText(scope, 'debug')];
}

/** Each profile is a second input root, whose scope rules override those of base. */
export function* generateRulesyncFiles({ base, profiles, scopes }) {
  const formatRule = (frontmatter, body) => `---\n${frontmatter}\ntargets: ["*"]\n---\n\n${body}`;
  const formatScopeRule = (scope, body) => formatRule(`globs: ["${scope.path}/**"]`, body);
  yield ['.rulesync/rules/base.md', formatRule('root: true', base)];
  for (const scope of scopes) yield [`.rulesync/rules/${scope.name}.md`, formatScopeRule(scope, scope.base)];
  for (const [profile, { text, commands, skills, servers }] of Object.entries(profiles)) {
    const inputRoot = `profiles/${profile}`;
    yield [`${inputRoot}/rules/${profile}.md`, formatRule('localRoot: true', text)];
    yield [`${inputRoot}/mcp.jsonc`, formatServersFile(servers)];
    for (const scope of scopes)
      yield [`${inputRoot}/rules/${scope.name}.md`, formatScopeRule(scope, getScopeText(scope, profile))];
    for (const command of commands) yield [`${inputRoot}/commands/${command.name}.md`, formatCommandFile(command)];
    for (const skill of skills) yield [`${inputRoot}/skills/${skill.name}/SKILL.md`, formatSkillFile(skill)];
  }
}

export function* generateAictlFiles({ base, profiles, scopes }) {
  const formatEntry = (key, text) => `${key} = '''\n${text}'''\n`;
  const formatInstructions = (texts) =>
    `[instructions]\n${texts.map(([key, text]) => formatEntry(key, text)).join('')}`;
  const profileEntries = Object.entries(profiles);
  const tables = profileEntries.flatMap(([profile, { commands, skills, servers }]) => [
    ...commands.map(
      (command) => `[commands.${profile}.${command.name}]\n${formatEntry('content', formatCommandFile(command))}`,
    ),
    ...skills.map((skill) => `[skills.${profile}.${skill.name}]\n${formatEntry('content', formatSkillFile(skill))}`),
    ...servers.map((server) => `[mcp.${profile}.${server.name}]\n${formatTomlServer(server)}`),
  ]);
  const texts = [['base', base], ...profileEntries.map(([profile, { text }]) => [profile, text])];
  yield ['.context.toml', [formatInstructions(texts), ...tables].join('\n')];
  for (const scope of scopes) yield [`${scope.path}/.context.toml`, formatInstructions(listScopeTexts(scope))];
}

/** agentsync has no profiles, so each profile has its own config file, which links every item individually. */
export function* generateAgentsyncFiles({ base, profiles, scopes }) {
  yield ['.agents/base.md', base];
  for (const [profile, { text, commands, skills, servers }] of Object.entries(profiles)) {
    const directory = `.agents/${profile}`;
    yield [`${directory}.toml`, formatAgentsyncConfig(profile, servers)];
    yield [`${directory}/instructions.md`, text];
    for (const scope of scopes) yield [`${directory}/rules/${scope.name}.md`, formatRuleFile(scope, profile)];
    for (const command of commands) yield [`${directory}/commands/${command.name}.md`, formatCommandFile(command)];
    for (const skill of skills) yield [`${directory}/skills/${skill.name}/SKILL.md`, formatSkillFile(skill)];
  }
}

function formatAgentsyncConfig(profile, servers) {
  const links = [
    ['base.md', 'CLAUDE.md', 'symlink'],
    [`${profile}/instructions.md`, 'CLAUDE.local.md', 'symlink'],
    [`${profile}/rules`, '.claude/rules', 'symlink-contents'],
    [`${profile}/commands`, '.claude/commands', 'symlink-contents'],
    [`${profile}/skills`, '.claude/skills', 'symlink-contents'],
  ];
  const targets = links.map(
    ([source, destination, type], index) =>
      `targets.link${index} = { source = "${source}", destination = "${destination}", type = "${type}" }`,
  );
  return `source_dir = "."
gitignore.enabled = false
mcp = { enabled = true, merge_strategy = "overwrite" }

[agents.claude]
enabled = true
${targets.join('\n')}

${servers.map(formatServerTable).join('\n')}`;
}
