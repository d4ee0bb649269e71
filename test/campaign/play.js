// Plays a script, `{ options, steps }`, and returns its recording with a line `{ at, truth }` after each step.
// Given a seed in place of steps, it composes them as it goes, from those that fit.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { startProcess } from './process.js';
import { seeded } from './random.js';
import { openStage, until } from './stage.js';
import { isMainBusy, STEPS, WHILE_SUSPENDED } from './steps.js';
import { contradiction, cutBy, truthOf } from './truth.js';

const MAX_STEPS = 14;
/** Longer than the plugin's pause before it tries again. */
const RECONNECT_MS = 3000;

export function optionsFor(seed, interactive) {
  const random = seeded(`options ${seed}`);
  const mode = interactive ? 'terminal' : random.pick(['print', 'print', 'stream']);
  return {
    mode,
    bare: !interactive && random.chance(0.15),
    otherHooks: random.chance(0.4),
    retries: random.chance(0.5),
    run: !interactive && random.chance(0.3),
    teams: interactive && random.chance(0.4),
    cumulative: random.chance(0.2),
    // Wherever it can, the sandbox asks somebody about each http hook.
    sandbox: random.chance(0.1) && random.pick(mode === 'print' ? ['command', 'http'] : ['command']),
    agentHook: random.chance(0.15),
    suspends: interactive && random.chance(0.5),
  };
}

export async function play({ options, steps, seed }) {
  const stage = await openStage(options);
  const processes = [];
  const stats = { agents: 0 };
  const sessions = [randomUUID()];
  /** The sessions that `/clear` has left, of which the script knows nothing more. */
  const left = [];
  let current;

  async function start({ mode = options.mode, bare = options.bare, args, session }) {
    const id = sessions[session];
    const isRun = options.run && !processes.some((p) => p.session === session && !p.exit);
    if (isRun)
      stage.recorder.record('/v1/runs', { session_id: id, new_attempt: true, ...(bare && { sources: 'telemetry' }) });
    const p = await startProcess(stage, { mode, bare, args, suspends: options.suspends });
    Object.assign(p, { session, stats, isRun, plugin: options.plugin && !bare, cut: (signal) => cutBy(p, signal) });
    // A resume takes up the wake-ups of the history that it reads, and so does a fork unless their process lives.
    const holders = processes.filter(({ isScheduled }) => isScheduled);
    const leavesThem = args.includes('--fork-session') && holders.some(({ exit }) => !exit);
    p.isScheduled = !bare && mode !== 'print' && holders.length > 0 && !leavesThem;
    p.clear = () => {
      left.push(p.session);
      Object.assign(p, { session: sessions.push(undefined) - 1, ending: undefined, isRun: false });
    };
    processes.push(p);
    current = p;
    if (mode === 'stream') p.type();
    if (mode !== 'terminal') await until(() => p.asks('main') || p.exit || p.showsDialog());
  }

  // The id that /clear makes is not told to the script.
  // After a deferral, a resume makes two turns at once.
  const canResume = (p) => sessions[p.session] !== undefined && p.hasHistory && p.ending?.how !== 'deferred';
  const resume = (more) => start({ args: ['--resume', sessions[current.session]], session: current.session, ...more });
  const others = () => processes.filter((p) => p !== current && !p.exit);
  const AFTER_EXIT = {
    resume: { weight: 3, when: canResume, play: () => resume({ bare: false }) },
    'resume with --bare': { weight: 1, when: canResume, play: () => resume({ bare: true, mode: 'print' }) },
    'resume with --max-turns': {
      weight: 1,
      when: canResume,
      async play() {
        await resume({ mode: 'print', args: ['--resume', sessions[current.session], '--max-turns', '1'] });
        current.ending = { how: 'halted' };
        current.answer('main', { tools: [['Bash', { command: 'true' }]] });
        await until(() => current.exit);
      },
    },
    fork: {
      weight: 1,
      when: canResume,
      play() {
        const args = ['--resume', sessions[current.session], '--fork-session', '--session-id', randomUUID()];
        return start({ args, session: sessions.push(args.at(-1)) - 1 });
      },
    },
  };
  const SECOND_PROCESS = {
    'second process': {
      weight: 0.7,
      when: (p) => canResume(p) && !p.exit && others().length === 0 && !options.run,
      play: () => resume({ mode: 'print' }),
    },
    'the other process': {
      weight: 6,
      when: () => others().length > 0,
      play() {
        [current] = others();
      },
    },
  };
  // An outage loses hooks and log records for good, so only the plugin can be judged after one.
  const { recorder } = stage;
  const OUTAGE = {
    'the sidecar goes away': {
      weight: 1.5,
      when: (p) =>
        p.plugin && !p.exit && !recorder.isDown && !options.run && !options.sandbox && processes.length === 1,
      play: recorder.goDown,
    },
    'the sidecar is back': {
      weight: 12,
      when: () => recorder.isDown,
      async play() {
        recorder.isDown = false;
        await sleep(RECONNECT_MS);
      },
    },
  };
  function fitting() {
    if (current.isSuspended) return Object.entries(WHILE_SUSPENDED);
    const own = current.exit ? AFTER_EXIT : STEPS;
    const all = recorder.isDown ? { ...(!current.exit && own), ...OUTAGE } : { ...own, ...SECOND_PROCESS, ...OUTAGE };
    return Object.entries(all).filter(
      ([name, { when }]) => when(current, options) && !(recorder.isDown && name === '/clear'),
    );
  }

  async function mark(step) {
    await stage.quiet();
    stage.forgetOtherAnswers();
    for (const p of processes) {
      p.hasHistory ||= isMainBusy(p);
      if (!p.exit || p.hasReported) continue;
      p.hasReported = true;
      const fault = contradiction(p);
      if (fault) throw new Error(fault);
      if (p.isRun)
        stage.recorder.record('/v1/runs/exit', { session_id: sessions[p.session], exit_code: p.exit.code ?? 137 });
    }
    const truth = processes.map((p) => ({ session: p.session, ...truthOf(p), ...(p.isRun && { run: true }) }));
    stage.recorder.note({
      step,
      isDown: recorder.isDown,
      actor: processes.indexOf(current),
      left: [...left],
      truth: JSON.parse(JSON.stringify(truth)),
    });
    // What follows a mark must bear a later time.
    await sleep(2);
  }

  const played = [];
  const random = seeded(`steps ${seed}`);
  const length = steps?.length ?? 3 + random.below(MAX_STEPS - 2);
  try {
    await start({ args: ['--session-id', sessions[0]], session: 0 });
    await mark('start');
    for (let i = 0; i < length || (recorder.isDown && !steps); i++) {
      const choices = fitting();
      const [name, n] = steps?.[i] ?? [random.weighted(choices)?.[0], random.below(6)];
      const step = choices.find(([known]) => known === name)?.[1];
      if (!step) continue;
      played.push([name, n]);
      await step.play(current, n, stage);
      await mark(name);
    }
    // A copy, because closing the stage kills the processes, and the recorder would write that down too.
    return { script: { options, steps: played }, lines: [...stage.recorder.lines] };
  } catch (error) {
    return { script: { options, steps: played }, lines: stage.recorder.lines, error: error.message };
  } finally {
    await stage.close();
  }
}
