// What the agent waits for: the real Claude Code reads one small file after another, and the model answers at once.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { prepareClaude } from '../test/support/claude.js';
import { CLI } from '../test/support/cli.js';
import { commandOf } from '../test/support/commits.js';
import { eventually } from '../test/support/eventually.js';
import { sumOver } from '../test/support/gateway.js';
import { asRemote, createLaptop, startProxy } from '../test/support/laptop.js';
import { startSidecar } from '../test/support/sidecar.js';
import { exported, median, processorSeconds, REFERENCE, scoped, startExporting } from './rig.js';

const ROUNDS = 11;
const CALLS = 40;
const HOOKS_IN_CALL = 3;
const QUIET_START = ['-p', '--input-format', 'stream-json', '--output-format', 'stream-json', '--verbose'];

/** Each gives `init`'s flags. Without hooks, telemetry is still on. */
const SETUPS = {
  none: ({ url }) => ['--url', url, '--sources', 'telemetry'],
  plugin: ({ url }) => ['--url', url],
  hooks: ({ url }) => ['--url', url, '--no-plugin'],
  direct: ({ gatewayUrl }) => ['--url', gatewayUrl, '--direct', '--no-plugin'],
  relay: ({ relayUrl }) => ['--url', relayUrl, '--no-plugin'],
};

const residentMib = (pid) => Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;

/** `call`: the median time from one model request to the next. `start`: the time to the first. `memory`: at the last. */
async function measure(scope, { sidecar, relay }, flags) {
  const askedAt = [];
  let memory;
  const fileOf = (call) => join(claude.cwd, `${call}.txt`);
  function plans({ tools }) {
    if (!tools?.length) return {};
    if (askedAt.push(performance.now()) > CALLS) {
      memory = residentMib(run.child.pid);
      return {};
    }
    return { tools: [['Read', { file_path: fileOf(askedAt.length) }]] };
  }
  const claude = await prepareClaude(scope, { plans, allow: ['Read'] });
  for (let call = 1; call <= CALLS; call++) writeFileSync(fileOf(call), `file ${call}\n`);
  await createLaptop({ claude }).init(flags);
  const hooksHeard = () => sumOver([sidecar, relay], /^claude_code_health_ingest_accepted_total.*source="hooks"/);
  const heardBefore = await hooksHeard();
  // A home's first start is slower, and `init` has made one where it tried the plugin.
  await claude.start('claude', QUIET_START).done;
  const startedAt = performance.now();
  const run = claude.print('Read them.', '--output-format', 'json');
  const { code, stdout, stderr } = await run.done;
  assert.equal(code, 0, stderr);
  // A hook that fails is quick too, so the sidecar must have heard the whole run.
  await eventually(async () => {
    const { body } = await sidecar.post('/v1/sessions/lookup', { session_id: JSON.parse(stdout).session_id });
    assert.equal(body.evidence.filter(({ kind }) => kind === 'tool_started').length, CALLS);
    const hooks = (await hooksHeard()) - heardBefore;
    assert.equal(hooks > HOOKS_IN_CALL * CALLS, flags.includes('--no-plugin'), `${hooks} hooks`);
    assert.equal(body.attempts[0].plugin, flags.length === 2);
  });
  return {
    call: median(askedAt.slice(1).map((at, call) => at - askedAt[call])),
    start: askedAt[0] - startedAt,
    memory,
  };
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
      for (const [name, flags] of setups) times[name] = await scoped((run) => measure(run, { sidecar, relay }, flags));
      rounds.push(times);
    }
    const figure = (unit, of) => {
      const values = rounds.map(of);
      return { value: median(values), unit, note: `rounds ${values.map((value) => value.toPrecision(3))}` };
    };
    const over = (times, name, what = 'call') => times[name][what] - times.none[what];
    const added = (name, what, unit = 'ms') => figure(unit, (times) => over(times, name, what));
    const against = (name, other) => figure('×', (times) => over(times, name) / over(times, other));
    return [
      { name: 'a tool call with no hooks', ...figure('ms', ({ none }) => none.call) },
      { name: '  added by the default set-up', aim: 2, ...added('plugin') },
      { name: '  added by hooks, with no plugin', ...added('hooks') },
      { name: '  the default, against those hooks', atMost: 0.15, aim: 0.05, ...against('plugin', 'hooks') },
      { name: '  added by hooks to a gateway', ...added('direct') },
      { name: '  through a relay, against those', atMost: 0.25, aim: 0.05, ...against('relay', 'direct') },
      { name: "added to Claude Code's start", atMost: 100, aim: 50, ...added('plugin', 'start') },
      { name: "added to Claude Code's memory", atMost: 30, aim: 15, ...added('plugin', 'memory', 'MiB') },
    ];
  });

const PACED = { calls: 150, modelMs: 100 };

/** In ms. Each commit is set up by its own `init`. The model takes a while, so that no two calls share a report. */
async function processorForCall(scope, cli) {
  const sidecar = await startExporting(scope, {}, cli);
  let calls = 0;
  const fileOf = (call) => join(claude.cwd, `${call}.txt`);
  const read = () => ({ tools: [['Read', { file_path: fileOf(calls) }]], delayMs: PACED.modelMs });
  const plans = ({ tools }) => (tools?.length && ++calls <= PACED.calls ? read() : {});
  const claude = await prepareClaude(scope, { plans, allow: ['Read'] });
  for (let call = 1; call <= PACED.calls; call++) writeFileSync(fileOf(call), `file ${call}\n`);
  assert.equal((await claude.start('node', [cli, 'init', '--yes', '--url', sidecar.url]).done).code, 0);
  const before = processorSeconds(sidecar);
  assert.equal((await claude.print('Read them.').done).code, 0);
  await exported(sidecar);
  const used = processorSeconds(sidecar) - before;
  const [{ id }] = (await sidecar.get('/v1/sessions')).body.sessions;
  assert.equal((await sidecar.get(`/v1/sessions/${id}`)).body.breakdown.tools[0].calls, PACED.calls);
  return (used * 1000) / PACED.calls;
}

export async function processor() {
  const rounds = [];
  for (let round = 0; round < 3; round++) {
    const ours = await scoped((scope) => processorForCall(scope, CLI));
    rounds.push({
      ours,
      ratio: ours / (await scoped((scope) => processorForCall(scope, commandOf(REFERENCE.released)))),
    });
  }
  const ratios = rounds.map(({ ratio }) => ratio);
  return [
    {
      name: "the sidecar's processor time for a tool call",
      value: median(rounds.map(({ ours }) => ours)),
      unit: 'ms',
      note: '',
    },
    {
      name: `  against ${REFERENCE.released}`,
      value: median(ratios),
      unit: '×',
      atMost: 0.4,
      aim: 0.2,
      note: `rounds ${ratios.map((ratio) => ratio.toFixed(2))}`,
    },
  ];
}
