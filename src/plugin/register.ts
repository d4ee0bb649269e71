// The plugin's entry, which Claude Code loads into its own process. Each hook passes its event on unchanged, and only
// the budget breaker ever answers one.

import type { EngineInterface, On, PluginOptions } from 'claude-code';
import { background, takeLists } from './background.js';
import { watchCalls } from './call-hooks.js';
import { noteDialog, noteSlowHook } from './calls.js';
import { begin, end, journal, mark, ownerOf } from './journal.js';
import { changed, endStay, isSettling, start } from './reporter.js';
import { self } from './stay.js';
import { watchTurns } from './turn-hooks.js';
import { note } from './turns.js';
import { addRequest } from './usage.js';

const SLOW_HOOK_MS = 3000;

export function register(on: On, options: PluginOptions): void {
  watchSession(on, options);
  watchTurns(on);
  watchCalls(on);
  watchExtras(on);
}

function watchSession(on: On, options: PluginOptions): void {
  on('session.start', ($, e, next) => {
    self.isInteractive = e.isInteractive;
    const showsOthers = e.surface === 'terminal' && options.status_line === true;
    start($, options, showsOthers ? (count) => showWaiting($, count) : undefined);
    return next(e);
  });

  on('session.state', ($, e, next) => {
    self.busy = e.status === 'busy' ? mark() : undefined;
    noteDialog(e.waitingFor);
    changed($);
    return next(e);
  });

  on('session.end', async ($, e, next) => {
    // The event for the last change of state may still be on its way.
    const { state } = await $.session.info().catch(() => ({ state: undefined }));
    // An SDK host may end the process at its result, a moment before it would have become idle.
    const isWindingDown = isSettling() && !self.hasQueued && background().tasks.length === 0;
    if (isWindingDown || (state && state.status !== 'busy')) self.busy = undefined;
    await endStay($, e.reason, e.sessionId).catch(() => {});
    return next(e);
  });
}

function showWaiting($: EngineInterface, count: number): void {
  const sessions = count === 1 ? 'Another session needs' : `${count} other sessions need`;
  $.ui.status(count > 0 ? `${sessions} you. See: claude-vitals status` : undefined);
}

/** Any managed settings hide these events from a plugin that a user installed. */
function watchExtras(on: On): void {
  on('telemetry.log', { to: 'collector', event: 'api_request' }, ($, e, next) => {
    addRequest(self.stay.spending, e.attributes);
    changed($);
    return next(e);
  });

  on('classic.Stop', (_, e, next) => {
    self.seesHooks = true;
    note(e.agent_id, { hasReplied: true });
    if (!e.agent_id) takeLists(e);
    return next(e);
  });

  on('classic.PermissionRequest', async ($, e, next) => {
    let endWait = () => {};
    const timer = $.clock.after(SLOW_HOOK_MS, () => {
      endWait = noteSlowHook(e.tool_name);
      changed($);
    });
    try {
      return await next(e);
    } finally {
      timer.cancel();
      endWait();
    }
  });

  on('classic.StopFailure', (_, e, next) => {
    note(e.agent_id, { error: e.error });
    return next(e);
  });

  on('session.compact', { trigger: ['auto', 'manual'] }, async ($, e, next) => {
    const compaction = begin({ kind: 'compaction', id: `${journal.serial}`, agent: ownerOf(e.agentId), began: mark() });
    self.stay.spending.isRestoring = false;
    changed($);
    try {
      return await next(e);
    } finally {
      end(compaction);
      changed($);
    }
  });
}
