import { type Document, isMap, isNode, isSeq, LineCounter, type Node, parseDocument, type Scalar, visit } from 'yaml';
import type { z } from 'zod';
import { printable } from '../../client/printable.js';
import { NO_BREAK_SPACE, noBreakSpaceIn, withPlainLineEnds } from '../../config/files.js';
import { UserError } from '../../model/errors.js';

const startOf = (node: unknown) => (isNode(node) ? node.range?.[0] : undefined);

/** Throws a `UserError` with a line for each mistake, each beginning with FILE:LINE:COLUMN. */
export function parseYaml<T>(written: string, path: string, schema: z.ZodType<T>): T {
  const source = withPlainLineEnds(written);
  const lineCounter = new LineCounter();
  const mistake = (offset: number | undefined, message: string) => {
    const { line, col } = lineCounter.linePos(offset ?? 0);
    return printable(`${path}:${line}:${col}: ${message}`);
  };
  const unquoted = (node: Node, sign: string) =>
    new UserError(mistake(startOf(node), `YAML gives a leading ${sign} its own meaning. Put the value in quotes.`));

  // The failsafe schema leaves scalars as text, so that `command: true` is a command and a digest keeps its zeros.
  const document = parseDocument(source, { lineCounter, schema: 'failsafe', prettyErrors: false, stringKeys: true });
  const noBreakSpace = noBreakSpaceIn(source);
  if (noBreakSpace >= 0) throw new UserError(mistake(noBreakSpace, NO_BREAK_SPACE));
  const [fault] = document.errors;
  if (fault) throw new UserError(mistake(fault.pos[0], fault.message));
  visit(document, {
    Alias(_, alias) {
      if (!alias.resolve(document)) throw unquoted(alias, '*');
    },
    // `command: ! grep TODO notes.md` would lose its !, and so check the opposite.
    Scalar(_, scalar) {
      if (scalar.tag) throw unquoted(scalar, '!');
      if (joinsLines(scalar, source)) {
        const advice = 'Start the value with | on the line of its key, and end a line that goes on with a backslash.';
        const message = `YAML joins these lines into one, so only the first would be a command. ${advice}`;
        throw new UserError(mistake(startOf(scalar), message));
      }
    },
  });

  const result = schema.safeParse(document.toJS());
  if (result.success) return result.data;
  const mistakes = result.error.issues.map((issue) => {
    const isUnknown = issue.code === 'unrecognized_keys';
    const keys = isUnknown ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
    const message = isUnknown ? `is unknown here. Use: ${issue.message}` : issue.message;
    return mistake(offsetOf(document, keys), `${keys.join('.') || 'the file'} ${message}`);
  });
  throw new UserError(mistakes.join('\n'));
}

/** Whether YAML joins two lines with a space, where each line could be a command. */
function joinsLines({ type, range, value }: Scalar, source: string): boolean {
  if (type === 'BLOCK_LITERAL' || !range) return false;
  const written = source.slice(range[0], range[1]).split('\n');
  const lines = written.slice(type === 'BLOCK_FOLDED' ? 1 : 0).map((line) => line.trim());
  return lines.some((line, index) => {
    const next = lines[index + 1];
    const goesOn =
      /[|&;]$/.test(line) || /^(-|\||&&|["']$)/.test(next ?? '') || (type === 'QUOTE_DOUBLE' && /\\n?$/.test(line));
    return !!line && !!next && !goesOn && !String(value).includes(`${line}\n`);
  });
}

/** Where the last of `keys` is written, or else the nearest one above it. */
function offsetOf(document: Document, keys: PropertyKey[]): number | undefined {
  if (keys.length === 0) return startOf(document.contents);
  const [above, last] = [keys.slice(0, -1), keys.at(-1)];
  const parent = document.getIn(above, true);
  if (isSeq(parent)) return startOf(parent.items[Number(last)]);
  const pair = isMap(parent) ? parent.items.find(({ key }) => String(key) === last) : undefined;
  return startOf(pair?.key) ?? offsetOf(document, above);
}
