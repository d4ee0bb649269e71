// V8's defaults spend memory for speed, and a pod pays for memory. docs/reference/performance.md has what each flag saves.
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** V8 reads these at each use, unlike the heap's sizes, so a running process can set them. */
const FLAGS = [
  // Garbage may otherwise pile up to several times the live heap.
  '--heap-growing-percent=40',
  // After one burst, V8 would allocate waiting requests in the old heap, where they keep whole requests alive.
  '--no-allocation-site-pretenuring',
  // The allocator never gets back this compiler's working memory. Node.js 20 does not run it.
  '--no-maglev',
];

export function keepHeapSmall(): void {
  for (const flag of [...FLAGS, '--expose-gc']) setFlagsFromString(flag);
  // The growth limit applies only after the first full collection, and pages touched before it stay resident.
  runInNewContext('gc()');
}
