import { randomBytes } from 'node:crypto';
import { type Resource, resourceFromAttributes } from '@opentelemetry/resources';
import { VERSION } from '../config/version.js';

const INSTANCE_ID = 'service.instance.id';
/** What differs between the replicas of one gateway. */
const OF_ONE_REPLICA =
  /^(service\.version$|cloud\.availability_zone$|(host|os|process|container|k8s\.(pod|node|container|replicaset))\.)/;

export interface Resources {
  /** For the gauges, which describe the database. */
  store: Resource;
  /** For counters and spans. */
  process: Resource;
}

/**
 * Replicas must never add to one counter, so each has an id of its own. The gauges must stay the same series
 * when another replica takes them over, and some back ends make a label of every resource attribute.
 */
export async function resourcesOf(detected: Resource, storeId: string, shared: boolean): Promise<Resources> {
  await detected.waitForAsyncAttributes?.();
  // Even where the process detector is asked for: the arguments may hold a token, and those of `run` hold the prompt.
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
