// No Docker engine is used. Each stage of the Dockerfile gets a folder for its root, and its steps are run there.

import assert from 'node:assert/strict';
import { chmodSync, cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { containerOf, DOCKERFILE, EXAMPLES, IMAGE_ENV, pathOf, read } from '../deploy/kit.js';
import { prepareClaude } from '../support/claude.js';
import { CLI, tempDir } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { bash, prompt } from '../support/model-stub.js';
import { freePort } from '../support/ports.js';
import { attempt, startServer, succeed } from '../support/programs.js';

const argumentOf = (instruction) => DOCKERFILE.findLast(({ name }) => name === instruction).rest;
const listIn = (instruction) => JSON.parse(/\[.*\]$/.exec(argumentOf(instruction))[0]);
const pathIn = (root) => `${root}/usr/local/bin:/usr/bin:/bin`;
/** Keeps npm's registry and cache, but not what `npm run` has told this process about its own package. */
const BUILD_ENV = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cache|userconfig)$)/.test(name)),
);

async function build(scratch) {
  const node = realpathSync((await succeed('node24', ['--print', 'process.execPath'])).trim());
  const context = read('.dockerignore').match(/(?<=^!).+/gm);
  const stages = {};
  let root;
  let cwd;
  const steps = {
    async FROM(rest) {
      const [, stage = 'image'] = rest.split(' AS ');
      root = join(scratch, stage);
      stages[stage] = root;
      mkdirSync(join(root, 'usr'), { recursive: true });
      await succeed('cp', ['-a', dirname(dirname(node)), join(root, 'usr/local')]);
    },
    WORKDIR(rest) {
      cwd = join(root, rest);
      mkdirSync(cwd, { recursive: true });
    },
    COPY(rest) {
      const [, stage, paths] = /^(?:--from=(\S+) )?(.*)/.exec(rest);
      const sources = paths.split(' ');
      const target = sources.pop();
      for (const source of sources) {
        assert.ok(stage || context.includes(source), `.dockerignore hides ${source}`);
        const to = join(cwd, target, target.endsWith('/') ? source : '');
        cpSync(stage ? join(stages[stage], source) : pathOf(source), to, { recursive: true, verbatimSymlinks: true });
      }
    },
    async RUN(rest) {
      // The machine's own copy of a Debian package stands in for the image's.
      const packages = /apt-get install(?: -\S+)* ([^&]+)/.exec(rest)?.[1].trim().split(' ');
      if (packages) return succeed('dpkg', ['--status', ...packages]);
      await succeed('sh', ['-c', rest.replaceAll(' /', ` ${root}/`)], {
        cwd,
        env: { ...BUILD_ENV, PATH: pathIn(root) },
      });
    },
  };
  for (const { name, rest } of DOCKERFILE) await steps[name]?.(rest);
  return { root, cwd };
}

test("the Dockerfile's steps, in a clean folder on its major version of Node.js", async (t) => {
  assert.equal(process.getuid(), 0, "needs root, to run the result as the image's user");
  const scratch = mkdtempSync(join(tmpdir(), 'vitals-image-'));
  process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));
  chmodSync(scratch, 0o755);
  const { root, cwd } = await build(scratch);

  const [uid, gid] = argumentOf('USER').split(':').map(Number);
  const [http, ops] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  const addresses = { VITALS_HTTP_ADDR: http, VITALS_GRPC_ADDR: '127.0.0.1:0', VITALS_OPS_ADDR: ops };
  const paths = { PATH: pathIn(root), HOME: root, TMPDIR: root, VITALS_DATA_DIR: root + IMAGE_ENV.VITALS_DATA_DIR };
  const container = { cwd, uid, gid, env: { ...IMAGE_ENV, ...addresses, ...paths } };
  const exec = (program, ...args) => attempt(program, args, container);

  await t.test('leave production dependencies only, and a user who can write to nothing but the volume', async () => {
    // conda-forge lags behind the image's patch release.
    assert.ok(argumentOf('ARG').includes(`node:${/\d+/.exec((await exec('node', '--version')).stdout)}.`));
    const { dependencies, devDependencies } = JSON.parse(read('package.json'));
    const { packages } = JSON.parse(read('package-lock.json'));
    for (const name of Object.keys({ ...dependencies, ...devDependencies })) {
      const { dev = false } = packages[`node_modules/${name}`];
      assert.equal(existsSync(join(cwd, 'node_modules', name)), !dev, name);
    }
    const { stdout } = await exec('find', root, '-writable');
    assert.equal(stdout.trim(), root + argumentOf('VOLUME'));
  });

  await t.test('give a sidecar that serves the demo and the page, and a health check that follows it', async (t) => {
    assert.notEqual((await exec(...listIn('HEALTHCHECK'))).code, 0);
    // The test ends it with SIGKILL, which tini cannot pass on.
    const [init, dashes, program] = listIn('ENTRYPOINT');
    assert.deepEqual([init, dashes], ['tini', '--']);
    const output = await startServer(t, program, listIn('CMD'), container);
    await eventually(async () => assert.equal((await exec(...listIn('HEALTHCHECK'))).code, 0, output()));

    const demo = await exec('claude-vitals', 'demo');
    assert.equal(demo.code, 0, demo.stdout + demo.stderr);
    const page = await (await fetch(`http://${http}/`)).text();
    const [, script] = /<script[^>]* src="([^"]+)"/.exec(page);
    assert.equal((await fetch(new URL(script, `http://${http}/`))).status, 200);
  });
});

test("under the agent image's entry point, which no example replaces, a run leaves no zombie", async (t) => {
  for (const workload of EXAMPLES.filter(({ kind }) => kind !== 'ConfigMap'))
    assert.equal(containerOf(workload, 'agent').command, undefined);
  const entryPoint = JSON.parse(/^ENTRYPOINT (.*)/m.exec(read('deploy/kubernetes/agent.Dockerfile'))[1]);
  const main = [bash('(sleep 0.1 &); sleep 1; cat /proc/[0-9]*/status | grep -c zombie > zombies')];

  async function zombiesUnder(init) {
    const claude = await prepareClaude(t, { allow: ['Bash'], plans: { main } });
    const run = ['node', CLI, 'run', '--embedded', '--', 'claude', '-p', prompt('main')];
    await claude.start('unshare', ['--pid', '--fork', '--mount-proc', ...init, ...run]).done;
    return Number(readFileSync(join(claude.cwd, 'zombies'), 'utf8'));
  }
  assert.ok((await zombiesUnder([])) > 0);
  assert.equal(await zombiesUnder(entryPoint), 0);
});

test('Compose accepts its file, every file that it mounts exists, and promtool accepts them where they land', async () => {
  // `config` needs no engine, and is given a socket at which there is none.
  const env = { DOCKER_HOST: `unix://${tempDir()}/none` };
  const args = ['--file', pathOf('deploy/compose/compose.yaml'), 'config', '--format=json'];
  const { services } = JSON.parse(await succeed('docker-compose', args, { env }));
  assert.ok(existsSync(join(services.vitals.build.context, 'Dockerfile')));

  const root = tempDir();
  for (const { source, target } of [...services.prometheus.volumes, ...services.grafana.volumes]) {
    cpSync(source, join(root, target));
  }
  const checked = await succeed('promtool', ['check', 'config', join(root, 'etc/prometheus/prometheus.yml')]);
  assert.match(checked, /SUCCESS: \d+ rules found/);
  assert.ok(existsSync(join(root, services.grafana.environment.GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH)));
});
