import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fetchPageFiles } from '../support/page-files.js';
import { startSidecar } from '../support/sidecar.js';

test('the page and all that it loads are served without a token, under a strict policy', async (t) => {
  const sidecar = await startSidecar(t, { env: { VITALS_READ_TOKEN: 'read-token-for-the-page-test' } });
  const files = await fetchPageFiles(sidecar.url);
  assert.match(files.get('/').get('content-type'), /^text\/html/);
  assert.match(files.get('/assets/model/states.js').get('content-type'), /^text\/javascript/);
  for (const headers of files.values()) {
    assert.match(headers.get('content-security-policy'), /^default-src 'none';/);
    assert.doesNotMatch(headers.get('content-security-policy'), /unsafe|\*|https?:/);
    assert.equal(headers.get('x-content-type-options'), 'nosniff');
  }
  assert.equal((await sidecar.get('/v1/stream')).status, 401);
});

test("a path that is not one of the page's files is a 404 in JSON", async (t) => {
  const sidecar = await startSidecar(t);
  for (const path of ['', 'missing.js', 'server', '..%2Fcli%2Fmain.js', 'theme.css%00']) {
    const { status, body } = await sidecar.get(`/assets/${path}`);
    assert.deepEqual([status, body.error], [404, 'no_route'], path);
  }
});

test('SIGTERM ends an open stream, and the sidecar exits 0', async (t) => {
  const sidecar = await startSidecar(t);
  const stream = await fetch(`${sidecar.url}/v1/stream`);
  assert.equal(await sidecar.stop(), 0);
  assert.match(await stream.text(), /^event: reset$/m);
});
