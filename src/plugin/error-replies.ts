// The class of an API error, from the reply that Claude Code writes for it. Managed settings hide `StopFailure` from a
// user's plugin, and Claude Code can exit before our hook for that event has run.

import type { ApiErrorClass } from '../model/states.js';

/** Only for replies that may have no HTTP status. Each gets the class that `StopFailure` gives it. */
const OPENINGS: [RegExp, ApiErrorClass][] = [
  [/^(Failed to authenticate|Not logged in|Invalid API key)/, 'authentication_failed'],
  [/^Credit balance is too low/, 'billing_error'],
  [/^(You've hit your .{0,40}limit|API Error: Server is temporarily limiting)/, 'rate_limit'],
  [/^There's an issue with the selected model/, 'model_not_found'],
  [/^(Prompt is too long|Request too large|Your \w+ belongs to a disabled organization)/, 'invalid_request'],
  [/^(Request timed out|API Error: Connection)/, 'server_error'],
];

export const errorIn = (reply: unknown) => OPENINGS.find(([opening]) => opening.test(String(reply)))?.[1];
