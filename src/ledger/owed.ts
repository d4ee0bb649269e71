// The only two ways to alter what an attempt is owed.

import type { Owed } from '../model/session.js';

interface Debts<O extends Owed> {
  obligations: readonly O[];
}

export function owe<O extends Owed>(attempt: Debts<O>, owed: NoInfer<O>): void {
  attempt.obligations = [...attempt.obligations, owed];
}

export function settle<O extends Owed>(attempt: Debts<O>, isSettled: (owed: O) => boolean | undefined): void {
  attempt.obligations = attempt.obligations.filter((owed) => !isSettled(owed));
}
