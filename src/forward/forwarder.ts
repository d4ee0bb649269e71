import { dropped } from '../model/catalogue.js';
import type { ForwardItem, OtlpSignal } from '../model/outbox.js';
import { rawId, version } from '../normalize/allowlist.js';
import { MAX_SESSIONS } from '../normalize/collector.js';
import type { Forwarding, NormalizerOptions, ScopeForwarder } from '../normalize/options.js';
import { hashingIds } from '../normalize/sender.js';
import { attributesText } from '../normalize/usage-point.js';
import { valueIn } from '../otlp/flat.js';
import type { Pace } from '../otlp/pace.js';
import { LAYOUTS } from '../otlp/schema.js';
import type { Attributed, InstrumentationScope, KeyValue } from '../otlp/types.js';
import { type AttributeFilter, createAttributeFilter, type ForwardOptions, mapText } from './attribute-filter.js';
import { FORWARD_ITEM, type ItemContext } from './items.js';
import { dottedName, FORWARDED } from './rules.js';

/** A Collector's default batch of 8,192 records fits, and one request cannot fill the heap. */
const MAX_FORWARDED_CHARACTERS = 16 * 1024 * 1024;
/** A longer copy is queued in parts. Each part is hashed, stored and read back without a pause. */
const PART_CHARACTERS = 256 * 1024;

function sessionIdsIn(part: Attributed): string[] {
  return FORWARDED.session.keys.flatMap((key) => rawId(valueIn(part, key)) ?? []);
}

/** A resource or a scope after the filter, with a digest of what it lost. */
interface Header {
  source: Attributed;
  kept: KeyValue[];
  lost: string;
}

/** Items become text at once, which takes far less memory than objects. */
class Forwarder<S extends OtlpSignal> implements Forwarding<S> {
  private readonly parts: ForwardItem[] = [];
  /** The resource groups of the current part. */
  private groups: string[] = [];
  private partCharacters = 0;
  private characters = 0;
  /** Filtered once, however many scopes it has. */
  private resource?: Header;

  constructor(
    private readonly signal: S,
    private readonly filter: AttributeFilter,
    private readonly options: ForwardOptions,
    private readonly pace: Pace,
  ) {}

  openScope(givenResource: Attributed, givenScope: InstrumentationScope): ScopeForwarder<S> {
    const { signal, filter } = this;
    const { hasher, record } = this.options;
    if (this.resource?.source !== givenResource) this.resource = this.headerOf(givenResource);
    const [resource, scope] = [this.resource, this.headerOf(givenScope)];
    const resourceIds = sessionIdsIn(givenResource);
    const allIds = new Set(resourceIds);
    const aboveDigest = resource.lost + scope.lost;
    const items: string[] = [];

    function contextOf(item: Attributed): ItemContext {
      const itemIds = sessionIdsIn(item);
      return {
        filter(part) {
          const ids = part === item ? itemIds : sessionIdsIn(part).concat(itemIds);
          for (const id of ids) allIds.add(id);
          return filter(part.attributes, ids.concat(resourceIds));
        },
        seriesOf: (lost) =>
          aboveDigest || lost.length > 0 ? hasher.digest(aboveDigest + attributesText(lost)) : undefined,
      };
    }

    return {
      add: (item) => {
        const isFull = this.characters >= MAX_FORWARDED_CHARACTERS || allIds.size > MAX_SESSIONS;
        const kept = item && !isFull && FORWARD_ITEM[signal](item, contextOf(item as Attributed));
        if (kept) items.push(this.textOf(kept));
        else record(dropped(isFull ? 'forward_too_large' : 'forward_unusable'));
      },
      close: async () => {
        if (items.length === 0) return;
        const hashIds = hashingIds(allIds, hasher);
        const resourceText = this.textOf({ attributes: await this.mapTexts(resource.kept, hashIds) });
        const scopeText = this.textOf({
          name: dottedName(givenScope.name),
          version: version(givenScope.version),
          attributes: await this.mapTexts(scope.kept, hashIds),
        });
        const names = LAYOUTS[signal];
        const opening = `{"resource":${resourceText},"${names.scopes}":[{"scope":${scopeText},"${names.items}":[`;
        await this.addGroups(opening, items);
      },
    };
  }

  finish(): ForwardItem[] | undefined {
    if (this.groups.length > 0) this.closePart();
    // Two requests may share a part, so each key covers the whole request.
    const whole = this.options.hasher.digest(this.parts.map(({ key }) => key).join());
    if (this.parts.length > 1) return this.parts.map((part, index) => ({ ...part, key: `${whole}.${index}` }));
    return this.parts.length > 0 ? this.parts : undefined;
  }

  /** Each part repeats the opening. So a part is closed only once its items are at least as long as the opening. */
  private async addGroups(opening: string, items: string[]): Promise<void> {
    let [first, characters] = [0, 0];
    for (const [index, { length }] of items.entries()) {
      characters += length;
      const fills = this.partCharacters + characters >= PART_CHARACTERS && characters >= opening.length;
      if (!fills && index < items.length - 1) continue;
      this.groups.push(`${opening}${items.slice(first, index + 1).join()}]}]}`);
      this.partCharacters += opening.length + characters;
      items.fill('', first, index + 1);
      [first, characters] = [index + 1, 0];
      if (this.partCharacters >= PART_CHARACTERS) this.closePart();
      if (this.pace.isDue()) await this.pace.giveWay();
    }
  }

  private closePart(): void {
    const json = `{"${LAYOUTS[this.signal].resources}":[${this.groups.join()}]}`;
    this.parts.push({ queue: this.signal, key: this.options.hasher.digest(json), json });
    this.groups = [];
    this.partCharacters = 0;
  }

  private async mapTexts(attributes: KeyValue[], map: (text: string) => string): Promise<KeyValue[]> {
    const mapped: KeyValue[] = [];
    for (const { key, value = {} } of attributes) {
      mapped.push({ key, value: mapText(value, map) });
      if (this.pace.isDue()) await this.pace.giveWay();
    }
    return mapped;
  }

  private headerOf(source: Attributed): Header {
    const { kept, lost } = this.filter(source.attributes, []);
    return { source, kept, lost: lost.length > 0 ? this.options.hasher.digest(attributesText(lost)) : '' };
  }

  private textOf(message: object): string {
    const text = JSON.stringify(message);
    this.characters += text.length;
    return text;
  }
}

export function createForwarding(options: ForwardOptions): NormalizerOptions['forwarderFor'] {
  const filter = createAttributeFilter(options);
  return (signal, pace) =>
    options.signals.includes(signal) ? new Forwarder(signal, filter, options, pace) : undefined;
}
