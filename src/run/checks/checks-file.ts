import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { decodeText } from '../../config/sources.js';
import * as is from '../../config/values.js';
import { UserError } from '../../model/errors.js';
import { type Check, checkName, sha256 } from './check.js';
import { parseYaml } from './yaml-places.js';

function field<T>({ hint, parse }: is.Kind<T>) {
  return z.unknown().transform((written, context) => {
    const value = parse(written);
    if (value === undefined) context.addIssue(`must be ${hint}`);
    return value ?? z.NEVER;
  });
}

const text = (hint: string) => field(is.matching(/^[^\0]+$/, hint));
const pattern = field(
  is.matching(/^[^\0\\/][^\0\\]*$/, 'a relative path or glob with forward slashes, such as src/**'),
);
const patterns = z.preprocess(
  (value) => (typeof value === 'string' ? [value] : value),
  z.array(pattern, 'must be a list'),
);

function only<Shape extends z.ZodRawShape>(shape: Shape) {
  const keys = Object.keys(shape).join(', ');
  return z.strictObject(shape, {
    error: ({ code }) =>
      code === 'unrecognized_keys' ? `is unknown here. Use: ${keys}` : `must be a mapping. Its keys: ${keys}`,
  });
}

const ENTRY = only({
  command: text('a shell command').optional(),
  file: text('a path').optional(),
  sha256: field(sha256).optional(),
  git: only({ changed: patterns.optional(), allowed: patterns.optional() })
    .refine(({ changed, allowed }) => changed ?? allowed, 'needs changed or allowed')
    .optional(),
  timeout: field(is.positiveDuration).optional(),
})
  .refine(({ command, file, git }) => [command, file, git].filter(Boolean).length === 1, {
    error: 'needs exactly one of command, file and git',
    when: ({ issues }) => issues.length === 0,
  })
  .refine((entry) => !entry.sha256 || entry.file, { error: 'goes only with file', path: ['sha256'] });

const isMapping = (value: unknown): value is object => value instanceof Object && !Array.isArray(value);

const FILE = only({
  checks: z.preprocess(
    // A map keeps a name such as __proto__ in sight, where a record would drop it in silence.
    (value) => (isMapping(value) ? new Map(Object.entries(value)) : value),
    z
      .map(field(checkName), ENTRY, 'must map each name to a check, as in "tests: { command: npm test }"')
      .min(1, 'is empty'),
  ),
});

/** With a `pin`, refuses a file whose bytes have any other SHA-256. The bytes that are hashed are the ones parsed. */
export async function readChecksFile(path: string, defaultTimeoutMs: number, pin?: string): Promise<Check[]> {
  const bytes = await readFile(path).catch((error: NodeJS.ErrnoException) => {
    throw new UserError(`cannot read ${path} (${error.code})`);
  });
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
