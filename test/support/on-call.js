// The shipped rules and routing on a faster clock, with a real Alertmanager whose receivers write down what they get.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { parse } from 'yaml';
import { ROUTING, RULES_FILE, read } from '../deploy/kit.js';
import { startAlertmanager, yamlFile } from './prometheus.js';

/** The rules, with each minute of a `for` shortened to `minuteS` seconds. */
export const rulesFile = (minuteS) =>
  yamlFile(parse(read(RULES_FILE).replaceAll(/(?<=for: )(\d+)m/g, (_, minutes) => `${minutes * minuteS}s`)));

/**
 * Each of `owners` gets a receiver of their own. The routing has no delays, so that none can hide an alert that flaps.
 * `notified` lists the alerts of every notification so far, with their `receiver`.
 */
export async function startOnCall(t, owners = []) {
  const received = [];
  const server = createServer(async (request, response) => {
    const { receiver, alerts } = await json(request);
    received.push(...alerts.map((alert) => ({ ...alert, receiver })));
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  const webhook = `http://127.0.0.1:${server.address().port}`;

  const config = parse(read(ROUTING).replaceAll('https://hooks.example.com', webhook));
  Object.assign(config.route, { group_wait: '0s', group_interval: '1s' });
  const ownersRoute = config.route.routes.find(({ receiver }) => receiver === 'owner');
  ownersRoute.routes = owners.map((owner) => ({ receiver: owner, matchers: [`owner="${owner}"`] }));
  config.receivers.push(...owners.map((name) => ({ name, webhook_configs: [{ url: webhook }] })));
  return {
    url: await startAlertmanager(t, config),
    notified: (status) => received.filter((alert) => alert.status === status),
  };
}
