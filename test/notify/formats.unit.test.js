import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadSettings } from '#dist/config/settings.js';
import { workloadKey } from '#dist/model/workloads.js';
import { FORMATS } from '#dist/notify/formats.js';
import { routeTo } from '#dist/notify/notifier.js';
import { incidentView } from '#dist/workloads/view.js';

const ROUTING_KEY = 'k'.repeat(32);
const targetsOf = async (...entries) => (await loadSettings({ VITALS_NOTIFY: JSON.stringify(entries) })).notify;

function incidentOf({ labels = {}, context = {}, ...cause } = {}) {
  const failedCheck = { state: 'outcome_missing', reason: 'check_failed', check: 'tests', session: 'a'.repeat(32) };
  return { id: 'abc', openedAt: 0, atS: 0, origin: { labels, context }, ...failedCheck, ...cause };
}

function bodyOf(format, event, name, given) {
  const incident = incidentView(workloadKey(name), incidentOf(given), 'https://page');
  return FORMATS[format].body({ event, incident }, { routingKey: ROUTING_KEY });
}

test('in Slack, no name, label or link makes a mention, another link or markup', () => {
  const context = { 'k8s.pod.name': '<@U1>', 'cicd.pipeline.run.url.full': 'https://ci/?a=1&b=>|<!here>' };
  const { text, mrkdwn, blocks } = bodyOf('slack', 'opened', '<!channel>', {
    labels: { team: '*a* <http://x|y>' },
    context,
  });
  const links = blocks.pop().text.text;
  assert.deepEqual([mrkdwn, new Set(blocks.map(({ text }) => text.type))], [false, new Set(['plain_text'])]);
  assert.doesNotMatch(JSON.stringify([text, blocks]), /[<>]/);
  assert.match(text, /^&lt;!channel&gt;: .*tests.*pod &lt;@U1&gt;/);
  assert.equal(
    links,
    `<https://page/#session=${'a'.repeat(32)}|Timeline> · <https://ci/?a=1&amp;b=&gt;%7C&lt;!here&gt;|CI run>`,
  );
});

test("the longest context stays within Slack's and PagerDuty's limits, and no entity is cut in half", () => {
  const keys = ['k8s.pod.name', ...Array.from({ length: 15 }, (_, index) => `key${index}`)];
  const given = { context: Object.fromEntries(keys.map((key) => [key, '&'.repeat(256)])) };
  const texts = bodyOf('slack', 'opened', 'w', given).blocks.map(({ text }) => text.text);
  assert.ok(texts.every(({ length }) => length <= 3000));
  assert.match(texts[2], /&amp;…$/);
  assert.equal(bodyOf('pagerduty', 'opened', 'w', given).payload.source.length, 255);
});

test("an incident's three PagerDuty events share one deduplication key", () => {
  const events = ['opened', 'acknowledged', 'resolved'].map((event) => bodyOf('pagerduty', event, 'w'));
  assert.deepEqual(
    events.map(({ event_action, dedup_key, routing_key }) => [event_action, dedup_key, routing_key]),
    ['trigger', 'acknowledge', 'resolve'].map((action) => [action, 'claude-vitals-abc', ROUTING_KEY]),
  );
});

test("a target hears only of its labels' incidents, and a pager not of a stop that somebody chose", async () => {
  const targets = await targetsOf(
    { format: 'slack', url: 'https://slack/a', labels: { team: 'docs' } },
    { format: 'pagerduty', routing_key: ROUTING_KEY },
  );
  const route = routeTo(targets, () => '');
  const heard = (given) =>
    route({ event: 'opened', key: workloadKey('w'), incident: incidentOf(given) }).map(
      ([queue]) => queue.split('-')[1],
    );
  assert.deepEqual(heard({ labels: { team: 'docs' } }), ['slack', 'pagerduty']);
  assert.deepEqual(heard({ labels: { team: 'data' } }), ['pagerduty']);
  assert.deepEqual(heard({ labels: { team: 'docs' }, state: 'failed', reason: 'cancelled' }), ['slack']);
});

test('a target keeps its queue when its secret changes, and two alike have a queue each', async () => {
  const queuesOf = async (...urls) =>
    (await targetsOf(...urls.map((url) => ({ format: 'slack', url })))).map(({ queue }) => queue);
  const [first, second] = await queuesOf('https://slack/a', 'https://slack/b');
  assert.notEqual(first, second);
  assert.deepEqual(await queuesOf('https://slack/rotated'), [first]);
});

test('a bad target is refused by its place in the list, and no secret is quoted', async () => {
  for (const [entry, expected] of [
    [{ format: 'teams', url: 'https://SECRET' }, /format/],
    [{ format: 'slack' }, /url or url_file/],
    [{ format: 'slack', url: 'hooks.slack.com/SECRET' }, /url must be an http or https URL/],
    [{ format: 'slack', url_file: '/no/such/file' }, /url_file must be the path of a readable file/],
    [{ format: 'pagerduty' }, /routing_key/],
    [{ format: 'pagerduty', routing_key: 'SECRET' }, /routing_key must be the 32 characters/],
    [{ format: 'slack', url: 'https://SECRET', labels: {} }, /labels/],
    [{ format: 'slack', url: 'https://SECRET', channel: 'x' }, /the only fields are format, url/],
  ]) {
    const { message } = await targetsOf({ format: 'webhook', url: 'https://fine' }, entry).catch((error) => error);
    assert.match(message, /entry 2/);
    assert.match(message, expected);
    assert.doesNotMatch(message, /SECRET/);
  }
});
