// Generates a home, a project, sources and launch flags. Every file and command contains a unique marker, which
// identifies the definition that loads when names collide.
import { hash } from 'node:crypto';
import { join } from 'node:path';

const NAMES = ['alpha', 'beta', 'gamma'];
const SKILL_NAMES = [...NAMES, 'debug'];
const PLUGIN_NAMES = ['kit', 'box'];
const MARKETPLACES = ['shop', 'depot'];
const PLUGIN_IDS = PLUGIN_NAMES.flatMap((name) => [...MARKETPLACES, 'skills-dir'].map((origin) => `${name}@${origin}`));
const INSTRUCTION_PATHS = ['CLAUDE.md', '.claude/CLAUDE.md', 'AGENTS.md'];
const MATCHERS = {
  SessionStart: [undefined, 'startup', 'resume'],
  PreToolUse: [undefined, 'Read', 'Read|Edit', '*', 'Bash'],
};
const INVALID_SETTINGS = [
  { model: 5 },
  { cleanupPeriodDays: '30' },
  { statusLine: 'text' },
  { skillOverrides: { alpha: 'never' } },
  { hooks: { PreToolUse: [{ matcher: 'Read' }] } },
];

const WORKTREE_PATHS = { main: 'repo', beside: 'beside', inside: 'repo/.claude/worktrees/inside' };
/** Each hook and server appends its marker to this file in the scratch directory. */
export const LOG_PATH = 'started.log';

/** Returns the case for `seed`. The keys of its file maps are absolute paths under `scratch`. */
export function generateCase(seed, scratch) {
  const generator = new CaseGenerator(seed, scratch);
  return generator.generateCase();
}

/** Returns the sorted, distinct markers in `text`. */
export function listMarkers(text) {
  return [...new Set(text.match(/MARK\w+?X/g))].sort();
}

function prefixPaths(directory, files) {
  return Object.fromEntries(Object.entries(files).map(([path, content]) => [join(directory, path), content]));
}

class CaseGenerator {
  #drawCount = 0;
  #markerCount = 0;

  constructor(seed, scratch) {
    Object.assign(this, { seed, scratch });
  }

  drawFraction() {
    return hash('sha256', `${this.seed}:${this.#drawCount++}`, 'buffer').readUInt32BE() / 2 ** 32;
  }

  drawBoolean(probability) {
    return this.drawFraction() < probability;
  }

  drawElement(values) {
    return values[Math.floor(this.drawFraction() * values.length)];
  }

  drawSubset(values, probability) {
    return values.filter(() => this.drawBoolean(probability));
  }

  /** Returns the result of `generate` with the given `probability`, and otherwise undefined. */
  drawOptional(probability, generate) {
    return this.drawBoolean(probability) ? generate() : undefined;
  }

  /** Returns an object with a random subset of `keys`. */
  drawRecord(keys, probability, generateValue, formatKey = (key) => key) {
    return Object.fromEntries(this.drawSubset(keys, probability).map((key) => [formatKey(key), generateValue(key)]));
  }

  createMarker() {
    return `MARK${this.#markerCount++}X`;
  }

  createLogCommand(marker = this.createMarker()) {
    return `echo ${marker} >> ${join(this.scratch, LOG_PATH)}`;
  }

  createItem(name) {
    return `---\n${name ? `name: ${name}\n` : ''}description: ${this.createMarker()}\n---\nBody\n`;
  }

  createServer() {
    return { command: 'sh', args: ['-c', this.createLogCommand()] };
  }

  generateServers(probability = 0.4) {
    return { mcpServers: this.drawRecord(NAMES, probability, () => this.createServer()) };
  }

  generateHookGroup(event) {
    const command = this.createLogCommand(this.drawOptional(0.1, () => `MARK${event}X`));
    return { matcher: this.drawElement(MATCHERS[event]), hooks: [{ type: 'command', command }] };
  }

  generateHooks() {
    return this.drawRecord(Object.keys(MATCHERS), 0.6, (event) => [this.generateHookGroup(event)]);
  }

  generateMasks() {
    const drawNames = (probability) => this.drawOptional(probability, () => [this.drawElement(NAMES)]);
    const excludes = ['**/rules/alpha.md', '**/CLAUDE.md', '**/CLAUDE.local.md', `${this.scratch}/home/**`];
    return {
      permissions: this.drawOptional(0.15, () => ({ deny: [`Agent(${this.drawElement(NAMES)})`] })),
      skillOverrides: this.drawOptional(0.2, () => ({
        [this.drawElement(SKILL_NAMES)]: this.drawElement(['off', 'off', 'on', 'user-invocable-only']),
      })),
      claudeMdExcludes: this.drawOptional(0.1, () => [this.drawElement(excludes)]),
      disabledMcpjsonServers: drawNames(0.1),
      enabledMcpjsonServers: drawNames(0.1),
      deniedMcpServers: drawNames(0.08)?.map((serverName) => ({ serverName })),
      outputStyle: drawNames(0.15)?.[0],
    };
  }

  generateSettings() {
    const createMarketplace = (name) => ({ source: { source: 'directory', path: join(this.scratch, name) } });
    return {
      ...this.generateMasks(),
      hooks: this.generateHooks(),
      disableAllHooks: this.drawOptional(0.06, () => this.drawBoolean(0.6)),
      autoMemoryDirectory: this.drawOptional(
        0.1,
        () => `${this.drawElement(['~', this.scratch])}/notes-${this.#drawCount}`,
      ),
      autoMemoryEnabled: this.drawOptional(0.03, () => this.drawBoolean(0.4)),
      extraKnownMarketplaces: this.drawOptional(0.4, () => this.drawRecord(MARKETPLACES, 0.7, createMarketplace)),
      enabledPlugins: this.drawOptional(0.5, () => this.drawRecord(PLUGIN_IDS, 0.3, () => this.drawBoolean(0.75))),
    };
  }

  generateSettingsFile() {
    const settings = this.generateSettings();
    if (this.drawBoolean(0.02)) return JSON.stringify(settings).slice(0, -1);
    return { ...settings, ...this.drawOptional(0.1, () => this.drawElement(INVALID_SETTINGS)) };
  }

  /** Returns skills, commands and agents, by their paths in a plugin or a `.claude/` directory. */
  generateItems(probability) {
    const drawFiles = (names, formatPath, generate) => this.drawRecord(names, probability, generate, formatPath);
    return {
      ...drawFiles(
        SKILL_NAMES,
        (name) => `skills/${name}/SKILL.md`,
        () => this.createItem(),
      ),
      ...drawFiles(
        [...SKILL_NAMES, 'kit/alpha'],
        (name) => `commands/${name}.md`,
        () => this.createItem(),
      ),
      ...drawFiles(
        NAMES,
        (name) => `agents/${name}.md`,
        (name) => this.createItem(name),
      ),
    };
  }

  generatePlugin(name) {
    return {
      '.claude-plugin/plugin.json': { name },
      'hooks/hooks.json': { hooks: this.generateHooks() },
      '.mcp.json': this.generateServers(0.2),
      ...this.generateItems(0.2),
    };
  }

  /** Returns the content of a `.claude/` directory, except its settings. */
  generateConfigDirectory() {
    const pluginName = this.drawElement(PLUGIN_NAMES);
    const createStyle = () => `---\ndescription: A style\n---\n${this.createMarker()}\n`;
    return {
      ...this.generateItems(0.25),
      ...this.drawRecord(
        NAMES,
        0.25,
        () => `${this.createMarker()}\n`,
        (name) => `rules/${name}.md`,
      ),
      ...this.drawRecord(NAMES, 0.2, createStyle, (name) => `output-styles/${name}.md`),
      ...this.drawOptional(0.2, () => prefixPaths(`skills/${pluginName}`, this.generatePlugin(pluginName))),
    };
  }

  generateSharedFiles(directory) {
    return prefixPaths(directory, {
      ...prefixPaths('.claude', this.generateConfigDirectory()),
      ...this.drawRecord(INSTRUCTION_PATHS, 0.3, () => `${this.createMarker()}\n`),
      ...this.drawRecord(['.claude/settings.json'], 0.7, () => this.generateSettingsFile()),
      ...this.drawRecord(['.mcp.json'], 0.5, () => this.generateServers()),
    });
  }

  generateLocalFiles(directory) {
    return prefixPaths(directory, {
      ...this.drawRecord(['CLAUDE.local.md'], 0.3, () => `${this.createMarker()}\n`),
      ...this.drawRecord(['.claude/settings.local.json'], 0.5, () => this.generateSettingsFile()),
    });
  }

  generateHome(root) {
    const projectState = {
      ...this.generateServers(0.2),
      hasTrustDialogAccepted: this.drawBoolean(0.6),
      disabledMcpServers: this.drawSubset(NAMES, 0.08),
    };
    return prefixPaths(join(this.scratch, 'home'), {
      ...prefixPaths('.claude', this.generateConfigDirectory()),
      ...this.drawRecord(['.claude/CLAUDE.md'], 0.5, () => `${this.createMarker()}\n`),
      ...this.drawRecord(['.claude/settings.json'], 0.85, () => this.generateSettingsFile()),
      '.claude.json': { ...this.generateServers(0.3), projects: { [root]: projectState } },
    });
  }

  generateMarketplace(name) {
    const plugins = PLUGIN_NAMES.map((plugin) => ({ name: plugin, source: `./${plugin}` }));
    return prefixPaths(join(this.scratch, name), {
      '.claude-plugin/marketplace.json': { name, owner: { name: 'test' }, plugins },
      ...Object.assign({}, ...PLUGIN_NAMES.map((plugin) => prefixPaths(plugin, this.generatePlugin(plugin)))),
    });
  }

  /** Returns a source that adds to base and to the profiles `one` and `two`. */
  generateSource() {
    const excludes = ['skill:alpha', 'command:*', 'agent:beta', 'mcp:*', 'rule:gamma', 'plugin:*'];
    const sections = ['base', 'one', 'two'].flatMap((profile) => {
      const infix = profile === 'base' ? '' : `:${profile}`;
      const drawSections = (kind, names, generateBody) =>
        this.drawSubset(names, 0.15).map((name) => `[${kind}${infix}:${name}]\n${generateBody(name)}`);
      const excluded = infix ? this.drawSubset(excludes, 0.1) : [];
      return [
        `[${profile}]\n${this.createMarker()}`,
        ...drawSections('skill', ['alpha', 'beta', 'delta'], () => this.createItem()),
        ...drawSections('command', ['gamma', 'debug'], () => this.createItem()),
        ...drawSections('agent', NAMES, (name) => this.createItem(name)),
        ...drawSections('rule', ['gamma', 'delta'], () => this.createMarker()),
        ...drawSections('mcp', NAMES, () => JSON.stringify(this.createServer())),
        ...drawSections('hook', Object.keys(MATCHERS), (event) => JSON.stringify(this.generateHookGroup(event))),
        this.drawOptional(0.3, () => `[settings${infix}]\n${JSON.stringify(this.generateMasks())}`),
        excluded.length > 0 && `[profile${infix}]\nexclude = ${excluded.join(', ')}`,
      ];
    });
    return `${sections.filter(Boolean).join('\n')}\n`;
  }

  /** Returns the client's `args` and `env`, and the `files` that they name. */
  generateFlags(worktreeRoot) {
    const flags = { args: [], env: {}, files: {} };
    const addFlag = (flag, value, files) => {
      flags.args.push(`--${flag}=${value}`);
      Object.assign(flags.files, files);
    };
    const addDocumentFlag = (flag, document) => {
      const path = join(this.scratch, `${flag}.json`);
      if (this.drawBoolean(0.5)) addFlag(flag, JSON.stringify(document));
      else addFlag(flag, path, { [path]: document });
    };
    const [addedDirectory, pluginDirectory] = ['added', 'inline'].map((name) => join(this.scratch, name));
    if (this.drawBoolean(0.25)) addDocumentFlag('settings', this.generateSettings());
    if (this.drawBoolean(0.2)) addDocumentFlag('mcp-config', this.generateServers());
    if (this.drawBoolean(0.07)) flags.args.push('--strict-mcp-config');
    if (this.drawBoolean(0.2)) addFlag('setting-sources', this.drawSubset(['user', 'project', 'local'], 0.6).join(','));
    if (this.drawBoolean(0.25)) addFlag('add-dir', addedDirectory, this.generateSharedFiles(addedDirectory));
    if (this.drawBoolean(0.5)) flags.env.CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD = '1';
    if (this.drawBoolean(0.2))
      addFlag('plugin-dir', pluginDirectory, prefixPaths(pluginDirectory, this.generatePlugin('kit')));
    if (this.drawBoolean(0.1)) addFlag('project-config-root', worktreeRoot);
    return flags;
  }

  generateCase() {
    const root = join(this.scratch, WORKTREE_PATHS.main);
    const worktreeRoot = join(this.scratch, WORKTREE_PATHS[this.drawElement(['main', 'main', 'beside', 'inside'])]);
    const { args, env, files: flagFiles } = this.generateFlags(worktreeRoot);
    const command = this.drawElement([undefined, undefined, 'deploy', 'deploy', 'run']);
    const sourcePaths = [join(root, '.context.aictx'), join(this.scratch, 'home/.config/hatrack/.context.aictx')];
    const generateUntrackedFiles = (directory) => ({
      ...this.generateLocalFiles(directory),
      ...this.drawOptional(0.3, () => this.generateSharedFiles(directory)),
    });
    return {
      worktreeRoot,
      cwd: join(worktreeRoot, this.drawElement(['.', '.', 'api'])),
      args,
      env,
      /** Written before the commit. Those in the main checkout are tracked. */
      initialFiles: {
        ...this.generateHome(root),
        ...Object.assign({}, ...MARKETPLACES.map((name) => this.generateMarketplace(name))),
        ...flagFiles,
        ...this.drawOptional(0.1, () => this.generateSharedFiles(this.scratch)),
        ...this.drawOptional(0.7, () => this.generateSharedFiles(root)),
        ...this.drawOptional(0.05, () => this.generateLocalFiles(root)),
        ...this.drawOptional(0.4, () => this.generateSharedFiles(join(root, 'api'))),
        ...(command && { [this.drawElement([sourcePaths[0], ...sourcePaths])]: this.generateSource() }),
        ...prefixPaths(root, { 'readme.txt': 'text\n', 'api/readme.txt': 'text\n' }),
      },
      /** Written after the worktree is added. */
      untrackedFiles: {
        ...generateUntrackedFiles(root),
        ...(worktreeRoot !== root && generateUntrackedFiles(worktreeRoot)),
        ...this.drawOptional(0.3, () => this.generateLocalFiles(join(worktreeRoot, 'api'))),
      },
      deployments: [
        ...(command === 'deploy' || (command && this.drawBoolean(0.5)) ? [this.drawElement([root, worktreeRoot])] : []),
      ].map((directory) => ({ directory, profile: this.drawElement(['base', 'one', 'two']) })),
      runProfile: command === 'run' ? 'one' : undefined,
    };
  }
}
