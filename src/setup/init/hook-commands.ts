// The shell commands that send a hook event. Each always exits 0, because any other status shows in the user's
// terminal. None prints the reply, because Claude Code would obey it. For the same reason we use no http hooks.

import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { DENIAL } from '../../client/hook/denial.js';
import { shellWord } from '../../config/shell.js';
import { socketDirOf, socketOf } from '../../config/socket.js';
import { PRINT_PARENT_SESSION } from '../../model/plugin.js';

export type Carrier =
  /** The cheapest process. It sends the event unstripped, so it is only for a socket. */
  | { kind: 'curl'; socket: string }
  /**
   * For a machine that we cannot inspect, such as an agent's container. It uses the user's socket if there is one, else
   * loopback.
   */
  | { kind: 'curl-or-node' }
  /** `claude-vitals hook`, found on the PATH of a machine that we cannot inspect. */
  | { kind: 'path' }
  /** `claude-vitals hook`, by its path on this machine. */
  | { kind: 'script'; nodeDir: string; script: string; socket?: string };

export const THIS_INSTALL = {
  kind: 'script',
  nodeDir: dirname(process.execPath),
  script: fileURLToPath(new URL('../../cli/main.js', import.meta.url)),
} satisfies Carrier;

/** Ends each of our commands, so that we can recognise them. */
export const COMMAND_MARK = ' # claude-vitals';
/** Under the hook's timeout, so that a hung sidecar causes no error in Claude Code. */
const DEADLINE_SECONDS = 2;

/** Each copies the event with one more field. The shell's own `read` needs no program, but is too slow for a long prompt. */
const ADDED_FIELDS = {
  noTools: `printf '{"tool_hooks":false,'; tail -c +2`,
  parent: `read -r e; printf '{"parent_session_id":"%s",%s' "$(${PRINT_PARENT_SESSION})" "\${e#?}"`,
};

interface CommandSpec {
  carrier: Carrier;
  url: string;
  /** The token itself comes from VITALS_TOKEN. */
  withToken: boolean;
  mayDeny: boolean;
  /** A field to add to the event. */
  adds?: keyof typeof ADDED_FIELDS;
}

function curl(url: string, more: string): string {
  // -q skips ~/.curlrc, and --noproxy keeps the event's content from a proxy that the environment names.
  const options = `-qsf -m ${DEADLINE_SECONDS} --noproxy '*' -H Content-Type:application/json ${more}`;
  return `curl ${options.trimEnd()} --data-binary @- ${shellWord(`${url}/v1/hooks`)}`;
}

function inlineNode({ url, withToken }: CommandSpec): string {
  const token = withToken ? ',authorization:`Bearer `+process.env.VITALS_TOKEN' : '';
  const options = `method:\`POST\`,socketPath:process.argv[2],headers:{[\`content-type\`]:\`application/json\`${token}}`;
  const deadline = `signal:AbortSignal.timeout(${DEADLINE_SECONDS * 1000})`;
  const script = `process.stdin.pipe(http.request(process.argv[1],{${options},${deadline}},r=>r.pipe(process.stdout)))`;
  return `node -e '${script}' ${shellWord(`${url}/v1/hooks`)} $s`;
}

/** Another user may have made the folder first. */
const ownsDir = (word: string) => `[ -O ${word} ] && [ ! -h ${word} ]`;

function curlOrNode(spec: CommandSpec): string {
  const socket = socketOf(spec.url, '$u');
  const findSocket = socket
    ? `u=$(id -u 2>/dev/null); s=${socket}; ${ownsDir(socketDirOf('$u'))} && [ -S $s ] || s=`
    : 's=';
  const token = spec.withToken ? ' -H "Authorization: Bearer $VITALS_TOKEN"' : '';
  const byCurl = curl(spec.url, `\${s:+--unix-socket $s}${token}`);
  return `${findSocket}; if command -v curl >/dev/null; then ${byCurl}; else ${inlineNode(spec)}; fi`;
}

function send(spec: CommandSpec): string {
  const { carrier, url } = spec;
  const hook = `hook --url ${shellWord(url)}`;
  switch (carrier.kind) {
    case 'curl':
      return `${ownsDir(shellWord(dirname(carrier.socket)))} && ${curl(url, `--unix-socket ${shellWord(carrier.socket)}`)}`;
    case 'curl-or-node':
      return curlOrNode(spec);
    case 'path':
      return `claude-vitals ${hook}`;
    case 'script': {
      const socket = carrier.socket ? ` --socket ${shellWord(carrier.socket)}` : '';
      // A version manager may remove this Node one day. Any other Node on the PATH is then used.
      return `PATH=${shellWord(carrier.nodeDir)}:"$PATH" node ${shellWord(carrier.script)} ${hook}${socket}`;
    }
  }
}

export function hookCommand(spec: CommandSpec): string {
  const input = spec.adds ? `{ ${ADDED_FIELDS[spec.adds]}; } 2>/dev/null | ` : '';
  const sending = input ? `${input}{ ${send(spec)}; }` : send(spec);
  const command = spec.mayDeny
    ? `case "$(${send(spec)} 2>/dev/null)" in *'"deny"'*) echo ${shellWord(DENIAL)};; esac`
    : `${sending} >/dev/null 2>&1 || true`;
  return command + COMMAND_MARK;
}
