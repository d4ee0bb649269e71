// What the traffic cannot show. Each gives the truths that send the same traffic as a process's real one, if any.
// `lacks(source)` says that the source sends nothing now, and `never(source)` that it never has.
const busy = (p) => ({ ...p, main: 'busy', on: 'model', exit: undefined, dialog: undefined, timeoutMs: 0 });

const orStillThere = (p) => [p, { ...p, exit: undefined }];

export const BLIND_SPOTS = {
  'a ! command, and the turn after it until its first request ends, without the plugin': (p, { hasTyped }) =>
    hasTyped && ['new', 'finished', 'failed', 'interrupted'].map((main) => ({ ...p, main })),
  'a suspended process, without the plugin': (p) => p.suspended && [{ ...p, suspended: false }],
  'a shell, a schedule or a declared timeout, without hooks': (p, { lacks }) =>
    lacks('hooks') && [{ ...p, shells: 0, scheduled: false, timeoutMs: 0 }],
  'a teammate, or a subagent that /clear has carried over, without hooks': (p, { lacks }) =>
    lacks('hooks') && p.unloggedAgents > 0 && [{ ...p, subagents: p.subagents - p.unloggedAgents }],
  'an exit, an interruption or a dialog, without hooks': (p, { lacks }) =>
    lacks('hooks') &&
    [p, ...(p.main === 'interrupted' || p.dialog ? [{ ...busy(p), exit: p.exit }] : [])].flatMap(orStillThere),
  "a teammate's rest, or a subagent that an interruption kills, without hooks": (p, { lacks }) =>
    lacks('hooks') && p.lostAgents && [{ ...p, subagents: 1 }],
  'work that /clear has carried into a new session, until it reports': (p) =>
    p.main === 'new' && [{ ...p, subagents: 0, shells: 0, scheduled: false }],
  'a turn that another hook or --max-turns ends, with one source': (p, { lacks }) =>
    (lacks('hooks') || lacks('telemetry')) &&
    ['halted', 'deferred'].includes(p.main) && [busy(p), { ...busy(p), exit: p.exit }],
  'a reply with a call of an unknown tool, or /compact, without hooks': (p, { lacks, lastLogged }) =>
    lacks('hooks') && (lastLogged === 'unknown tool' || p.after === 'finished') && [{ ...p, main: 'finished' }],
  'a lead that a teammate has woken, until its first request ends, without hooks': (p, { lacks, options }) =>
    lacks('hooks') &&
    options.teams &&
    p.on === 'model' &&
    [0, 1].map((subagents) => ({ ...p, main: 'finished', subagents })),
  'a failure that Claude Code might have retried, without hooks': (p, { lacks }) =>
    lacks('hooks') &&
    ['max_tokens', 'broken_reply', 'too_long'].includes(p.cause) && [{ ...busy(p), dialog: p.dialog }],
  "a log that ends while a prompt's hooks run": (p, { lacks, lastHookRecord }) =>
    lacks('telemetry') && lastHookRecord === 'prompt_hooks_started' && [{ ...p, main: 'interrupted' }],
  "a log that ends between a call's hooks and its decision": (p, { lacks }) =>
    lacks('telemetry') && p.on === 'tool' && p.mode !== 'terminal' && [{ ...p, main: 'deferred' }],
  'a /compact that finds too little to compact, with no telemetry': (p, { lacks, step, before }) =>
    lacks('telemetry') &&
    (p.signal ? before : step) === '/compact' && [{ ...p, main: 'busy', on: 'compaction', after: p.main }],
  'a veto of Stop, with no telemetry at all': (p, { never, lastLogged }) =>
    never('telemetry') && (p.vetoed || /vetoes/.test(lastLogged)) && [{ ...p, main: 'finished', on: undefined }],
  'an approval, with no telemetry after it': (p, { lacks }) =>
    lacks('telemetry') && p.approved && [{ ...p, dialog: 'permission' }],
  'a person, with no telemetry': (p, { lacks }) =>
    lacks('telemetry') && p.mode === 'terminal' && p.signal && [{ ...p, mode: 'print' }],
  "that nobody attends a terminal session's second process, with no telemetry": (p, { lacks, options }) =>
    lacks('telemetry') && options.mode === 'terminal' && [{ ...p, mode: 'terminal' }],
};
