// A guard often names `.claude/hooks/` to protect that directory, and not to run a file in it.
import type { Wrapper } from './wrappers.ts';

const PROGRAM_PATH = /\.(py|[cm]?[jt]s)$/;
const DIRECTORY_PATH = /\.claude(?:\/hooks|\/skills)?\/?(?![\p{L}\p{N}_./-])/gu;
/** Python or JavaScript code that starts a process, loads a computed or local module, or accesses a file other than stdin. */
const FILE_ACCESS =
  /subprocess|child_process|importlib|runpy|sys\.path|\b(?:Bun|Deno|execa|zx|shutil)\b|\b(?:exec|spawn|fork|popen|system|open|read_|readFile|createReadStream|exists|is_?file|stat|access|chdir)\w*\((?!0\b|.\/dev\/stdin|process\.stdin)|\b(?:require|import)\((?!["'][\w:/]+["']\))|\bfrom ["']?\./;
const DIRECTORY_LISTING = /readdir|opendir|listdir|scandir|iterdir|walk|glob/i;
const STRING = `(?:"[^"\\n]*"|'[^'\\n]*')`;
const PATH_STRING = String.raw`["'][\w*-]*[./][\w./*-]*["']`;
const COMPARISON = new RegExp(
  String.raw`\.(?:includes|indexOf|(?:starts|ends)[Ww]ith)\(${STRING}\)|${STRING} (?:not )?in |[=!]==? *${STRING}(?! *\+)`,
  'g',
);
const PATH_LIST = new RegExp(String.raw`=\s*[[({]\s*(?:${PATH_STRING}\s*(?:,\s*)?)+[\])}]`, 'g');

/** Returns the text of `wrapper` without the directories under `.claude` that a Python or JavaScript program uses only as data. */
export function omitDataPaths({ path, text }: Wrapper): string {
  if (!PROGRAM_PATH.test(path)) return text;
  const omitDirectories = (code: string): string => code.replace(DIRECTORY_PATH, '');
  const code = text.replace(COMPARISON, omitDirectories);
  if (DIRECTORY_LISTING.test(code)) return code;
  return FILE_ACCESS.test(code) ? code.replace(PATH_LIST, omitDirectories) : omitDirectories(code);
}
