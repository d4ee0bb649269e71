import type { FastifyInstance, FastifyRequest } from 'fastify';
import { isGateway } from '../config/settings.js';
import { VERSION } from '../config/version.js';
import { isOwnUser } from '../local/peer.js';
import type { Info, Reply } from '../model/api.js';
import { MANIFEST_VERSION } from '../model/manifest.js';
import { type Services, senderRoute } from './services.js';

/** Enough for a few retries, and short enough for a CI step to wait. */
const FLUSH_DEADLINE_MS = 5000;

export function registerSidecarRoutes(app: FastifyInstance, services: Services): void {
  const { settings, store, exporting, relay, findNames } = services;

  const info = async ({ holder }: FastifyRequest): Promise<Info> => ({
    name: 'claude-vitals',
    version: VERSION,
    manifest_version: MANIFEST_VERSION,
    instance_id: store.instanceId,
    sources: settings.sources,
    forward: settings.forward,
    budget_enforce: settings.budget_enforce,
    gateway: isGateway(settings),
    ops_port: settings.ops_addr === 'off' ? undefined : settings.ops_addr.port,
    takes_relays: !relay,
    label_names: settings.label_names,
    history_ms: settings.history,
    can: holder.can,
    tenant: holder.labels,
    relay: relay?.status(),
    export: exporting.status(),
  });

  app.get('/v1/names', async ({ raw, headers }): Promise<Reply<'names'>> => {
    // A proxy's connection says nothing about the user behind it.
    const isProxied = headers.forwarded !== undefined || headers['x-forwarded-for'] !== undefined;
    const found = findNames && !isProxied && (await isOwnUser(raw.socket)) ? await findNames() : undefined;
    return { enabled: found !== undefined, names: [...(found ?? [])].map(([id, name]) => ({ id, ...name })) };
  });

  app.get('/v1/info', senderRoute(services, 'any'), info);

  app.post('/v1/flush', senderRoute(services, 'outcome'), async (): Promise<Reply<'flush'>> => {
    await Promise.all([exporting.flush(FLUSH_DEADLINE_MS), relay?.flush(FLUSH_DEADLINE_MS)]);
    return { export: exporting.status() };
  });
}
