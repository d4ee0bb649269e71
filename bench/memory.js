import { NO_COLLECTOR, startCollector } from './collector.js';
import { atRate, sendEach } from './load.js';
import { exported, liveSessions, memoryMib, scoped, startExporting } from './rig.js';
import { inTurn, logsRequest, newSession, nextHook } from './traffic.js';

const SESSIONS = 1000;

async function memoryAfter(server, work) {
  const idle = memoryMib(server);
  await work();
  const note = `${idle.toFixed(0)} at the start, peak ${memoryMib(server, 'VmHWM').toFixed(0)}`;
  return { value: memoryMib(server), unit: 'MiB', note: `${note}, ${memoryMib(server, 'RssAnon').toFixed(0)} private` };
}

async function ofSidecar(scope) {
  const sidecar = await startExporting(scope);
  return memoryAfter(sidecar, async () => {
    const nextSession = inTurn(await liveSessions([sidecar.url], SESSIONS));
    await atRate([sidecar.url], () => nextHook(nextSession()), { perSecond: 1000, seconds: 20 });
    await exported(sidecar);
  });
}

/** It takes no hooks, so it gets only the sessions' logs. */
async function ofCollector(scope) {
  const collector = await startCollector(scope);
  const sessions = Array.from({ length: SESSIONS }, newSession);
  return memoryAfter(collector, async () =>
    collector.drained(await sendEach([collector.url], sessions, (session) => logsRequest([session]), 8)),
  );
}

export async function memory() {
  const peer = NO_COLLECTOR ? { note: NO_COLLECTOR } : await scoped(ofCollector);
  return [
    { name: 'memory with 1,000 live sessions', atMost: 128, aim: peer.value, ...(await scoped(ofSidecar)) },
    { name: "  the Collector's", ...peer },
  ];
}
