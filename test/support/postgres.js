import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { eventually } from './eventually.js';
import { freePort } from './ports.js';

export const PASSWORD = 'CANARY-database-password';

/** PostgreSQL refuses to run as root. */
function serverUser() {
  if (process.getuid() !== 0) return {};
  const idOf = (flag) => Number(execFileSync('id', [flag, 'nobody']));
  return { uid: idOf('-u'), gid: idOf('-g') };
}

/** Runs one statement, on a connection of its own. */
export async function sql(url, text, values) {
  const client = new pg.Client({ connectionString: url });
  client.on('error', () => {});
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** A real PostgreSQL from PATH on a free loopback port, with its defaults but for `settings`. The caller must `close` it. */
export async function startPostgres(settings = {}, certificate = undefined) {
  const user = serverUser();
  const dir = mkdtempSync(join(tmpdir(), 'vitals-postgres-'));
  if (user.uid) chownSync(dir, user.uid, user.gid);
  const options = { ...user, cwd: dir, env: { PATH: process.env.PATH } };
  writeFileSync(join(dir, 'password'), PASSWORD, { mode: 0o644 });
  const setUp = [
    '-D',
    'data',
    '-U',
    'vitals',
    '-E',
    'UTF8',
    '-A',
    'scram-sha-256',
    '--pwfile',
    'password',
    '--no-sync',
  ];
  await promisify(execFile)('initdb', setUp, options);

  for (const [name, text] of certificate ? Object.entries({ crt: certificate.cert, key: certificate.key }) : []) {
    const file = join(dir, 'data', `server.${name}`);
    writeFileSync(file, text, { mode: 0o600 });
    if (user.uid) chownSync(file, user.uid, user.gid);
  }

  const port = await freePort();
  const urlOf = (database) => `postgres://vitals:${PASSWORD}@127.0.0.1:${port}/${database}`;
  let databases = 0;
  let server;
  let exited;

  async function start() {
    const args = ['-D', 'data', '-h', '127.0.0.1', '-p', port, '-k', ''];
    for (const [name, value] of Object.entries(settings)) args.push(`--${name}=${value}`);
    server = spawn('postgres', args, { ...options, stdio: 'ignore' });
    exited = once(server, 'exit');
    await eventually(() => sql(urlOf('postgres'), 'SELECT'), { timeoutMs: 60_000 });
  }

  /** SIGINT is a clean shutdown, and SIGQUIT is a crash. */
  async function stop(signal = 'SIGINT') {
    server.kill(signal);
    await exited;
  }

  await start();
  return {
    start,
    stop,
    /** Resolves to the URL of a new, empty database. */
    async createDatabase() {
      const name = `vitals_${++databases}`;
      await sql(urlOf('postgres'), `CREATE DATABASE ${name}`);
      return urlOf(name);
    },
    async close() {
      await stop('SIGQUIT');
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
