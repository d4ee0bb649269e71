import { createInterface } from 'node:readline/promises';
import { UserError } from '../model/errors.js';

export async function confirmed(question: string): Promise<boolean> {
  if (!process.stdin.isTTY) throw new UserError('there is no terminal to ask on, so nothing was changed. Add --yes.');
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  // Ctrl-C and Ctrl-D close the interface, and mean no.
  const closed = new Promise<string>((resolve) => terminal.once('close', () => resolve('')));
  const answer = await Promise.race([terminal.question(`${question} [y/N] `).catch(() => ''), closed]);
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}
