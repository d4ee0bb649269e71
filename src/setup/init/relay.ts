// Decides whether this machine reaches a gateway through a relay, and plans the relay's service.

import { type Connection, createClient } from '../../client/api.js';
import { DEFAULT_HTTP_ADDR, sameUrl } from '../../config/address.js';
import { tokensIn } from '../../config/lists.js';
import type { Info } from '../../model/api.js';
import { UserError } from '../../model/errors.js';
import { isAnswering, planService, type ServicePlan } from '../service/install.js';
import { thisManager } from '../service/managers.js';
import { readServiceRecord } from '../service/record.js';

export interface Relay {
  gateway: Connection;
  local: Connection;
  /** Absent if the relay already runs, and not as our service. */
  service?: ServicePlan;
}

/** The gateway to which the service at `url` relays. */
export function gatewayBehind(url: string | undefined): Connection | undefined {
  const service = readServiceRecord();
  const { VITALS_RELAY_URL, VITALS_RELAY_TOKEN } = service?.variables ?? {};
  return VITALS_RELAY_URL && sameUrl(url, service?.url)
    ? { url: VITALS_RELAY_URL, token: VITALS_RELAY_TOKEN }
    : undefined;
}

/** Something that the gateway does for direct senders, and would not do behind a relay. */
export function reasonAgainstRelay(info: Info | undefined): string | undefined {
  if (info && !info.takes_relays) return 'the gateway takes no relays';
  if (info?.budget_enforce) return "the gateway's budget breaker cannot stop an agent behind a relay";
  return info?.forward.length ? 'the gateway forwards telemetry, which a relay does not pass on to it' : undefined;
}

/** Throws a `UserError` if this machine cannot run a relay. */
export async function planRelay(gateway: Connection, info: Info | undefined): Promise<Relay> {
  const { VITALS_HTTP_ADDR } = process.env;
  const url = readServiceRecord()?.url ?? `http://${VITALS_HTTP_ADDR || DEFAULT_HTTP_ADDR}`;
  if (sameUrl(url, gateway.url)) throw new UserError(`${url} is the relay's own address. Give --url the gateway's`);
  if ((await isAnswering({ url })) && !(await thisManager().isRunning())) {
    const running = await createClient({ url }).info();
    if (sameUrl(running.relay?.url, gateway.url)) return { gateway, local: { url } };
    throw new UserError(`a sidecar that is not the service runs at ${url}. Stop it first.`);
  }
  const known = info && { VITALS_SOURCES: info.sources, VITALS_LABEL_NAMES: info.label_names.join() };
  const fixed = { VITALS_RELAY_URL: gateway.url, VITALS_RELAY_TOKEN: gateway.token ?? '' };
  const service = await planService(url, known, fixed);
  return { gateway, local: { url, token: tokensIn(service.record.variables.VITALS_TOKEN)[0] }, service };
}
