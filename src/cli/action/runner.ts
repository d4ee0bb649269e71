// What a step says to the GitHub runner.
import { randomUUID } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { UserError } from '../../model/errors.js';

export function annotate(level: 'error' | 'warning', message: string): void {
  console.log(`::${level} title=Claude Vitals::${message.replace(/[%\r\n]/g, encodeURIComponent)}`);
}

export function publish(file: 'GITHUB_ENV' | 'GITHUB_OUTPUT', values: Record<string, string | number>): void {
  const path = process.env[file];
  if (!path) throw new UserError(`${file} is not set, so this is no step of a GitHub Actions job`);
  const end = randomUUID();
  for (const [name, value] of Object.entries(values)) appendFileSync(path, `${name}<<${end}\n${value}\n${end}\n`);
}
