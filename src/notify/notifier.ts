// Queues each change of an incident for the targets that want it, and sends each queue in order.

import { setTimeout as sleep } from 'node:timers/promises';
import type { NotifyTarget } from '../config/notify.js';
import { type Failure, isRefusal } from '../export/failure.js';
import { type Round, startPump, within } from '../export/pump.js';
import { parseOr } from '../model/json.js';
import { isWithin } from '../model/labels.js';
import type { Logger } from '../model/logger.js';
import type { JsonItem } from '../model/outbox.js';
import type { Notify } from '../store/database.js';
import type { Store } from '../store/open.js';
import { incidentView } from '../workloads/view.js';
import { FORMATS } from './formats.js';
import type { Notification } from './message.js';
import { describeFailure, post } from './post.js';
import { incidentRecord } from './record.js';

const POLL_MS = 200;
/** A wrong Retry-After must not silence a pager for longer. */
const LONGEST_WAIT_MS = 5 * 60_000;

/** The queue holds no secret, and no format's own body. */
export function routeTo(targets: NotifyTarget[], pageUrl: () => string, exportsRecords = false): Notify {
  return ({ event, key, incident, at }) => {
    const view = incidentView(key, incident, pageUrl());
    const wants = ({ labels, format }: NotifyTarget) =>
      isWithin(view.labels, labels) && (view.severity === 'critical' || !FORMATS[format].pages);
    const body = JSON.stringify({ event, incident: view } satisfies Notification);
    const items: ReturnType<Notify> = targets.filter(wants).map(({ queue }) => [queue, body]);
    return exportsRecords ? [...items, ['records', JSON.stringify(incidentRecord(event, view, at))]] : items;
  };
}

function roundFor(target: NotifyTarget, entry: number, store: Store, log: Logger): Round {
  let notBefore = 0;
  let failing: Failure | undefined;

  async function send({ json }: JsonItem, cancel: AbortSignal): Promise<Failure | undefined> {
    const notification = parseOr<Notification>(json, ({ incident }) => !!incident.context);
    const failure: Failure | undefined = notification
      ? await post(target, notification, cancel)
      : { class: 'unreadable' };
    const waitMs = Math.min(failure?.retryAfterMs ?? FORMATS[target.format].gapMs, LONGEST_WAIT_MS);
    notBefore = performance.now() + waitMs;
    if (failure && (failure.class !== failing?.class || isRefusal(failure)))
      log.warn(
        { entry, queue: target.queue, class: failure.class },
        `notify, entry ${entry}: ${describeFailure(failure)}`,
      );
    failing = failure;
    return failure;
  }

  return async (cancel) => {
    const waitMs = notBefore - performance.now();
    if (waitMs > FORMATS[target.format].gapMs) return 'done';
    if (waitMs > 0) await sleep(waitMs);
    let next = 'done' as Awaited<ReturnType<Round>>;
    await store.outbox.drain(target.queue, 1, async ([item]) => {
      const failure = await send(item as JsonItem, cancel);
      next = failure && !isRefusal(failure) ? failure : 'more';
      return next !== 'more' ? 'retry' : failure ? 'refused' : 'sent';
    });
    return next;
  };
}

export function startNotifier(targets: NotifyTarget[], store: Store, log: Logger) {
  const pumps = targets.map((target, index) => startPump(roundFor(target, index + 1, store, log), POLL_MS, log));
  return {
    /** A message that is under way may finish, so that a restart does not send it again. */
    stop: (deadlineMs: number) => within(deadlineMs, (deadline) => pumps.map((pump) => pump.stop(deadline))),
  };
}
