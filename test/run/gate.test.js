import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { runCli, tempDir } from '../support/cli.js';
import { succeed } from '../support/programs.js';
import { startSidecar } from '../support/sidecar.js';

async function prepare(t) {
  const sidecar = await startSidecar(t);
  const cwd = tempDir();
  async function vitals(...args) {
    const { code, stderr } = await runCli(args, { cwd, env: { VITALS_URL: sidecar.url } });
    return `${code} ${stderr.trim()}`;
  }
  async function send(session_id, ...events) {
    for (const hook_event_name of events) await sidecar.post('/v1/hooks', { session_id, hook_event_name });
  }
  return { sidecar, cwd, vitals, send };
}

test('gate exits 21 for a session that the sidecar does not know, runs no check and makes no session', async (t) => {
  const { sidecar, cwd, vitals } = await prepare(t);
  assert.match(await vitals('gate', 'nobody', '--check', 'a=touch ran', '--exit-code', '0'), /^21 .*does not know/s);
  assert.deepEqual([existsSync(join(cwd, 'ran')), (await sidecar.get('/v1/sessions')).body.sessions], [false, []]);
  await sidecar.stop();
  assert.match(await vitals('gate', 'nobody'), /^21 .*cannot reach/s);
});

test('gate waits for a session that is still at work, and of several the worst counts', async (t) => {
  const { vitals, send } = await prepare(t);
  await send('slow', 'UserPromptSubmit');
  assert.match(await vitals('gate', 'slow', '--wait', '0'), /^16 /);
  const waiting = vitals('gate', 'slow', '--wait', '1m');
  await send('cut', 'UserPromptSubmit', 'SessionEnd');
  assert.match(await vitals('gate', 'cut', 'slow', '--wait', '1s'), /^11 .*ended_mid_turn/);
  await send('slow', 'Stop', 'SessionEnd');
  assert.match(await waiting, /^0 .*no_checks/);
  assert.match(await vitals('gate', 'slow', '--require-checks'), /^12 /);
});

test('verify exits 21, each time, for a session that the sidecar has never seen', async (t) => {
  const { vitals, send } = await prepare(t);
  const verify = () => vitals('verify', '--session-id', 'job', '--check', 'a=true');
  for (const result of [await verify(), await verify()]) assert.match(result, /^21 .*does not know the session/);
  await send('job', 'UserPromptSubmit', 'Stop');
  assert.equal(await verify(), '0 ');
  await send('job', 'UserPromptSubmit', 'StopFailure');
  assert.match(await verify(), /^11 .*the session is failed/);
});

test("the JUnit report is XML whatever a check's text holds, and has none of its output or paths", async (t) => {
  const { cwd, vitals, send } = await prepare(t);
  await send('job', 'UserPromptSubmit', 'Stop', 'SessionEnd');
  const checks = {
    page: { file: '<a b="c">&]]>\u0001\uffff' },
    log: { command: 'echo OUTPUT; false' },
    ok: { command: 'true' },
  };
  writeFileSync(join(cwd, 'checks.yaml'), JSON.stringify({ checks }));
  assert.match(await vitals('gate', 'job', '--checks', 'checks.yaml', '--junit', 'junit.xml'), /^10 /);
  const script = `import json, xml.etree.ElementTree as E
print(json.dumps([[case.get('name'), ''.join(case.itertext())] for case in E.parse('junit.xml').iter('testcase')]))`;
  const cases = Object.fromEntries(JSON.parse(await succeed('python3', ['-c', script], { cwd })));
  assert.deepEqual(Object.keys(cases), ['verdict', 'check page', 'check log', 'check ok']);
  assert.deepEqual([/FAILED {2}page .*exit code 1/.test(cases['check page']), cases['check ok']], [true, '']);
  assert.doesNotMatch(JSON.stringify(cases), /OUTPUT|<a b/);
});

for (const [flags, message] of [
  [['--fail-on', 'stalled'], /one of looping/],
  [['--stop-on', ''], /one of stalled, looping/],
  [['--stop-on', 'over_budget'], /needs a budget/],
  [['--junit', 'absent/junit.xml'], /cannot write/],
  [['--junit', '.'], /cannot write/],
]) {
  test(`run ${flags.join(' ')} exits 2 before the program starts`, async () => {
    const cwd = tempDir();
    const { code, stderr } = await runCli(['run', '--embedded', '--program', ...flags, '--', 'touch', 'ran'], { cwd });
    assert.deepEqual([code, existsSync(join(cwd, 'ran'))], [2, false]);
    assert.match(stderr, message);
  });
}
