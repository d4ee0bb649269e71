import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { createLiveness } from '#dist/local/liveness.js';
import { tempDir } from '../support/cli.js';
import { listProcess } from '../support/processes.js';
import { asks, inTurn, note, START, sessionStart, stop, toolStart } from '../support/timeline.js';

function watch() {
  const [dir, told] = [tempDir(), []];
  const look = createLiveness(dir, async (id, { killedAtWork }) => told.push([id, killedAtWork]));
  let now = 0;
  const looks = async () => {
    for (let count = 0; count < 3; count++) await look(++now);
    return told.splice(0);
  };
  return { dir, looks };
}

test('a death is told once, and says whether the process was at work', async (t) => {
  const { dir, looks } = watch();
  const [busy, idle, left] = ['busy', 'idle', 'busy', 'busy'].map((status) => listProcess(t, dir, { status }));
  assert.deepEqual(await looks(), []);
  rmSync(left.path);
  for (const one of [busy, idle, left]) {
    await one.kill();
    assert.deepEqual(await looks(), [[one.sessionId, one === busy]]);
  }
});

test("a file that is half written, or a container's, is no death", async (t) => {
  const { dir, looks } = watch();
  const writing = listProcess(t, dir);
  await listProcess(t, dir, { pidDomain: 'linux:other:pid:[1]' }).kill();
  assert.deepEqual(await looks(), []);
  writeFileSync(writing.path, '{"pid":');
  assert.deepEqual(await looks(), []);
});

const gone = ({ now }, more) =>
  note('process_gone', {
    startedAt: START,
    aliveAt: now,
    goneAt: now,
    killedAtWork: true,
    othersStartedAt: [],
    ...more,
  });

test('a killed job has failed, a closed terminal is interrupted, and a finished turn stays finished', () => {
  const after = (session) => session.wait('20s').send(gone(session));
  after(inTurn().send(toolStart('a'))).is('failed', 'ended_mid_turn');
  const closed = after(inTurn({ attended: true }).send(toolStart('a'), asks('a'))).is('idle', 'interrupted');
  assert.equal(closed.view.ended, true);
  after(inTurn().send(stop())).is('outcome_unknown', 'no_checks');
});

test('the death of an earlier process leaves the one that resumed its session alone', () => {
  const session = inTurn().wait('1m').send(sessionStart('resume'));
  session.send(gone(session, { aliveAt: START + 30_000, othersStartedAt: [session.now] }));
  assert.deepEqual(
    session.view.attempts.map(({ ended_at }) => ended_at !== null),
    [true, false],
  );
  assert.equal(session.view.ended, false);
});
