import { setImmediate } from 'node:timers/promises';

/** An agent waits for each of its hooks, so no batch may hold the event loop for much longer than this. */
const SLICE_MS = 1;
/** Reading the clock costs as much as reading a small record, so it is read once for this many bytes. */
const BYTES_BETWEEN_LOOKS = 8192;
/** Added to each piece of work, so that a flood of empty records yields too. */
const OVERHEAD_BYTES = 256;

/** A body of this size is read within one slice. Yielding would only keep it out of the next group commit. */
const SMALL_BODY_BYTES = 64 * 1024;

/** All batches yield through one queue, so a turn of the event loop holds one slice however many batches there are. */
let line = Promise.resolve();

/** Use as `if (pace.isDue(bytes)) await pace.giveWay()`: an await for every record would halve the speed. */
export class Pace {
  private sliceEndsAt = performance.now() + SLICE_MS;
  private bytes = 0;

  constructor(private readonly bodyBytes = Infinity) {}

  /** Without `bytes`, it always reads the clock. */
  isDue(bytes = BYTES_BETWEEN_LOOKS): boolean {
    if (this.bodyBytes <= SMALL_BODY_BYTES) return false;
    this.bytes += bytes + OVERHEAD_BYTES;
    if (this.bytes < BYTES_BETWEEN_LOOKS) return false;
    this.bytes = 0;
    return performance.now() >= this.sliceEndsAt;
  }

  async giveWay(): Promise<void> {
    line = line.then(() => setImmediate());
    await line;
    this.sliceEndsAt = performance.now() + SLICE_MS;
  }
}
