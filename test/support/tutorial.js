// Each tutorial's commands go to one shell as they stand, with the real Claude Code. Only the ports are changed.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { prepareClaude } from './claude.js';
import { CLI } from './cli.js';
import { eventually } from './eventually.js';
import { withEtc } from './policy.js';
import { freePort } from './ports.js';

const SYSTEMCTL = fileURLToPath(new URL('./systemctl.js', import.meta.url));

/** It tries once to write the report if that is asked for, and then answers. */
function model({ tools, messages }) {
  const asked = JSON.stringify(messages);
  const writes = tools?.length > 0 && asked.includes('Write report.md') && !asked.includes('"tool_result"');
  return writes ? { tools: [['Write', { file_path: 'report.md', content: 'done' }]] } : {};
}

/** In a line of output, … stands for any text, and spaces for any number of them. */
function patternOf(line) {
  const literal = (text) =>
    text
      .trim()
      .replaceAll(/[^\w ]/g, '\\$&')
      .replaceAll(/ +/g, ' +');
  return new RegExp(line.split('…').map(literal).join('.*'));
}

/** `policy` is the managed settings, and `variables` those that the tutorial asks its reader to set. */
export async function follow(t, name, { policy, variables, cli = CLI } = {}) {
  const [http, ops] = [await freePort(), await freePort()];
  const env = {
    VITALS_HTTP_ADDR: `127.0.0.1:${http}`,
    VITALS_OPS_ADDR: `127.0.0.1:${ops}`,
    VITALS_GRPC_ADDR: 'off',
    ...variables,
  };
  // Registered first, so that the service is ended before its home is removed.
  t.after(() => existsSync(pidFile) && process.kill(Number(readFileSync(pidFile, 'utf8')), 'SIGKILL'));
  const claude = await prepareClaude(t, { plans: model, env });
  const pidFile = join(claude.home, 'service.pid');
  for (const [program, path] of Object.entries({ 'claude-vitals': cli, systemctl: SYSTEMCTL })) {
    const script = `#!/bin/sh\nSERVICE_PID_FILE='${pidFile}' exec node '${path}' "$@"\n`;
    writeFileSync(join(claude.home, 'bin', program), script, { mode: 0o755 });
  }

  const etc = { '/etc/claude-code/managed-settings.json': JSON.stringify(policy) };
  const [shell, ...args] = policy ? ['unshare', ...withEtc(etc, ['bash', '-e'])] : ['bash', '-e'];
  const { child, output } = claude.start(shell, args, { keepsInputOpen: true });
  child.stdin.write(`exec 2>&1; trap 'kill $(jobs -p)' EXIT\n`);
  const page = readFileSync(new URL(`../../docs/tutorials/${name}.md`, import.meta.url), 'utf8');
  const steps = [...page.matchAll(/^```sh\n(.*?)^```\n(?:\n```text\n(.*?)\n```)?/gms)];
  assert.ok(steps.length >= 3);
  for (const [, commands, shown] of steps) {
    output.stdout = '';
    const typed = commands.replaceAll(':9464', `:${ops}`).replace('# leave it running', '&');
    child.stdin.write(`{\n${typed}\n} </dev/null\necho STEP-DONE\n`);
    const isOver = () => output.stdout.includes('STEP-DONE') || child.exitCode !== null;
    await eventually(() => assert.ok(isOver(), output.stdout), { timeoutMs: 180_000 });
    assert.equal(child.exitCode, null, commands + output.stdout);
    for (const line of shown?.split('\n') ?? []) await eventually(() => assert.match(output.stdout, patternOf(line)));
  }
  return claude;
}
