import { exported, liveSessions, median, memoryMib, scoped, startExporting } from './rig.js';
import { timeStarts } from './start.js';
import { rateOf } from './throughput.js';
import { inTurn, nextHook } from './traffic.js';

const [FEW, MANY] = [5000, 50_000];
const ROUNDS = 3;

async function filled(scope, count) {
  const sidecar = await startExporting(scope);
  const sessions = [];
  while (sessions.length < count) {
    sessions.push(...(await liveSessions([sidecar.url], FEW)));
    await exported(sidecar);
  }
  const nextSession = inTurn(sessions);
  return { sidecar, costs: [], next: () => nextHook(nextSession()) };
}

export const scale = () =>
  scoped(async (scope) => {
    const stores = [await filled(scope, FEW), await filled(scope, MANY)];
    for (let round = 0; round < ROUNDS; round++) {
      for (const { sidecar, costs, next } of stores) costs.push((await rateOf(sidecar, next, 6)).microseconds);
    }
    const [few, many] = stores.map(({ sidecar, costs }) => ({ cost: median(costs), mib: memoryMib(sidecar) }));
    const { sidecar } = stores[1];
    await sidecar.stop();
    return [
      {
        name: 'cost of a hook, 50,000 sessions against 5,000',
        ...{ value: many.cost / few.cost, unit: '×', atMost: 1.3 },
        note: `${many.cost.toFixed(0)} and ${few.cost.toFixed(0)} µs of processor time`,
      },
      {
        name: 'memory for each further session',
        ...{ value: ((many.mib - few.mib) * 1024) / (MANY - FEW), unit: 'KiB', atMost: 8, aim: 4 },
        note: `${many.mib.toFixed(0)} and ${few.mib.toFixed(0)} MiB`,
      },
      await timeStarts('start to ready, with 50,000 stored sessions', () => sidecar.dataDir),
    ];
  });
