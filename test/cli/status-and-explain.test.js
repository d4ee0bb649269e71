import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connectionOf } from '#dist/cli/connection.js';
import { explanation } from '#dist/cli/explanation.js';
import { sessionTable } from '#dist/cli/session-table.js';
import { createClient } from '#dist/client/api.js';
import { printableJson } from '#dist/client/printable.js';
import { hook, logs } from '../server/requests.js';
import { runCli } from '../support/cli.js';
import { listen } from '../support/laptop.js';
import { deadUrl } from '../support/ports.js';
import { startSidecar } from '../support/sidecar.js';

const RAW_ID = '0b9f6c1e-5d0a-4c57-9d53-7a1f0c2e8b44';

test('status and explain', async (t) => {
  const { url } = await startSidecar(t, { env: { VITALS_READ_TOKEN: 'reader' } });
  const api = createClient({ url });
  await Promise.all(Array.from({ length: 510 }, (_, i) => api.hook(hook(`busy-${i}`))));
  const tool = { tool_name: 'Bash', tool_use_id: 't1', tool_input: {} };
  const { id } = await api.registerRun({ session_id: RAW_ID, owner: 'docs-team', checks: ['tests'] });
  await api.hook(hook(RAW_ID));
  await api.hook(hook(RAW_ID, 'PreToolUse', tool));
  await api.hook(hook(RAW_ID, 'PostToolUse', tool));
  await api.otlp('logs', logs([RAW_ID]));
  await api.hook(hook(RAW_ID, 'Stop'));
  await api.reportOutcome({ session_id: RAW_ID, check: 'tests', exit_code: 3 });
  const cli = (...args) => runCli(args, { env: { VITALS_URL: `${url}/`, VITALS_READ_TOKEN: 'reader,old' } });

  await t.test('the table leads with what needs attention, and says when there is more', async () => {
    const lines = (await cli('status')).stdout.trimEnd().split('\n');
    assert.match(lines[1], new RegExp(`^${id.slice(0, 10)} +outcome_missing +check_failed .* \\$0.25 +docs-team`));
    assert.equal(lines[2], `  -> ${(await api.lookup(RAW_ID)).next_action}`);
    assert.match(lines.at(-1), /first 100/);
  });

  await t.test('JSON has every page', async () => {
    assert.equal(JSON.parse((await cli('status', '--json', '--state', 'working')).stdout).sessions.length, 510);
  });

  await t.test('a missing token is named', async () => {
    const { code, stderr } = await runCli(['status', '--url', url]);
    assert.equal(code, 2);
    assert.match(stderr, /401.*VITALS_READ_TOKEN/);
  });

  await t.test('explain shows the verdict, its checks, and where the time and money went', async () => {
    const { stdout } = await cli('explain', RAW_ID);
    assert.match(stdout, /^State +outcome_missing \(check_failed\)/m);
    assert.match(stdout, /^ {2}tests +failed +exit 3/m);
    assert.match(stdout, /^Time\n {2}model +1\.5s +\d+%\n {2}tool +\d\S* +\d+%\n {2}human wait +0ms +0%/m);
    assert.match(stdout, /^Slowest tools\n {2}Bash +\d/m);
    assert.match(stdout, /^ {2}claude-test +1 +1\.5s +\$0.25/m);
    assert.ok(!stdout.includes(RAW_ID));
    assert.equal(JSON.parse((await cli('explain', id.slice(0, 10), '--json')).stdout).id, id);
  });

  await t.test('explain says what is owed, by whom, since when and until when', async () => {
    await api.hook(hook('busy-0', 'PreToolUse', tool));
    await api.hook(hook('busy-0', 'PreToolUse', { ...tool, agent_id: 'helper', tool_use_id: 't2' }));
    await api.hook(hook('busy-0', 'PermissionRequest', { ...tool, agent_id: 'helper' }));
    const session = await api.lookup('busy-0');
    const [wait, call, held] = session.obligations;
    const subagent = `subagent ${wait.agent.slice(0, 6)}`;
    function owedAfter(minutes) {
      const [table] = /(?<=^Owed\n)( .*\n)+/m.exec(explanation(session, Date.parse(call.since) + minutes * 60_000));
      const rows = table.trimEnd().split('\n');
      return rows.map((row) =>
        row
          .trim()
          .replace(/, \w+ ago/, '')
          .split(/ {2,}/),
      );
    }
    assert.deepEqual(owedAfter(5), [
      ['WHAT', 'BY', 'TO', 'SINCE', 'UNTIL'],
      ['an answer (permission)', 'a person', subagent, wait.since, 'no deadline: a person may take any time'],
      ['a result (Bash)', 'a tool', 'the session', call.since, `${call.due_at}, in 10m`],
      ['a result (Bash)', 'a tool', subagent, held.since, 'no deadline: it waits for a person'],
    ]);
    assert.equal(owedAfter(16)[2].at(-1), `${call.due_at}, overdue`);
    assert.doesNotMatch((await cli('explain', RAW_ID)).stdout, /^Owed/m);
  });

  await t.test('no control character in any field reaches the terminal', async () => {
    const noise = '\x1b[2J\x9b\r\u202e';
    const isTime = (text) => /^\d{4}-/.test(text);
    const noisy = JSON.parse(JSON.stringify(await api.lookup(RAW_ID)), (key, value) =>
      typeof value === 'string' && key !== 'state' && !isTime(value) ? noise + value : value,
    );
    for (const text of [sessionTable([noisy], 0), explanation(noisy, 0), printableJson(noisy)]) {
      assert.match(text, /docs-team/);
      assert.doesNotMatch(text.replaceAll('\n', ''), /\p{C}/u);
    }
    assert.deepEqual(JSON.parse(printableJson(noisy)), noisy);
  });
});

test('a raw id is never part of a URL', async (t) => {
  const paths = [];
  const url = await listen(t, (request, response) => {
    paths.push(request.url);
    response.writeHead(404).end('{"error":"not_found","message":""}');
  });
  const { code, stderr } = await runCli(['explain', RAW_ID, '--url', url]);
  assert.deepEqual([code, paths], [2, ['/v1/sessions/lookup']]);
  assert.match(stderr, /no such session/);
});

test('the client tells another program, and no program, from a sidecar', async (t) => {
  const url = await listen(t, (request, response) => {
    response.writeHead(request.method === 'GET' ? 200 : 404, { connection: 'close' }).end('<html>');
  });
  const api = createClient({ url });
  await assert.rejects(api.sessions(), /another program/);
  await assert.rejects(api.lookup('s'), /another program/);
  await assert.rejects(createClient({ url: await deadUrl() }).sessions(), /ECONNREFUSED.*claude-vitals serve/);
});

test('a client finds the sidecar by flag, then VITALS_URL, then the address that it listens on', () => {
  const env = { VITALS_URL: 'https://example.com/vitals/', VITALS_HTTP_ADDR: '0.0.0.0:5000' };
  assert.equal(connectionOf({ url: 'http://[::1]:1' }, env).url, 'http://[::1]:1');
  assert.equal(connectionOf({}, env).url, 'https://example.com/vitals');
  assert.equal(connectionOf({}, { ...env, VITALS_URL: '' }).url, 'http://127.0.0.1:5000');
  assert.equal(connectionOf({}, {}).url, 'http://127.0.0.1:4318');
  for (const url of ['localhost:4318', 'http://a:SECRET@b']) {
    assert.throws(
      () => connectionOf({ url }, {}),
      /^Error: --url must be a URL such as http:\/\/127.0.0.1:4318, with no password or query$/,
    );
  }
});
