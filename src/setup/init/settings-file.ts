import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, resolve } from 'node:path';
import { codeOf, UserError } from '../../model/errors.js';
import { isObject, tryOr } from '../../model/json.js';
import { jsonFault } from './json-text.js';

export interface ClaudeSettings {
  env?: Record<string, unknown>;
  hooks?: Record<string, unknown>;
  [key: string]: unknown;
}

export interface SettingsFile {
  path: string;
  text?: string;
  mode?: number;
  settings: ClaudeSettings;
}

export const PRIVATE_MODE = 0o600;

function readText(path: string): string | undefined {
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(fs.readFileSync(path));
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    if (error instanceof TypeError) throw new UserError(`${path} is not UTF-8 text. Save it as UTF-8.`);
    throw new UserError(`cannot read ${path} (${codeOf(error)})`);
  }
}

function parse(path: string, text: string): ClaudeSettings {
  const json = text.replace(/^\uFEFF/, '');
  const settings: unknown = json.trim() ? tryOr(() => JSON.parse(json)) : {};
  if (settings === undefined) throw new UserError(`${path}, ${jsonFault(json)}. Mend it and try again.`);
  if (!isObject(settings)) throw new UserError(`${path} must hold a JSON object`);
  for (const key of ['env', 'hooks']) {
    if (key in settings && !isObject(settings[key])) throw new UserError(`"${key}" in ${path} must be an object`);
  }
  return settings;
}

export function readSettingsFile(path: string): SettingsFile {
  const text = readText(path);
  if (text === undefined) return { path, settings: {} };
  return { path, text, mode: fs.statSync(path).mode & 0o777, settings: parse(path, text) };
}

/** Follows links even to a missing file, so that a link into a dotfiles repository stays a link. */
function targetOf(path: string): string {
  if (!fs.lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) return path;
  return targetOf(resolve(fs.realpathSync(dirname(path)), fs.readlinkSync(path)));
}

/** A reader sees the old text or the new, never a part. Without text, the file is removed. */
export function replaceFile(path: string, text: string | undefined, mode = PRIVATE_MODE): void {
  const target = targetOf(path);
  const draft = `${target}.${randomUUID()}.tmp`;
  try {
    const old = fs.statSync(target, { throwIfNoEntry: false });
    // A rename would succeed over a file that its owner has made read-only.
    if (old) fs.accessSync(target, fs.constants.W_OK);
    if (text === undefined) {
      fs.rmSync(target, { force: true });
      return;
    }
    fs.mkdirSync(dirname(target), { recursive: true, mode: 0o700 });
    fs.writeFileSync(draft, text, { mode: PRIVATE_MODE, flush: true });
    fs.chmodSync(draft, mode);
    if (old && process.getuid?.() === 0) fs.chownSync(draft, old.uid, old.gid);
    fs.renameSync(draft, target);
  } catch (error) {
    if (fs.existsSync(draft)) fs.rmSync(draft);
    throw new UserError(`cannot write ${target} (${codeOf(error)}). claude-vitals init --print shows what to add.`);
  }
}

/** Claude Code also writes its settings, and may have done so while the person read our question. */
export function assertUnchanged({ path, text }: SettingsFile): void {
  if (readText(path) !== text) throw new UserError(`${path} has changed meanwhile, so nothing was written. Try again.`);
}
