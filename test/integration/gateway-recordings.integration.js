// Real Claude Code traffic, with each request going to the next of three replicas. The marks are model-labelled.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { after, test } from 'node:test';
import { viewOf } from '#dist/health/view.js';
import { createHasher } from '#dist/normalize/hasher.js';
import { createNormalizer } from '#dist/normalize/normalizer.js';
import { payloadOf } from '#dist/server/body.js';
import { createIntake, INGEST_ROUTES } from '#dist/server/intake.js';
import { openEngine } from '../engine/rig.js';
import { eventually } from '../support/eventually.js';
import { startReplicas } from '../support/gateway.js';
import { assertMark } from '../support/marks.js';
import { startPostgres } from '../support/postgres.js';

const FOLDER = new URL('../recordings/', import.meta.url);
const RECORDINGS = readdirSync(FOLDER).map((file) => ({
  file,
  lines: readFileSync(new URL(file, FOLDER), 'utf8').trim().split('\n').map(JSON.parse),
}));
/** The most by which the export of a transition may follow its deadline. The virtual clock below checks exact times. */
const TRANSITION_MS = 2000;

const postgres = await startPostgres();
after(postgres.close);

function requestOf({ headers, json, base64 }) {
  const compression = base64 && headers['content-encoding'] && { 'content-encoding': headers['content-encoding'] };
  const body = base64 ? Buffer.from(base64, 'base64') : Buffer.from(JSON.stringify(json));
  return { headers: { 'content-type': headers['content-type'], ...compression }, body };
}

test('three replica processes give each recording the verdicts that need no waiting', async (t) => {
  const replicas = await startReplicas(t, await postgres.createDatabase());
  let turn = 0;
  const next = () => replicas[turn++ % replicas.length];
  const listed = async () => (await next().get('/v1/sessions?limit=1000')).body.sessions;
  let marks = 0;
  for (const { file, lines } of RECORDINGS) {
    const earlier = (await listed()).map(({ id }) => id);
    for (const [index, line] of lines.entries()) {
      if (line.path) {
        const { headers, body } = requestOf(line);
        assert.equal((await next().post(line.path, body, headers)).status, 200);
      } else if (!line.expect.afterSeconds && !line.expect.without) {
        // A mark may rest on the few seconds of silence that the recording has before it.
        const silenceMs = Date.parse(line.at) - Date.parse(lines.slice(0, index).findLast(({ path }) => path).at);
        await eventually(
          async () => {
            const own = (await listed()).filter(({ id }) => !earlier.includes(id));
            own.sort((a, b) => Date.parse(a.first_seen_at) - Date.parse(b.first_seen_at));
            assertMark(own[line.expect.session ?? 0], line.expect, `${file}:${index + 1}`);
          },
          { timeoutMs: silenceMs + TRANSITION_MS },
        );
        marks++;
      }
    }
  }
  assert.ok(marks >= RECORDINGS.length);
});

/** Plays the requests before a mark on the recording's own clock. Resolves to the marked session and its evidence. */
async function playUpTo(engines, lines, { at, expect }, key) {
  const forward = { signals: [], identity: 'drop', attributes: [] };
  const normalizer = createNormalizer({ hasher: createHasher(Buffer.from(key)), record() {}, labelNames: [], forward });
  const advanceTo = (time) => {
    engines[0].time.now = time;
    return Promise.all(engines.map((engine) => engine.tick()));
  };
  const ids = new Set();
  for (const [index, line] of lines.filter(({ path }) => path && path !== expect.without).entries()) {
    await advanceTo(Date.parse(line.at));
    const route = INGEST_ROUTES.get(line.path);
    const { headers, body } = requestOf(line);
    const intake = createIntake(normalizer, engines[index % engines.length], () => {});
    const { lastChange } = await intake(route, payloadOf(Readable.from([body]), headers, route.encodings));
    if (lastChange) ids.add(lastChange.session.id);
  }
  await advanceTo(Date.parse(at) + (expect.afterSeconds ?? 0) * 1000);
  const { session, evidence } = await engines[0].store.sessions.detail([...ids][expect.session ?? 0]);
  return { view: viewOf(session), evidence };
}

test('on a virtual clock, three engines on PostgreSQL match SQLite and the label at every mark', async (t) => {
  const shared = { location: { postgres: await postgres.createDatabase() }, time: { now: 0 } };
  const replicas = await Promise.all([1, 2, 3].map(() => openEngine(t, shared)));
  const alone = await openEngine(t);
  for (const { file, lines } of RECORDINGS) {
    for (const [index, mark] of lines.entries()) {
      if (!mark.expect) continue;
      // A key for each mark gives it sessions of its own.
      const place = `${file}:${index + 1}`;
      const spread = await playUpTo(replicas, lines.slice(0, index), mark, place);
      assertMark(spread.view, mark.expect, place);
      assert.deepEqual(spread, await playUpTo([alone], lines.slice(0, index), mark, place));
    }
  }
});
