// The work that speed depends on, counted with no clock. bench/ has the times.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import Libsql from 'libsql';
import { startRig } from '../export/rig.js';
import { logs } from '../server/requests.js';
import { encodeRequest } from '../support/encode-request.js';

async function startCounting(t) {
  const executed = [];
  const { exec, prepare } = Libsql.prototype;
  t.mock.method(Libsql.prototype, 'exec', function (sql) {
    executed.push(sql);
    return exec.call(this, sql);
  });
  t.mock.method(Libsql.prototype, 'prepare', function (sql) {
    const statement = prepare.call(this, sql);
    for (const name of ['run', 'get', 'all']) {
      const real = statement[name].bind(statement);
      statement[name] = (...values) => executed.push(sql) && real(...values);
    }
    return statement;
  });
  const rig = await startRig(t);
  await rig.flush();
  async function statementsOf(work) {
    executed.length = 0;
    await work();
    return [...executed];
  }
  return { rig, statementsOf };
}

const commitsIn = (statements) => statements.filter((sql) => sql === 'COMMIT').length;
const many = (count, work) => Promise.all(Array.from({ length: count }, (_, n) => work(n)));
const batchOf = (session) => encodeRequest('logs', logs(Array(50).fill(session)));

test('64 log batches that arrive together share one commit, and so do 64 hooks', async (t) => {
  const { rig, statementsOf } = await startCounting(t);
  assert.equal(commitsIn(await statementsOf(() => many(64, (n) => rig.logs(batchOf(`logs-${n}`))))), 1);
  assert.equal(commitsIn(await statementsOf(() => many(64, (n) => rig.hook(`hooks-${n}`, 'UserPromptSubmit')))), 1);
});

test('while hooks arrive, a commit takes on only a few log batches', async (t) => {
  const { rig, statementsOf } = await startCounting(t);
  await rig.hook('waits', 'UserPromptSubmit');
  assert.ok(commitsIn(await statementsOf(() => many(64, (n) => rig.logs(batchOf(`logs-${n}`))))) >= 10);
});

test("a tool call's hook reads its session once, writes it once, and leaves the history alone", async (t) => {
  const { rig, statementsOf } = await startCounting(t);
  await rig.hook('a', 'UserPromptSubmit');
  for (const event of ['PreToolUse', 'PostToolUse']) {
    const statements = await statementsOf(() => rig.hook('a', event, { tool_name: 'Read', tool_use_id: '1' }));
    assert.deepEqual(
      statements.map((sql) => /\w+/.exec(sql)[0].replace('INSERT', 'UPDATE')),
      ['BEGIN', 'SELECT', 'UPDATE', 'COMMIT'],
    );
  }
});
