// Fails if a folder of src imports from its own layer or a higher one. `npm run lint` runs it.

import { readdirSync, readFileSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

/** Lowest first. */
export const LAYERS = [
  ['model'],
  ['config', 'otlp'],
  ['health'],
  ['ledger', 'normalize'],
  ['facts', 'inference', 'plugin'],
  ['correlate'],
  ['workloads', 'history', 'forward'],
  ['store'],
  ['export'],
  ['relay', 'notify'],
  ['engine'],
  ['client'],
  ['local', 'web'],
  ['server'],
  ['setup'],
  ['run', 'demo'],
  ['cli'],
  ['index.ts'],
];

const RELATIVE_IMPORT = /(?:from |import ?\(?)['`](\.[^'`]*)['`]/g;

const folderOf = (path) => path.split(sep)[0].replace(/\.js$/, '.ts');
const layerOf = (path) => LAYERS.findIndex((folders) => folders.includes(folderOf(path)));

export function layerFaults(src) {
  const files = readdirSync(src, { recursive: true }).filter((file) => file.endsWith('.ts'));
  return files.flatMap((file) => {
    if (layerOf(file) < 0) return `${file} is in no layer`;
    const imports = readFileSync(join(src, file), 'utf8').matchAll(RELATIVE_IMPORT);
    return Array.from(imports, ([, path]) => relative(src, join(src, file, '..', path)))
      .filter((target) => folderOf(target) !== folderOf(file) && layerOf(target) >= layerOf(file))
      .map((target) => `${file} imports ${target}, which is not in a lower layer`);
  });
}

if (process.argv[1] === import.meta.filename) {
  const faults = layerFaults(fileURLToPath(new URL('../src', import.meta.url)));
  for (const fault of faults) console.error(`src/${fault}. See scripts/layers.js.`);
  process.exitCode = faults.length > 0 ? 1 : 0;
}
