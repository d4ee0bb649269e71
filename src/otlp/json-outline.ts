import { BadInput } from '../model/errors.js';
import { JsonCursor, type JsonRange } from './json-cursor.js';
import {
  type Item,
  MAX_AROUND_BYTES,
  MAX_VALUES,
  type Outlining,
  oversizedHeader,
  PART_BYTES,
  type ResourceOutline,
} from './outline.js';
import { LAYOUTS } from './schema.js';
import { METRIC_KINDS } from './types.js';

/** Parsing takes four times as much. Claude Code cuts each text in a record to 61,440 characters. */
const MAX_PARSED_BYTES = 4 * 2 ** 20;

const isParsable = ({ start, end, values }: JsonRange) => end - start <= MAX_PARSED_BYTES && values <= MAX_VALUES;

export async function outlineJson({ signal, body, pace, count }: Outlining): Promise<ResourceOutline[]> {
  const layout = LAYOUTS[signal];
  const cursor = new JsonCursor(body, pace);

  /** Every level is an object with a list, and may have a header. Resolves to the header's range. */
  async function level(list: string, headerKey: string | undefined, take: () => Promise<unknown>) {
    const misshapen = () => new BadInput(`in OTLP's JSON, ${list} must be a list inside an object`);
    if ((await cursor.kind()) !== 'object') throw misshapen();
    let found: JsonRange | undefined;
    await cursor.members(async (key) => {
      if (key === list && (await cursor.kind()) === 'list') {
        return cursor.elements(() => {
          count();
          return take();
        });
      }
      const isHeader = key === headerKey && (await cursor.kind()) === 'object';
      const value = await cursor.skip();
      if (isHeader && !isParsable(value)) throw oversizedHeader(MAX_PARSED_BYTES);
      if (isHeader) found = value;
      if (key === list && body.toString('latin1', value.start, value.start + 4) !== 'null') throw misshapen();
    });
    return found;
  }

  /** Runs of a metric's points, of about `PART_BYTES` each. */
  async function pointRuns(): Promise<JsonRange[]> {
    const runs: JsonRange[] = [];
    async function takePoint(): Promise<void> {
      count();
      const point = await cursor.skip();
      const run = runs.at(-1);
      if (!run || point.end - run.start > PART_BYTES) runs.push(point);
      else run.end = point.end;
    }
    await cursor.members(async (kind) => {
      if (!METRIC_KINDS.some((each) => each === kind) || (await cursor.kind()) !== 'object') return cursor.skip();
      return cursor.members(async (key) =>
        key === 'dataPoints' && (await cursor.kind()) === 'list' ? cursor.elements(takePoint) : cursor.skip(),
      );
    });
    return runs;
  }

  async function takeItem(items: (Item | undefined)[]): Promise<void> {
    const isObject = (await cursor.kind()) === 'object';
    if (isObject && signal === 'metrics') {
      const { at: start } = cursor;
      const runs = await pointRuns();
      if (cursor.at - start <= PART_BYTES) return void items.push({ start, end: cursor.at });
      const before = body.subarray(start, runs[0]?.start ?? cursor.at);
      const after = body.subarray(runs.at(-1)?.end ?? cursor.at, cursor.at);
      if (before.length + after.length <= MAX_AROUND_BYTES) {
        for (const run of runs) items.push(isParsable(run) ? { ...run, around: [before, after] } : undefined);
        return;
      }
      cursor.at = start;
    }
    const value = await cursor.skip();
    items.push(isObject && isParsable(value) ? value : undefined);
  }

  const resources: ResourceOutline[] = [];
  await level(layout.resources, undefined, async () => {
    const scopes: ResourceOutline['scopes'] = [];
    const resource = await level(layout.scopes, 'resource', async () => {
      const items: (Item | undefined)[] = [];
      const scope = await level(layout.items, 'scope', () => takeItem(items));
      scopes.push({ scope, items });
    });
    resources.push({ resource, scopes });
  });
  await cursor.end();
  return resources;
}
