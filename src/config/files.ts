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
