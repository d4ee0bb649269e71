// V8's defaults spend memory for speed, and a pod pays for memory. docs/performance.md has what each flag saves.
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** Unlike the heap's sizes, these are read at each use, so a running process can set them. */
const FLAGS = [
  // Garbage may otherwise pile up to several times the live heap.
  '--heap-growing-percent=40',
  // After one burst, V8 would make the objects of waiting requests in the old heap, where they keep whole requests alive.
  '--no-allocation-site-pretenuring',
  // The allocator never gets back the working memory of this compiler, which Node.js 20 does not run.
  '--no-maglev',
];

export function keepHeapSmall(): void {
  for (const flag of [...FLAGS, '--expose-gc']) setFlagsFromString(flag);
  // Growth is limited only from the first full collection on, and the pages touched before it stay resident.
  runInNewContext('gc()');
}
