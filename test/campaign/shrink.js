import { play } from './play.js';
import { isFault, score } from './score.js';

export async function faultsOf(played, seed) {
  return played.error ? [] : (await score(played, seed)).filter(isFault);
}

/** Drops options and steps, one at a time, for as long as the script still shows a fault when it is played again. */
export async function shrink(failing, seed) {
  let best = failing;
  async function keepIfFailing(script) {
    const played = await play(script);
    if ((await faultsOf(played, seed)).length > 0) best = played;
  }
  const [{ mark }] = await faultsOf(best, seed);
  if (mark >= 0) await keepIfFailing({ ...best.script, steps: best.script.steps.slice(0, mark) });
  for (let i = best.script.steps.length - 1; i >= 0; i--) {
    if (i < best.script.steps.length) await keepIfFailing({ ...best.script, steps: best.script.steps.toSpliced(i, 1) });
  }
  for (const [name, value] of Object.entries(best.script.options)) {
    if (value && name !== 'mode')
      await keepIfFailing({ ...best.script, options: { ...best.script.options, [name]: false } });
  }
  const options = Object.fromEntries(Object.entries(best.script.options).filter(([, value]) => value));
  return { seed, options, steps: best.script.steps };
}
