import { readFile } from 'node:fs/promises';
import { codeOf, UserError } from '../model/errors.js';

export function readBytes(path: string): Promise<Buffer> {
  return readFile(path).catch((error: unknown) => {
    throw new UserError(`cannot read ${path} (${codeOf(error)})`);
  });
}

export const readText = async (path: string) => decodeText(await readBytes(path), path);

export function decodeText(bytes: Uint8Array, path: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new UserError(`${path} is not UTF-8 text. Save it as UTF-8.`);
  }
}

/** The offset of a no-break space in a line's indentation or after its key, as pasting from a page leaves it; else -1. */
export const noBreakSpaceIn = (yaml: string) => yaml.search(/^[ \w-]*:?\u00a0/m);
export const NO_BREAK_SPACE = 'replace the no-break space with a plain one';

/** YAML allows a lone CR as a line break, but the parser would read on through it. */
export const withPlainLineEnds = (yaml: string) => yaml.replace(/\r\n?/g, '\n');
