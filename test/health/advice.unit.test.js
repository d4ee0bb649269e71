import assert from 'node:assert/strict';
import { test } from 'node:test';
import { nextActionFor } from '#dist/health/next-action.js';
import { REASONS } from '#dist/model/states.js';

test('every verdict has a next action, and only work and rest call for none', () => {
  for (const [state, reasons] of Object.entries(REASONS)) {
    for (const reason of reasons) {
      const action = nextActionFor({ state, reason });
      assert.match(action, /^[A-Z].*\w\.$/, reason);
      assert.equal(action === 'None.', ['working', 'idle'].includes(state), reason);
    }
  }
});
