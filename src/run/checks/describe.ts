import { stripVTControlCharacters } from 'node:util';
import { printable } from '../../client/printable.js';
import { formatDuration } from '../../model/time.js';
import { type CheckResult, hasFailed } from './check.js';

export function describeResult(result: CheckResult): string {
  const line = `${hasFailed(result) ? 'FAILED' : 'passed'}  ${result.name} (${formatDuration(result.durationMs)})`;
  const rewritten =
    result.rewritten?.length && `${result.rewritten.join(', ')}, which it names, changed during the run`;
  const remarks = [result.cause, rewritten].filter(Boolean).join('; ');
  return printable(remarks ? `${line}: ${remarks}` : line);
}

/** For a job's summary. It leaves out the cause, which may name paths. */
export function describeBriefly({ name, exitCode, durationMs, rewritten }: CheckResult): string {
  const cause = exitCode === 0 ? undefined : `exit code ${exitCode}`;
  return describeResult({ name, exitCode, durationMs, cause, rewritten: rewritten?.slice(0, 1).fill('a file') });
}

/**
 * The result's line, then the end of a failed command's output. The bar stops CI from reading a line as a directive.
 */
export function describeWithOutput(result: CheckResult): string[] {
  const output = stripVTControlCharacters(result.output ?? '').trimEnd();
  const lines = output === '' ? [] : output.replaceAll('\t', '  ').split(/\r\n?|\n/);
  return [describeResult(result), ...lines.map((line) => `  | ${printable(line)}`)];
}
