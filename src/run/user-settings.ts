// Claude Code reads one --settings, so the user's own must be merged into ours.

import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { readText } from '../config/files.js';
import { UserError } from '../model/errors.js';
import { tryOr } from '../model/json.js';

const strings = z.array(z.string()).optional();
const FILESYSTEM = z.looseObject({ allowRead: strings, denyRead: strings, allowWrite: strings, denyWrite: strings });
const SETTINGS = z.looseObject({
  env: z.record(z.string(), z.unknown()).optional(),
  hooks: z.record(z.string(), z.array(z.unknown())).optional(),
  permissions: z.looseObject({ allow: strings, ask: strings, deny: strings }).optional(),
  sandbox: z.looseObject({ filesystem: FILESYSTEM.optional() }).optional(),
});
export type UserSettings = z.infer<typeof SETTINGS>;

/** A rule such as `Edit(/src/**)`, whose single slash means the folder of the file that holds it. */
const ANCHORED_RULE = /^(Read|Edit|Write|MultiEdit|NotebookEdit|Glob|Grep)\(\/(?!\/)/;

/** `value` is JSON or a file's path, as for Claude Code. */
export async function readUserSettings(value: string | undefined): Promise<UserSettings> {
  if (value === undefined) return {};
  if (value.trimStart().startsWith('{')) return parse(value, "Claude Code's --settings");
  const settings = parse(await readText(value), value);
  anchorPaths(settings, dirname(resolve(value)));
  return settings;
}

function parse(text: string, origin: string): UserSettings {
  // The parser's own message quotes the text, which may hold a key.
  const json: unknown = tryOr(() => JSON.parse(text.trim() || '{}'));
  if (json === undefined) throw new UserError(`${origin} is not valid JSON`);
  const result = SETTINGS.safeParse(json);
  if (result.success) return result.data;
  const faults = result.error.issues.map(({ path, message }) => `${origin}: ${path.join('.')}: ${message}`);
  throw new UserError(faults.join('\n'));
}

/** The merged file is in another folder, where a relative deny rule would protect nothing. */
function anchorPaths({ permissions, sandbox }: UserSettings, dir: string): void {
  const literalDir = dir.replace(/\/$/, '').replace(/[*?[\]]/g, '\\$&');
  for (const rules of [permissions?.allow, permissions?.ask, permissions?.deny]) {
    rules?.forEach((rule, index) => {
      rules[index] = rule.replace(ANCHORED_RULE, (_, tool) => `${tool}(/${literalDir}/`);
    });
  }
  const { allowRead, denyRead, allowWrite, denyWrite } = sandbox?.filesystem ?? {};
  for (const paths of [allowRead, denyRead, allowWrite, denyWrite]) {
    paths?.forEach((path, index) => {
      if (!/^[/~]/.test(path)) paths[index] = resolve(dir, path);
    });
  }
}
