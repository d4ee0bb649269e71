// Reads each source of settings as text, and refuses an unknown name.

import { UserError } from '../model/errors.js';
import { NO_BREAK_SPACE, noBreakSpaceIn, readText, withPlainLineEnds } from './files.js';
import { flagOf, type GivenSettings, SETTING_NAMES, type SettingName, variableOf } from './schema.js';
import * as is from './values.js';

/** `origin` is the name as the person wrote it, and where. `originAt` gives the line of a part of the value. */
export type Written = Map<SettingName, { value: unknown; origin: string; originAt?(path: PropertyKey[]): string }>;
export type Flags = Partial<Record<SettingName | 'config', string>>;

/** Read elsewhere, and often exported in the same shell. */
const OTHER_VARIABLES = ['VITALS_CONFIG', 'VITALS_URL', 'VITALS_PLUGIN'];
/** What Kubernetes adds to every pod for a Service whose name starts with "vitals". */
const SERVICE_LINK = /^[^=]*(_SERVICE_(HOST|PORT\w*)=|_PORT_\d+_(TCP|UDP|SCTP)\w*=|_PORT=(tcp|udp|sctp):)/;

const pairsIn = (text: string) => new Set(Array.from(text.toLowerCase().matchAll(/(?=(..))/g), ([, pair]) => pair));

/** Suggests the setting that shares the most pairs of letters, if it shares at least half. */
function unknown(origin: string, written: string, spell: (name: string) => string): UserError {
  const pairs = pairsIn(written);
  const [best] = SETTING_NAMES.map((name) => {
    const own = [...pairsIn(name)];
    return { name, likeness: (2 * own.filter((pair) => pairs.has(pair)).length) / (own.length + pairs.size) };
  }).sort((a, b) => b.likeness - a.likeness);
  const hint = best && best.likeness >= 0.5 ? `Did you mean ${spell(best.name)}?` : 'See claude-vitals serve --help.';
  return new UserError(`${origin} is not a setting. ${hint}`);
}

/** Templates write an empty value for a setting that they leave alone. */
const isUnset = (value: unknown) =>
  typeof value === 'string' ? value.trim() === '' : value === undefined || value === null;

export function fromFlags(flags: Flags): Written {
  const given = SETTING_NAMES.filter((name) => !isUnset(flags[name]));
  return new Map(given.map((name) => [name, { value: flags[name], origin: flagOf(name) }]));
}

export function fromProgram(given: GivenSettings): Written {
  const written: Written = new Map();
  for (const [origin, value] of Object.entries(given)) {
    const name = SETTING_NAMES.find((candidate) => candidate === origin);
    if (!name) throw unknown(origin, origin, String);
    if (!isUnset(value)) written.set(name, { value: is.asText(value), origin });
  }
  return written;
}

export function fromVariables(env: NodeJS.ProcessEnv): Written {
  const written: Written = new Map();
  for (const [variable, value] of Object.entries(env)) {
    if (!variable.startsWith('VITALS_') || isUnset(value)) continue;
    const name = SETTING_NAMES.find((candidate) => variableOf(candidate) === variable);
    if (name) written.set(name, { value, origin: variable });
    else if (!OTHER_VARIABLES.includes(variable) && !SERVICE_LINK.test(`${variable}=${value}`)) {
      throw unknown(variable, variable.slice('VITALS_'.length), variableOf);
    }
  }
  return written;
}

export async function fromFile(path: string): Promise<Written> {
  const { isAlias, isMap, isNode, isScalar, LineCounter, parseDocument, visit } = await import('yaml');
  const lineCounter = new LineCounter();
  const place = (offset = 0) => `${path}, line ${lineCounter.linePos(offset).line}`;
  // The failsafe schema leaves scalars as text, so the token 0123 keeps its zero.
  const options = { lineCounter, schema: 'failsafe', customTags: ['null' as const], logLevel: 'error' as const };
  const text = withPlainLineEnds(await readText(path));
  const document = parseDocument(text, options);
  const noBreakSpace = noBreakSpaceIn(text);
  if (noBreakSpace >= 0) throw new UserError(`${place(noBreakSpace)}: ${NO_BREAK_SPACE}`);
  // The parser's own message may quote the line, and the line may hold a secret.
  const [fault] = [...document.errors, ...document.warnings];
  if (fault)
    throw new UserError(`${place(fault.pos[0])}: not valid YAML (${fault.code.toLowerCase().replaceAll('_', ' ')})`);

  const written: Written = new Map();
  const { contents } = document;
  if (contents === null || (isScalar(contents) && isUnset(contents.value))) return written;
  if (!isMap(contents)) throw new UserError(`${path} must hold lines such as "stall_after: 15m"`);
  for (const { key, value: node } of contents.items) {
    // Without a space after the colon, the key would run on into the value.
    const word = /^[\w.-]*/.exec(String(key))?.[0] ?? '';
    const origin = `${place(key.range[0])}: ${word}`;
    const name = SETTING_NAMES.find((candidate) => candidate === String(key));
    if (!name) throw unknown(origin, word, String);
    visit(node, (_key, part) => {
      // Read as an anchor, a token that starts with & would leave the setting empty.
      if (isAlias(part) || (isNode(part) && part.anchor)) {
        throw new UserError(`${origin} has a value that starts with * or &. Put it in quotes.`);
      }
    });
    const value: unknown = node?.toJS(document);
    function originAt(path: PropertyKey[]): string {
      if (path.length === 0) return origin;
      const part = document.getIn([name, ...path], true);
      return isNode(part) ? `${place(part.range?.[0])}: ${word}` : originAt(path.slice(0, -1));
    }
    if (!isUnset(value)) written.set(name, { value, origin, originAt });
  }
  return written;
}
