// What the agent waits for: the real Claude Code reads one small file after another, and the model answers at once.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { prepareClaude } from '../test/support/claude.js';
import { eventually } from '../test/support/eventually.js';
import { sumOver } from '../test/support/gateway.js';
import { asRemote, createLaptop, startProxy } from '../test/support/laptop.js';
import { startSidecar } from '../test/support/sidecar.js';
import { median, scoped, startExporting } from './rig.js';

const ROUNDS = 5;
const CALLS = 40;
const HOOKS_IN_CALL = 3;

/** Each gives `init`'s flags. Without hooks, telemetry is still on. */
const SETUPS = {
  none: ({ url }) => ['--url', url, '--sources', 'telemetry'],
  command: ({ url }) => ['--url', url],
  direct: ({ gatewayUrl }) => ['--url', gatewayUrl, '--direct'],
  relay: ({ relayUrl }) => ['--url', relayUrl],
};

/** The median time from one model request to the next. */
async function msPerCall(scope, { sidecar, relay }, flags) {
  const askedAt = [];
  const fileOf = (call) => join(claude.cwd, `${call}.txt`);
  function plans({ tools }) {
    if (!tools?.length || askedAt.push(performance.now()) > CALLS) return {};
    return { tools: [['Read', { file_path: fileOf(askedAt.length) }]] };
  }
  const claude = await prepareClaude(scope, { plans, allow: ['Read'] });
  for (let call = 1; call <= CALLS; call++) writeFileSync(fileOf(call), `file ${call}\n`);
  await createLaptop({ claude }).init(flags);
  const hooksHeard = () => sumOver([sidecar, relay], /^claude_code_health_ingest_accepted_total.*source="hooks"/);
  const heardBefore = await hooksHeard();
  const { code, stdout, stderr } = await claude.print('Read them.', '--output-format', 'json').done;
  assert.equal(code, 0, stderr);
  // A hook that fails is quick too, so the sidecar must have heard the whole run.
  await eventually(async () => {
    const { body } = await sidecar.post('/v1/sessions/lookup', { session_id: JSON.parse(stdout).session_id });
    assert.equal(body.evidence.filter(({ kind }) => kind === 'tool_started').length, CALLS);
    const hooks = (await hooksHeard()) - heardBefore;
    assert.ok(flags.includes('telemetry') ? hooks === 0 : hooks > HOOKS_IN_CALL * CALLS, `${hooks} hooks`);
  });
  return median(askedAt.slice(1).map((at, call) => at - askedAt[call]));
}

export const agent = () =>
  scoped(async (scope) => {
    const sidecar = await startExporting(scope);
    const relay = await startSidecar(scope, { env: { VITALS_RELAY_URL: sidecar.url } });
    // A sidecar on loopback refuses a gateway's name, so an ingress stands before it.
    const ingress = await startProxy(scope, () => sidecar.url);
    const urls = { url: sidecar.url, relayUrl: relay.url, gatewayUrl: asRemote(ingress.url) };
    const setups = Object.entries(SETUPS).map(([name, flagsOf]) => [name, flagsOf(urls)]);
    const rounds = [];
    for (let round = 0; round < ROUNDS; round++) {
      const times = {};
      for (const [name, flags] of setups)
        times[name] = await scoped((run) => msPerCall(run, { sidecar, relay }, flags));
      rounds.push(times);
    }
    const figure = (unit, of) => {
      const values = rounds.map(of);
      return { value: median(values), unit, note: `rounds ${values.map((value) => value.toPrecision(3))}` };
    };
    const added = (name) => figure('ms', (times) => times[name] - times.none);
    const againstDirect = (name) => ({
      ...{ atMost: 0.25, aim: 0.05 },
      ...figure('×', (times) => (times[name] - times.none) / (times.direct - times.none)),
    });
    return [
      { name: 'a tool call with no hooks', ...figure('ms', ({ none }) => none) },
      { name: '  added by hooks', atMost: 15, aim: 5, ...added('command') },
      { name: '  added by hooks to a gateway', ...added('direct') },
      { name: '  through a relay, against those', ...againstDirect('relay') },
    ];
  });
