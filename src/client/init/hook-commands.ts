// The shell commands that carry a hook event. Each exits 0 whatever happens, since any other status shows in the
// user's terminal, and prints only where a denial can come: what SessionStart prints enters the model's context.
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { shellWord } from '../../config/shell.js';

export type Carrier =
  /** The cheapest process. It sends the event as it is, so it is for loopback only. */
  | { kind: 'curl' }
  /** For a machine that we cannot inspect, such as an agent's container. Loopback only. */
  | { kind: 'curl-or-node' }
  /** `claude-vitals hook`, found on the PATH of a machine that we cannot inspect. */
  | { kind: 'path' }
  /** `claude-vitals hook`, by its place on this machine. */
  | { kind: 'script'; nodeDir: string; script: string };

export const THIS_INSTALL = {
  kind: 'script',
  nodeDir: dirname(process.execPath),
  script: fileURLToPath(new URL('../../cli/main.js', import.meta.url)),
} satisfies Carrier;

/** Ends each of our commands, so that they can be told from the user's own. */
export const COMMAND_MARK = ' # claude-vitals';
/** Under the hook's timeout, so that a hung sidecar ends in silence and not in Claude Code's error. */
const DEADLINE_SECONDS = 2;

interface CommandSpec {
  carrier: Carrier;
  url: string;
  /** The token itself comes from VITALS_TOKEN. */
  withToken: boolean;
  printsReply: boolean;
}

function curl({ url, withToken }: CommandSpec): string {
  const token = withToken ? ' -H "Authorization: Bearer $VITALS_TOKEN"' : '';
  // -q skips ~/.curlrc, and --noproxy keeps the event's content from a proxy that the environment names.
  const options = `-qsf -m ${DEADLINE_SECONDS} --noproxy '*' -H Content-Type:application/json${token}`;
  return `curl ${options} --data-binary @- ${shellWord(`${url}/v1/hooks`)}`;
}

function inlineNode({ url, withToken }: CommandSpec): string {
  const token = withToken ? ',authorization:`Bearer `+process.env.VITALS_TOKEN' : '';
  const request = `method:\`POST\`,headers:{[\`content-type\`]:\`application/json\`${token}},body:fs.readFileSync(0)`;
  const deadline = `signal:AbortSignal.timeout(${DEADLINE_SECONDS * 1000})`;
  const script = `fetch(process.argv[1],{${request},${deadline}}).then(async r=>r.ok&&console.log(await r.text()))`;
  return `node -e '${script}' ${shellWord(`${url}/v1/hooks`)}`;
}

function send(spec: CommandSpec): string {
  const { carrier } = spec;
  const hook = `hook --url ${shellWord(spec.url)}`;
  switch (carrier.kind) {
    case 'curl':
      return curl(spec);
    case 'curl-or-node':
      return `if command -v curl >/dev/null; then ${curl(spec)}; else ${inlineNode(spec)}; fi`;
    case 'path':
      return `claude-vitals ${hook}`;
    case 'script':
      // A version manager may remove this Node one day. Any other on the PATH then serves.
      return `PATH=${shellWord(carrier.nodeDir)}:"$PATH" node ${shellWord(carrier.script)} ${hook}`;
  }
}

export function hookCommand(spec: CommandSpec): string {
  return `${send(spec)} ${spec.printsReply ? '2>/dev/null' : '>/dev/null 2>&1'} || true${COMMAND_MARK}`;
}
