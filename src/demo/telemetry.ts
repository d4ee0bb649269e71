// Claude Code's log events, in OTLP's JSON form.
import { SCOPE_PREFIX } from '../otlp/flat.js';

export interface DemoLog {
  name: string;
  at: number;
  attributes: Record<string, string | number | undefined>;
}

export interface ModelRequest {
  source: string;
  contextTokens: number;
  small?: boolean;
  cacheMiss?: boolean;
}

/** The names keep the demo's spending apart from real spending. The prices and speeds are made up. */
const LARGE = { name: 'demo-large', usdPerToken: 5e-6, msPerToken: 0.15 };
const SMALL = { name: 'demo-small', usdPerToken: 1e-6, msPerToken: 0.06 };

export function modelRequest({ source, contextTokens, small, cacheMiss }: ModelRequest) {
  const model = small ? SMALL : LARGE;
  const cached = Math.round(contextTokens * (cacheMiss ? 0.15 : 0.9));
  const input = 400;
  const written = contextTokens - cached - input;
  const output = 300 + (contextTokens % 900);
  return {
    model: model.name,
    query_source: source,
    input_tokens: input,
    output_tokens: output,
    cache_read_tokens: cached,
    cache_creation_tokens: written,
    cost_usd: (input + written * 1.25 + cached * 0.1 + output * 5) * model.usdPerToken,
    duration_ms: Math.round(output * model.msPerToken),
  };
}

function keyValues(attributes: DemoLog['attributes']): object[] {
  return Object.entries(attributes).flatMap(([key, value]): object[] => {
    if (value === undefined) return [];
    if (typeof value === 'string') return [{ key, value: { stringValue: value } }];
    return [{ key, value: Number.isInteger(value) ? { intValue: value } : { doubleValue: value } }];
  });
}

export function logsRequest(events: DemoLog[]): object {
  const logRecords = events.map(({ name, at, attributes }) => ({
    timeUnixNano: `${at}000000`,
    body: { stringValue: `claude_code.${name}` },
    attributes: keyValues({ 'event.name': name, 'event.timestamp': new Date(at).toISOString(), ...attributes }),
  }));
  const resource = { attributes: keyValues({ 'service.name': 'claude-code', team: 'demo' }) };
  const scope = { name: `${SCOPE_PREFIX}.events` };
  return { resourceLogs: [{ resource, scopeLogs: [{ scope, logRecords }] }] };
}
