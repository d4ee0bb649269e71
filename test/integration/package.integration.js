import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { parse } from 'yaml';
import { tempDir } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { fetchPageFiles } from '../support/page-files.js';
import { succeed } from '../support/programs.js';
import { FREE_PORTS } from '../support/sidecar.js';
import { follow } from '../support/tutorial.js';

const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));

async function run(cwd, command, ...args) {
  return (await promisify(execFile)(command, args, { cwd })).stdout;
}

/** The working tree as a fresh clone would have it, so that no earlier build can make up for a broken one. */
async function copySources() {
  const copy = tempDir();
  const files = await run(CHECKOUT, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const file of files.split('\0').filter((name) => name && existsSync(join(CHECKOUT, name)))) {
    cpSync(join(CHECKOUT, file), join(copy, file));
  }
  return copy;
}

async function install(...installArgs) {
  const project = tempDir();
  writeFileSync(join(project, 'package.json'), '{ "private": true, "type": "module" }');
  await run(project, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', ...installArgs);
  return project;
}

/** Resolves to the command. The recipe is the GitLab one, without its Claude Code. */
async function installGlobally(source) {
  const TOOLS = tempDir();
  const [recipe] = parse(readFileSync(join(CHECKOUT, 'deploy/ci/gitlab-ci.yml'), 'utf8')).agent.before_script;
  // What `npm run` has told this process about its own package is not a user's.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cache|userconfig)$)/.test(name)),
  );
  await succeed('sh', ['-c', recipe.replace(' @anthropic-ai/claude-code ', ' ')], {
    cwd: TOOLS,
    env: { ...env, TOOLS, CLAUDE_VITALS_PACKAGE: source },
  });
  return join(TOOLS, 'bin/claude-vitals');
}

async function assertInstalledCopyServes(t, command) {
  const options = { cwd: tempDir(), env: { PATH: process.env.PATH, HOME: tempDir(), ...FREE_PORTS } };
  const sidecar = spawn(command, ['serve'], options);
  t.after(() => sidecar.kill('SIGKILL'));
  let output = '';
  for (const stream of [sidecar.stdout, sidecar.stderr]) {
    stream.on('data', (chunk) => {
      output += chunk;
    });
  }
  const url = await eventually(() => /^ {2}HTTP +(\S+)\s/m.exec(output)?.[1] ?? assert.fail(output));

  assert.ok((await fetchPageFiles(url)).has('/assets/web/main.js'));
  const { stdout } = await promisify(execFile)(command, ['demo', '--url', url], options);
  assert.equal(stdout.match(/^ok /gm).length, 10);
  // Protobuf needs the declarations in proto/, which JSON does not.
  const headers = { 'content-type': 'application/x-protobuf' };
  assert.equal((await fetch(`${url}/v1/logs`, { method: 'POST', headers, body: Buffer.from([10, 0]) })).status, 200);

  sidecar.kill('SIGTERM');
  assert.deepEqual(await once(sidecar, 'close'), [0, null]);
}

/** As strict as a consumer may be, and with none of the checkout's packages in reach but Node's own types. */
function compile(project, sources) {
  for (const [name, text] of Object.entries(sources)) writeFileSync(join(project, name), text);
  const types = ['--types', 'node', '--typeRoots', join(CHECKOUT, 'node_modules/@types')];
  const options = ['--strict', '--module', 'nodenext', '--target', 'es2022', '--skipLibCheck', 'false', ...types];
  return succeed(join(CHECKOUT, 'node_modules/.bin/tsc'), [...options, ...Object.keys(sources)], { cwd: project });
}

async function assertExamplesWork(project) {
  const page = readFileSync(join(CHECKOUT, 'docs/reference/library.md'), 'utf8');
  const examples = [...page.matchAll(/^```ts\n(.*?)^```/gms)].map(([, text]) => text);
  const [embed, judge] = examples.filter((text) => !text.includes('claude-agent-sdk'));
  await compile(project, { 'embed.ts': embed, 'judge.ts': judge });
  cpSync(join(CHECKOUT, 'test/recordings/api-auth-failure.jsonl'), join(project, 'session.jsonl'));
  // Each must also end by itself.
  for (const [file, source] of Object.entries({ 'embed.js': embed, 'judge.js': judge })) {
    const printed = await succeed(process.execPath, [file], { cwd: project, timeout: 60_000 });
    assert.equal(printed.trim(), /console\.log.* \/\/ (.*)/.exec(source)[1]);
  }
}

async function assertNothingElseIsPublic(project) {
  const mistakes = [
    `await startSidecar({ stall_afer: '1m' })`,
    `await startSidecar({ forward: ['spans'] })`,
    `await judge('', { settings: { http_addr: '127.0.0.1:1' } })`,
    `(await judge(''))[0].state === 'done'`,
    `await client.sessions({ state: ['done'] })`,
    `await client.reportOutcome({ session_id: 'a', check: 'tests' })`,
    `(await client.lookup('a')).state`,
  ];
  const header = `import { createClient, judge, startSidecar } from 'claude-code-vitals'; const client = createClient({ url: '' });`;
  await compile(project, { 'mistakes.ts': [header, ...mistakes].join(';\n// @ts-expect-error\n') });

  const script = `
    const names = Object.keys(await import('claude-code-vitals'));
    const deep = await import('claude-code-vitals/dist/cli/sidecar.js').catch(({ code }) => code);
    const { openapi } = (await import('node:module')).createRequire(import.meta.url)('claude-code-vitals/openapi.json');
    console.log(JSON.stringify([names, deep, openapi]));`;
  writeFileSync(join(project, 'names.js'), script);
  assert.deepEqual(JSON.parse(await succeed(process.execPath, ['names.js'], { cwd: project })), [
    ['agentOptions', 'createClient', 'judge', 'startSidecar'],
    'ERR_PACKAGE_PATH_NOT_EXPORTED',
    '3.1.0',
  ]);
}

test('installed from npm pack, with no install script run, it serves the page and the demo', async (t) => {
  const sources = await copySources();
  symlinkSync(join(CHECKOUT, 'node_modules'), join(sources, 'node_modules'));
  const tarball = (await run(sources, 'npm', 'pack', '--silent')).trim().split('\n').at(-1);
  const project = await install('--ignore-scripts', join(sources, tarball));
  await assertInstalledCopyServes(t, join(project, 'node_modules/.bin/claude-vitals'));
  await t.test('installed globally, it runs the first tutorial', async (t) =>
    follow(t, 'laptop', { cli: await installGlobally(join(sources, tarball)) }),
  );

  await t.test("the library page's examples compile against its types, and run", () => assertExamplesWork(project));
  await t.test('its types refuse mistakes, and nothing else can be imported', () => assertNothingElseIsPublic(project));
});

test('installed globally from a git URL, it builds itself, serves the page and runs the first tutorial', async (t) => {
  const sources = await copySources();
  await run(sources, 'git', 'init', '--quiet');
  await run(sources, 'git', 'add', '--all');
  await run(sources, 'git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '-qm', 'Sources');
  const cli = await installGlobally(`git+${pathToFileURL(sources)}`);
  await assertInstalledCopyServes(t, cli);
  await follow(t, 'laptop', { cli });
});
