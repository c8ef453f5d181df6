/** The files in the project root. A missing or malformed file is read as empty. */
export interface ProjectFiles {
  fileNames: string[];
  hasFile: (name: string) => boolean;
  readFile: (name: string) => string;
  /** Returns the value at `keys` in a JSON or TOML file. */
  readValue: (name: string, ...keys: string[]) => unknown;
}

export const PURPOSES = ['build', 'test', 'lint'] as const;
export type Purpose = (typeof PURPOSES)[number];

export interface Toolchain {
  /** Matches a file name that indicates the toolchain is in use. */
  filePattern: RegExp;
  /** A task runner wraps the other toolchains, so its commands replace theirs. */
  isTaskRunner?: boolean;
  getName?: (files: ProjectFiles, file: string) => unknown;
  /** Returns only declared or built-in commands. Project text is never interpolated into a command. */
  getCommands: (files: ProjectFiles, file: string) => Partial<Record<Purpose, string | false>>;
}

type Commands = ReturnType<Toolchain['getCommands']>;

const NODE_LOCKFILE_PATTERNS = { pnpm: /^pnpm-(lock|workspace)\.yaml$/, yarn: /^yarn\.lock$/, bun: /^bun\.lockb?$/ };
const PYTHON_FILE_PATTERN = /^(pyproject\.toml|setup\.(py|cfg)|pytest\.ini|tox\.ini|requirements.*\.txt|manage\.py)$/;

export const TOOLCHAINS: Toolchain[] = [
  {
    filePattern: /^\.?justfile$/i,
    isTaskRunner: true,
    // A recipe with a required parameter cannot be run by its name alone.
    getCommands: ({ readFile }, file) =>
      getDeclaredCommands('just', (task) =>
        new RegExp(`^@?${task}( +(\\*\\S+|[^\\s*=]+=\\S+))* *:(?!=)`, 'm').test(readFile(file)),
      ),
  },
  {
    filePattern: /^(GNUm|M|m)akefile$/,
    isTaskRunner: true,
    getCommands: ({ readFile }, file) => {
      const hasTarget = (target: string): boolean =>
        new RegExp(`^([\\w./-]+ +)*${target}( +[\\w./-]+)* *:(?![^#;\\n]*=)`, 'm').test(readFile(file));
      const conventionalCommands = { build: hasTarget('all') && 'make all', test: hasTarget('check') && 'make check' };
      return { ...conventionalCommands, ...getDeclaredCommands('make', hasTarget) };
    },
  },
  {
    filePattern: /^package\.json$/,
    getName: ({ readValue }, file) => readValue(file, 'name'),
    getCommands: getNodeCommands,
  },
  {
    filePattern: /^deno\.json$/,
    getName: ({ readValue }, file) => readValue(file, 'name'),
    getCommands: ({ readValue }, file) => getDeclaredCommands('deno task', (task) => readValue(file, 'tasks', task)),
  },
  {
    filePattern: /^Cargo\.toml$/,
    getName: ({ readValue }, file) => readValue(file, 'package', 'name'),
    getCommands: ({ readValue }, file) => {
      const workspaceFlag = readValue(file, 'workspace', 'members') ? ' --workspace' : '';
      return { build: `cargo build${workspaceFlag}`, test: `cargo test${workspaceFlag}` };
    },
  },
  {
    filePattern: /^go\.mod$/,
    getName: ({ readFile }, file) =>
      /^module\s+"?(?:\S*?\/)??([^\s/"]+)(?:\/v\d+)?"?(?:\s|$)/m.exec(readFile(file))?.[1],
    getCommands: () => ({ build: 'go build ./...', test: 'go test ./...' }),
  },
  {
    filePattern: PYTHON_FILE_PATTERN,
    getName: ({ readValue }) =>
      readValue('pyproject.toml', 'project', 'name') ?? readValue('pyproject.toml', 'tool', 'poetry', 'name'),
    getCommands: getPythonCommands,
  },
  {
    filePattern: /^pom\.xml$/,
    getName: ({ readFile }, file) =>
      /<artifactId>([^<]*)/.exec(readFile(file).replace(/<parent>.*?<\/parent>/s, ''))?.[1],
    getCommands: ({ hasFile }) => getBuiltInCommands(hasFile('mvnw') ? './mvnw' : 'mvn', 'package'),
  },
  {
    filePattern: /^(build|settings)\.gradle(\.kts)?$/,
    getName: ({ readFile }) =>
      /^rootProject\.name\s*=\s*["'](.*?)["']/m.exec(
        readFile('settings.gradle.kts') || readFile('settings.gradle'),
      )?.[1],
    getCommands: ({ hasFile }) => getBuiltInCommands(hasFile('gradlew') ? './gradlew' : 'gradle'),
  },
  {
    filePattern: /\.(slnx?|[cf]sproj|vbproj)$/,
    getName: (_, file) => file.replace(/\.\w+$/, ''),
    // With several project files, dotnet requires one as an argument.
    getCommands: ({ fileNames }) =>
      fileNames.filter((name) => /\.(slnx?|\w+proj)$/.test(name)).length > 1 ? {} : getBuiltInCommands('dotnet'),
  },
  {
    filePattern: /^CMakeLists\.txt$/,
    getName: ({ readFile }, file) => /^\s*project\s*\(\s*"?([\w.+-]+)/im.exec(readFile(file))?.[1],
    getCommands: ({ readFile }, file) => ({
      build: 'cmake -B build && cmake --build build',
      test: /^\s*(enable_testing\s*\(|include\s*\(\s*CTest\b)/im.test(readFile(file)) && 'ctest --test-dir build',
    }),
  },
  {
    filePattern: /^composer\.json$/,
    getName: ({ readValue }, file) => readValue(file, 'name'),
    getCommands: ({ readValue }, file) =>
      getDeclaredCommands('composer run', (script) => readValue(file, 'scripts', script)),
  },
  {
    filePattern: /^Gemfile$/,
    getCommands: ({ hasFile }) => ({
      test: hasFile('.rspec') && 'bundle exec rspec',
      lint: hasFile('.rubocop.yml') && 'bundle exec rubocop',
    }),
  },
  { filePattern: /^mix\.exs$/, getCommands: () => getBuiltInCommands('mix', 'compile') },
  { filePattern: /^Package\.swift$/, getCommands: () => getBuiltInCommands('swift') },
];

function getDeclaredCommands(runner: string, isDeclared: (purpose: Purpose) => unknown): Commands {
  return Object.fromEntries(PURPOSES.filter(isDeclared).map((purpose) => [purpose, `${runner} ${purpose}`]));
}

function getBuiltInCommands(tool: string, buildCommand = 'build'): Commands {
  return { build: `${tool} ${buildCommand}`, test: `${tool} test` };
}

function getNodeCommands({ fileNames, readValue }: ProjectFiles, file: string): Commands {
  const pinnedManager = /^(npm|pnpm|yarn|bun)@/.exec(String(readValue(file, 'packageManager')))?.[1];
  const lockfileManager = Object.entries(NODE_LOCKFILE_PATTERNS).find(([, pattern]) =>
    fileNames.some((name) => pattern.test(name)),
  )?.[0];
  const manager = pinnedManager ?? lockfileManager ?? 'npm';
  const commands = getDeclaredCommands(`${manager} run`, (purpose) => {
    const script = readValue(file, 'scripts', purpose);
    return typeof script === 'string' && script.trim() && !script.includes('no test specified');
  });
  // `bun test` is bun's own runner, not the script.
  return commands.test && manager !== 'bun' ? { ...commands, test: `${manager} test` } : commands;
}

function getPythonCommands({ fileNames, hasFile, readFile, readValue }: ProjectFiles): Commands {
  const manager = ['uv', 'poetry', 'pdm'].find(
    (tool) => hasFile(`${tool}.lock`) || readValue('pyproject.toml', 'tool', tool),
  );
  const runPrefix = manager ? `${manager} run ` : '';
  const isMentioned = (tool: string): boolean =>
    fileNames.some(
      (name) => PYTHON_FILE_PATTERN.test(name) && new RegExp(`^[^#\\n]*\\b${tool}\\b`, 'm').test(readFile(name)),
    );
  const isPackage =
    !!readValue('pyproject.toml', 'build-system') &&
    readValue('pyproject.toml', 'tool', 'poetry', 'package-mode') !== false;
  const fallbackTestCommand = hasFile('manage.py')
    ? `${runPrefix}python manage.py test`
    : readFile('tox.ini').includes('[testenv') && 'tox';
  return {
    build: !!manager && isPackage && `${manager} build`,
    test:
      hasFile('pytest.ini') || hasFile('conftest.py') || isMentioned('pytest')
        ? `${runPrefix}pytest`
        : fallbackTestCommand,
    lint: (hasFile('ruff.toml') || isMentioned('ruff')) && `${runPrefix}ruff check`,
  };
}
