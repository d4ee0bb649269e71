// All the wiring of a sidecar, for `serve` and for the one that `run` embeds.

import { formatAddress, reachable } from '../config/address.js';
import { resourceContext } from '../config/context.js';
import { prepareStorage } from '../config/data-dir.js';
import type { Settings } from '../config/schema.js';
import { isGateway, pageUrlOf, policyOf } from '../config/settings.js';
import { createEngine } from '../engine/engine.js';
import type { Relaying } from '../engine/relaying.js';
import { declareSchedules, placeWorkloads } from '../engine/workloads.js';
import { resolveBackend } from '../export/backend.js';
import { startExporting } from '../export/exporting.js';
import { createMeter } from '../export/meter.js';
import { isOwnAddress } from '../export/own-address.js';
import { createForwarding } from '../forward/forwarder.js';
import { UserError } from '../model/errors.js';
import { createHasher } from '../normalize/hasher.js';
import { createNormalizer } from '../normalize/normalizer.js';
import { routeTo, startNotifier } from '../notify/notifier.js';
import { createSeal } from '../relay/seal.js';
import { createAuthorize, requireToken } from '../server/access.js';
import { createAttachments } from '../server/attachments.js';
import { startGrpc } from '../server/grpc.js';
import { startHttp } from '../server/http.js';
import { createIntake } from '../server/intake.js';
import { createJobIntake } from '../server/jobs.js';
import { type Listener, readTls, reservePorts } from '../server/listen.js';
import { startOps } from '../server/ops.js';
import { createRefuse } from '../server/refusal.js';
import { createRelayIntake } from '../server/relay-intake.js';
import { createReplyBudget } from '../server/replies.js';
import { createSenders } from '../server/senders.js';
import type { Services } from '../server/services.js';
import { openStore } from '../store/open.js';
import { createLog } from './log.js';
import { startThisMachine } from './this-machine.js';
import { warningsAbout } from './warnings.js';

/** With an attached run's 1 s and the listeners' 2 s, this leaves time to settle and close within 10 s. */
const LAST_EXPORT_MS = 5000;

/** Each address is the one at which this machine reaches the listener. It is absent if the listener is off. */
export type RunningSidecar = Awaited<ReturnType<typeof startSidecar>>;

export async function startSidecar(given: Settings, env: NodeJS.ProcessEnv, log = createLog(given.log_level)) {
  requireToken(given);
  const tls = readTls(given);
  const ownAddresses = [given.http_addr, given.grpc_addr, given.ops_addr].filter((address) => address !== 'off');
  const { relay_url: gateway } = given;
  if (gateway && isOwnAddress(new URL(gateway), ownAddresses))
    throw new UserError('VITALS_RELAY_URL is this sidecar itself. Give the address of the gateway.');
  const backend = resolveBackend(env, ownAddresses, log);
  const { location, key } = prepareStorage(given, env);
  for (const warning of warningsAbout(given, backend)) log.warn({}, warning);
  let settings = { ...given, forward: given.forward.filter(backend.takes) };

  const meter = await createMeter({ detail: settings.metrics_detail, backend, labelNames: settings.label_names });
  const { record } = meter;
  const { seal, unseal } = createSeal(Buffer.from(key));
  const hasher = { ...createHasher(Buffer.from(key)), seal: gateway ? seal : undefined };
  const {
    owner,
    labels,
    label_names: labelNames,
    forward_identity: identity,
    forward_attributes: attributes,
  } = settings;
  const forwarderFor = createForwarding({
    hasher,
    record,
    labelNames,
    signals: settings.forward,
    identity,
    attributes,
  });
  const allowlist = {
    hasher,
    record,
    labelNames,
    defaults: { owner, labels },
    forwarderFor,
    namesServers: settings.mcp_names,
    addsJoinKey: settings.join_key,
  };

  /** The stop function of each started part. They run in reverse. */
  const started: (() => Promise<unknown>)[] = [];
  let serving = false;
  /** Stops accepting, settles what is due, flushes and closes. */
  async function stop(): Promise<void> {
    for (const stopPart of started.splice(0).reverse()) {
      await stopPart().catch((error: Error) => log.error({ error: error.name }, 'a step of the shutdown failed'));
    }
  }

  try {
    // Opening the store may migrate it, which a start that cannot get its ports must not do.
    const releasePorts = await reservePorts(settings);
    started.push(releasePorts);
    const { history, expire_after, max_outbox_age, max_outbox_items } = settings;
    // The listener's own address replaces it below, since its port may be the system's choice.
    let pageUrl = pageUrlOf(settings);
    const store = await openStore({
      location,
      keyFingerprint: hasher.sessionId('claude-vitals key fingerprint'),
      maxSessions: settings.max_sessions,
      retention: { history, expire_after, max_outbox_age, max_outbox_items },
      confirmedDeletions: settings.confirm_deletion,
      notify: routeTo(settings.notify, () => pageUrl, backend.takes('logs')),
      record,
      log,
    });
    started.push(() => store.close());
    settings = { ...settings, ...store.retention };
    await placeWorkloads(store, settings.tokens);
    await declareSchedules(store, settings.workloads, log);

    const shared = 'postgres' in location;
    const limits = { maxAttentionSeries: settings.max_attention_series, maxOutboxAgeMs: settings.max_outbox_age };
    const exporting = await startExporting({ meter, backend, store, log, shared, ...limits });
    const notifier = startNotifier(settings.notify, store, log);
    let relay: Relaying | undefined;
    started.push(() =>
      Promise.all([exporting, notifier, relay].map((part) => part?.stop(serving ? LAST_EXPORT_MS : 0))),
    );

    const context = isGateway(settings) ? {} : resourceContext(env);
    const policy = policyOf(settings, backend.takes('traces'));
    policy.exportRecords = backend.takes('logs');
    if (Object.keys(context).length > 0) policy.context = context;
    const relaying = gateway ? await import('../engine/relaying.js') : undefined;
    const relayParts = { settings, policy, store, hasher, unseal, record, log, clock: Date.now };
    const prepared = await relaying?.prepareRelay(relayParts);
    const engine = createEngine({
      relay: prepared?.context,
      store,
      policy,
      record,
      log,
      clock: Date.now,
      monitorGaps: true,
      onWorkloadChange: exporting.pushMetrics,
    });
    await engine.start();
    // A failed start must not end the stored sessions.
    let final = false;
    started.push(() => engine.stop({ final }));

    relay = prepared?.start(engine);

    const normalizer = createNormalizer(allowlist);
    const machine = startThisMachine({ settings, env, engine, hasher, normalizer, record, log });
    started.push(machine.stop);

    const takeJob = createJobIntake(normalizer.job, engine, relay);
    const takeRelayed = relay ? undefined : createRelayIntake(allowlist, takeJob, engine);
    const services: Services = {
      settings,
      tls,
      store,
      engine,
      exporting,
      relay,
      hasher,
      record,
      takeJob,
      pageUrl: () => pageUrl,
      findNames: machine.findNames,
      isAlive: machine.isAlive,
      authorize: createAuthorize(settings),
      refuse: createRefuse(record, log, settings.tokens),
      intake: createIntake(normalizer, engine, record, takeRelayed),
      attachments: createAttachments(settings.final_on_exit),
      chargeReply: createReplyBudget(),
      senderOf: isGateway(settings) ? createSenders(settings, record) : undefined,
    };
    const listeners: Listener[] = [];
    started.push(() => Promise.all(listeners.map((listener) => listener.close())));
    const addressOf = (listener: Listener) => {
      listeners.push(listener);
      return formatAddress(reachable(listener.address));
    };
    const { grpc_addr, ops_addr } = settings;
    await releasePorts();
    const httpUrl = `${tls ? 'https' : 'http'}://${addressOf(await startHttp(services, log))}`;
    pageUrl = settings.public_url ?? httpUrl;
    const grpcAddress = grpc_addr === 'off' ? undefined : addressOf(await startGrpc(services, grpc_addr));
    // Last, so that a successful probe proves that the other listeners are up.
    const opsUrl = ops_addr === 'off' ? undefined : `http://${addressOf(await startOps(services, ops_addr))}`;
    serving = true;
    started.push(async () => {
      final = settings.final_on_exit && !(await services.attachments.anyStays());
      if (settings.final_on_exit && !final) log.info({}, 'a run is still attached, so its sessions stay open');
    });

    const backends = Object.entries(exporting.status()).flatMap(([signal, { endpoint }]) =>
      endpoint ? `${signal} to ${endpoint}` : [],
    );
    if (gateway) backends.unshift(`relays to ${gateway}`);
    return { httpUrl, opsUrl, grpcAddress, storage: shared ? 'PostgreSQL' : location.sqlite, backends, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
