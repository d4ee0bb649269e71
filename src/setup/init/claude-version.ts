import { delimiter } from 'node:path';
import { outputOf } from '../../local/system.js';

/** `--version` answers in well under a second, but a first start from a cold disk is slow. */
const PROBE_TIMEOUT_MS = 20_000;

/** npx and npm scripts put a project's own programs first on the PATH, which the person's shell does not. */
export function shellEnv(): NodeJS.ProcessEnv {
  const dirs = (process.env.PATH ?? '').split(delimiter);
  const isOfProject = (dir: string) =>
    /node_modules[\\/]\.bin[\\/]?$/.test(dir) && process.env.npm_execpath !== undefined;
  return { ...process.env, PATH: dirs.sort((a, b) => Number(isOfProject(a)) - Number(isOfProject(b))).join(delimiter) };
}

/** Undefined when the program is missing, fails, or is not Claude Code. A launcher such as npx needs `leadingArgs`. */
export async function probeClaudeVersion(program = 'claude', env = shellEnv(), leadingArgs: string[] = []) {
  const stdout = await outputOf(program, [...leadingArgs, '--version'], { env, timeout: PROBE_TIMEOUT_MS });
  return /^(\d+\.\d+\.\d+)\S* \(Claude Code\)/m.exec(stdout)?.[1];
}
