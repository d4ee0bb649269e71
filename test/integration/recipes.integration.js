import assert from 'node:assert/strict';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { commitAll, writeFiles } from '../support/checks.js';
import { runCli } from '../support/cli.js';
import { freePort } from '../support/ports.js';

const DOCS = readFileSync(new URL('../../docs/guides/checks.md', import.meta.url), 'utf8');
const NODE_MODULES = fileURLToPath(new URL('../../node_modules', import.meta.url));
const ORDERS = { type: 'array', items: { type: 'object', required: ['id'], properties: { id: { type: 'integer' } } } };

const yamlUnder = (heading) => DOCS.split(`# ${heading}\n`)[1].match(/```yaml\n(.*?)```/s)[1];

async function verify(heading, files, env) {
  const cwd = writeFiles({ ...files, 'checks.yaml': yamlUnder(heading) });
  symlinkSync(NODE_MODULES, join(cwd, 'node_modules'));
  const { code, stdout } = await runCli(['verify', '--checks', 'checks.yaml'], { cwd, env });
  return `${code} ${stdout}`;
}

test('the example file passes on the work that it describes', async () => {
  const files = { 'package.json': '{"scripts": {"test": "true"}}', 'out/report.md': 'done' };
  const cwd = writeFiles({ ...files, 'checks.yaml': yamlUnder('The checks file') });
  const base = commitAll(cwd);
  writeFiles({ 'src/fix.js': '1', 'CHANGELOG.md': 'fixed' }, cwd);
  const env = { npm_config_update_notifier: 'false' };
  const { code, stdout } = await runCli(['verify', '--checks', 'checks.yaml', '--base', base], { cwd, env });
  assert.deepEqual([code, stdout.match(/^passed/gm).length], [0, 3]);
});

test('the schema recipe tells a valid document from an invalid one', async () => {
  const check = (report) =>
    verify('A document against its schema', { 'report.schema.json': JSON.stringify(ORDERS), 'report.json': report });
  assert.match(await check('[{"id": 1}]'), /^0 passed/);
  assert.match(await check('[{"id": "one"}]'), /^10 FAILED.*must be integer/s);
  assert.match(await check('Here is the report:'), /^10 FAILED/);
});

test('the export recipe counts records and not lines, and checks the columns', async () => {
  const rows = (count) => '1,"a,\r\nb",3\r\n'.repeat(count);
  const check = (csv) => verify("A data export's columns and row count", { 'export.csv': csv });
  assert.match(await check(`\uFEFFid,email,total\r\n${rows(100)}\r\n`), /^0 passed/);
  assert.match(await check(`id,email,total\n${rows(99)}`), /^10 FAILED.*only 99 rows/s);
  assert.match(await check(`id,total\n${rows(100)}`), /^10 FAILED.*the columns are/s);
  assert.match(await check(`id,email,total\n${rows(100)}1,2\n`), /^10 FAILED.*too few/s);
});

test('the contract recipe judges the reply of a service that it starts and stops', async () => {
  // Each service gets the same port, which works only if the last one was stopped.
  const env = { PORT: String(await freePort()) };
  function check(status, reply) {
    const handler = `(_, response) => response.writeHead(${status}).end('${reply}')`;
    const files = {
      'openapi.json': JSON.stringify({ openapi: '3.1.0', components: { schemas: { Orders: ORDERS } } }),
      'server.js': `require('node:http').createServer(${handler}).listen(process.env.PORT, '127.0.0.1');`,
    };
    return verify("An API's contract", files, env);
  }
  assert.match(await check(200, '[{"id": 1}]'), /^0 passed/);
  assert.match(await check(200, '[{}]'), /^10 FAILED.*required property 'id'/s);
  assert.match(await check(404, '[]'), /^10 FAILED.*404/s);
});
