import assert from 'node:assert/strict';
import { test } from 'node:test';
import { desktopCommand } from '#dist/local/watch/notify.js';
import { createNotices } from '#dist/model/notices.js';
import { asks, hook, inTurn, interrupt, note, sessionEnd, stop, toolStart, userPrompt } from '../support/timeline.js';

const at = (second, state, more) => ({ id: 'a', state, since: new Date(second * 1000).toISOString(), ...more });

/** Looks once a second, at what `changes` last gave. Returns the seconds at which a notice came. */
function toldAt(changes) {
  const look = createNotices();
  let session;
  return [...Array(30).keys()].filter((second) => {
    session = changes[second] ?? session;
    return look(session ? [session] : [], second * 1000).due.length > 0;
  });
}

test('each episode is told once, three seconds after it began', () => {
  const [wait, again] = [at(2, 'waiting_human'), at(10, 'waiting_human')];
  assert.deepEqual(toldAt({ 2: wait, 10: again, 20: at(20, 'outcome_unknown', { ready: true }) }), [5, 13, 23]);
});

test('nothing is told of a wait that is answered at once, or of what the first look finds', () => {
  assert.deepEqual(toldAt({ 2: at(2, 'waiting_human'), 4: at(4, 'working') }), []);
  assert.deepEqual(toldAt({ 2: at(2, 'failed'), 3: at(2, 'failed', { acknowledged: true }) }), []);
  assert.deepEqual(toldAt({ 0: at(0, 'failed') }), []);
});

test("a laptop's sleep does not tell a wait again", () => {
  assert.deepEqual(toldAt({ 2: at(2, 'waiting_human'), 8: at(8, 'uncertain'), 12: at(12, 'waiting_human') }), [5]);
});

test("a gateway's clock moves a notice by one look at most", () => {
  assert.deepEqual(toldAt({ 5: at(-3600, 'failed') }), [7]);
  assert.deepEqual(toldAt({ 5: at(3600, 'failed') }), [8]);
});

test('a session is ready from the end of its turn until its person types or leaves', () => {
  const finished = (...events) =>
    inTurn({ attended: true })
      .send(...events)
      .wait('10s');
  assert.equal(finished(stop()).view.ready, true);
  assert.equal(finished(stop({ tasks: ['shell'] })).view.ready, true);
  for (const typed of [
    hook('prompt', { prompt: 'p2' }),
    userPrompt({ prompt: 'p2', command: true }),
    note('acknowledged'),
    sessionEnd(),
  ])
    assert.equal(finished(stop()).send(typed).view.ready, false);
  for (const events of [[], [interrupt()], [toolStart('a'), asks('a')], [stop({ tasks: ['sub'] })]])
    assert.equal(finished(...events).view.ready, false);
  assert.equal(inTurn().send(stop()).wait('10s').view.ready, false);
});

test('a name reaches the desktop as text', () => {
  const notice = { title: '-u "x', message: '<b>a</b> & \\n' };
  assert.deepEqual(desktopCommand(notice, 'linux').slice(-3), ['--', '-u "x', '&lt;b&gt;a&lt;/b&gt; &amp; \\\\n']);
  assert.deepEqual(desktopCommand(notice, 'darwin').slice(-3), ['--', notice.title, notice.message]);
});
