import { printable } from '../client/printable.js';
import { knownCost } from '../model/figures.js';

/** Lines with aligned columns. Every cell is made safe for a terminal, since its text may come from any sender. */
export function columns(rows: string[][], indent = ''): string[] {
  const cells = rows.map((row) => row.map((cell) => printable(`${cell}`)));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [i, cell] of row.entries()) widths[i] = Math.max(widths[i] ?? 0, cell.length);
  }
  return cells.map((row) => (indent + row.map((cell, i) => cell.padEnd(widths[i] ?? 0)).join('  ')).trimEnd());
}

export function cost(usage: Parameters<typeof knownCost>[0]): string {
  const amount = knownCost(usage);
  return amount === undefined ? 'unknown' : dollars(amount);
}

export function dollars(amount: number): string {
  return `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
}
