import { randomBytes } from 'node:crypto';
import { type Resource, resourceFromAttributes } from '@opentelemetry/resources';
import { VERSION } from '../config/version.js';

const INSTANCE_ID = 'service.instance.id';
/** The resource attributes that differ between the replicas of a gateway. */
const OF_ONE_REPLICA =
  /^(service\.version$|cloud\.availability_zone$|(host|os|process|container|k8s\.(pod|node|container|replicaset))\.)/;

export interface Resources {
  /** For the gauges, which describe the database. */
  store: Resource;
  /** For counters and spans. */
  process: Resource;
}

/**
 * Each replica has its own id, so that replicas never add to one counter. The gauges have the store's id, so that they
 * stay the same series when another replica takes over. Some back ends make a label of every resource attribute.
 */
export async function resourcesOf(detected: Resource, storeId: string, shared: boolean): Promise<Resources> {
  await detected.waitForAsyncAttributes?.();
  // Dropped even if the process detector is requested: the arguments may hold a token, or the prompt of a `run`.
  const { 'process.command_args': _, ...given } = detected.attributes;
  const attributes = { 'service.version': VERSION, ...given, [INSTANCE_ID]: given[INSTANCE_ID] || storeId };
  if (!shared) {
    const resource = resourceFromAttributes(attributes);
    return { store: resource, process: resource };
  }
  const common = Object.fromEntries(Object.entries(attributes).filter(([key]) => !OF_ONE_REPLICA.test(key)));
  const replicaId = `${attributes[INSTANCE_ID]}.${randomBytes(4).toString('hex')}`;
  return {
    store: resourceFromAttributes({ ...common, [INSTANCE_ID]: storeId }),
    process: resourceFromAttributes({ ...attributes, [INSTANCE_ID]: replicaId }),
  };
}
