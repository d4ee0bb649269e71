import { once } from 'node:events';
import { spawnCli, tempDir } from './cli.js';
import { freePort } from './ports.js';

export const FREE_PORTS = {
  VITALS_HTTP_ADDR: '127.0.0.1:0',
  VITALS_GRPC_ADDR: '127.0.0.1:0',
  VITALS_OPS_ADDR: '127.0.0.1:0',
};

async function replyOf(response) {
  const text = await response.text();
  const isJson = response.headers.get('content-type')?.startsWith('application/json');
  return { status: response.status, headers: response.headers, text, body: isJson ? JSON.parse(text) : text };
}

/**
 * Runs `claude-vitals serve` as a real process on free ports, until the test ends.
 * `post` and `get` resolve to `{ status, headers, text, body }`, where `body` is the parsed JSON.
 */
export async function startSidecar(t, { env, args = [], dataDir = tempDir(), cli } = {}) {
  // A test may stop it, and then count on its address being dead, or start another there.
  const ports = { ...FREE_PORTS, VITALS_HTTP_ADDR: `127.0.0.1:${await freePort()}` };
  const child = spawnCli(['serve', ...args], { env: { ...ports, VITALS_DATA_DIR: dataDir, ...env }, cli });
  const closed = once(child, 'close');
  let output = '';

  /** Resolves to the exit code, which is null after SIGKILL. */
  async function stop(signal = 'SIGTERM') {
    child.kill(signal);
    return (await closed)[0];
  }
  t.after(() => stop('SIGKILL'));

  await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => {
        output += text;
        if (/^Next: /m.test(output)) resolve();
      });
    }
    closed.then(([code]) => reject(new Error(`the sidecar exited with ${code}:\n${output}`)), reject);
  });

  const listener = (name) => new RegExp(`^ {2}${name} +(\\S+)`, 'm').exec(output)?.[1];
  const url = listener('HTTP');
  return {
    url,
    opsUrl: listener('Ops'),
    grpcAddress: listener('gRPC'),
    dataDir,
    child,
    stop,
    output: () => output,
    get: (path, headers) => fetch(url + path, { headers }).then(replyOf),
    post: (path, json, headers) =>
      fetch(url + path, {
        method: 'POST',
        headers: { 'content-type': 'application/json', ...headers },
        body: typeof json === 'string' || json instanceof Uint8Array ? json : JSON.stringify(json),
      }).then(replyOf),
  };
}
