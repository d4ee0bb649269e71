import { createHash } from 'node:crypto';
import { z } from 'zod';
import { only } from '../../config/fields.js';
import { decodeText, readBytes } from '../../config/files.js';
import * as is from '../../config/values.js';
import { UserError } from '../../model/errors.js';
import { isObject } from '../../model/json.js';
import { type Check, checkName, sha256 } from './check.js';
import { parseYaml } from './yaml-places.js';

const text = (hint: string) => is.matching(/^[^\0]+$/, hint);
const pattern = is.matching(/^[^\0\\/][^\0\\]*$/, 'a relative path or glob with forward slashes, such as src/**');
const asList = (value: unknown) => (typeof value === 'string' ? [value] : value);
const patterns = z.preprocess(asList, z.array(pattern, 'must be a list'));

const mapping = <Shape extends z.ZodRawShape>(shape: Shape) =>
  only(shape, `a mapping. Its keys: ${Object.keys(shape).join(', ')}`);

const ENTRY = mapping({
  command: text('a shell command').optional(),
  file: text('a path').optional(),
  sha256: sha256.optional(),
  git: mapping({ changed: patterns.optional(), allowed: patterns.optional() })
    .refine(({ changed, allowed }) => changed ?? allowed, 'needs changed or allowed')
    .optional(),
  timeout: is.positiveDuration.optional(),
})
  .refine(({ command, file, git }) => [command, file, git].filter(Boolean).length === 1, {
    error: 'needs exactly one of command, file and git',
    when: ({ issues }) => issues.length === 0,
  })
  .refine((entry) => !entry.sha256 || entry.file, { error: 'goes only with file', path: ['sha256'] });

/** A map keeps a name such as __proto__, which a record would drop in silence. */
const asMap = (value: unknown) => (isObject(value) ? new Map(Object.entries(value)) : value);
const CHECKS = z.map(checkName, ENTRY, 'must map each name to a check, as in "tests: { command: npm test }"');
const FILE = mapping({ checks: z.preprocess(asMap, CHECKS.min(1, 'is empty')) });

/** With a `pin`, refuses a file that has any other SHA-256. The bytes that are hashed are the ones parsed. */
export async function readChecksFile(path: string, defaultTimeoutMs: number, pin?: string): Promise<Check[]> {
  const bytes = await readBytes(path);
  if (pin && createHash('sha256').update(bytes).digest('hex') !== pin.toLowerCase()) {
    throw new UserError(`${path} does not have the pinned SHA-256, so no check was run. Review it, then pin it anew.`);
  }
  const { checks } = parseYaml(decodeText(bytes, path), path, FILE);
  return [...checks].map(([name, { command, file, git, timeout, ...entry }]): Check => {
    const common = { name, timeoutMs: timeout ?? defaultTimeoutMs };
    if (command) return { ...common, kind: 'command', command };
    if (file) return { ...common, kind: 'file', path: file, sha256: entry.sha256?.toLowerCase() };
    return { ...common, kind: 'git', changed: git?.changed ?? [], allowed: git?.allowed ?? [] };
  });
}
