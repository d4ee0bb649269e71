// The SDK's observable gauges keep exporting a series that is no longer observed, so we build ours as plain data.

import { setImmediate as nextTurn } from 'node:timers/promises';
import { ValueType } from '@opentelemetry/api';
import { millisToHrTime } from '@opentelemetry/core';
import { AggregationTemporality, DataPointType, type MetricData } from '@opentelemetry/sdk-metrics';
import { CATALOGUE, dropped, type GaugeKey } from '../model/catalogue.js';
import { StoreUnavailable } from '../model/errors.js';
import { ATTENTION_STATES, BROKEN_DELIVERIES, SIGNALS } from '../model/states.js';
import type { Summary } from '../model/summary.js';
import type { Store } from '../store/open.js';
import { createClearing } from './clearing.js';
import { type GaugePoint, gaugePoints } from './gauge-points.js';
import type { Meter } from './meter.js';

export interface GaugeProducer {
  /** Empty on a replica that does not lead, and while the store is down, because unknown is not zero. */
  collect(): Promise<MetricData[]>;
  /** The consumer took what `collect` returned last. */
  acknowledge(): void;
}

function total(counts: number[]): number {
  return counts.reduce((sum, count) => sum + count, 0);
}

function leftOut({ states, attention, signals, deliveries, flagged, acknowledged }: Summary) {
  const needAttention = total(ATTENTION_STATES.map((state) => states[state].attended + states[state].unattended));
  const flags = total([...SIGNALS.map((flag) => signals[flag]), ...BROKEN_DELIVERIES.map((flag) => deliveries[flag])]);
  return {
    attention: needAttention - acknowledged - attention.length,
    flagged: flags - total(flagged.map(({ sessions }) => sessions)),
  };
}

function gaugeData(metric: GaugeKey, points: GaugePoint[], now: number): MetricData {
  const { name, description, unit } = CATALOGUE[metric];
  const time = millisToHrTime(now);
  return {
    descriptor: { name, description, unit, valueType: ValueType.DOUBLE },
    aggregationTemporality: AggregationTemporality.CUMULATIVE,
    dataPointType: DataPointType.GAUGE,
    dataPoints: points.map(({ attributes, value }) => ({ attributes, value, startTime: time, endTime: time })),
  };
}

/** Returns a factory of producers. Each consumer needs its own, because each is owed its own zeros. */
export function createGauges(store: Store, meter: Meter, maxSeries: number): () => GaugeProducer {
  let lastLeftOut = { attention: 0, flagged: 0 };

  /** Only a rise is counted. Otherwise one session past the cap would count again at every collection. */
  function countLeftOut(summary: Summary): void {
    const now = leftOut(summary);
    for (const metric of ['attention', 'flagged'] as const) {
      const rise = now[metric] - lastLeftOut[metric];
      if (rise > 0) meter.record(dropped(`${metric}_series`, rise));
    }
    lastLeftOut = now;
  }

  async function read(): Promise<{ leads: boolean; summary: Summary } | undefined> {
    try {
      return { leads: await store.leads(), summary: await store.summary(maxSeries) };
    } catch (error) {
      if (error instanceof StoreUnavailable) return undefined;
      throw error;
    }
  }

  return () => {
    const onDrop = () => meter.record(dropped('clearing_zero'));
    const [attention, flagged] = [createClearing(maxSeries, onDrop), createClearing(maxSeries, onDrop)];
    function acknowledge(): void {
      attention.acknowledge();
      flagged.acknowledge();
    }
    let leading = false;
    return {
      async collect() {
        const reading = await read();
        // Reading and shaping each take a millisecond or two, so let hooks run between them.
        await nextTurn();
        leading = reading?.leads ?? false;
        if (!reading) return [];
        // A follower tracks the series too, one round behind, so that after a failover it can clear the old leader's.
        if (!leading) acknowledge();
        const now = Date.now();
        const points = gaugePoints(reading.summary, now);
        points.attention = attention.withZeros(points.attention);
        points.flagged = flagged.withZeros(points.flagged);
        if (!leading) return [];
        countLeftOut(reading.summary);
        return (Object.keys(points) as GaugeKey[])
          .filter((metric) => meter.keeps(metric) && points[metric].length > 0)
          .map((metric) => gaugeData(metric, points[metric], now));
      },
      acknowledge() {
        if (leading) acknowledge();
      },
    };
  };
}
