// JSON.parse cannot pause, and a large body of tiny values would fill the heap. This cursor walks a body's outer levels
// and finds where each value ends, so that each can be parsed alone or skipped. It does not validate what it skips.
import { BadInput } from '../model/errors.js';
import type { Range } from './outline.js';
import type { Pace } from './pace.js';

const [QUOTE, BACKSLASH, COMMA, COLON, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\,:[]{}');
const [SPACE, TAB, NEWLINE, RETURN] = Buffer.from(' \t\n\r');
const BYTE_ORDER_MARK = Buffer.from('\uFEFF');
/** Bytes scanned between two chances to yield: a small part of a millisecond. */
const STRIDE_BYTES = 16_384;
/** No key that we look for is nearly as long. */
const MAX_KEY_BYTES = 256;
/** `true`, `false`, `null` or a number. */
const WORD = /^[\w.+-]+/;
const MAX_WORD_BYTES = 400;

export interface JsonRange extends Range {
  /** About how many values it holds. */
  values: number;
}

export function invalidJson(): BadInput {
  return new BadInput('the body is not valid JSON in UTF-8');
}

/** The parser's own message quotes the input, so it is never passed on. */
export function parseJsonText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw invalidJson();
  }
}

export class JsonCursor {
  at: number;
  private depth = 0;
  private values = 0;
  private inString = false;

  constructor(
    private readonly body: Buffer,
    private readonly pace: Pace,
  ) {
    this.at = BYTE_ORDER_MARK.equals(body.subarray(0, 3)) ? 3 : 0;
  }

  async kind(): Promise<'object' | 'list' | 'other'> {
    const byte = await this.next();
    return byte === OPEN_OBJECT ? 'object' : byte === OPEN_LIST ? 'list' : 'other';
  }

  async skip(): Promise<JsonRange> {
    const first = await this.next();
    const start = this.at;
    this.values = 0;
    if (first === QUOTE || first === OPEN_OBJECT || first === OPEN_LIST) {
      while (!this.scan()) if (this.pace.isDue()) await this.pace.giveWay();
    } else {
      const [word = ''] = WORD.exec(this.body.toString('latin1', start, start + MAX_WORD_BYTES)) ?? [];
      parseJsonText(word);
      this.at += word.length;
    }
    if (this.pace.isDue(this.at - start)) await this.pace.giveWay();
    return { start, end: this.at, values: this.values };
  }

  /** `take` must move past the member's value. */
  members(take: (key: string) => Promise<unknown>): Promise<void> {
    return this.each(OPEN_OBJECT, CLOSE_OBJECT, async () => {
      if ((await this.next()) !== QUOTE) throw invalidJson();
      const { start, end } = await this.skip();
      await this.expect(COLON);
      await take(end - start > MAX_KEY_BYTES ? '' : String(parseJsonText(this.body.toString('utf8', start, end))));
    });
  }

  /** `take` must move past the element. */
  elements(take: () => Promise<unknown>): Promise<void> {
    return this.each(OPEN_LIST, CLOSE_LIST, take);
  }

  end(): Promise<void> {
    return this.expect(undefined);
  }

  private async each(open: number | undefined, close: number | undefined, take: () => Promise<unknown>): Promise<void> {
    await this.expect(open);
    for (let isFirst = true; (await this.next()) !== close; isFirst = false) {
      if (!isFirst) await this.expect(COMMA);
      await take();
      if (this.pace.isDue(0)) await this.pace.giveWay();
    }
    this.at++;
  }

  private async expect(byte: number | undefined): Promise<void> {
    if ((await this.next()) !== byte) throw invalidJson();
    this.at++;
  }

  private async next(): Promise<number | undefined> {
    while (!this.scanSpace()) if (this.pace.isDue()) await this.pace.giveWay();
    return this.body[this.at];
  }

  private scanSpace(): boolean {
    for (const stop = this.at + STRIDE_BYTES; this.at < stop; this.at++) {
      const byte = this.body[this.at];
      if (byte !== SPACE && byte !== NEWLINE && byte !== TAB && byte !== RETURN) return true;
    }
    return false;
  }

  /** One stride through a string, a list or an object. Returns whether it has reached the end. */
  private scan(): boolean {
    const { body } = this;
    let { at, depth, values, inString } = this;
    if (at >= body.length) throw invalidJson();
    const stop = Math.min(at + STRIDE_BYTES, body.length);
    do {
      const byte = body[at++];
      if (byte === QUOTE) inString = !inString;
      else if (inString) at += Number(byte === BACKSLASH);
      else if (byte === COMMA) values++;
      else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) depth--;
      else if (byte === OPEN_LIST || byte === OPEN_OBJECT) {
        depth++;
        values++;
      }
    } while ((inString || depth > 0) && at < stop);
    this.at = at;
    this.depth = depth;
    this.values = values;
    this.inString = inString;
    return !inString && depth === 0;
  }
}
