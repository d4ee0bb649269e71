// The real Claude Code, connected by `init` to a real sidecar through a relay that can lose requests.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { prepareClaude } from './claude.js';
import { runCli } from './cli.js';
import { eventually } from './eventually.js';
import { asRemote, createLaptop, startProxy, writeJson } from './laptop.js';
import { bash, prompt } from './model-stub.js';
import { decodeRequest } from './otlp-request.js';
import { startSidecar } from './sidecar.js';

/**
 * `env` is the sidecar's, `init` holds init's flags, and `steps` are the model's. The relay answers a request that
 * `loses` chooses with 200, and keeps it from the sidecar. The rest goes to `prepareClaude`.
 */
export async function connectClaude(
  t,
  { env = {}, init = [], remote, loses, steps = [bash('touch made')], ...rig } = {},
) {
  const sidecar = await startSidecar(t, { env });
  const relay = await startProxy(t, (request, response) => {
    request.lost = loses?.(request);
    return request.lost ? response.end('{}') : sidecar.url;
  });
  const claude = await prepareClaude(t, { plans: { work: steps }, allow: ['Bash'], ...rig });
  const laptop = createLaptop({ url: remote ? asRemote(relay.url) : relay.url, claude });
  const token = env.VITALS_TOKEN && { VITALS_TOKEN: env.VITALS_TOKEN };
  await laptop.init(init, token);

  const id = randomUUID();
  const authorization = token && { authorization: `Bearer ${env.VITALS_TOKEN}` };
  const session = async () => (await sidecar.post('/v1/sessions/lookup', { session_id: id }, authorization)).body;
  const start = (...args) => claude.print(prompt('work'), '--session-id', id, ...args);

  return {
    id,
    sidecar,
    relay,
    claude,
    laptop,
    session,
    start,
    async run(...args) {
      const { code, stderr } = await start(...args).done;
      assert.deepEqual({ code, stderr }, { code: 0, stderr: '' });
    },
    reaches: (expected, options) =>
      eventually(async () => {
        const actual = await session();
        assert.deepEqual(Object.fromEntries(Object.keys(expected).map((key) => [key, actual[key]])), expected);
      }, options),
    verify: (command) =>
      runCli(['verify', '--url', sidecar.url, '--session-id', id, '--check', `check=${command}`], {
        cwd: claude.cwd,
        env: token,
      }),

    /** By Claude Code's own account. */
    assertEveryHookSucceeded() {
      const records = relay.requests
        .filter(({ path }) => path === '/v1/logs')
        .flatMap(({ body }) => decodeRequest('logs', 'protobuf', body).resourceLogs)
        .flatMap(({ scopeLogs }) => scopeLogs.flatMap(({ logRecords }) => logRecords))
        .map(({ attributes }) =>
          Object.fromEntries(attributes.map(({ key, value }) => [key, value.stringValue ?? value.intValue])),
        );
      const runs = records.filter((record) => record['event.name'] === 'hook_execution_complete');
      assert.ok(runs.length > 0);
      for (const run of runs) assert.equal(run.num_success, run.num_hooks, run.hook_event);
    },

    /** The verdict on what the sidecar has been sent, after this much silence. */
    async deliveryAfter(seconds, ...args) {
      const arrived = relay.requests.filter(({ method, lost }) => method === 'POST' && !lost);
      const file = join(claude.home, 'recording.jsonl');
      const lines = arrived.map(({ at, path, headers, body }) =>
        JSON.stringify({ at, path, headers, base64: body.toString('base64') }),
      );
      writeJson(file, lines.join('\n'));
      const at = new Date(Date.parse(arrived.at(-1).at) + seconds * 1000).toISOString();
      const { stdout } = await runCli(['replay', file, '--json', '--at', at, ...args]);
      return JSON.parse(stdout).sessions[0].delivery;
    },
  };
}
