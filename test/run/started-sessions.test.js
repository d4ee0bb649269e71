import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { watchStartedSessions } from '#dist/run/started-sessions.js';
import { tempDir } from '../support/cli.js';

/** Long enough for the watch's events, and for several polls. */
const SETTLE_MS = 300;
const endedPid = () => Number(execFileSync('sh', ['-c', 'echo $$']));

function livePid(t) {
  const child = spawn('sleep', ['30']);
  t.after(() => child.kill());
  return child.pid;
}

/** `before` and `during` get the process list. A file that they add and remove without yielding cannot be read. */
async function unheardAfter({ before, during, heard = [] }) {
  const folder = join(tempDir(), 'sessions');
  const list = {
    add(pid, fields) {
      mkdirSync(folder, { recursive: true });
      const listed = { pid, sessionId: `session-${pid}`, cwd: '/', startedAt: 1, ...fields };
      writeFileSync(join(folder, `${pid}.json`), JSON.stringify(listed));
    },
    remove: (pid) => rmSync(join(folder, `${pid}.json`)),
    flash(pid) {
      list.add(pid);
      list.remove(pid);
    },
  };
  before?.(list);
  const countUnheard = watchStartedSessions({ CLAUDE_CONFIG_DIR: join(folder, '..') }, 'mark-of-this-job');
  await during(list);
  await sleep(SETTLE_MS);
  return countUnheard(heard);
}

test('a listed process of the job is unheard until its own session is heard', async (t) => {
  const pid = livePid(t);
  const during = (list) => list.add(pid);
  assert.equal(await unheardAfter({ during, heard: ['another'] }), 1);
  assert.equal(await unheardAfter({ during, heard: [`session-${pid}`] }), 0);
});

test('a process that came and went before it could be read is unheard', async (t) => {
  for (const pid of [endedPid(), livePid(t)])
    assert.equal(await unheardAfter({ during: (list) => list.flash(pid) }), 1);
});

test('a heard session that was never seen listed accounts for one such process, and no more', async (t) => {
  const agent = livePid(t);
  const during = (list) => {
    list.add(agent);
    list.flash(endedPid());
    list.flash(endedPid());
  };
  assert.equal(await unheardAfter({ during, heard: [`session-${agent}`] }), 2);
  assert.equal(await unheardAfter({ during, heard: [`session-${agent}`, 'quick'] }), 1);
});

test("another job's process is not counted, however briefly it is listed", async () => {
  assert.equal(await unheardAfter({ during: (list) => list.add(process.ppid) }), 0);
  assert.equal(await unheardAfter({ during: (list) => list.flash(process.ppid) }), 0);
});

test("another container's process is not counted, although its pid is unknown here", async () => {
  const pid = endedPid();
  async function during(list) {
    list.add(pid, { pidDomain: 'linux:another:pid' });
    await sleep(SETTLE_MS);
    list.remove(pid);
  }
  assert.equal(await unheardAfter({ during }), 0);
});

test('the file that a killed process left is not counted, also when it is removed or its pid is used again', async (t) => {
  const pid = endedPid();
  const before = (list) => list.add(pid);
  assert.equal(await unheardAfter({ before, during: () => {} }), 0);
  assert.equal(await unheardAfter({ before, during: (list) => list.remove(pid) }), 0);
  // Only Linux gives a process's start time.
  if (process.platform !== 'linux') return;
  assert.equal(await unheardAfter({ during: (list) => list.add(livePid(t), { procStart: '1' }) }), 0);
});
